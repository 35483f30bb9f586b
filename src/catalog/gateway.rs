//! gateway.toml and the command line, resolved into settings that cannot be wrong.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};

use url::Url;

use crate::config::{GatewayConfig, Limits, Resolver, Setting};
use crate::diagnostic::{Code, Diagnostic, Place};

const DEFAULT_LISTEN: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 8080);

pub struct Gateway {
    pub listen: SocketAddr,
    pub admin_listen: Option<SocketAddr>,
    /// Without a final slash.
    pub public_url: Option<String>,
    /// Lower-case names that `Host` may have, beside `localhost` and addresses.
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
    pub limits: Limits,
}

/// What the command line says, which beats the file.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub host: Option<String>,
    pub port: Option<u16>,
    /// On stdio nothing listens, and the caller is the local user.
    pub is_stdio: bool,
}

impl Default for Gateway {
    fn default() -> Self {
        Self {
            listen: DEFAULT_LISTEN,
            admin_listen: None,
            public_url: None,
            hosts: Vec::new(),
            origins: Vec::new(),
            limits: Limits::default(),
        }
    }
}

impl Gateway {
    /// The result is only of use if nothing was reported as an error.
    pub fn resolve(config: &GatewayConfig, overrides: &Overrides, resolver: &mut Resolver<'_>) -> Self {
        for (key, fault) in config.limits.faults() {
            resolver.check::<()>(Err(fault), &["limits", key]);
        }
        if overrides.is_stdio {
            return Self { limits: config.limits, ..Self::default() };
        }
        let mut listen = address(config.listen.as_ref(), "listen", resolver).unwrap_or(DEFAULT_LISTEN);
        if let Some(host) = &overrides.host {
            let found = (host.trim_matches(['[', ']']), 0).to_socket_addrs().ok().and_then(Iterator::min);
            listen.set_ip(
                resolver.check(found.ok_or("it is not an address of this machine"), &["--host"]).unwrap_or(listen).ip(),
            );
        }
        listen.set_port(overrides.port.unwrap_or(listen.port()));

        let public_url = config.public_url.as_ref().and_then(|url| resolver.value(url, &["public_url"]));
        let public_url = public_url.and_then(|url| resolver.check(web_url(&url), &["public_url"]));
        let origins =
            config.allowed_origins.iter().filter_map(|origin| resolver.check(web_url(origin), &["allowed_origins"]));
        let origins = origins.chain(public_url.clone()).map(|url| url.origin().ascii_serialization()).collect();
        let hosts = config.allowed_hosts.iter().map(String::as_str).chain(public_url.as_ref().and_then(Url::host_str));
        let hosts = hosts.map(|host| host.split(':').next().unwrap_or_default().to_ascii_lowercase()).collect();

        if !config.access.anonymous {
            let open = "with no `access` configured, anyone who can connect may call every tool";
            if !listen.ip().is_loopback() {
                resolver.report(
                    Code::UnsafeListener.says(format!("{open}, so it listens only on loopback, not on {listen}")),
                    &["listen"],
                );
            }
            if public_url.is_some() {
                resolver
                    .report(Code::UnsafeListener.says(format!("{open}, so it takes no `public_url`")), &["public_url"]);
            }
        }
        let admin_listen = address(config.admin_listen.as_ref(), "admin_listen", resolver);
        let public_url = public_url.map(|url| url.as_str().trim_end_matches('/').to_owned());
        Self { listen, admin_listen, public_url, hosts, origins, limits: config.limits }
    }
}

impl Gateway {
    /// These settings as they can apply to a process that runs with `old`, unless they must not.
    pub fn succeeding(mut self, old: &Self, file: &Place, findings: &mut Vec<Diagnostic>) -> Option<Self> {
        let moved = [("listen", self.listen != old.listen), ("admin_listen", self.admin_listen != old.admin_listen)];
        for (key, _) in moved.into_iter().filter(|(_, has_changed)| *has_changed) {
            findings
                .push(Code::NeedsRestart.says(format!("`{key}` has changed, which needs a restart")).at(file.clone()));
        }
        (self.listen, self.admin_listen) = (old.listen, old.admin_listen);
        Some(self)
    }
}

fn address(setting: Option<&Setting>, key: &str, resolver: &mut Resolver<'_>) -> Option<SocketAddr> {
    let text = resolver.value(setting?, &[key])?;
    // IPv4 sorts first, which is what people mean by `localhost`.
    let found = text.to_socket_addrs().ok().and_then(Iterator::min);
    resolver.check(found.ok_or(format!("`{text}` is not an address with a port, such as \"127.0.0.1:8080\"")), &[key])
}

fn web_url(text: &str) -> Result<Url, &'static str> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.query().is_none()
            && url.fragment().is_none()
            && url.username().is_empty()
    };
    Url::parse(text).ok().filter(is_plain).ok_or("expected a URL such as \"https://mcp.example.com\"")
}
