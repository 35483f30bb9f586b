//! CORS: lets the pages of `allowed_origins` read the responses of the MCP listener.
//!
//! Credentials are bearer tokens, so cookies are never allowed.

use http::header::{self, ORIGIN};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method};

use crate::catalog::Gateway;

const EXPOSED_HEADERS: &str =
    "WWW-Authenticate, Mcp-Session-Id, MCP-Protocol-Version, Retry-After, RateLimit, RateLimit-Policy";
/// The request headers that are allowed when a preflight names none.
const USUAL_HEADERS: &str = "Authorization, Content-Type, MCP-Protocol-Version, Mcp-Method, Mcp-Name, Mcp-Session-Id";

/// Returns whether a browser is asking what it may send. It asks before it sends any credential.
pub fn is_preflight(head: &Parts) -> bool {
    head.method == Method::OPTIONS
}

/// Adds the CORS headers to a response, if the request's origin is one of `allowed_origins`.
pub fn add_headers(head: &Parts, gateway: &Gateway, response: &mut HeaderMap) {
    if gateway.origins.is_empty() {
        return;
    }
    let Some(origin) = head.headers.get(ORIGIN) else { return };
    if !gateway.origins.iter().any(|allowed| origin == allowed) {
        return;
    }
    response.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone());
    response.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(EXPOSED_HEADERS));
    response.insert(header::VARY, HeaderValue::from_static("Origin"));
    if is_preflight(head) {
        let allowed_headers = match head.headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
            Some(requested) => requested.clone(),
            None => HeaderValue::from_static(USUAL_HEADERS),
        };
        response.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, allowed_headers);
        response.insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, DELETE"));
        response.insert(header::ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static("600"));
    }
}
