//! The layers that every HTTP request passes, and the paths behind them.

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use http::header::{ALLOW, CONNECTION, LOCATION};
use http::request::Parts;
use http::{HeaderValue, Method, Request, StatusCode};
use http_body::Body;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tower::{Service, ServiceBuilder};

use super::activity::{Activity, BusyGuard};
use super::endpoint::{self, Endpoint};
use super::response::{self, Response};
use super::{Daemon, admin, challenge, guard};
use crate::access::{Caller, EndpointKind};
use crate::catalog::Catalog;
use crate::config::Limits;
use crate::console;
use crate::telemetry::meters;

#[derive(Clone, Copy, PartialEq)]
pub enum ListenerKind {
    Mcp,
    Admin,
}

/// One connection.
pub struct Peer {
    pub daemon: Arc<Daemon>,
    pub listener: ListenerKind,
    pub address: IpAddr,
    /// Our end of it.
    pub local: SocketAddr,
    pub activity: Activity,
    /// The caller that this address is on an open gateway, and at a public endpoint.
    anonymous: [OnceLock<Arc<Caller>>; 2],
}

impl Peer {
    pub fn new(daemon: Arc<Daemon>, listener: ListenerKind, address: SocketAddr, local: SocketAddr) -> Self {
        let (address, local) = (address.ip().to_canonical(), SocketAddr::new(local.ip().to_canonical(), local.port()));
        Self { daemon, listener, address, local, activity: Activity::default(), anonymous: Default::default() }
    }

    /// `client` differs from the peer's own address behind a proxy.
    pub fn anonymous_caller(&self, client: IpAddr, endpoint_kind: EndpointKind) -> Arc<Caller> {
        let make = || Arc::new(Caller::at(client, endpoint_kind));
        if client == self.address {
            self.anonymous[usize::from(endpoint_kind == EndpointKind::Public)].get_or_init(make).clone()
        } else {
            make()
        }
    }
}

pub fn service(
    peer: Arc<Peer>,
) -> impl Service<Request<Incoming>, Response = Response, Error = Infallible, Future: Send> + Clone {
    ServiceBuilder::new()
        // A connection is busy from a request's head to the end of its response's body.
        .map_request(move |request: Request<Incoming>| (request, BusyGuard::new(peer.clone())))
        .map_response(|(mut response, busy): (Response, BusyGuard)| {
            response.body_mut().busy = Some(busy);
            response
        })
        // Boxed, so that an idle connection does not hold the room that a call needs.
        .map_future(Box::pin)
        .service_fn(|(request, busy): (Request<Incoming>, BusyGuard)| async move {
            Ok((respond(request, busy.peer()).await, busy))
        })
}

async fn respond(request: Request<Incoming>, peer: &Peer) -> Response {
    let (head, mut body) = request.into_parts();
    let catalog = peer.daemon.mcp.catalog_handle.current();
    let mut response = route(&head, &mut body, &catalog, peer).await;
    if let Some(origin) = guard::listed_origin(&head, &catalog.gateway).filter(|_| peer.listener == ListenerKind::Mcp) {
        guard::allow_origin(origin, &head, response.headers_mut());
    }
    if response.status().as_u16() >= 400
        && !body.is_end_stream()
        && !Box::pin(discard(&head, &mut body, &catalog.gateway.limits)).await
    {
        response
            .headers_mut()
            .extend((head.version < http::Version::HTTP_2).then_some((CONNECTION, HeaderValue::from_static("close"))));
    }
    response
}

async fn route(head: &Parts, body: &mut Incoming, catalog: &Catalog, peer: &Peer) -> Response {
    let path = head.uri.path();
    match (path.strip_suffix('/').unwrap_or(path), peer.listener) {
        ("/health", _) => response::json(StatusCode::OK, r#"{"status":"ok"}"#),
        ("/ready", _) if peer.daemon.stopping.is_cancelled() => {
            response::json(StatusCode::SERVICE_UNAVAILABLE, r#"{"status":"stopping"}"#)
        }
        ("/ready", _) => response::json(StatusCode::OK, r#"{"status":"ready"}"#),
        ("/metrics", ListenerKind::Admin) => {
            let text = tokio::task::spawn_blocking(meters::render).await.unwrap_or_default();
            response::whole(StatusCode::OK, HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8"), text)
        }
        (path, ListenerKind::Admin) if path == "/api" || path.starts_with("/api/") => {
            Box::pin(admin::serve_api(head, body, &catalog.gateway, peer)).await
        }
        (path, ListenerKind::Admin) => serve_console(&head.method, path),
        (path, ListenerKind::Mcp) => match (guard::check(head, &catalog.gateway), Endpoint::at(path)) {
            (Err(why), _) => {
                meters::count_refusal("host_or_origin");
                response::refusal(StatusCode::FORBIDDEN, why)
            }
            // A browser asks before it sends any credential.
            (Ok(()), _) if head.method == Method::OPTIONS => response::empty(StatusCode::NO_CONTENT),
            (Ok(()), Some(endpoint)) => endpoint::serve(head, body, endpoint, catalog, peer).await,
            (Ok(()), None) => {
                let wanted = path.strip_prefix(challenge::METADATA_PATH).zip(catalog.gateway.access.as_ref());
                let metadata = wanted.and_then(|(path, access)| {
                    challenge::metadata(path, &challenge::base_url(head, &catalog.gateway, peer), catalog, access)
                });
                metadata.unwrap_or_else(|| {
                    response::refusal(StatusCode::NOT_FOUND, "nothing is here; MCP is at /mcp and /mcp/<api>")
                })
            }
        },
    }
}

fn serve_console(method: &Method, path: &str) -> Response {
    let pointing = |status, name, value| {
        let mut response = response::empty(status);
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    };
    match console::file(path) {
        None if path == "/console" => pointing(StatusCode::TEMPORARY_REDIRECT, LOCATION, "/"),
        None => response::empty(StatusCode::NOT_FOUND),
        Some(file) if matches!(*method, Method::GET | Method::HEAD) => {
            let mut response = response::whole(StatusCode::OK, HeaderValue::from_static(file.media_type), file.text);
            response.headers_mut().extend(console::HEADERS);
            response
        }
        Some(_) => pointing(StatusCode::METHOD_NOT_ALLOWED, ALLOW, "GET, HEAD"),
    }
}

/// Reads what a refused client is still sending, since most clients cannot read the refusal before
/// they have sent it all. Returns whether the connection can be used again.
async fn discard(head: &Parts, body: &mut Incoming, limits: &Limits) -> bool {
    /// A client that is silent for this long is waiting for our answer.
    const PAUSE: Duration = Duration::from_millis(500);
    let mut room = limits.request_bytes.saturating_mul(4).max(1 << 20);
    let all = async {
        while let Some(frame) = tokio::time::timeout(PAUSE, body.frame()).await.ok()? {
            room = room.checked_sub(frame.ok()?.data_ref().map_or(0, bytes::Bytes::len))?;
        }
        Some(())
    };
    !head.headers.contains_key(http::header::EXPECT)
        && matches!(tokio::time::timeout(limits.header_timeout, all).await, Ok(Some(())))
}
