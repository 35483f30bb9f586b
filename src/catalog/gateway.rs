//! gateway.toml and the command line, resolved into settings that cannot be wrong.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use ipnet::IpNet;
use secrecy::ExposeSecret;
use url::Url;

use crate::access::{Access, Issuers};
use crate::config::{GatewayConfig, Limits, ManagementConfig, Resolver, Setting};
use crate::diagnostic::{Code, Diagnostic, Place};
use crate::net::{self, Clients};
use crate::quota::Quotas;
use crate::telemetry::trace::Exporter;
use crate::text;
use crate::upstream::{CircuitBreaker, TokenCaches};
use crate::weak_cache::WeakCache;

const DEFAULT_LISTEN: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 8080);

#[derive(Default)]
pub struct Gateway {
    pub listeners: Listeners,
    pub tls: Option<Arc<rustls::ServerConfig>>,
    /// Without a final slash.
    pub public_url: Option<String>,
    /// Lower-case names that `Host` may have, beside `localhost` and addresses.
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
    pub trusted_proxies: Vec<IpNet>,
    /// `None` for a gateway that is open.
    pub access: Option<Access>,
    pub quotas: Quotas,
    pub limits: Limits,
    pub signing_key: Vec<u8>,
    /// With a hash of the settings that made it.
    pub redis: Option<(redis::Client, u64)>,
    pub exporter: Option<Arc<Exporter>>,
    pub audit_arguments: bool,
    pub management: ManagementConfig,
}

#[derive(Clone, Copy)]
pub struct Listeners {
    pub mcp: SocketAddr,
    pub admin: Option<SocketAddr>,
}

/// What the command line says, which beats the file.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub host: Option<String>,
    pub port: Option<u16>,
    /// On stdio nothing listens, and the caller is the local user.
    pub is_stdio: bool,
    pub require_access: bool,
}

/// All that outlasts a swap, by the settings that shaped it.
#[derive(Default)]
pub struct SharedResources {
    pub clients: Clients,
    pub issuers: Issuers,
    pub tokens: TokenCaches,
    /// By the API's name and base URL.
    pub breaker: WeakCache<(String, Option<String>), CircuitBreaker>,
}

impl Default for Listeners {
    fn default() -> Self {
        Self { mcp: DEFAULT_LISTEN, admin: None }
    }
}

impl Gateway {
    /// The result is only of use if nothing was reported as an error.
    pub fn resolve(
        config: &GatewayConfig,
        overrides: &Overrides,
        resources: &SharedResources,
        resolver: &mut Resolver<'_>,
    ) -> Self {
        for (key, fault) in config.limits.faults() {
            resolver.check::<()>(Err(fault), &["limits", key]);
        }
        let client = resources.clients.get(net::Trust::default(), false).ok();
        let exporter = client.and_then(|client| Exporter::resolve(&config.telemetry, client, resolver));
        let local = Self {
            limits: config.limits,
            exporter,
            audit_arguments: config.telemetry.audit_arguments,
            management: config.management.clone(),
            ..Self::default()
        };
        if overrides.is_stdio {
            return local;
        }
        let public_url = config.public_url.as_ref().and_then(|url| resolver.value(url, &["public_url"]));
        let public_url = public_url.and_then(|url| resolver.check(web_url(&url), &["public_url"]));
        let origins =
            config.allowed_origins.iter().filter_map(|origin| resolver.check(web_url(origin), &["allowed_origins"]));
        let origins = origins.chain(public_url.clone()).map(|url| url.origin().ascii_serialization()).collect();
        let hosts = config.allowed_hosts.iter().map(String::as_str).chain(public_url.as_ref().and_then(Url::host_str));
        let network = |text: &String| {
            text.parse()
                .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
                .map_err(|_| format!("`{text}` is not an address or a network"))
        };
        let access = Access::resolve(&config.access, &resources.issuers, &resources.clients, resolver);
        let gateway = Self {
            listeners: listeners(config, overrides, resolver),
            tls: tls(config, resolver),
            hosts: hosts.map(|host| host.split(':').next().unwrap_or_default().to_ascii_lowercase()).collect(),
            // People often paste the endpoint's URL.
            public_url: public_url.map(|url| url.as_str().trim_end_matches('/').trim_end_matches("/mcp").to_owned()),
            origins,
            trusted_proxies: config
                .trusted_proxies
                .iter()
                .filter_map(|text| resolver.check(network(text), &["trusted_proxies"]))
                .collect(),
            quotas: Quotas::resolve(&config.quotas, access.is_some(), resolver),
            access,
            signing_key: config
                .signing_key
                .as_ref()
                .and_then(|key| resolver.secret(key, &["signing_key"]))
                .map(|key| key.expose_secret().into())
                .unwrap_or_default(),
            redis: redis(config, resolver),
            ..local
        };
        if gateway.access.is_none() {
            gateway.check_open(config, overrides, resolver);
        }
        gateway
    }

    fn check_open(&self, config: &GatewayConfig, overrides: &Overrides, resolver: &mut Resolver<'_>) {
        let open = "with no `access` configured, anyone who can connect may call every tool";
        if overrides.require_access {
            let finding = Code::UnsafeListener.says(format!("{open}, and --require-access forbids that"));
            resolver
                .report(finding.remedy("add `[[access.issuers]]`, or a key with `toolgate keys create`"), &["access"]);
        } else if !config.access.anonymous {
            if !self.listeners.mcp.ip().is_loopback() {
                resolver.report(
                    Code::UnsafeListener
                        .says(format!("{open}, so it listens only on loopback, not on {}", self.listeners.mcp)),
                    &["listen"],
                );
            }
            if self.public_url.is_some() {
                resolver
                    .report(Code::UnsafeListener.says(format!("{open}, so it takes no `public_url`")), &["public_url"]);
            }
        }
    }

    /// What the start-up line says of access.
    pub fn authorization(&self) -> &'static str {
        self.access.as_ref().map_or("none", |access| if access.issuers.is_empty() { "keys" } else { "oauth2" })
    }

    /// These settings as they can apply to a process that runs with `old`, unless they must not.
    pub fn succeeding(mut self, old: &Self, file: &Place, findings: &mut Vec<Diagnostic>) -> Option<Self> {
        if old.access.is_some() && self.access.is_none() {
            let finding = Code::UnsafeListener.says("a reload never turns a secured gateway into an open one, so the keys and issuers that were removed still work");
            findings.push(
                finding
                    .remedy("to refuse everyone, write `access.keys = []`; to open the gateway, restart it")
                    .at(file.clone()),
            );
            return None;
        }
        let redis = |gateway: &Self| gateway.redis.as_ref().map(|(_, settings)| *settings);
        let has_tls_flipped = self.tls.is_some() != old.tls.is_some();
        let fixed = [
            ("listen", self.listeners.mcp != old.listeners.mcp),
            ("admin_listen", self.listeners.admin != old.listeners.admin),
            ("tls", has_tls_flipped),
            ("store", redis(&self) != redis(old)),
        ];
        for (key, _) in fixed.into_iter().filter(|(_, has_changed)| *has_changed) {
            findings
                .push(Code::NeedsRestart.says(format!("`{key}` has changed, which needs a restart")).at(file.clone()));
        }
        (self.listeners, self.redis) = (old.listeners, old.redis.clone());
        if has_tls_flipped {
            self.tls.clone_from(&old.tls);
        }
        Some(self)
    }
}

fn listeners(config: &GatewayConfig, overrides: &Overrides, resolver: &mut Resolver<'_>) -> Listeners {
    let mut mcp = address(config.listen.as_ref(), "listen", resolver).unwrap_or(DEFAULT_LISTEN);
    if let Some(host) = &overrides.host {
        let found = (host.trim_matches(['[', ']']), 0).to_socket_addrs().ok().and_then(Iterator::min);
        mcp.set_ip(
            resolver.check(found.ok_or("it is not an address of this machine"), &["--host"]).unwrap_or(mcp).ip(),
        );
    }
    mcp.set_port(overrides.port.unwrap_or(mcp.port()));
    Listeners { mcp, admin: address(config.admin_listen.as_ref(), "admin_listen", resolver) }
}

fn tls(config: &GatewayConfig, resolver: &mut Resolver<'_>) -> Option<Arc<rustls::ServerConfig>> {
    let tls = config.tls.as_ref()?;
    let (certificate, key) = (resolver.file(&tls.cert, &["tls", "cert"]), resolver.file(&tls.key, &["tls", "key"]));
    net::tls::server_config(&certificate?, &key?).map_err(|why| resolver.report(Code::BadTls.says(why), &["tls"])).ok()
}

fn redis(config: &GatewayConfig, resolver: &mut Resolver<'_>) -> Option<(redis::Client, u64)> {
    let (setting, key) = (config.store.redis.as_ref()?, ["store", "redis"]);
    let url = resolver.value(setting, &key)?;
    if setting.is_literal() && Url::parse(&url).is_ok_and(|url| url.password().is_some()) {
        resolver.report(Code::LiteralSecret.says("`store.redis` holds a password, and so cannot be a literal"), &key);
    }
    let ca = config.store.ca.as_ref().and_then(|file| resolver.file(file, &["store", "ca"]));
    let settings = text::short_hash(&[&url, &String::from_utf8_lossy(ca.as_deref().unwrap_or_default())]);
    let client = match ca {
        Some(ca) => {
            redis::Client::build_with_tls(url, redis::TlsCertificates { client_tls: None, root_cert: Some(ca.into()) })
        }
        None => redis::Client::open(url),
    };
    // The library's error may quote the URL.
    let client =
        client.map_err(|_| "expected a URL such as \"redis://host:6379\", or \"rediss://host:6379\" with `ca`");
    Some((resolver.check(client, &key)?, settings))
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
