//! The layers that every HTTP request passes, and the paths behind them.

use std::convert::Infallible;
use std::sync::Arc;

use http::{Request, StatusCode};
use hyper::body::Incoming;
use tower::{Service, ServiceBuilder};

use super::body::{self, Response};
use super::connection::{Activity, Busy};
use super::endpoint::{self, Endpoint};
use super::{Daemon, guard};

#[derive(Clone, Copy, PartialEq)]
pub enum Listener {
    Mcp,
    Admin,
}

/// One connection.
pub struct Peer {
    pub daemon: Arc<Daemon>,
    pub listener: Listener,
    pub activity: Activity,
}

pub fn service(
    peer: Arc<Peer>,
) -> impl Service<Request<Incoming>, Response = Response, Error = Infallible, Future: Send> + Clone {
    ServiceBuilder::new()
        // A connection is busy from a request's head to the end of its response's body.
        .map_request(move |request: Request<Incoming>| (request, Busy::new(peer.clone())))
        .map_response(|(mut response, busy): (Response, Busy)| {
            response.body_mut().busy = Some(busy);
            response
        })
        // Boxed, so that an idle connection does not hold the room that a call needs.
        .map_future(Box::pin)
        .service_fn(|(request, busy): (Request<Incoming>, Busy)| async move {
            Ok((route(request, busy.peer()).await, busy))
        })
}

async fn route(request: Request<Incoming>, peer: &Peer) -> Response {
    let (head, body) = request.into_parts();
    let catalog = peer.daemon.mcp.hub.current();
    let path = head.uri.path();
    match (path.strip_suffix('/').unwrap_or(path), peer.listener) {
        ("/health", _) => body::json(StatusCode::OK, r#"{"status":"ok"}"#),
        ("/ready", _) if peer.daemon.stopping.is_cancelled() => {
            body::json(StatusCode::SERVICE_UNAVAILABLE, r#"{"status":"stopping"}"#)
        }
        ("/ready", _) => body::json(StatusCode::OK, r#"{"status":"ready"}"#),
        (path, Listener::Mcp) => match (guard::check(&head, &catalog.gateway), Endpoint::at(path)) {
            (Err(why), _) => body::refusal(StatusCode::FORBIDDEN, why),
            (Ok(()), Some(endpoint)) => endpoint::serve(&head, body, endpoint, &catalog, peer).await,
            (Ok(()), None) => body::refusal(StatusCode::NOT_FOUND, "nothing is here; MCP is at /mcp and /mcp/<api>"),
        },
        (_, Listener::Admin) => body::empty(StatusCode::NOT_FOUND),
    }
}
