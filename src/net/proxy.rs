//! `HTTPS_PROXY` and `NO_PROXY`. Plain `http` never goes through a proxy, which could read its credentials.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use http::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower::{BoxError, Service, ServiceExt};

fn variable(name: &str) -> String {
    std::env::var(name).or_else(|_| std::env::var(name.to_lowercase())).unwrap_or_default()
}

pub fn for_reqwest() -> reqwest::Result<Option<reqwest::Proxy>> {
    let address = Some(variable("HTTPS_PROXY")).filter(|address| !address.is_empty());
    address.map(|address| Ok(reqwest::Proxy::https(address)?.no_proxy(reqwest::NoProxy::from_env()))).transpose()
}

/// Opens a TCP connection, through a `CONNECT` tunnel if the environment asks for one.
#[derive(Clone)]
pub struct MaybeProxied {
    tcp: HttpConnector,
    proxies: Arc<Matcher>,
}

impl MaybeProxied {
    pub fn new(tcp: HttpConnector) -> Self {
        Self {
            tcp,
            proxies: Matcher::builder().https(variable("HTTPS_PROXY")).no(variable("NO_PROXY")).build_lossy().into(),
        }
    }
}

impl Service<Uri> for MaybeProxied {
    type Response = TokioIo<TcpStream>;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Self::Response, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, destination: Uri) -> Self::Future {
        let (tcp, proxy) = (self.tcp.clone(), self.proxies.intercept(&destination));
        Box::pin(async move {
            let Some(proxy) = proxy else { return Ok(tcp.oneshot(destination).await?) };
            if proxy.uri().scheme_str() != Some("http") {
                return Err("HTTPS_PROXY must be an http:// address".into());
            }
            let tunnel = Tunnel::new(proxy.uri().clone(), tcp);
            Ok(proxy.basic_auth().cloned().into_iter().fold(tunnel, Tunnel::with_auth).oneshot(destination).await?)
        })
    }
}
