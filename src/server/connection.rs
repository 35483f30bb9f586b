//! A connection from its accept to its close, over HTTP/1.1 or HTTP/2, with or without TLS.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures_util::StreamExt;
use hyper::server::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::Daemon;
use super::activity::ObservedStream;
use super::pipeline::{self, ListenerKind, Peer};
use super::response::Events;
use crate::config::Limits;

const MAX_HEADER_BYTES: usize = 64 << 10;
/// During a stop, a connection gets this long to send a request that is due.
const LAST_CHANCE: Duration = Duration::from_millis(500);

trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for S {}

pub async fn accept(daemon: Arc<Daemon>, socket: TcpListener, listener: ListenerKind) {
    // Probes and metrics are answered to the very end.
    let closing = if listener == ListenerKind::Mcp { daemon.mcp.closing.clone() } else { Default::default() };
    while let Some(accepted) = closing.run_until_cancelled(socket.accept()).await {
        match accepted {
            Ok((stream, address)) => {
                _ = stream.set_nodelay(true);
                let Ok(local) = stream.local_addr() else { continue };
                daemon.in_flight.spawn(open(stream, Peer::new(daemon.clone(), listener, address, local).into()));
            }
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                tracing::error!(%error, "cannot accept a connection; trying again shortly");
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
        }
    }
}

/// Learns which protocol the client speaks. Each protocol's state is boxed, so that only one takes room.
async fn open(stream: TcpStream, peer: Arc<Peer>) -> Option<()> {
    let gateway = peer.daemon.mcp.catalog_handle.current().gateway.clone();
    let (tls, limits) = (gateway.tls.clone().filter(|_| peer.listener == ListenerKind::Mcp), gateway.limits);
    drop(gateway);
    match tls {
        Some(tls) => {
            let stream = Box::new(in_time(Box::pin(TlsAcceptor::from(tls).accept(stream)), &peer, &limits).await?);
            let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
            serve(stream, is_http2, peer, &limits).await;
        }
        None => {
            let mut start = [0; 3];
            in_time(stream.peek(&mut start), &peer, &limits).await?;
            serve(stream, start == *b"PRI", peer, &limits).await;
        }
    }
    Some(())
}

async fn in_time<T>(greeting: impl Future<Output = io::Result<T>>, peer: &Peer, limits: &Limits) -> Option<T> {
    tokio::select! {
        greeted = greeting => greeted.inspect_err(|error| tracing::debug!(%error, "a connection failed to open")).ok(),
        () = tokio::time::sleep(limits.header_timeout) => None,
        () = async { peer.daemon.mcp.closing.cancelled().await; tokio::time::sleep(LAST_CHANCE).await } => None,
    }
}

async fn serve(stream: impl Stream, is_http2: bool, peer: Arc<Peer>, limits: &Limits) {
    let io = TokioIo::new(ObservedStream { stream, peer: peer.clone() });
    let service = TowerToHyperService::new(pipeline::service(peer.clone()));
    if is_http2 {
        let mut builder = http2::Builder::new(TokioExecutor::new());
        builder
            .timer(TokioTimer::new())
            .max_header_list_size(MAX_HEADER_BYTES as u32)
            .keep_alive_interval(limits.idle_timeout);
        let mut connection = Box::pin(builder.serve_connection(io, service));
        drive(connection.as_mut(), http2::Connection::graceful_shutdown, &peer, limits).await;
    } else {
        let mut connection = Box::new(
            http1::Builder::new()
                .max_header_size(MAX_HEADER_BYTES)
                .header_read_timeout(None)
                .serve_connection(io, service),
        );
        if let Some(events) =
            drive(Pin::new(&mut *connection), http1::Connection::graceful_shutdown, &peer, limits).await
        {
            let stream = connection.into_parts().io.into_inner().stream;
            _ = send_events(stream, events).await;
        }
    }
}

/// Runs a connection until it ends, is overdue, or hands a stream of events over.
async fn drive<C: Future>(
    mut connection: Pin<&mut C>,
    shut_down: fn(Pin<&mut C>),
    peer: &Peer,
    limits: &Limits,
) -> Option<Events> {
    let activity = &peer.activity;
    let run = |connection: Pin<&mut C>, context: &mut std::task::Context<'_>| match connection.poll(context) {
        Poll::Ready(_) => Poll::Ready(None),
        Poll::Pending => activity.take_over().map_or(Poll::Pending, |events| Poll::Ready(Some(events))),
    };
    let closing = async {
        peer.daemon.mcp.closing.cancelled().await;
        if activity.has_partial_request() {
            tokio::time::sleep(LAST_CHANCE).await;
        }
    };
    tokio::select! {
        biased;
        ended = poll_fn(|context| run(connection.as_mut(), context)) => return ended,
        () = closing => {}
        () = activity.until_overdue(limits) => {}
    }
    shut_down(connection.as_mut());
    // Half a request would keep it open for ever. A whole one is always answered.
    let grace = Limits { header_timeout: LAST_CHANCE, idle_timeout: limits.body_timeout, ..*limits };
    tokio::select! {
        ended = poll_fn(|context| run(connection.as_mut(), context)) => ended,
        () = activity.until_overdue(&grace) => None,
    }
}

/// The chunked body of an event stream. It idles for hours, and hyper would hold 16 KB of buffers for it.
async fn send_events(mut stream: impl Stream, mut events: Events) -> io::Result<()> {
    let mut unasked = [0];
    loop {
        let event = tokio::select! {
            event = events.next() => event.unwrap_or_default(),
            // The response said that the connection closes, so whatever comes now is the client leaving.
            _ = stream.read(&mut unasked) => return Ok(()),
        };
        stream.write_all(&[format!("{:x}\r\n", event.len()).as_bytes(), &event, b"\r\n"].concat()).await?;
        if event.is_empty() {
            return stream.shutdown().await;
        }
        stream.flush().await?;
    }
}
