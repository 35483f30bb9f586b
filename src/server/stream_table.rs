//! Counts the streams on which clients listen for changes, for each caller and in all.
//!
//! A stream counts against its caller and not against its connection, since a proxy's connection carries the
//! requests of known and unknown callers alike.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::capacity::StreamLimits;
use super::overload::Overload;

/// The open streams of one kind of caller.
#[derive(Default)]
pub struct StreamTable(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    in_all: usize,
    /// The key is the hash of the caller's id.
    by_caller: HashMap<u64, usize>,
}

/// One stream's place in a [`StreamTable`], which it gives up when dropped.
pub struct StreamGuard {
    table: Arc<StreamTable>,
    caller: u64,
}

impl StreamTable {
    /// Counts a new stream of `caller`, if the limits allow one.
    pub fn open(self: &Arc<Self>, caller: u64, limits: StreamLimits) -> Result<StreamGuard, Overload> {
        let mut counts = self.0.lock();
        if counts.in_all >= limits.in_all {
            return Err(Overload::Streams);
        }
        // The last eighth is kept for callers who have no stream yet, so that a few cannot take all.
        let is_nearly_full = counts.in_all >= limits.in_all - limits.in_all / 8;
        let is_shared_out = limits.per_caller < limits.in_all;
        let allowed = if is_nearly_full && is_shared_out { 1 } else { limits.per_caller };
        if counts.by_caller.get(&caller).is_some_and(|held| *held >= allowed) {
            return Err(Overload::CallerStreams);
        }
        counts.in_all += 1;
        *counts.by_caller.entry(caller).or_default() += 1;
        Ok(StreamGuard { table: self.clone(), caller })
    }
}

impl Drop for StreamGuard {
    fn drop(&mut self) {
        let mut counts = self.table.0.lock();
        counts.in_all -= 1;
        let Some(held) = counts.by_caller.get_mut(&self.caller) else { return };
        *held -= 1;
        if *held == 0 {
            counts.by_caller.remove(&self.caller);
        }
    }
}
