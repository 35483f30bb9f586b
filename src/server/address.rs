//! Works out the addresses of a request: the gateway's as the client knows it, and the client's own.

use std::borrow::Cow;
use std::net::{IpAddr, SocketAddr};

use http::header::HOST;
use http::request::Parts;

use super::peer::Peer;
use crate::catalog::Gateway;

/// Returns the host and port that the client asked for, unless they hold a character that no host has.
pub fn authority(head: &Parts) -> Option<&str> {
    let authority = match head.uri.authority() {
        Some(authority) => authority.as_str(),
        None => head.headers.get(HOST)?.to_str().ok()?,
    };
    let is_well_formed = authority.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte));
    if is_well_formed { Some(authority) } else { None }
}

/// Returns the host of an authority such as `example.com:443`.
pub fn without_port(authority: &str) -> &str {
    match authority.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => authority,
    }
}

/// Returns whether a host is `localhost` or a loopback address.
pub fn is_loopback(host: &str) -> bool {
    // The most common host is compared first, which saves parsing it.
    host == "127.0.0.1" || host.eq_ignore_ascii_case("localhost") || parse_ip(host).is_some_and(|ip| ip.is_loopback())
}

/// Reads a host that is an IP address, with or without brackets.
pub fn parse_ip(host: &str) -> Option<IpAddr> {
    host.trim_start_matches('[').trim_end_matches(']').parse().ok()
}

/// Returns the URL scheme of the MCP listener.
pub fn scheme(gateway: &Gateway) -> &'static str {
    if gateway.tls.is_some() { "https" } else { "http" }
}

/// Returns the address that clients know the gateway by.
///
/// It is also a token's default audience, so `Host` is believed only where it cannot name some other server.
pub fn base_url<'a>(head: &Parts, gateway: &'a Gateway, peer: &Peer) -> Cow<'a, str> {
    if let Some(url) = &gateway.public_url {
        return Cow::Borrowed(url);
    }
    let authority = match authority(head) {
        Some(authority) if names_this_gateway(authority, gateway, peer) => authority,
        _ => peer.local_authority(),
    };
    [scheme(gateway), "://", authority].concat().into()
}

fn names_this_gateway(authority: &str, gateway: &Gateway, peer: &Peer) -> bool {
    let host = without_port(authority);
    let port = authority[host.len()..].trim_start_matches(':');
    if host.eq_ignore_ascii_case("localhost") && port.parse() == Ok(peer.local.port()) {
        return true;
    }
    gateway.hosts.iter().any(|known| known == host)
}

/// Returns the URL at which someone who reaches the admin listener as `host` finds the MCP listener.
pub fn mcp_url_from_admin(host: &str, gateway: &Gateway, peer: &Peer) -> String {
    if let Some(url) = &gateway.public_url {
        return url.clone();
    }
    let scheme = scheme(gateway);
    let listening = peer.daemon.mcp_address.get().copied().unwrap_or(gateway.listeners.mcp);
    if host == "localhost" || gateway.hosts.iter().any(|known| known == host) {
        return format!("{scheme}://{host}:{}", listening.port());
    }
    let ip = if listening.ip().is_unspecified() { peer.local.ip() } else { listening.ip() };
    format!("{scheme}://{}", SocketAddr::new(ip, listening.port()))
}

/// Returns the address of the peer, or of the client that trusted proxies passed the request on for.
pub fn client_address(head: &Parts, gateway: &Gateway, peer: &Peer) -> IpAddr {
    let lists = head.headers.get_all("x-forwarded-for").iter().rev();
    let hops_nearest_first = lists.flat_map(|list| list.to_str().unwrap_or_default().rsplit(','));
    let mut client = peer.address;
    for hop in hops_nearest_first {
        // Each proxy vouches only for the hop before it, so nothing beyond the first stranger is believed.
        let is_trusted_proxy = gateway.trusted_proxies.iter().any(|network| network.contains(&client));
        if !is_trusted_proxy {
            break;
        }
        let Some(hop) = parse_hop(hop.trim()) else { break };
        client = hop.to_canonical();
    }
    client
}

/// Reads an entry of `X-Forwarded-For`, which may have a port.
fn parse_hop(hop: &str) -> Option<IpAddr> {
    if let Ok(ip) = hop.parse() {
        return Some(ip);
    }
    let with_port: SocketAddr = hop.parse().ok()?;
    Some(with_port.ip())
}
