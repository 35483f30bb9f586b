//! Where OAuth meets HTTP: finding a request's credential, refusing it so that a client knows what
//! to do next, and the metadata (RFC 9728) that sends a client to the issuer.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::net::IpAddr;

use http::header::{AUTHORIZATION, RETRY_AFTER, WWW_AUTHENTICATE};
use http::request::Parts;
use http::{HeaderValue, StatusCode};
use serde_json::json;

use super::endpoint::Endpoint;
use super::guard;
use super::pipeline::Peer;
use super::response::{self, Response};
use crate::access::{Access, Audience, AuthError, EndpointKind};
use crate::catalog::{Catalog, Gateway};
use crate::telemetry::meters::count_refusal;

pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
/// Clients read a challenge with patterns that know no escapes.
const UNQUOTABLE: [char; 2] = ['"', '\\'];

/// From `Authorization: Bearer` or `X-API-Key`. Anything else in `Authorization` is a wrong credential, not none.
pub fn credential(head: &Parts) -> Option<&str> {
    let mut given = head.headers.get_all(AUTHORIZATION).iter().map(|value| value.to_str().unwrap_or_default());
    match (given.next(), given.next()) {
        (None, _) => head.headers.get("x-api-key").map(|key| key.to_str().unwrap_or_default()),
        (Some(value), None) => Some(
            value
                .split_once(' ')
                .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
                .map_or("", |(_, token)| token.trim()),
        ),
        (Some(_), Some(_)) => Some(""),
    }
}

/// The address that clients know the gateway by. It is also a token's default audience, so `Host`
/// is believed only where it cannot name some other server.
pub fn base_url<'a>(head: &Parts, gateway: &'a Gateway, peer: &Peer) -> Cow<'a, str> {
    if let Some(url) = &gateway.public_url {
        return url.into();
    }
    let scheme = if gateway.tls.is_some() { "https" } else { "http" };
    let is_ours = |authority: &&str| {
        let host = guard::without_port(authority);
        let has_our_port = authority[host.len()..].trim_start_matches(':').parse() == Ok(peer.local.port());
        (has_our_port && host.eq_ignore_ascii_case("localhost")) || gateway.hosts.iter().any(|known| known == host)
    };
    guard::authority(head)
        .filter(is_ours)
        .map_or_else(|| format!("{scheme}://{}", peer.local), |authority| format!("{scheme}://{authority}"))
        .into()
}

/// The peer, or the client that trusted proxies passed the request on for.
pub fn client_address(head: &Parts, gateway: &Gateway, peer: &Peer) -> IpAddr {
    let is_proxy = |address: &IpAddr| gateway.trusted_proxies.iter().any(|network| network.contains(address));
    let mut address = peer.address;
    let lists = head.headers.get_all("x-forwarded-for").iter().rev().map(|list| list.to_str().unwrap_or_default());
    let mut hops = lists.flat_map(|list| list.rsplit(',')).map(str::trim);
    // Each proxy vouches only for the hop before it. What lies beyond the first stranger is hearsay.
    while is_proxy(&address)
        && let Some(hop) = hops
            .next()
            .and_then(|hop| hop.parse().ok().or_else(|| Some(hop.parse::<std::net::SocketAddr>().ok()?.ip())))
    {
        address = IpAddr::to_canonical(&hop);
    }
    address
}

pub fn refuse(refusal: &AuthError, at: Audience<'_>) -> Response {
    let (reason, status) = match refusal {
        AuthError::Missing => ("no_credential", StatusCode::UNAUTHORIZED),
        AuthError::Invalid(_) => ("invalid_token", StatusCode::UNAUTHORIZED),
        AuthError::Unavailable(_) => ("issuer_unavailable", StatusCode::SERVICE_UNAVAILABLE),
    };
    count_refusal(reason);
    tracing::debug!(reason, %refusal, "a request was refused");
    let mut response = response::refusal(status, &refusal.to_string());
    match refusal {
        AuthError::Missing => challenge(&mut response, "", at),
        AuthError::Invalid(why) => {
            challenge(&mut response, &format!(r#"error="invalid_token", error_description="{why}", "#), at)
        }
        AuthError::Unavailable(_) => _ = response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("5")),
    }
    response
}

/// `prefix` is what the caller's issuer wants before each scope.
pub fn demand_scopes(response: &mut Response, scopes: &[String], prefix: &str, at: Audience<'_>) {
    let scopes = scopes.iter().map(|scope| format!("{prefix}{scope}")).collect::<Vec<_>>().join(" ");
    let scopes = scopes.replace(UNQUOTABLE, "");
    *response.status_mut() = StatusCode::FORBIDDEN;
    challenge(response, &format!(r#"error="insufficient_scope", scope="{scopes}", "#), at);
}

fn challenge(response: &mut Response, parameters: &str, at: Audience<'_>) {
    let value = format!(
        r#"Bearer {parameters}resource_metadata="{}{METADATA_PATH}{}""#,
        at.base_url,
        at.path.replace(UNQUOTABLE, "")
    );
    response.headers_mut().extend(value.parse().map(|value| (WWW_AUTHENTICATE, value)));
}

/// `path` is the endpoint's. The form without one describes `/mcp`.
pub fn metadata(path: &str, base_url: &str, catalog: &Catalog, access: &Access) -> Option<Response> {
    let path = if path.is_empty() { "/mcp" } else { path };
    let endpoint = Endpoint::at(path).filter(|endpoint| endpoint.endpoint_kind != EndpointKind::Public)?;
    let apis = endpoint.api.map_or(catalog.apis(), |name| catalog.api(name).map_or(&[], std::slice::from_ref));
    let access_rules = apis
        .iter()
        .flat_map(|api| &api.table.tools)
        .map(|tool| &tool.access_rule)
        .filter(|access_rule| access_rule.is_read || endpoint.endpoint_kind == EndpointKind::Full);
    let scopes: BTreeSet<_> = access_rules.flat_map(|access_rule| &*access_rule.scopes).collect();
    // Clients go to the first issuer.
    let prefix = access.issuers.first().map_or("", |issuer| &issuer.config.scope_prefix);
    let mut document = json!({
        "resource": format!("{base_url}{path}"),
        "scopes_supported": scopes.into_iter().map(|scope| format!("{prefix}{scope}")).collect::<Vec<_>>(),
        "bearer_methods_supported": ["header"],
    });
    if !access.issuers.is_empty() {
        document["authorization_servers"] = access.issuers.iter().map(|issuer| issuer.name()).collect();
    }
    Some(response::json(StatusCode::OK, document.to_string()))
}
