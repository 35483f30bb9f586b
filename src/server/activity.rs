//! What a connection is doing, seen from outside hyper.
//!
//! hyper has one timer for slow and for idle connections, and arms it on every request. Here a
//! connection is checked a few times per timeout instead, so a request costs no timer, and an
//! idle connection can stay far longer than one that sends its request slowly.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

/// The counters that tell a busy connection from an idle one and from a slow one.
#[derive(Default)]
pub struct Activity {
    /// The number of requests that the connection has ever begun.
    started: AtomicUsize,
    /// The number of requests whose responses have not ended.
    in_flight: AtomicUsize,
    /// Whether bytes have come since the last request ended.
    has_read: AtomicBool,
}

impl Activity {
    pub fn record_read(&self) {
        self.has_read.store(true, Relaxed);
    }

    pub fn begin_request(&self) {
        self.started.fetch_add(1, Relaxed);
        self.in_flight.fetch_add(1, Relaxed);
    }

    pub fn end_request(&self) {
        self.has_read.store(false, Relaxed);
        self.in_flight.fetch_sub(1, Relaxed);
    }

    /// Returns whether the client has begun to send a request whose head is not yet whole.
    pub fn has_partial_request(&self) -> bool {
        self.in_flight.load(Relaxed) == 0 && self.has_read.load(Relaxed)
    }

    /// Returns when a request's head has taken `header_timeout`, or nothing has happened for `idle_timeout`.
    pub async fn until_overdue(&self, header_timeout: Duration, idle_timeout: Duration) {
        let tick = header_timeout.min(idle_timeout) / 4;
        let mut started_before = self.started.load(Relaxed);
        let mut idle_for = Duration::ZERO;
        let mut partial_for = Duration::ZERO;
        while idle_for < idle_timeout && partial_for < header_timeout {
            tokio::time::sleep(tick).await;
            let started = self.started.load(Relaxed);
            if started != started_before || self.in_flight.load(Relaxed) > 0 {
                idle_for = Duration::ZERO;
                partial_for = Duration::ZERO;
            } else if started == 0 || self.has_partial_request() {
                partial_for += tick;
            } else {
                idle_for += tick;
            }
            started_before = started;
        }
    }
}
