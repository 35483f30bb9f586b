//! Accepts connections, and closes those that are slow or idle.
//!
//! hyper has one timer for both, and arms it on every request. Here a connection is looked at a
//! few times per timeout instead, so a request costs no timer, and an idle connection can stay far
//! longer than a dribbling one.

use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::{Context, Poll};
use std::time::Duration;

use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::Daemon;
use super::routes::{self, Listener, Peer};
use crate::config::Limits;

const MAX_HEADER_BYTES: usize = 64 << 10;
/// A connection that was just accepted gets this long to send its request during a stop.
const LAST_CHANCE: Duration = Duration::from_millis(500);

pub async fn accept(daemon: Arc<Daemon>, socket: TcpListener, listener: Listener) {
    // Probes and metrics are answered to the very end.
    let closing = if listener == Listener::Mcp { daemon.mcp.closing.clone() } else { Default::default() };
    while let Some(accepted) = closing.run_until_cancelled(socket.accept()).await {
        match accepted {
            Ok((stream, address)) => {
                _ = stream.set_nodelay(true);
                let Ok(local) = stream.local_addr() else { continue };
                let peer = Arc::new(Peer::new(daemon.clone(), listener, address, local));
                match daemon.mcp.hub.current().gateway.tls.clone().filter(|_| listener == Listener::Mcp) {
                    Some(tls) => daemon.in_flight.spawn(serve_tls(tls.into(), stream, peer)),
                    None => daemon.in_flight.spawn(serve(stream, peer)),
                };
            }
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                tracing::error!(%error, "cannot accept a connection; trying again shortly");
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
        }
    }
}

async fn serve_tls(acceptor: TlsAcceptor, stream: TcpStream, peer: Arc<Peer>) {
    let patience = peer.daemon.mcp.hub.current().gateway.limits.header_timeout;
    match tokio::time::timeout(patience, acceptor.accept(stream)).await {
        Ok(Ok(stream)) => serve(stream, peer).await,
        Ok(Err(error)) => tracing::debug!(%error, "a TLS handshake failed"),
        Err(_) => {}
    }
}

async fn serve(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, peer: Arc<Peer>) {
    let limits = peer.daemon.mcp.hub.current().gateway.limits;
    let mut builder = auto::Builder::new(TokioExecutor::new());
    builder.http1().max_buf_size(MAX_HEADER_BYTES);
    builder
        .http2()
        .timer(TokioTimer::new())
        .max_header_list_size(MAX_HEADER_BYTES as u32)
        .keep_alive_interval(limits.idle_timeout);
    let service = TowerToHyperService::new(routes::service(peer.clone()));
    let mut connection = pin!(builder.serve_connection(TokioIo::new(Observed { stream, peer: peer.clone() }), service));
    let closing = async {
        peer.daemon.mcp.closing.cancelled().await;
        if peer.activity.started.load(Relaxed) == 0 || peer.activity.has_partial_request() {
            tokio::time::sleep(LAST_CHANCE).await;
        }
    };
    tokio::select! {
        biased;
        _ = connection.as_mut() => return,
        () = closing => {}
        () = peer.activity.until_overdue(&limits) => {}
    }
    connection.as_mut().graceful_shutdown();
    // Half a request would keep it open for ever. A whole one is always answered.
    let grace = Limits { header_timeout: LAST_CHANCE, idle_timeout: limits.body_timeout, ..limits };
    tokio::select! {
        _ = connection => {}
        () = peer.activity.until_overdue(&grace) => {}
    }
}

#[derive(Default)]
pub struct Activity {
    started: AtomicUsize,
    in_flight: AtomicUsize,
    /// Bytes have come since the last request ended.
    has_read: AtomicBool,
}

impl Activity {
    fn has_partial_request(&self) -> bool {
        self.in_flight.load(Relaxed) == 0 && self.has_read.load(Relaxed)
    }

    async fn until_overdue(&self, limits: &Limits) {
        let tick = limits.header_timeout.min(limits.idle_timeout) / 4;
        let (mut seen, mut idle, mut partial) = (self.started.load(Relaxed), Duration::ZERO, Duration::ZERO);
        while idle < limits.idle_timeout && partial < limits.header_timeout {
            tokio::time::sleep(tick).await;
            let started = self.started.load(Relaxed);
            if std::mem::replace(&mut seen, started) != started || self.in_flight.load(Relaxed) > 0 {
                (idle, partial) = (Duration::ZERO, Duration::ZERO);
            } else if started == 0 || self.has_partial_request() {
                partial += tick;
            } else {
                idle += tick;
            }
        }
    }
}

/// Marks a request as in flight on its connection.
pub struct Busy(Arc<Peer>);

impl Busy {
    pub fn new(peer: Arc<Peer>) -> Self {
        peer.activity.started.fetch_add(1, Relaxed);
        peer.activity.in_flight.fetch_add(1, Relaxed);
        Self(peer)
    }

    pub fn peer(&self) -> &Peer {
        &self.0
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.activity.has_read.store(false, Relaxed);
        self.0.activity.in_flight.fetch_sub(1, Relaxed);
    }
}

/// A stream that notes when bytes come in.
struct Observed<S> {
    stream: S,
    peer: Arc<Peer>,
}

impl<S: AsyncRead + Unpin> AsyncRead for Observed<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(context, buffer);
        if read.is_ready() {
            self.peer.activity.has_read.store(true, Relaxed);
        }
        read
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Observed<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
