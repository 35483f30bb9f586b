//! The admin listener's way in to the management API: who is asking, and from which page.

use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ORIGIN, WWW_AUTHENTICATE};
use http::header::{RETRY_AFTER, X_CONTENT_TYPE_OPTIONS};
use http::request::Parts;
use http::{HeaderValue, Request, StatusCode};
use hyper::body::Incoming;
use tower::ServiceExt;

use super::pipeline::Peer;
use super::response::{self, Response};
use super::{challenge, endpoint, guard};
use crate::access::{Audience, AuthError, Caller, EndpointKind};
use crate::catalog::Gateway;
use crate::manage::{Direct, Problem};
use crate::telemetry::meters::count_refusal;

pub async fn serve_api(head: &Parts, body: &mut Incoming, gateway: &Gateway, peer: &Peer) -> Response {
    let answer = match admit(head, body, gateway, peer).await {
        Ok(request) => {
            let Ok(answer) = peer.daemon.management.clone().oneshot(request).await;
            answer
        }
        Err(problem) => problem.into_response(),
    };
    let (mut head, bytes) = answer.into_parts();
    let media_type = head.headers.remove(CONTENT_TYPE).unwrap_or(HeaderValue::from_static("application/json"));
    let mut response = response::whole(head.status, media_type, bytes);
    let advice = match head.status {
        StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
        StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => Some((RETRY_AFTER, "5")),
        _ => None,
    };
    let always = [
        (CACHE_CONTROL, "no-store"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'"),
    ];
    let headers = always.into_iter().chain(advice).map(|(name, value)| (name, HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}

async fn admit(head: &Parts, body: &mut Incoming, gateway: &Gateway, peer: &Peer) -> Result<Request<Bytes>, Problem> {
    let authority = guard::authority(head).unwrap_or_default();
    // Only the console's own page. Another port of this machine is someone else's.
    let is_own = |origin: &HeaderValue| {
        let page = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
        page.is_some_and(|(_, page)| page.eq_ignore_ascii_case(authority))
    };
    if !head.headers.get_all(ORIGIN).iter().all(is_own) {
        count_refusal("host_or_origin");
        return Err(Problem::forbidden("pages of other origins may not use the management API"));
    }
    let host = guard::without_port(authority);
    let mcp_url = mcp_url(host, gateway, peer);
    let caller = identify(head, host, &mcp_url, gateway, peer).await?;
    let content = match head.method.is_safe() {
        true => Bytes::new(),
        false => {
            endpoint::read(head, body, &gateway.limits).await.map_err(|(status, why)| Problem::new(status, why))?
        }
    };
    let mut request = Request::new(content);
    (*request.method_mut(), *request.uri_mut()) = (head.method.clone(), head.uri.clone());
    request.extensions_mut().insert(caller);
    request.extensions_mut().insert(Direct { mcp_url });
    Ok(request)
}

async fn identify(
    head: &Parts,
    host: &str,
    mcp_url: &str,
    gateway: &Gateway,
    peer: &Peer,
) -> Result<Arc<Caller>, Problem> {
    let Some(access) = &gateway.access else {
        // A proxy on this machine connects from loopback, whoever it speaks for.
        let is_relayed = ["forwarded", "x-forwarded-for"].iter().any(|name| head.headers.contains_key(*name));
        if peer.address.is_loopback() && guard::is_loopback(host) && !is_relayed {
            return Ok(peer.anonymous_caller(peer.address, EndpointKind::Full));
        }
        count_refusal("host_or_origin");
        return Err(Problem::forbidden("with no `access` configured, the management API answers only on loopback"));
    };
    // A token that was issued for one API, or for a read-only endpoint, does not count here.
    let (at, store) = (Audience { base_url: mcp_url, path: "/api" }, &peer.daemon.mcp.services.store);
    access
        .authenticate(challenge::credential(head), at, &store.revocations)
        .await
        .map_err(|refusal: AuthError| Problem::new(challenge::refuse(&refusal, at).status(), refusal.to_string()))
}

/// Where someone who reaches the admin listener as `host` finds the MCP listener.
fn mcp_url(host: &str, gateway: &Gateway, peer: &Peer) -> String {
    let bound = peer.daemon.mcp_address.get().copied().unwrap_or(gateway.listeners.mcp);
    let scheme = if gateway.tls.is_some() { "https" } else { "http" };
    gateway.public_url.clone().unwrap_or_else(|| {
        if host == "localhost" || gateway.hosts.iter().any(|known| known == host) {
            format!("{scheme}://{host}:{}", bound.port())
        } else {
            let address = if bound.ip().is_unspecified() { peer.local.ip() } else { bound.ip() };
            format!("{scheme}://{}", SocketAddr::new(address, bound.port()))
        }
    })
}
