//! A wrapper around a socket that tells the connection when bytes come in, and when they cannot go out.
//! It also makes a connection that has much to read take turns with the others.

use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_util::FutureExt;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::oneshot;

use super::footprint::Footprint;
use super::peer::Peer;

/// After reading this much without a pause, a connection lets the others have their turn.
const BYTES_PER_TURN: usize = 32 << 10;
/// An HTTP/2 connection has usually shown its credential within this much. If not, it reads only in its turn.
const BYTES_TO_SHOW_CREDENTIAL: usize = 4 << 10;

/// A socket that records its reads and its blocked writes, and passes everything through unchanged.
pub struct ObservedStream {
    stream: TcpStream,
    peer: Arc<Peer>,
    read_in_all: usize,
    read_in_this_turn: usize,
    /// The wait for the next turn, while the connection is in line.
    next_turn: Option<oneshot::Receiver<()>>,
}

impl ObservedStream {
    pub fn new(stream: TcpStream, peer: Arc<Peer>) -> Self {
        Self { stream, peer, read_in_all: 0, read_in_this_turn: 0, next_turn: None }
    }

    /// Is ready when the connection may read.
    fn poll_turn(&mut self, context: &mut Context<'_>) -> Poll<()> {
        if self.read_in_this_turn >= BYTES_PER_TURN {
            self.read_in_this_turn = 0;
            // The first poll always gives `Pending`, and has the task woken after the others have run.
            ready!(pin!(tokio::task::yield_now()).poll(context));
        }
        if self.next_turn.is_none() && !self.must_get_in_line() {
            return Poll::Ready(());
        }
        // Only a connection that has something to read gets in line. An error shows in the read itself.
        _ = ready!(self.stream.poll_read_ready(context));
        loop {
            let queue = self.peer.request_queue();
            let next_turn = self.next_turn.get_or_insert_with(|| queue.clone().take_turn());
            _ = ready!(Pin::new(next_turn).poll(context));
            self.next_turn = None;
            // A turn that was left unused for a while may be out of date.
            if !queue.is_full() {
                return Poll::Ready(());
            }
        }
    }

    /// Returns whether the next read must wait behind those of other HTTP/2 connections.
    fn must_get_in_line(&self) -> bool {
        if !self.peer.is_http2() {
            return false;
        }
        let queue = self.peer.request_queue();
        if !self.peer.is_stranger() {
            return !queue.has_room();
        }
        // Frames that start no request, such as pings and refused streams, take time and never fill the queue.
        // So strangers always read in turn, and only a newcomer may pass them.
        self.read_in_all >= BYTES_TO_SHOW_CREDENTIAL || queue.is_full()
    }

    fn record_write(&self, write: &Poll<io::Result<usize>>) {
        if write.is_pending() {
            self.peer.update_footprint(Footprint::record_blocked_write);
        }
    }

    /// Returns whether the client has closed its side, even if bytes that it sent before are still unread.
    fn has_hung_up(&self) -> bool {
        match self.stream.ready(Interest::READABLE).now_or_never() {
            Some(Ok(readiness)) => readiness.is_read_closed(),
            Some(Err(_)) | None => false,
        }
    }
}

impl AsyncRead for ObservedStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        ready!(self.poll_turn(context));
        let filled_before = buffer.filled().len();
        let read = Pin::new(&mut self.stream).poll_read(context, buffer);
        if read.is_pending() {
            self.read_in_this_turn = 0;
        } else {
            let count = buffer.filled().len() - filled_before;
            self.read_in_all = self.read_in_all.saturating_add(count);
            self.read_in_this_turn += count;
            self.peer.activity().record_read();
            self.peer.update_footprint(|footprint| footprint.record_read(count));
        }
        read
    }
}

impl AsyncWrite for ObservedStream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let write = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.record_write(&write);
        write
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let write = Pin::new(&mut self.stream).poll_write_vectored(context, slices);
        self.record_write(&write);
        write
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        // hyper stops reading when it has bytes beyond the request that it is answering, and so would miss the
        // hang-up of a stream's client. It does flush whenever the connection's task wakes.
        if self.peer.activity().has_opened_stream() && self.has_hung_up() {
            return Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into()));
        }
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
