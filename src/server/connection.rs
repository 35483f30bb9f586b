//! A connection from its accept to its close, over HTTP/1.1 or HTTP/2, with or without TLS.
//!
//! The limits on a request's head, its size and its time, are applied here, and so is the time that a client has
//! to read a response. A connection may carry an idle event stream for hours, so large state is boxed, and only
//! the state that is in use takes room.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;

use super::footprint::{Footprint, HTTP2_WINDOW, MAX_READ_BUFFER};
use super::observed::ObservedStream;
use super::peer::{ListenerKind, Peer};
use super::pipeline;
use crate::budget;
use crate::config::Limits;
use crate::telemetry::meters;

const MAX_HEADER_BYTES: usize = MAX_READ_BUFFER;
/// The most requests that one HTTP/2 connection has in flight.
const MAX_HTTP2_STREAMS: u32 = 200;
/// During a stop, a connection gets this long to send a request that is due.
const STOP_GRACE: Duration = Duration::from_millis(500);
/// A client that speaks HTTP/2 without TLS sends these bytes first.
const HTTP2_PREFACE: [u8; 3] = *b"PRI";

/// Serves a connection until it ends or must make way for another, and then gives its room back.
pub async fn serve(stream: TcpStream, peer: Arc<Peer>) {
    let _release = ReleaseGuard(&peer);
    tokio::select! {
        biased;
        () = open_and_serve(stream, &peer) => {}
        () = peer.slot.evicted.notified() => meters::count_refusal("connection_evicted"),
    }
}

/// A guard that takes a connection out of the table, even if its task panics.
struct ReleaseGuard<'a>(&'a Peer);

impl Drop for ReleaseGuard<'_> {
    fn drop(&mut self) {
        self.0.daemon.connections.release(&self.0.slot);
    }
}

/// Learns which protocol the client speaks, and serves it until the connection ends.
async fn open_and_serve(stream: TcpStream, peer: &Arc<Peer>) {
    // The catalog is not kept, since a connection may outlive it by hours.
    let limits = peer.daemon.catalog().gateway.limits;
    if let Some(acceptor) = tls_acceptor(peer) {
        peer.update_footprint(Footprint::record_tls);
        let handshake = Box::pin(acceptor.accept(ObservedStream::new(stream, peer.clone())));
        let Some(stream) = open_in_time(handshake, peer, &limits).await.map(Box::new) else { return };
        let (_, session) = stream.get_ref();
        let is_http2 = session.alpn_protocol() == Some(b"h2");
        serve_http(stream, is_http2, peer, &limits).await;
    } else {
        let mut first_bytes = [0; HTTP2_PREFACE.len()];
        if open_in_time(stream.peek(&mut first_bytes), peer, &limits).await.is_none() {
            return;
        }
        serve_http(ObservedStream::new(stream, peer.clone()), first_bytes == HTTP2_PREFACE, peer, &limits).await;
    }
}

fn tls_acceptor(peer: &Peer) -> Option<TlsAcceptor> {
    match peer.listener {
        ListenerKind::Mcp => peer.daemon.catalog().gateway.tls.clone().map(TlsAcceptor::from),
        ListenerKind::Admin => None,
    }
}

/// Waits for a new connection's first step. Returns `None` if that fails, is too slow, or is overtaken by a stop.
async fn open_in_time<T>(opening: impl Future<Output = io::Result<T>>, peer: &Peer, limits: &Limits) -> Option<T> {
    let stopped = async {
        peer.daemon.mcp.closing.cancelled().await;
        tokio::time::sleep(STOP_GRACE).await;
    };
    let opened = tokio::select! {
        opened = opening => opened,
        () = tokio::time::sleep(limits.header_timeout) => return None,
        () = stopped => return None,
    };
    if let Err(error) = &opened {
        tracing::debug!(%error, "a connection failed to open");
    }
    opened.ok()
}

async fn serve_http<S>(stream: S, is_http2: bool, peer: &Arc<Peer>, limits: &Limits)
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let io = TokioIo::new(stream);
    let service = service_fn(|request| {
        // The future is boxed, so that it can go to a worker thread and an idle connection does not hold its room.
        let responding = Box::pin(pipeline::respond(request, peer.clone()));
        let peer = peer.clone();
        budget::movable(budget::Finishable::new(responding, move |abandoned| {
            peer.daemon.in_flight.spawn(budget::movable(abandoned));
        }))
    });
    if is_http2 {
        peer.update_footprint(Footprint::record_http2);
        let connection = Box::pin(
            http2::Builder::new(TokioExecutor::new())
                .timer(TokioTimer::new())
                .max_header_list_size(MAX_HEADER_BYTES as u32)
                .max_concurrent_streams(MAX_HTTP2_STREAMS)
                .initial_connection_window_size(HTTP2_WINDOW as u32)
                .initial_stream_window_size(HTTP2_WINDOW as u32)
                .keep_alive_interval(limits.idle_timeout)
                .serve_connection(io, service),
        );
        run_until_closed(connection, http2::Connection::graceful_shutdown, peer, limits).await;
    } else {
        let connection = Box::pin(
            http1::Builder::new()
                .max_header_size(MAX_HEADER_BYTES)
                .max_buf_size(MAX_READ_BUFFER)
                .header_read_timeout(None)
                .serve_connection(io, service),
        );
        run_until_closed(connection, http1::Connection::graceful_shutdown, peer, limits).await;
    }
}

/// Runs hyper's connection until it ends. One that is overdue, stalled or open at a stop is shut down gracefully.
async fn run_until_closed<C: Future>(
    mut connection: Pin<Box<C>>,
    shut_down: fn(Pin<&mut C>),
    peer: &Peer,
    limits: &Limits,
) {
    let activity = peer.activity();
    let stopped = async {
        peer.daemon.mcp.closing.cancelled().await;
        if activity.has_partial_request() {
            tokio::time::sleep(STOP_GRACE).await;
        }
    };
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = stopped => {}
        () = activity.until_overdue(limits.header_timeout, limits.idle_timeout) => {}
        () = until_stalled(peer, limits.write_timeout, Duration::ZERO) => {
            meters::count_refusal("response_unread");
            if activity.has_had_its_answers() {
                return;
            }
        }
    }
    shut_down(connection.as_mut());
    // Half a request would keep the connection open for ever. A whole one is always answered.
    tokio::select! {
        _ = &mut connection => {}
        () = activity.until_overdue(STOP_GRACE, limits.body_timeout) => {}
        // A proxy's HTTP/2 connection may carry other callers' calls, which get time to finish.
        () = until_stalled(peer, limits.write_timeout, limits.write_timeout) => {}
    }
}

/// Returns when the client has read nothing of some response for `timeout`. While other requests are still being
/// worked on, it waits up to `grace` longer. Each check also settles the connection's charge.
async fn until_stalled(peer: &Peer, timeout: Duration, grace: Duration) {
    let interval = timeout / 8;
    loop {
        tokio::time::sleep(interval).await;
        peer.settle_charge();
        let stalled_for = peer.activity().unsent.check(interval);
        let patience = if peer.activity().has_had_its_answers() { timeout } else { timeout.saturating_add(grace) };
        if stalled_for >= patience {
            return;
        }
    }
}
