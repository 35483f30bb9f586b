//! Checks `Host` and `Origin`, so that a web page cannot reach the gateway by pointing its own name at it.

use http::header::ORIGIN;
use http::request::Parts;

use super::address::{self, is_loopback, without_port};
use crate::catalog::Gateway;

/// The reason why a request to the MCP listener is refused before its credential is read.
#[derive(Debug, thiserror::Error)]
pub enum GuardError {
    #[error("the request has no Host")]
    MissingHost,
    #[error("this Host is not allowed; the operator can add it to `allowed_hosts` or set `public_url`")]
    HostNotAllowed,
    #[error("this Origin is not allowed; the operator can add it to `allowed_origins`")]
    OriginNotAllowed,
}

/// Checks a request to the MCP listener.
pub fn check_host_and_origin(head: &Parts, gateway: &Gateway) -> Result<(), GuardError> {
    let Some(authority) = address::authority(head) else {
        return Err(GuardError::MissingHost);
    };
    if !is_allowed_host(without_port(authority), gateway) {
        return Err(GuardError::HostNotAllowed);
    }
    if let Some(origin) = head.headers.get(ORIGIN)
        && !is_allowed_origin(origin.to_str().unwrap_or_default(), authority, gateway)
    {
        return Err(GuardError::OriginNotAllowed);
    }
    Ok(())
}

fn is_allowed_host(host: &str, gateway: &Gateway) -> bool {
    // Only a name can be rebound, so any IP address is fine.
    is_loopback(host)
        || address::parse_ip(host).is_some()
        || gateway.hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(host))
}

fn is_allowed_origin(origin: &str, authority: &str, gateway: &Gateway) -> bool {
    let page = origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://")).unwrap_or_default();
    if page.eq_ignore_ascii_case(authority) {
        return true;
    }
    if is_loopback(without_port(authority)) && is_loopback(without_port(page)) {
        return true;
    }
    gateway.origins.iter().any(|allowed| allowed == origin)
}

/// Returns whether a request comes from no page at all, or from a page at `authority` itself.
///
/// This is the stricter rule of the management API, for which another port of this machine is someone else's.
pub fn is_same_origin(head: &Parts, authority: &str) -> bool {
    for origin in head.headers.get_all(ORIGIN) {
        let Some((_scheme, page)) = origin.to_str().unwrap_or_default().split_once("://") else {
            return false;
        };
        if !page.eq_ignore_ascii_case(authority) {
            return false;
        }
    }
    true
}
