//! Opens a connection for calls, and settles which version of HTTP it speaks.

use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use http::Uri;
use http::uri::Scheme;
use http_body_util::Full;
use hyper::client::conn::{http1, http2};
use hyper::rt::{Executor, Read, Write};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::rt::TokioTimer;
use tower::{BoxError, ServiceExt};

use super::executor::SingleTaskExecutor;
use super::proxy::ProxyConnector;
use super::tls::ClientTls;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection that has been silent for this long is probed, by TCP and by HTTP/2.
const PROBE_INTERVAL: Duration = Duration::from_secs(30);

pub type Http1Sender = http1::SendRequest<Full<Bytes>>;
pub type Http2Sender = http2::SendRequest<Full<Bytes>>;

/// The handle of an open connection, which a task of its own drives. Dropping it closes the connection once it is idle.
pub enum Sender {
    Http1(Http1Sender),
    Http2(Http2Sender),
}

pub struct Connector {
    tls: ClientTls,
    pub assumes_http2: bool,
    /// Reading the system's authorities takes milliseconds, so this is built when it is first needed.
    https: OnceLock<HttpsConnector<ProxyConnector>>,
}

impl Connector {
    pub fn new(tls: ClientTls, assumes_http2: bool) -> Self {
        Self { tls, assumes_http2, https: OnceLock::new() }
    }

    pub async fn connect(&self, origin: Uri) -> Result<Sender, BoxError> {
        if origin.scheme() == Some(&Scheme::HTTPS) {
            let stream = self.https().clone().oneshot(origin).await?;
            Ok(self.shake_hands(stream).await?)
        } else {
            let stream = tcp_connector().oneshot(origin).await?;
            Ok(self.shake_hands(stream).await?)
        }
    }

    /// Builds what the first `https` connection would have to.
    pub fn prepare_for_tls(&self) {
        self.https();
    }

    fn https(&self) -> &HttpsConnector<ProxyConnector> {
        self.https.get_or_init(|| {
            let tls = self.tls.config();
            HttpsConnector::from((ProxyConnector::new(tcp_connector(), tls.clone()), tls))
        })
    }

    /// A connection's own error is dropped, since hyper also gives it to the requests that it fails.
    async fn shake_hands<S>(&self, stream: S) -> hyper::Result<Sender>
    where
        S: Connection + Read + Write + Unpin + Send + 'static,
    {
        if !self.assumes_http2 && !stream.connected().is_negotiated_h2() {
            let (sender, connection) = http1::handshake(stream).await?;
            tokio::spawn(connection);
            return Ok(Sender::Http1(sender));
        }
        let executor = SingleTaskExecutor::start();
        let (sender, connection) = http2::Builder::new(executor.clone())
            .timer(TokioTimer::new())
            .adaptive_window(true)
            .keep_alive_interval(PROBE_INTERVAL)
            .handshake(stream)
            .await?;
        executor.execute(connection.map(drop));
        Ok(Sender::Http2(sender))
    }
}

fn tcp_connector() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    tcp.set_keepalive(Some(PROBE_INTERVAL));
    tcp
}
