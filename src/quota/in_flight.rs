//! Limits the calls in flight, so that one runaway agent or one hung upstream cannot take all the room.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::config::Limits;
use crate::tool::Failure;

/// The number of calls in flight for each caller and for each API, by the hash of either.
#[derive(Default)]
pub struct InFlight(Mutex<HashMap<u64, usize>>);

/// A guard that counts one call as in flight until it is dropped.
pub struct InFlightGuard<'a> {
    in_flight: &'a InFlight,
    /// The hashes of the call's caller and of its API.
    keys: [u64; 2],
}

impl InFlight {
    /// Counts a call as in flight. A call that is over a limit is refused at once, and never queued.
    pub fn enter(&self, caller_hash: u64, api_hash: u64, limits: &Limits) -> Result<InFlightGuard<'_>, Failure> {
        let mut counts = self.0.lock();
        if counts.get(&caller_hash).is_some_and(|count| *count >= limits.calls_per_caller) {
            return Err(overloaded("You have", limits.calls_per_caller));
        }
        if counts.get(&api_hash).is_some_and(|count| *count >= limits.calls_per_api) {
            return Err(overloaded("This API has", limits.calls_per_api));
        }
        let keys = [caller_hash, api_hash];
        for key in keys {
            *counts.entry(key).or_default() += 1;
        }
        Ok(InFlightGuard { in_flight: self, keys })
    }
}

impl Drop for InFlightGuard<'_> {
    fn drop(&mut self) {
        let mut counts = self.in_flight.0.lock();
        for key in self.keys {
            if let Entry::Occupied(mut count) = counts.entry(key) {
                *count.get_mut() -= 1;
                if *count.get() == 0 {
                    count.remove();
                }
            }
        }
    }
}

fn overloaded(who_has: &str, limit: usize) -> Failure {
    Failure::overloaded(format!("{who_has} too many calls in flight: the limit is {limit}. Nothing was sent."))
}
