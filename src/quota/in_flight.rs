//! Caps on calls in flight, so that one runaway agent or one hung upstream cannot take all the room.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use crate::config::Limits;
use crate::tool::{Failure, FailureCode};

/// Calls by the hash of their caller, and by that of their API.
#[derive(Default)]
pub struct InFlight(Mutex<HashMap<u64, usize>>);

/// A call's place among those in flight.
pub struct InFlightGuard<'a> {
    all: &'a InFlight,
    keys: [u64; 2],
}

impl InFlight {
    /// Excess is refused at once. It never queues.
    pub fn enter(&self, caller_hash: u64, api_hash: u64, limits: &Limits) -> Result<InFlightGuard<'_>, Failure> {
        let mut calls = self.0.lock();
        for (key, limit, who) in
            [(caller_hash, limits.calls_per_caller, "You have"), (api_hash, limits.calls_per_api, "This API has")]
        {
            if calls.get(&key).is_some_and(|count| *count >= limit) {
                let message = format!("{who} too many calls in flight: the limit is {limit}. Nothing was sent.");
                let mut failure =
                    Failure::new(FailureCode::Overloaded, message, "Wait for earlier calls to finish, then try again.");
                failure.retry_at = Some(SystemTime::now() + Duration::from_secs(1));
                return Err(failure);
            }
        }
        let keys = [caller_hash, api_hash];
        keys.iter().for_each(|key| *calls.entry(*key).or_default() += 1);
        Ok(InFlightGuard { all: self, keys })
    }
}

impl Drop for InFlightGuard<'_> {
    fn drop(&mut self) {
        let mut calls = self.all.0.lock();
        for key in self.keys {
            match calls.entry(key) {
                Entry::Occupied(count) if *count.get() == 1 => _ = count.remove(),
                count => _ = count.and_modify(|count| *count -= 1),
            }
        }
    }
}
