//! One HTTP/2 connection, which many requests share.
//!
//! hyper's HTTP/2 client is not used, because it puts requests in a queue. It sends one from there even after its call
//! has ended, and does not say whether one that failed there was ever sent.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use futures_util::FutureExt;
use h2::client::{Builder, SendRequest};
use tokio::io::{AsyncRead, AsyncWrite};
use tower::BoxError;

use super::task::KeepRunning;

/// The server may send this much of one reply, and of all replies, ahead of what has been read.
const STREAM_WINDOW: u32 = 1 << 20;
const CONNECTION_WINDOW: u32 = 8 << 20;
const MAX_HEADER_BYTES: u32 = 256 << 10;
/// h2 counts 256 bytes for each small frame that has not been read, and closes the connection at this sum.
/// That allows a stream's whole window in frames of 8 bytes, as a server that flushes each record may send them.
const SMALL_FRAME_BUDGET: usize = 32 << 20;
const NOT_HTTP2: &str = "the server does not speak HTTP/2; check the API's `http2` setting";

pub struct Http2Connection {
    sender: SendRequest<Bytes>,
    shared: Arc<Shared>,
}

struct Shared {
    open_streams: AtomicUsize,
    is_retired: AtomicBool,
    _task: KeepRunning,
}

/// The right to send one request. It counts against the server's limit on streams, and keeps the connection open.
pub struct StreamSlot {
    pub sender: SendRequest<Bytes>,
    shared: Arc<Shared>,
    /// This is true while the server owes a part of the reply.
    is_awaiting_reply: AtomicBool,
}

impl Http2Connection {
    /// Returns once the server has said how many streams it takes.
    pub async fn open(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Result<Self, BoxError> {
        let (sender, mut connection) = Builder::new()
            .initial_max_send_streams(0)
            .initial_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_header_list_size(MAX_HEADER_BYTES)
            .data_frame_budget(SMALL_FRAME_BUDGET)
            .enable_push(false)
            .handshake(stream)
            .await?;
        let settings = poll_fn(|context| match connection.poll_unpin(context) {
            Poll::Ready(Ok(())) => Poll::Ready(Err(BoxError::from("the server closed the connection"))),
            Poll::Ready(Err(error)) if error.is_library() => Poll::Ready(Err(NOT_HTTP2.into())),
            Poll::Ready(Err(error)) => Poll::Ready(Err(error.into())),
            Poll::Pending if connection.max_concurrent_send_streams() > 0 => Poll::Ready(Ok(())),
            Poll::Pending => Poll::Pending,
        });
        settings.await?;
        let shared = Shared {
            open_streams: AtomicUsize::new(0),
            is_retired: AtomicBool::new(false),
            _task: KeepRunning::connection(connection),
        };
        Ok(Self { sender, shared: Arc::new(shared) })
    }

    /// Returns whether the connection still takes new requests.
    pub fn is_usable(&mut self) -> bool {
        let readiness = self.sender.poll_ready(&mut Context::from_waker(Waker::noop()));
        matches!(readiness, Poll::Ready(Ok(()))) && !self.shared.is_retired.load(Ordering::Relaxed)
    }

    /// Returns whether one more request would leave at once. h2 sends one that had to wait even if its call has ended.
    pub fn has_room(&self) -> bool {
        self.shared.open_streams.load(Ordering::Relaxed) < self.sender.current_max_send_streams()
    }

    pub fn take_slot(&self) -> StreamSlot {
        self.shared.open_streams.fetch_add(1, Ordering::Relaxed);
        StreamSlot {
            sender: self.sender.clone(),
            shared: self.shared.clone(),
            is_awaiting_reply: AtomicBool::new(false),
        }
    }
}

impl StreamSlot {
    pub fn set_awaiting_reply(&self, is_awaiting_reply: bool) {
        self.is_awaiting_reply.store(is_awaiting_reply, Ordering::Relaxed);
    }
}

impl Drop for StreamSlot {
    fn drop(&mut self) {
        // If a reply was abandoned, the connection may be dead, or h2 may close it for the frames that still arrive.
        if *self.is_awaiting_reply.get_mut() {
            self.shared.is_retired.store(true, Ordering::Relaxed);
        }
        self.shared.open_streams.fetch_sub(1, Ordering::Relaxed);
    }
}
