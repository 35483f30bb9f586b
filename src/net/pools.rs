//! The connections that calls use, and how long an idle one is kept.
//!
//! A write that meets the server's close of an idle connection has an unknown outcome, so we must be the ones to close
//! it. hyper has one idle time for a pool, so a server that allows less gets a pool of its own.

use std::sync::OnceLock;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http::header::HOST;
use http::uri::{Authority, PathAndQuery, Scheme};
use http::{HeaderName, Request, Response, Uri, Version};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::client::legacy::{self, ResponseFuture};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use parking_lot::RwLock;
use tower::Service;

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

/// The connection pools of one client.
pub struct Pools {
    tls: ClientTls,
    assumes_http2: bool,
    http: Pool<HttpConnector>,
    // Reading the system's authorities takes milliseconds, so these two are built when they are first needed.
    https: OnceLock<Pool<Connector>>,
    connector: OnceLock<Connector>,
    /// There is at most one for each origin that config names.
    dedicated: RwLock<Vec<DedicatedPool>>,
}

/// The connections to one origin.
struct DedicatedPool {
    origin: Uri,
    idle_time: Duration,
    pool: Pool<FixedOrigin>,
}

/// A connector that goes to one origin, whichever host a request names.
#[derive(Clone)]
struct FixedOrigin {
    origin: Uri,
    connector: Connector,
}

impl Pools {
    pub fn new(tls: ClientTls, assumes_http2: bool) -> Self {
        Self {
            tls,
            assumes_http2,
            http: pool(tcp_connector(), assumes_http2, first_idle_time(false, assumes_http2)),
            https: OnceLock::new(),
            connector: OnceLock::new(),
            dedicated: RwLock::default(),
        }
    }

    /// Sends a request to the origin of its URI, and waits for the head of the reply.
    pub async fn send(&self, request: Request<Bytes>) -> Result<Response<Incoming>, legacy::Error> {
        let destination = request.uri().clone();
        let (sending, idle_time) = self.start(request.map(Full::new), &destination);
        let response = sending.await?;
        let allowed = allowed_idle_time(&response);
        if allowed < idle_time {
            self.dedicate(&destination, allowed);
        }
        Ok(response)
    }

    /// Builds what the first `https` request would have to.
    pub fn prepare_for_tls(&self) {
        self.https();
    }

    /// Hands the request to its pool, and returns that pool's idle time too.
    fn start(&self, mut request: Request<Full<Bytes>>, destination: &Uri) -> (ResponseFuture, Duration) {
        let is_https = destination.scheme() == Some(&Scheme::HTTPS);
        let idle_time = first_idle_time(is_https, self.assumes_http2);
        if move_host_into_uri(&mut request) {
            self.dedicate(destination, idle_time);
        }
        if let Some(dedicated) = self.dedicated.read().iter().find(|dedicated| dedicated.serves(destination)) {
            return (dedicated.pool.request(request), dedicated.idle_time);
        }
        let sending = if is_https { self.https().request(request) } else { self.http.request(request) };
        (sending, idle_time)
    }

    /// Gives the origin of `destination` a pool that keeps a connection for no more than `idle_time`.
    fn dedicate(&self, destination: &Uri, idle_time: Duration) {
        let connector = self.connector();
        let mut pools = self.dedicated.write();
        if pools.iter().any(|dedicated| dedicated.serves(destination) && dedicated.idle_time <= idle_time) {
            return;
        }
        // The query may hold a key, which must not be kept.
        let mut parts = destination.clone().into_parts();
        parts.path_and_query = Some(PathAndQuery::from_static("/"));
        let origin = Uri::from_parts(parts).expect("only the path of a valid URI was changed");
        let connector = FixedOrigin { origin: origin.clone(), connector: connector.clone() };
        pools.retain(|dedicated| !dedicated.serves(destination));
        pools.push(DedicatedPool { origin, idle_time, pool: pool(connector, self.assumes_http2, idle_time) });
    }

    fn https(&self) -> &Pool<Connector> {
        self.https.get_or_init(|| pool(self.connector().clone(), self.assumes_http2, LONGEST_IDLE_TIME))
    }

    fn connector(&self) -> &Connector {
        self.connector.get_or_init(|| {
            let tls = self.tls.config();
            HttpsConnector::from((ProxyConnector::new(tcp_connector(), tls.clone()), tls))
        })
    }
}

impl DedicatedPool {
    fn serves(&self, destination: &Uri) -> bool {
        self.origin.authority() == destination.authority() && self.origin.scheme() == destination.scheme()
    }
}

impl Service<Uri> for FixedOrigin {
    type Response = <Connector as Service<Uri>>::Response;
    type Error = <Connector as Service<Uri>>::Error;
    type Future = <Connector as Service<Uri>>::Future;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        self.connector.poll_ready(context)
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        self.connector.call(self.origin.clone())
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

/// Returns how long a connection is kept until its server has answered. Only then is it known what TLS has agreed on.
fn first_idle_time(is_https: bool, assumes_http2: bool) -> Duration {
    if is_https || assumes_http2 { LONGEST_IDLE_TIME } else { USUAL_IDLE_TIME }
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

fn pool<C: Connect + Clone>(connector: C, assumes_http2: bool, idle_time: Duration) -> Pool<C> {
    legacy::Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(idle_time)
        .http2_only(assumes_http2)
        .http2_adaptive_window(true)
        .http2_keep_alive_interval(LONGEST_IDLE_TIME)
        .build(connector)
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
