//! Bounds the HTTP/2 requests that have been read and whose tasks have not yet run.
//!
//! One read can bring hundreds of requests, and hyper gives each a task at once. Many connections together could so
//! fill the memory and the scheduler's queue before any limit has seen a request. While many wait, connections read
//! in turn, as the earlier requests start. Strangers that have sent more than a first request get in line in any case.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tokio::sync::{Mutex, oneshot};
use tokio::task::yield_now;

/// No HTTP/2 connection reads while this many requests wait.
const MAX_WAITING: usize = 128;

/// The waiting requests of one kind of connection.
#[derive(Default)]
pub struct RequestQueue {
    waiting: AtomicUsize,
    /// The connections that wait to read are queued here, first come first served.
    readers: Mutex<()>,
}

impl RequestQueue {
    pub fn add(&self) {
        self.waiting.fetch_add(1, Relaxed);
    }

    pub fn remove(&self) {
        self.waiting.fetch_sub(1, Relaxed);
    }

    pub fn is_full(&self) -> bool {
        self.waiting.load(Relaxed) >= MAX_WAITING
    }

    /// Returns whether a connection may read without waiting for its turn.
    pub fn has_room(&self) -> bool {
        !self.is_full() && self.readers.try_lock().is_ok()
    }

    /// Gets in line. The result is ready when earlier connections have had their turns, and few requests wait.
    pub fn take_turn(self: Arc<Self>) -> oneshot::Receiver<()> {
        let (sender, receiver) = oneshot::channel();
        // The wait is a task, because a connection that stops reading must not hold up the line.
        tokio::spawn(async move {
            let _first_in_line = self.readers.lock().await;
            while self.is_full() {
                yield_now().await;
            }
            if sender.send(()).is_ok() {
                // The connection reads before the next in line looks at the queue.
                yield_now().await;
            }
        });
        receiver
    }
}
