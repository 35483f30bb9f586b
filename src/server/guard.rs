//! `Host` and `Origin`: a web page must not reach the gateway by pointing its own name at it.

use std::net::IpAddr;

use http::header::{self, HOST, ORIGIN};
use http::request::Parts;
use http::uri::Authority;
use http::{HeaderMap, HeaderValue, Method};

use crate::catalog::Gateway;

/// The error says why the request is refused.
pub fn check(request: &Parts, gateway: &Gateway) -> Result<(), &'static str> {
    let authority = authority(request).ok_or("the request has no Host")?;
    let host = without_port(authority);
    // Only a name can be rebound, so any address is fine.
    if !is_loopback(host)
        && address(host).is_none()
        && !gateway.hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(host))
    {
        return Err("this Host is not allowed; the operator can add it to `allowed_hosts` or set `public_url`");
    }
    let Some(origin) = request.headers.get(ORIGIN).map(|origin| origin.to_str().unwrap_or_default()) else {
        return Ok(());
    };
    let page = origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://")).unwrap_or_default();
    let is_own = page.eq_ignore_ascii_case(authority) || (is_loopback(host) && is_loopback(without_port(page)));
    if is_own || gateway.origins.iter().any(|allowed| allowed == origin) {
        Ok(())
    } else {
        Err("this Origin is not allowed; the operator can add it to `allowed_origins`")
    }
}

/// The host and port that the client asked for.
pub fn authority(request: &Parts) -> Option<&str> {
    let given = request.uri.authority().map(Authority::as_str).or_else(|| request.headers.get(HOST)?.to_str().ok())?;
    Some(given).filter(|given| given.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte)))
}

/// The request's origin, if it is one of those whose pages may read our responses.
pub fn listed_origin<'a>(request: &'a Parts, gateway: &Gateway) -> Option<&'a HeaderValue> {
    gateway
        .origins
        .first()
        .and_then(|_| request.headers.get(ORIGIN))
        .filter(|origin| gateway.origins.iter().any(|allowed| *origin == allowed))
}

/// CORS. Credentials are bearer tokens, so cookies are never allowed.
pub fn allow_origin(origin: &HeaderValue, request: &Parts, response: &mut HeaderMap) {
    let exposed = "WWW-Authenticate, Mcp-Session-Id, MCP-Protocol-Version, Retry-After, RateLimit, RateLimit-Policy";
    response.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone());
    response.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(exposed));
    response.insert(header::VARY, HeaderValue::from_static("Origin"));
    if request.method == Method::OPTIONS {
        let usual = HeaderValue::from_static(
            "Authorization, Content-Type, MCP-Protocol-Version, Mcp-Method, Mcp-Name, Mcp-Session-Id",
        );
        response.insert(
            header::ACCESS_CONTROL_ALLOW_HEADERS,
            request.headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned().unwrap_or(usual),
        );
        response.insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, DELETE"));
        response.insert(header::ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static("600"));
    }
}

pub fn without_port(authority: &str) -> &str {
    authority
        .rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
        .map_or(authority, |(host, _)| host)
}

pub fn is_loopback(host: &str) -> bool {
    host == "127.0.0.1"
        || host.eq_ignore_ascii_case("localhost")
        || address(host).is_some_and(|address| address.is_loopback())
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_start_matches('[').trim_end_matches(']').parse().ok()
}
