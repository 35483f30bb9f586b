//! Streamable HTTP: one MCP endpoint's requests to the `mcp` module, and its responses back.

use bytes::Bytes;
use http::header::{ALLOW, CONTENT_TYPE, HeaderName};
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode};
use hyper::body::Incoming;

use super::challenge;
use super::pipeline::Peer;
use super::response::{self, Response};
use crate::access::{Audience, EndpointKind};
use crate::catalog::Catalog;
use crate::config::Limits;
use crate::mcp::{self, Framing, Verdict};
use crate::net::{self, BodyError};
use crate::telemetry::trace::Trace;
use crate::text;
use crate::tool::RateLimit;

const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");

#[derive(Clone, Copy)]
pub struct Endpoint<'a> {
    path: &'a str,
    /// `None` where all APIs are served together.
    pub api: Option<&'a str>,
    pub endpoint_kind: EndpointKind,
}

impl<'a> Endpoint<'a> {
    pub fn at(path: &'a str) -> Option<Self> {
        let rest = path.strip_prefix("/mcp")?;
        let doors =
            [("/readonly", EndpointKind::ReadOnly), ("/public", EndpointKind::Public), ("", EndpointKind::Full)];
        let (api, endpoint_kind) =
            doors.into_iter().find_map(|(ending, endpoint_kind)| Some((rest.strip_suffix(ending)?, endpoint_kind)))?;
        let api = if api.is_empty() { None } else { Some(api.strip_prefix('/').filter(|api| !api.contains('/'))?) };
        Some(Self { path, api, endpoint_kind })
    }
}

pub async fn serve(
    head: &Parts,
    body: &mut Incoming,
    endpoint: Endpoint<'_>,
    catalog: &Catalog,
    peer: &Peer,
) -> Response {
    let (gateway, server) = (&*catalog.gateway, &peer.daemon.mcp);
    let access = gateway.access.as_ref().filter(|_| endpoint.endpoint_kind != EndpointKind::Public);
    let base_url = access.map(|_| challenge::base_url(head, gateway, peer)).unwrap_or_default();
    let (credential, at) =
        (access.and_then(|_| challenge::credential(head)), Audience { base_url: &base_url, path: endpoint.path });
    let caller = match access {
        Some(access) => match access.authenticate(credential, at, &server.services.store.revocations).await {
            Ok(caller) => caller,
            Err(refusal) => return challenge::refuse(&refusal, at),
        },
        None => peer.anonymous_caller(challenge::client_address(head, gateway, peer), endpoint.endpoint_kind),
    };
    match endpoint.api {
        Some(api) if catalog.api(api).is_none() && catalog.entries.contains_key(api) => {
            return response::refusal(
                StatusCode::SERVICE_UNAVAILABLE,
                "this API has not loaded; the gateway's log says why",
            );
        }
        Some(api) if catalog.api(api).is_none() => {
            return response::refusal(StatusCode::NOT_FOUND, "no API has this name");
        }
        _ => {}
    }
    let [version, method, name, session, parent, trace_state] = headers(
        head,
        ["mcp-protocol-version", "mcp-method", "mcp-name", "mcp-session-id", "traceparent", "tracestate"],
    );
    let context = mcp::Context {
        catalog,
        api: endpoint.api,
        endpoint_kind: endpoint.endpoint_kind,
        caller: &caller,
        credential: credential.map(|credential| (credential, at)),
        framing: Framing::Mirrored { version, method, name },
        session,
        trace: parent.and_then(|parent| Trace::parse(parent, trace_state)),
    };
    let has_sessions = || context.framing.version().map(|version| !version.is_modern());
    let response = match head.method {
        Method::POST => match read(head, body, &catalog.gateway.limits).await {
            Ok(message) => server.handle(&context, &message).await,
            Err((status, why)) => return response::refusal(status, &why),
        },
        Method::GET | Method::DELETE => match has_sessions() {
            Ok(true) if head.method == Method::GET && accepts_events(head) => {
                mcp::Response::Stream(server.listen(&context).into())
            }
            // There is no session to end, and so nothing to refuse.
            Ok(true) if head.method == Method::DELETE && session.is_some() => return response::empty(StatusCode::OK),
            Ok(_) => return not_allowed(),
            Err(error) => error.into_response(None),
        },
        _ => return not_allowed(),
    };
    match response {
        mcp::Response::Nothing => response::empty(StatusCode::ACCEPTED),
        mcp::Response::Stream(listener) => response::events(listener, head.version),
        mcp::Response::Message(message, verdict) => {
            let mut response = response::json(StatusCode::OK, message);
            match verdict {
                Verdict::Answered => {}
                Verdict::Initialized(_) => response
                    .headers_mut()
                    .extend(format!("{:032x}", fastrand::u128(..)).parse().map(|label| (SESSION, label))),
                Verdict::LacksScope(scopes) => {
                    let issuer = access
                        .zip(caller.token())
                        .and_then(|(access, token)| access.issuers.iter().find(|issuer| issuer.name() == token.issuer));
                    challenge::demand_scopes(
                        &mut response,
                        &scopes,
                        issuer.map_or("", |issuer| &issuer.config.scope_prefix),
                        at,
                    );
                }
                Verdict::RateLimited(limit) => announce_limit(&mut response, limit, &gateway.limits),
                Verdict::Malformed => *response.status_mut() = StatusCode::BAD_REQUEST,
                Verdict::NoSuchMethod => *response.status_mut() = StatusCode::NOT_FOUND,
            }
            response
        }
    }
}

/// In the form of the IETF's RateLimit fields.
fn announce_limit(
    response: &mut Response,
    RateLimit { limit, window_seconds, wait_seconds }: RateLimit,
    limits: &Limits,
) {
    let fields = [
        ("retry-after", wait_seconds.to_string()),
        ("ratelimit", format!("\"quota\";r=0;t={wait_seconds}")),
        ("ratelimit-policy", format!("\"quota\";q={limit};w={window_seconds}")),
    ];
    response.headers_mut().extend(
        fields.into_iter().filter_map(|(name, value)| Some((HeaderName::from_static(name), value.parse().ok()?))),
    );
    if limits.http_429 {
        *response.status_mut() = StatusCode::TOO_MANY_REQUESTS;
    }
}

/// The named headers, in one pass. One that is repeated or not text reads as empty, which matches nothing.
fn headers<'a, const N: usize>(head: &'a Parts, names: [&str; N]) -> [Option<&'a str>; N] {
    let mut found = [None; N];
    for (name, value) in &head.headers {
        if let Some(n) = names.iter().position(|wanted| *wanted == name.as_str()) {
            found[n] = Some(value.to_str().ok().filter(|_| found[n].is_none()).unwrap_or_default());
        }
    }
    found
}

pub async fn read(head: &Parts, body: &mut Incoming, limits: &Limits) -> Result<Bytes, (StatusCode, String)> {
    // A page can post any other type without the browser asking us first.
    let media_type =
        head.headers.get(CONTENT_TYPE).and_then(|given| given.as_bytes().split(|byte| *byte == b';').next());
    if !media_type.is_some_and(|given| given.trim_ascii().eq_ignore_ascii_case(b"application/json")) {
        return Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, "Content-Type must be application/json".into()));
    }
    match tokio::time::timeout(limits.body_timeout, net::collect(body, limits.request_bytes)).await {
        Ok(Ok(message)) => Ok(message),
        Ok(Err(BodyError::TooLarge)) => Err((
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body is above the limit of {}", text::byte_size(limits.request_bytes)),
        )),
        Ok(Err(BodyError::Broken(cause))) => Err((StatusCode::BAD_REQUEST, cause)),
        Err(_) => Err((StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive".into())),
    }
}

fn accepts_events(head: &Parts) -> bool {
    head.headers
        .get_all(http::header::ACCEPT)
        .iter()
        .any(|accept| accept.to_str().is_ok_and(|accept| accept.contains("text/event-stream")))
}

fn not_allowed() -> Response {
    let mut response =
        response::refusal(StatusCode::METHOD_NOT_ALLOWED, "this is an MCP endpoint; POST a JSON-RPC message to it");
    response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
    response
}
