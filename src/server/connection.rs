//! A connection from its accept to its close, over HTTP/1.1 or HTTP/2, with or without TLS.
//!
//! The limits on a request's head, its size and its time, are applied here. A connection may carry an
//! idle event stream for hours, so large state is boxed, and only the state that is in use takes room.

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

use super::observed::ObservedStream;
use super::peer::{ListenerKind, Peer};
use super::pipeline;
use crate::config::Limits;

const MAX_HEADER_BYTES: usize = 64 << 10;
/// During a stop, a connection gets this long to send a request that is due.
const STOP_GRACE: Duration = Duration::from_millis(500);
/// A client that speaks HTTP/2 without TLS sends these bytes first.
const HTTP2_PREFACE: [u8; 3] = *b"PRI";

/// Learns which protocol the client speaks, and serves it until the connection ends.
pub async fn serve(stream: TcpStream, peer: Arc<Peer>) {
    // The catalog is not kept, since a connection may outlive it by hours.
    let limits = peer.daemon.catalog().gateway.limits;
    if let Some(acceptor) = tls_acceptor(&peer) {
        let handshake = Box::pin(acceptor.accept(stream));
        let Some(stream) = open_in_time(handshake, &peer, &limits).await.map(Box::new) else { return };
        let (_, session) = stream.get_ref();
        let is_http2 = session.alpn_protocol() == Some(b"h2");
        serve_http(stream, is_http2, &peer, &limits).await;
    } else {
        let mut first_bytes = [0; HTTP2_PREFACE.len()];
        if open_in_time(stream.peek(&mut first_bytes), &peer, &limits).await.is_none() {
            return;
        }
        serve_http(stream, first_bytes == HTTP2_PREFACE, &peer, &limits).await;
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
    let io = TokioIo::new(ObservedStream::new(stream, peer.clone()));
    // The future is boxed, so that an idle connection does not hold the room that a call needs.
    let service = service_fn(|request| Box::pin(pipeline::respond(request, peer.clone())));
    if is_http2 {
        let connection = Box::pin(
            http2::Builder::new(TokioExecutor::new())
                .timer(TokioTimer::new())
                .max_header_list_size(MAX_HEADER_BYTES as u32)
                .keep_alive_interval(limits.idle_timeout)
                .serve_connection(io, service),
        );
        run_until_closed(connection, http2::Connection::graceful_shutdown, peer, limits).await;
    } else {
        let connection = Box::pin(
            http1::Builder::new()
                .max_header_size(MAX_HEADER_BYTES)
                .header_read_timeout(None)
                .serve_connection(io, service),
        );
        run_until_closed(connection, http1::Connection::graceful_shutdown, peer, limits).await;
    }
}

/// Runs hyper's connection until it ends. One that is overdue, or open at a stop, is shut down gracefully.
async fn run_until_closed<C: Future>(
    mut connection: Pin<Box<C>>,
    shut_down: fn(Pin<&mut C>),
    peer: &Peer,
    limits: &Limits,
) {
    let activity = &peer.activity;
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
    }
    shut_down(connection.as_mut());
    // Half a request would keep the connection open for ever. A whole one is always answered.
    tokio::select! {
        _ = &mut connection => {}
        () = activity.until_overdue(STOP_GRACE, limits.body_timeout) => {}
    }
}
