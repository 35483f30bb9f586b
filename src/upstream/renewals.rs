//! Keeps an API that refuses every token from causing a token request for each call.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::access::Caller;

/// After a new token was refused like the old one, that person's calls ask for no other for this long.
const PAUSE: Duration = Duration::from_secs(10);
/// One person may have many addresses, so all anonymous callers share this key.
const ANONYMOUS_KEY: u64 = 0;

/// The time at which a new token last failed to help each person. Others still get one when the API refuses theirs.
#[derive(Default)]
pub struct FailedRenewals(Mutex<HashMap<u64, Instant>>);

impl FailedRenewals {
    /// Returns whether a call of `caller` may replace a token that the API has refused.
    pub fn allow_renewal(&self, caller: &Caller) -> bool {
        self.0.lock().get(&key_of(caller)).is_none_or(|failed_at| failed_at.elapsed() >= PAUSE)
    }

    /// Notes that the API refused a call of `caller` with a new token too.
    pub fn record(&self, caller: &Caller) {
        let mut failures = self.0.lock();
        // Pauses that have ended are removed only when the map would otherwise have to grow.
        if failures.len() == failures.capacity() {
            failures.retain(|_, failed_at| failed_at.elapsed() < PAUSE);
        }
        failures.insert(key_of(caller), Instant::now());
    }
}

fn key_of(caller: &Caller) -> u64 {
    if caller.is_anonymous() { ANONYMOUS_KEY } else { caller.person_hash }
}
