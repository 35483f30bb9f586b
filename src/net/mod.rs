//! Outbound HTTP: TLS, proxies, connection pools and size caps.
//!
//! Tool calls go through hyper's pooled client, which costs about a quarter less CPU per call than
//! reqwest. Everything rarer (specs, signing keys, tokens) goes through reqwest, with the same TLS.

mod body;
mod oauth;
mod proxy;
pub mod tls;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use http::uri::Scheme;
use http::{Request, Response};
use http_body_util::Full;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy;
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};

use crate::diagnostic::with_causes;
use crate::weak_cache::WeakCache;
pub use body::{BodyError, collect};
pub use oauth::{form_request, resolve_secure_url, secure_url};
use proxy::MaybeProxied;
pub use tls::Trust;

pub const USER_AGENT: &str = concat!("toolgate/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Shorter than most servers keep a connection, so that we are the ones to close it.
const POOL_IDLE_TIMEOUT: Duration = Duration::from_secs(30);

type Pool<C> = legacy::Client<C, Full<Bytes>>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No byte of the request left this process.
    #[error("{0}")]
    NotSent(String),
    /// The request may have been acted on.
    #[error("{0}")]
    Broken(String),
    #[error("the reply is larger than the limit of {}", crate::text::byte_size(*.0))]
    TooLarge(usize),
}

/// One client for each distinct TLS set-up. A client outlasts reloads for as long as something uses it.
#[derive(Default)]
pub struct Clients(WeakCache<(Trust, bool), Client>);

impl Clients {
    /// The error says what is wrong with a certificate or key.
    pub fn get(&self, trust: Trust, only_http2: bool) -> Result<Arc<Client>, String> {
        self.0.get_or_try((trust, only_http2), |(trust, only_http2)| Client::new(trust, *only_http2))
    }
}

pub struct Client {
    tls: tls::ClientTls,
    only_http2: bool,
    plain: Pool<HttpConnector>,
    // Reading the system's authorities takes milliseconds, so these wait until they are needed.
    secure: OnceLock<Pool<HttpsConnector<MaybeProxied>>>,
    fetcher: OnceLock<reqwest::Result<reqwest::Client>>,
}

impl Client {
    fn new(trust: &Trust, only_http2: bool) -> Result<Self, String> {
        let plain = pool(tcp(), only_http2);
        Ok(Self {
            tls: tls::ClientTls::new(trust)?,
            only_http2,
            plain,
            secure: OnceLock::new(),
            fetcher: OnceLock::new(),
        })
    }

    /// Sends one request, and reads and unpacks the whole reply. Dropping the future closes the exchange.
    pub async fn send(&self, request: Request<Bytes>, max_bytes: usize) -> Result<Response<Bytes>, Error> {
        let request = request.map(Full::new);
        let sent = if request.uri().scheme() == Some(&Scheme::HTTPS) {
            self.secure().request(request)
        } else {
            self.plain.request(request)
        };
        let (mut head, body) = sent.await.map_err(|error| failed(&error))?.into_parts();
        let body = collect(body, max_bytes).await.map_err(|error| error.of_reply(max_bytes))?;
        let body = body::unpack(&mut head.headers, body, max_bytes).await?;
        Ok(Response::from_parts(head, body))
    }

    /// Sends a request that is not a tool call. It follows no redirect.
    pub async fn fetch(
        &self,
        request: Request<Bytes>,
        timeout: Duration,
        max_bytes: usize,
    ) -> Result<Response<Bytes>, Error> {
        // reqwest's errors print the URL, and a key may be in its query.
        let failed = |error: reqwest::Error| match error.is_connect() {
            true => Error::NotSent(with_causes(&error.without_url())),
            false => Error::Broken(with_causes(&error.without_url())),
        };
        let fetcher = self.fetcher().as_ref().map_err(|error| Error::NotSent(with_causes(error)))?;
        let mut request = reqwest::Request::try_from(request).map_err(failed)?;
        *request.timeout_mut() = Some(timeout);
        let (head, body) = Response::from(fetcher.execute(request).await.map_err(failed)?).into_parts();
        let body = http_body_util::BodyExt::map_err(body, reqwest::Error::without_url);
        Ok(Response::from_parts(head, collect(body, max_bytes).await.map_err(|error| error.of_reply(max_bytes))?))
    }

    /// Does now, off the serving threads, what the first `https` request would have to.
    pub fn prepare_for_tls(&self) {
        self.secure();
    }

    fn secure(&self) -> &Pool<HttpsConnector<MaybeProxied>> {
        self.secure.get_or_init(|| {
            let tls = HttpsConnectorBuilder::new().with_tls_config(self.tls.config()).https_only();
            pool(tls.enable_all_versions().wrap_connector(MaybeProxied::new(tcp())), self.only_http2)
        })
    }

    fn fetcher(&self) -> &reqwest::Result<reqwest::Client> {
        self.fetcher.get_or_init(|| {
            let builder = reqwest::Client::builder().user_agent(USER_AGENT).redirect(reqwest::redirect::Policy::none());
            let builder =
                builder.tls_backend_preconfigured(self.tls.config()).connect_timeout(CONNECT_TIMEOUT).no_proxy();
            proxy::for_reqwest()?.into_iter().fold(builder, reqwest::ClientBuilder::proxy).build()
        })
    }
}

fn tcp() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    tcp.set_keepalive(Some(POOL_IDLE_TIMEOUT));
    tcp
}

fn pool<C: Connect + Clone>(connector: C, only_http2: bool) -> Pool<C> {
    legacy::Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(POOL_IDLE_TIMEOUT)
        .http2_only(only_http2)
        .http2_adaptive_window(true)
        .http2_keep_alive_interval(POOL_IDLE_TIMEOUT)
        .build(connector)
}

fn failed(error: &legacy::Error) -> Error {
    let cause = with_causes(std::error::Error::source(error).unwrap_or(error));
    if error.is_connect() { Error::NotSent(cause) } else { Error::Broken(cause) }
}
