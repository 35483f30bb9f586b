//! What a connection is doing, seen from outside hyper.
//!
//! hyper has one timer for slow and for idle connections, and arms it on every request. Here a
//! connection is checked a few times per timeout instead, so a request costs no timer, and an
//! idle connection can stay far longer than one that sends its request slowly.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use super::unsent::UnsentChunks;

/// The counters that tell a busy connection from an idle one and from a slow one.
#[derive(Default)]
pub struct Activity {
    /// The number of requests that the connection has ever begun.
    started: AtomicUsize,
    /// The number of requests whose responses have not ended.
    in_flight: AtomicUsize,
    /// The number of requests whose responses have not begun.
    unanswered: AtomicUsize,
    /// Whether bytes have come since the last request ended.
    has_read: AtomicBool,
    /// Whether a client has ever listened for changes on this connection.
    has_opened_stream: AtomicBool,
    /// Whether the connection was idle from one check to the next, and has begun no request since.
    is_dormant: AtomicBool,
    pub unsent: UnsentChunks,
}

impl Activity {
    pub fn record_read(&self) {
        self.has_read.store(true, Relaxed);
    }

    pub fn begin_request(&self) {
        self.is_dormant.store(false, Relaxed);
        self.started.fetch_add(1, Relaxed);
        self.in_flight.fetch_add(1, Relaxed);
        self.unanswered.fetch_add(1, Relaxed);
    }

    pub fn record_answer(&self) {
        self.unanswered.fetch_sub(1, Relaxed);
    }

    pub fn record_stream(&self) {
        self.has_opened_stream.store(true, Relaxed);
    }

    pub fn has_opened_stream(&self) -> bool {
        self.has_opened_stream.load(Relaxed)
    }

    pub fn end_request(&self) {
        self.has_read.store(false, Relaxed);
        self.in_flight.fetch_sub(1, Relaxed);
    }

    /// Returns whether bytes have come since the last request ended. If not, the next one was pipelined behind it.
    pub fn has_read(&self) -> bool {
        self.has_read.load(Relaxed)
    }

    /// Returns whether the connection has begun more than one request.
    pub fn is_reused(&self) -> bool {
        self.started.load(Relaxed) > 1
    }

    /// Returns whether no request is in flight, and no response is still being sent.
    pub fn is_idle(&self) -> bool {
        self.in_flight.load(Relaxed) == 0 && self.unsent.is_empty()
    }

    /// Returns whether the connection has been idle for so long that its client is not merely between two calls.
    pub fn is_dormant(&self) -> bool {
        self.is_dormant.load(Relaxed) && self.is_idle()
    }

    /// Returns whether the client has sent a request, and the response to each has at least begun.
    pub fn has_had_its_answers(&self) -> bool {
        self.started.load(Relaxed) > 0 && self.unanswered.load(Relaxed) == 0
    }

    /// Returns whether the client has begun to send a request whose head is not yet whole.
    pub fn has_partial_request(&self) -> bool {
        self.in_flight.load(Relaxed) == 0 && self.has_read()
    }

    /// Returns when a request's head has taken `header_timeout`, or nothing has happened for `idle_timeout`.
    pub async fn until_overdue(&self, header_timeout: Duration, idle_timeout: Duration) {
        let tick = header_timeout.min(idle_timeout) / 4;
        let mut started_before = self.started.load(Relaxed);
        let mut idle_for = Duration::ZERO;
        let mut partial_for = Duration::ZERO;
        let mut was_idle = false;
        while idle_for < idle_timeout && partial_for < header_timeout {
            tokio::time::sleep(tick).await;
            let started = self.started.load(Relaxed);
            if started != started_before || !self.is_idle() {
                idle_for = Duration::ZERO;
                partial_for = Duration::ZERO;
            } else if started == 0 || self.has_partial_request() {
                partial_for += tick;
            } else {
                idle_for += tick;
            }
            // A slow call may have ended just before this check, so the one before must have found it idle too.
            self.is_dormant.store(was_idle && !idle_for.is_zero(), Relaxed);
            was_idle = self.is_idle();
            started_before = started;
        }
    }
}
