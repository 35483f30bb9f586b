//! The pieces of a connection's responses that hyper has taken and not yet sent, and how long each has waited.
//!
//! Progress is kept for each piece and not for the socket, since an HTTP/2 client can stop reading one response
//! while it goes on reading others.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;

/// The unsent pieces of one connection.
#[derive(Default)]
pub struct UnsentChunks(Mutex<Chunks>);

#[derive(Default)]
struct Chunks {
    /// The number of checks since each piece last made progress, by its id.
    checks: BTreeMap<u64, u32>,
    next_id: u64,
}

impl UnsentChunks {
    /// Adds a piece, and returns its id.
    pub fn add(&self) -> u64 {
        let mut chunks = self.0.lock();
        let id = chunks.next_id;
        chunks.next_id += 1;
        chunks.checks.insert(id, 0);
        id
    }

    pub fn record_progress(&self, id: u64) {
        self.0.lock().checks.insert(id, 0);
    }

    pub fn remove(&self, id: u64) {
        self.0.lock().checks.remove(&id);
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().checks.is_empty()
    }

    /// Returns the longest time that a piece has surely gone without progress. It must be called once an `interval`.
    pub fn check(&self, interval: Duration) -> Duration {
        let mut most = 0;
        for checks in self.0.lock().checks.values_mut() {
            most = most.max(*checks);
            *checks += 1;
        }
        interval.saturating_mul(most)
    }
}
