//! The connections that calls use, and how long an idle one is kept.
//!
//! A write that meets the server's close of an idle connection has an unknown outcome, so we must be the ones to close
//! it. hyper has one idle time and one executor for a pool, so an origin has a pool of its own unless it is of the
//! plainest kind: HTTP/1.1 without TLS, with the usual idle time and no `Host` from config.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use foldhash::fast::RandomState;
use futures_util::future::BoxFuture;
use http::header::HOST;
use http::uri::{Authority, PathAndQuery, Scheme};
use http::{HeaderName, HeaderValue, Request, Response, Uri, Version};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::rt::Executor;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::client::legacy::{self, ResponseFuture};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use parking_lot::RwLock;
use tower::Service;

use super::executor::OriginExecutor;
use super::proxy::ProxyConnector;
use super::tls::ClientTls;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// No connection is kept idle for longer. HTTP/2 can have all of it, since its close says which requests were read.
pub const LONGEST_IDLE_TIME: Duration = Duration::from_secs(30);
/// Node, Apache and uvicorn close an HTTP/1.1 connection after 5 seconds, and do not always say so.
pub const USUAL_IDLE_TIME: Duration = Duration::from_secs(4);
/// A connection is given up this long before its server says that it will close it.
const IDLE_MARGIN: Duration = Duration::from_secs(1);
static KEEP_ALIVE: HeaderName = HeaderName::from_static("keep-alive");

type Pool<C> = legacy::Client<C, Full<Bytes>>;
type Connector = HttpsConnector<ProxyConnector>;
type OriginPools = RwLock<HashMap<Authority, OriginPool, RandomState>>;

/// The connection pools of one client. They go only to origins that config or a spec names, so they are few.
pub struct Pools {
    tls: ClientTls,
    assumes_http2: bool,
    plain: Pool<HttpConnector>,
    http_origins: OriginPools,
    https_origins: OriginPools,
    /// Reading the system's authorities takes milliseconds, so this is built when it is first needed.
    connector: OnceLock<Connector>,
}

/// The connections to one origin.
struct OriginPool {
    idle_time: Duration,
    pool: Pool<OriginConnector>,
}

/// A connector that goes to one origin, whichever host a request names.
#[derive(Clone)]
struct OriginConnector {
    origin: Uri,
    connector: Connector,
    executor: OriginExecutor,
}

impl Pools {
    pub fn new(tls: ClientTls, assumes_http2: bool) -> Self {
        Self {
            tls,
            assumes_http2,
            plain: builder(TokioExecutor::new(), USUAL_IDLE_TIME).build(tcp_connector()),
            http_origins: RwLock::default(),
            https_origins: RwLock::default(),
            connector: OnceLock::new(),
        }
    }

    /// Sends a request to the origin of its URI, and waits for the head of the reply.
    pub async fn send(&self, request: Request<Bytes>) -> Result<Response<Incoming>, legacy::Error> {
        let destination = request.uri().clone();
        let (sending, idle_time) = self.start(request.map(Full::new), &destination);
        let response = sending.await?;
        let allowed = allowed_idle_time(&response);
        if allowed < idle_time {
            self.add_origin(&destination, allowed);
        }
        Ok(response)
    }

    /// Builds what the first `https` request would have to.
    pub fn prepare_for_tls(&self) {
        self.connector();
    }

    /// Hands the request to its pool, and returns that pool's idle time too.
    fn start(&self, mut request: Request<Full<Bytes>>, destination: &Uri) -> (ResponseFuture, Duration) {
        let has_other_host = move_host_into_uri(&mut request);
        // hyper refuses a URI that has no host.
        let Some(authority) = destination.authority() else { return (self.plain.request(request), Duration::ZERO) };
        let may_speak_http2 = self.assumes_http2 || destination.scheme() == Some(&Scheme::HTTPS);
        loop {
            if let Some(origin) = self.origins_like(destination).read().get(authority) {
                return (origin.pool.request(request), origin.idle_time);
            }
            if !may_speak_http2 && !has_other_host {
                // hyper would take the authority apart and format it again, at many times the cost.
                if let Ok(host) = HeaderValue::from_str(authority.as_str()) {
                    request.headers_mut().insert(HOST, host);
                }
                return (self.plain.request(request), USUAL_IDLE_TIME);
            }
            self.add_origin(destination, if may_speak_http2 { LONGEST_IDLE_TIME } else { USUAL_IDLE_TIME });
        }
    }

    /// Gives the origin of `destination` a pool that keeps a connection for no more than `idle_time`.
    fn add_origin(&self, destination: &Uri, idle_time: Duration) {
        let Some(authority) = destination.authority() else { return };
        let connector = self.connector().clone();
        let mut origins = self.origins_like(destination).write();
        if origins.get(authority).is_some_and(|origin| origin.idle_time <= idle_time) {
            return;
        }
        // The query may hold a key, which must not be kept.
        let mut parts = destination.clone().into_parts();
        parts.path_and_query = Some(PathAndQuery::from_static("/"));
        let origin = Uri::from_parts(parts).expect("only the path of a valid URI was changed");

        let executor = OriginExecutor::default();
        if self.assumes_http2 {
            executor.expect_http2();
        }
        let connector = OriginConnector { origin, connector, executor: executor.clone() };
        let pool = builder(executor, idle_time).http2_only(self.assumes_http2).build(connector);
        origins.insert(authority.clone(), OriginPool { idle_time, pool });
    }

    /// Returns the pools of the origins that have the scheme of `destination`.
    fn origins_like(&self, destination: &Uri) -> &OriginPools {
        if destination.scheme() == Some(&Scheme::HTTPS) { &self.https_origins } else { &self.http_origins }
    }

    fn connector(&self) -> &Connector {
        self.connector.get_or_init(|| {
            let tls = self.tls.config();
            HttpsConnector::from((ProxyConnector::new(tcp_connector(), tls.clone()), tls))
        })
    }
}

impl Service<Uri> for OriginConnector {
    type Response = <Connector as Service<Uri>>::Response;
    type Error = <Connector as Service<Uri>>::Error;
    type Future = BoxFuture<'static, Result<Self::Response, Self::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        self.connector.poll_ready(context)
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        let connecting = self.connector.call(self.origin.clone());
        let executor = self.executor.clone();
        Box::pin(async move {
            let connection = connecting.await?;
            if connection.connected().is_negotiated_h2() {
                executor.expect_http2();
            }
            Ok(connection)
        })
    }
}

/// Puts the value of a `Host` header in place of the URI's own host, and returns whether there was one.
///
/// HTTP/2 takes `:authority` from the URI, and forbids a `Host` that differs from it. For HTTP/1.1, hyper writes the
/// header again.
fn move_host_into_uri<B>(request: &mut Request<B>) -> bool {
    let Some(host) = request.headers().get(HOST) else { return false };
    let Ok(authority) = Authority::try_from(host.as_bytes()) else { return false };
    let mut parts = request.uri().clone().into_parts();
    parts.authority = Some(authority);
    let Ok(uri) = Uri::from_parts(parts) else { return false };
    *request.uri_mut() = uri;
    request.headers_mut().remove(HOST);
    true
}

/// Returns how long the connection of this reply can be idle and still be safe to use.
fn allowed_idle_time<B>(response: &Response<B>) -> Duration {
    if response.version() == Version::HTTP_2 {
        return LONGEST_IDLE_TIME;
    }
    match stated_idle_time(response) {
        Some(stated) => stated.saturating_sub(IDLE_MARGIN).max(stated / 2),
        None => USUAL_IDLE_TIME,
    }
}

/// Reads a header such as `Keep-Alive: timeout=5, max=100`.
fn stated_idle_time<B>(response: &Response<B>) -> Option<Duration> {
    let header = response.headers().get(&KEEP_ALIVE)?.to_str().ok()?;
    let mut parameters = header.split([',', ';']).filter_map(|parameter| parameter.split_once('='));
    let (_, seconds) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("timeout"))?;
    Some(Duration::from_secs(seconds.trim_matches([' ', '"']).parse().ok()?))
}

fn tcp_connector() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    tcp.set_keepalive(Some(LONGEST_IDLE_TIME));
    tcp
}

fn builder<E>(executor: E, idle_time: Duration) -> legacy::Builder
where
    E: Executor<BoxFuture<'static, ()>> + Clone + Send + Sync + 'static,
{
    let mut builder = legacy::Client::builder(executor);
    builder
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(idle_time)
        .http2_adaptive_window(true)
        .http2_keep_alive_interval(LONGEST_IDLE_TIME);
    builder
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_connection_is_given_up_before_its_server_closes_it() {
        let cases = [
            ("timeout=5, max=100", 4000),
            ("max=7, Timeout = 3", 2000),
            ("timeout=1", 500),
            ("timeout=0", 0),
            ("timeout=soon", 4000),
            ("", 4000),
        ];
        for (header, milliseconds) in cases {
            let response = Response::builder().header("keep-alive", header).body(()).expect("the header is valid");
            assert_eq!(allowed_idle_time(&response).as_millis(), milliseconds, "{header}");
        }
    }
}
