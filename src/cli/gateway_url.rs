//! Works out the URL at which a client on this machine finds the gateway.

use std::net::{Ipv4Addr, SocketAddr};

use crate::catalog::Gateway;

/// Returns the gateway's public URL, or else that of its listener. It has no final slash.
pub fn gateway_url(gateway: &Gateway) -> String {
    if let Some(url) = &gateway.public_url {
        return url.clone();
    }
    let scheme = if gateway.tls.is_some() { "https" } else { "http" };
    let mut address = gateway.listeners.mcp;
    if address.ip().is_unspecified() {
        address = SocketAddr::from((Ipv4Addr::LOCALHOST, address.port()));
    }
    format!("{scheme}://{address}")
}
