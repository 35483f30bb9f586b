//! The HTTP client: hyper for tool calls and reqwest for fetches, under one set of rules.

use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use http::uri::Scheme;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy;
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use url::{Origin, Url};

use super::body::{self, BodyLimit};
use super::error::{Cause, Error};
use super::proxy::{self, ProxyConnector};
use super::tls::{ClientTls, TlsError, Trust};
use crate::budget::Account;

/// The `User-Agent` of every request that does not name its own.
pub const USER_AGENT: &str = concat!("toolgate/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// This is shorter than most servers keep a connection, so that we are the ones to close it.
const POOL_IDLE_TIMEOUT: Duration = Duration::from_secs(30);

type Pool<C> = legacy::Client<C, Full<Bytes>>;

/// When a client speaks HTTP/2.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Http2 {
    /// It speaks HTTP/2 to a server that agrees to it in the TLS handshake, and else HTTP/1.1.
    Negotiated,
    /// It speaks HTTP/2 to the API without asking, as `http2 = true` demands.
    ///
    /// That covers every call, and each fetch from `api_origin`. A fetch from any other origin still
    /// negotiates, because the setting says nothing about the servers that hold a spec or issue tokens.
    PriorKnowledge { api_origin: Option<Origin> },
}

/// An HTTP client with its connection pools.
pub struct Client {
    tls: ClientTls,
    http2: Http2,
    http_calls: Pool<HttpConnector>,
    // Reading the system's authorities takes milliseconds, so the rest are built when they are first needed.
    https_calls: OnceLock<Pool<HttpsConnector<ProxyConnector>>>,
    negotiated_fetches: OnceLock<reqwest::Result<reqwest::Client>>,
    prior_knowledge_fetches: OnceLock<reqwest::Result<reqwest::Client>>,
}

impl Http2 {
    fn is_assumed_for_calls(&self) -> bool {
        matches!(self, Self::PriorKnowledge { .. })
    }

    fn is_assumed_for_fetch(&self, url: &Url) -> bool {
        match self {
            Self::PriorKnowledge { api_origin: Some(api_origin) } => *api_origin == url.origin(),
            Self::PriorKnowledge { api_origin: None } | Self::Negotiated => false,
        }
    }
}

impl Client {
    pub(super) fn new(trust: &Trust, http2: Http2) -> Result<Self, TlsError> {
        Ok(Self {
            tls: ClientTls::new(trust)?,
            http_calls: pool(tcp_connector(), &http2),
            http2,
            https_calls: OnceLock::new(),
            negotiated_fetches: OnceLock::new(),
            prior_knowledge_fetches: OnceLock::new(),
        })
    }

    /// Sends the request of a tool call, and reads and unpacks the whole reply.
    ///
    /// The reply is charged to `account`. With a large one, this returns on a worker thread, where the caller goes on
    /// to read it. Dropping the future closes the exchange.
    pub async fn send(
        &self,
        request: Request<Bytes>,
        max_bytes: usize,
        account: Account<'_>,
    ) -> Result<Response<Bytes>, Error> {
        let request = request.map(Full::new);
        let sending = if request.uri().scheme() == Some(&Scheme::HTTPS) {
            self.https_calls().request(request)
        } else {
            self.http_calls.request(request)
        };
        let (mut head, body) = sending.await.map_err(|error| call_error(&error))?.into_parts();
        let body = body::collect_reply(body, BodyLimit { max_bytes, account: Some(account) }).await?;
        let body = body::unpack(&mut head.headers, body, max_bytes, account).await?;
        if body.len() > body::MAX_INLINE_BYTES {
            account.move_to_worker_to_read(&body).await?;
        }
        Ok(Response::from_parts(head, body))
    }

    /// Sends a request that is not a tool call, and reads the whole reply. It follows no redirect.
    pub async fn fetch(
        &self,
        request: Request<Bytes>,
        timeout: Duration,
        max_bytes: usize,
    ) -> Result<Response<Bytes>, Error> {
        // reqwest cannot be told that a proxy is unusable, and would connect without it.
        proxy::proxy_for(request.uri()).map_err(|error| Error::NotSent(Cause::of(&error)))?;
        let mut request = reqwest::Request::try_from(request).map_err(fetch_error)?;
        *request.timeout_mut() = Some(timeout);
        let response = self.fetcher_for(request.url())?.execute(request).await.map_err(fetch_error)?;
        let (head, body) = Response::from(response).into_parts();
        let limit = BodyLimit { max_bytes, account: None };
        let body = body::collect_reply(body.map_err(reqwest::Error::without_url), limit).await?;
        Ok(Response::from_parts(head, body))
    }

    /// Does now, off the serving threads, what the first `https` call would have to.
    pub fn prepare_for_tls(&self) {
        self.https_calls();
    }

    fn https_calls(&self) -> &Pool<HttpsConnector<ProxyConnector>> {
        self.https_calls.get_or_init(|| {
            let tls = self.tls.config();
            let proxied = ProxyConnector::new(tcp_connector(), tls.clone());
            let mut connector = HttpsConnector::from((proxied, tls));
            connector.enforce_https();
            pool(connector, &self.http2)
        })
    }

    fn fetcher_for(&self, url: &Url) -> Result<&reqwest::Client, Error> {
        let fetcher = if self.http2.is_assumed_for_fetch(url) {
            self.prior_knowledge_fetches.get_or_init(|| self.fetcher_builder().http2_prior_knowledge().build())
        } else {
            self.negotiated_fetches.get_or_init(|| self.fetcher_builder().build())
        };
        fetcher.as_ref().map_err(|error| Error::NotSent(Cause::of(error)))
    }

    fn fetcher_builder(&self) -> reqwest::ClientBuilder {
        reqwest::Client::builder()
            .user_agent(USER_AGENT)
            .redirect(reqwest::redirect::Policy::none())
            .tls_backend_preconfigured(self.tls.config())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(POOL_IDLE_TIMEOUT)
            .http2_adaptive_window(true)
            .no_proxy()
            .proxy(proxy::for_reqwest())
    }
}

fn tcp_connector() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    tcp.set_keepalive(Some(POOL_IDLE_TIMEOUT));
    tcp
}

fn pool<C: Connect + Clone>(connector: C, http2: &Http2) -> Pool<C> {
    legacy::Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(POOL_IDLE_TIMEOUT)
        .http2_only(http2.is_assumed_for_calls())
        .http2_adaptive_window(true)
        .http2_keep_alive_interval(POOL_IDLE_TIMEOUT)
        .build(connector)
}

fn call_error(error: &legacy::Error) -> Error {
    let cause = Cause::of(std::error::Error::source(error).unwrap_or(error));
    if error.is_connect() { Error::NotSent(cause) } else { Error::Broken(cause) }
}

fn fetch_error(error: reqwest::Error) -> Error {
    // reqwest's errors print the URL, and a key may be in its query.
    let error = error.without_url();
    let cause = Cause::of(&error);
    if error.is_connect() { Error::NotSent(cause) } else { Error::Broken(cause) }
}
