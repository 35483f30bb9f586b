//! The addresses that the gateway listens on, as gateway.toml and the command line give them.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};

use crate::config::{GatewayConfig, Resolver, Setting};

const DEFAULT_LISTEN: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 8080);

/// The addresses of the MCP listener and of the admin listener.
#[derive(Clone, Copy)]
pub struct Listeners {
    pub mcp: SocketAddr,
    pub admin: Option<SocketAddr>,
}

/// What the command line says about listening. It takes precedence over gateway.toml.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub host: Option<String>,
    pub port: Option<u16>,
    /// Whether the gateway serves on stdio, where nothing listens and the caller is the local user.
    pub is_stdio: bool,
    /// Whether a gateway with no `access` is refused, even on loopback.
    pub require_access: bool,
}

impl Default for Listeners {
    fn default() -> Self {
        Self { mcp: DEFAULT_LISTEN, admin: None }
    }
}

/// Returns the address of the MCP listener, or reports why there is none.
pub fn mcp_address(config: &GatewayConfig, overrides: &Overrides, resolver: &mut Resolver<'_>) -> Option<SocketAddr> {
    let configured = match &config.listen {
        Some(setting) => resolve_address(setting, "listen", resolver),
        None => Some(DEFAULT_LISTEN),
    };
    let ip = match &overrides.host {
        Some(host) => resolve_host(host, resolver)?,
        None => configured?.ip(),
    };
    let mut address = configured?;
    address.set_ip(ip);
    if let Some(port) = overrides.port {
        address.set_port(port);
    }
    Some(address)
}

/// Returns the address of the admin listener, if one is configured and valid.
pub fn admin_address(config: &GatewayConfig, resolver: &mut Resolver<'_>) -> Option<SocketAddr> {
    resolve_address(config.admin_listen.as_ref()?, "admin_listen", resolver)
}

fn resolve_address(setting: &Setting, key: &str, resolver: &mut Resolver<'_>) -> Option<SocketAddr> {
    let text = resolver.value(setting, &[key])?;
    let address = look_up(&text);
    if address.is_none() {
        resolver.reject(format!("`{text}` is not an address with a port, such as \"127.0.0.1:8080\""), &[key]);
    }
    address
}

fn resolve_host(host: &str, resolver: &mut Resolver<'_>) -> Option<IpAddr> {
    let Some(address) = look_up((host.trim_matches(['[', ']']), 0)) else {
        resolver.reject("it is not an address of this machine", &["--host"]);
        return None;
    };
    Some(address.ip())
}

/// Returns the lowest address of a name. IPv4 sorts first, which is what people mean by `localhost`.
fn look_up(name: impl ToSocketAddrs) -> Option<SocketAddr> {
    name.to_socket_addrs().ok()?.min()
}
