//! What a connection is doing, seen from outside hyper.
//!
//! hyper has one timer for slow and for idle connections, and arms it on every request. Here a
//! connection is looked at a few times per timeout instead, so a request costs no timer, and an
//! idle connection can stay far longer than a dribbling one.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::{Context, Poll};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::pipeline::Peer;
use super::response::Events;
use crate::config::Limits;

#[derive(Default)]
pub struct Activity {
    started: AtomicUsize,
    in_flight: AtomicUsize,
    /// Bytes have come since the last request ended.
    has_read: AtomicBool,
    /// All that hyper was given so far is on the wire.
    is_flushed: AtomicBool,
    /// A stream of events that the connection is to send by itself.
    handed_over: Mutex<Option<Events>>,
}

impl Activity {
    pub fn has_partial_request(&self) -> bool {
        self.in_flight.load(Relaxed) == 0 && self.has_read.load(Relaxed)
    }

    pub async fn until_overdue(&self, limits: &Limits) {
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

    pub fn hand_over(&self, events: Events) {
        self.is_flushed.store(false, Relaxed);
        *self.handed_over.lock() = Some(events);
    }

    /// The stream that was handed over, once the head of its response has been sent.
    pub fn take_over(&self) -> Option<Events> {
        self.is_flushed.load(Relaxed).then(|| self.handed_over.lock().take())?
    }
}

/// Marks a request as in flight on its connection.
pub struct BusyGuard(Arc<Peer>);

impl BusyGuard {
    pub fn new(peer: Arc<Peer>) -> Self {
        peer.activity.started.fetch_add(1, Relaxed);
        peer.activity.in_flight.fetch_add(1, Relaxed);
        Self(peer)
    }

    pub fn peer(&self) -> &Peer {
        &self.0
    }
}

impl Drop for BusyGuard {
    fn drop(&mut self) {
        self.0.activity.has_read.store(false, Relaxed);
        self.0.activity.in_flight.fetch_sub(1, Relaxed);
    }
}

/// A stream that notes when bytes come in, and when all have gone out.
pub struct ObservedStream<S> {
    pub stream: S,
    pub peer: Arc<Peer>,
}

impl<S: AsyncRead + Unpin> AsyncRead for ObservedStream<S> {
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

impl<S: AsyncWrite + Unpin> AsyncWrite for ObservedStream<S> {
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
        let flushed = Pin::new(&mut self.stream).poll_flush(context);
        self.peer.activity.is_flushed.store(flushed.is_ready(), Relaxed);
        flushed
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
