//! Reads `HTTPS_PROXY` and `NO_PROXY`, and decides for calls and fetches alike which requests use the proxy.
//!
//! Plain `http` never goes through a proxy, which could read its credentials.

use std::sync::LazyLock;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use http::Uri;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use tokio::net::TcpStream;
use tower::{BoxError, Service, ServiceExt};
use url::Url;

/// The rules of this process, which has none if `HTTPS_PROXY` is not set.
static RULES: LazyLock<Option<ProxyRules>> = LazyLock::new(ProxyRules::from_environment);

/// `HTTPS_PROXY` names no proxy that can be used. The message does not quote it, since it may hold a password.
#[derive(Debug, thiserror::Error)]
#[error("HTTPS_PROXY must be an http:// or https:// address")]
pub struct UnusableProxy;

/// The proxy that one request goes through.
pub struct Proxy {
    /// The address with its user name and password, as reqwest takes it.
    url: &'static Url,
    /// The address and the credentials apart, as hyper takes them.
    intercept: Intercept,
}

struct ProxyRules {
    /// The proxy's address, or `None` if it cannot be used.
    url: Option<Url>,
    /// Tells which destinations are meant to go through the proxy.
    matcher: Matcher,
}

impl ProxyRules {
    fn from_environment() -> Option<Self> {
        let address = variable("HTTPS_PROXY");
        if address.trim().is_empty() {
            return None;
        }
        let url = parse_address(address.trim());
        // A matcher needs an address even to say which hosts `NO_PROXY` exempts. This one is never connected to.
        let matched_address = url.as_ref().map_or("http://unusable.invalid", Url::as_str);
        let matcher = Matcher::builder().https(matched_address).no(variable("NO_PROXY")).build_lossy();
        Some(Self { url, matcher })
    }
}

/// Returns the proxy for `destination`, or `None` if it is reached directly.
pub fn proxy_for(destination: &Uri) -> Result<Option<Proxy>, UnusableProxy> {
    let Some(rules) = &*RULES else { return Ok(None) };
    let Some(intercept) = rules.matcher.intercept(destination) else { return Ok(None) };
    let url = rules.url.as_ref().ok_or(UnusableProxy)?;
    Ok(Some(Proxy { url, intercept }))
}

/// Returns the setting that makes reqwest follow [`proxy_for`].
pub fn for_reqwest() -> reqwest::Proxy {
    reqwest::Proxy::custom(|destination| {
        let destination = destination.as_str().parse().ok()?;
        let proxy = proxy_for(&destination).ok().flatten()?;
        Some(proxy.url.clone())
    })
}

/// Reads a variable by its upper-case name, or else by its lower-case one.
fn variable(name: &str) -> String {
    std::env::var(name).or_else(|_| std::env::var(name.to_lowercase())).unwrap_or_default()
}

/// Reads a proxy's address, which means `http` if it has no scheme.
fn parse_address(address: &str) -> Option<Url> {
    let url = if address.contains("://") { Url::parse(address) } else { Url::parse(&format!("http://{address}")) };
    let url = url.ok()?;
    let is_usable = matches!(url.scheme(), "http" | "https") && url.as_str().parse::<Uri>().is_ok();
    if is_usable { Some(url) } else { None }
}

/// The connector that makes hyper follow [`proxy_for`]: it connects directly, or through a `CONNECT` tunnel.
#[derive(Clone)]
pub struct ProxyConnector {
    direct: HttpConnector,
    to_proxy: HttpsConnector<HttpConnector>,
}

impl ProxyConnector {
    /// Makes a connector that trusts an `https://` proxy by the same settings, `tls`, as the API behind it.
    pub fn new(tcp: HttpConnector, mut tls: ClientConfig) -> Self {
        // `CONNECT` is sent in HTTP/1.1, so the proxy must not be offered HTTP/2.
        tls.alpn_protocols.clear();
        Self { direct: tcp.clone(), to_proxy: HttpsConnector::from((tcp, tls)) }
    }

    async fn connect(self, destination: Uri) -> Result<MaybeHttpsStream<TokioIo<TcpStream>>, BoxError> {
        let Some(proxy) = proxy_for(&destination)? else {
            return Ok(MaybeHttpsStream::Http(self.direct.oneshot(destination).await?));
        };
        let mut tunnel = Tunnel::new(proxy.intercept.uri().clone(), self.to_proxy);
        if let Some(authorization) = proxy.intercept.basic_auth() {
            tunnel = tunnel.with_auth(authorization.clone());
        }
        Ok(tunnel.oneshot(destination).await?)
    }
}

impl Service<Uri> for ProxyConnector {
    type Response = MaybeHttpsStream<TokioIo<TcpStream>>;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Self::Response, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, destination: Uri) -> Self::Future {
        Box::pin(self.clone().connect(destination))
    }
}
