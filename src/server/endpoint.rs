//! Streamable HTTP: one MCP endpoint's requests to the `mcp` module, and its responses back.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{ALLOW, CONTENT_TYPE, HeaderName};
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode};
use hyper::body::Incoming;

use super::body::{self, Response};
use super::routes::Peer;
use crate::access::Caller;
use crate::catalog::Catalog;
use crate::config::Limits;
use crate::mcp::{self, Framing, Verdict};
use crate::net::{self, BodyError};
use crate::text;

const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");

#[derive(Clone, Copy)]
pub struct Endpoint<'a> {
    /// `None` where all APIs are served together.
    pub api: Option<&'a str>,
}

impl<'a> Endpoint<'a> {
    pub fn at(path: &'a str) -> Option<Self> {
        match path.strip_prefix("/mcp")? {
            "" => Some(Self { api: None }),
            rest => rest.strip_prefix('/').filter(|api| !api.contains('/')).map(|api| Self { api: Some(api) }),
        }
    }
}

pub async fn serve(head: &Parts, body: Incoming, endpoint: Endpoint<'_>, catalog: &Catalog, peer: &Peer) -> Response {
    let caller = Arc::new(Caller::local());
    match endpoint.api {
        Some(api) if catalog.api(api).is_none() && catalog.entries.contains_key(api) => {
            return body::refusal(
                StatusCode::SERVICE_UNAVAILABLE,
                "this API has not loaded; the gateway's log says why",
            );
        }
        Some(api) if catalog.api(api).is_none() => return body::refusal(StatusCode::NOT_FOUND, "no API has this name"),
        _ => {}
    }
    let [version, method, name, session] =
        headers(head, ["mcp-protocol-version", "mcp-method", "mcp-name", "mcp-session-id"]);
    let context = mcp::Context {
        catalog,
        api: endpoint.api,
        caller: &caller,
        framing: Framing::Mirrored { version, method, name },
        session,
    };
    let server = &peer.daemon.mcp;
    let has_sessions = || context.framing.version().map(|version| !version.is_modern());
    let response = match head.method {
        Method::POST => match read(head, body, &catalog.gateway.limits).await {
            Ok(message) => server.handle(&context, &message).await,
            Err((status, why)) => return body::refusal(status, &why),
        },
        Method::GET | Method::DELETE => match has_sessions() {
            Ok(true) if head.method == Method::GET && accepts_events(head) => {
                mcp::Response::Stream(server.listen(&context).into())
            }
            // There is no session to end, and so nothing to refuse.
            Ok(true) if head.method == Method::DELETE && session.is_some() => return body::empty(StatusCode::OK),
            Ok(_) => return not_allowed(),
            Err(error) => error.into_response(None),
        },
        _ => return not_allowed(),
    };
    match response {
        mcp::Response::Nothing => body::empty(StatusCode::ACCEPTED),
        mcp::Response::Stream(listener) => body::events(listener),
        mcp::Response::Message(message, verdict) => {
            let mut response = body::json(StatusCode::OK, message);
            match verdict {
                Verdict::Answered => {}
                Verdict::Initialized(_) => response
                    .headers_mut()
                    .extend(format!("{:032x}", fastrand::u128(..)).parse().map(|label| (SESSION, label))),
                Verdict::Malformed => *response.status_mut() = StatusCode::BAD_REQUEST,
                Verdict::NoSuchMethod => *response.status_mut() = StatusCode::NOT_FOUND,
            }
            response
        }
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

async fn read(head: &Parts, body: Incoming, limits: &Limits) -> Result<Bytes, (StatusCode, String)> {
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
        body::refusal(StatusCode::METHOD_NOT_ALLOWED, "this is an MCP endpoint; POST a JSON-RPC message to it");
    response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
    response
}
