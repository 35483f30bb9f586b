//! The latest calls, and running totals for each API, for the console. They live only in memory.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use crate::access::Caller;

const KEPT: usize = 200;

#[derive(Default)]
pub struct Journal(Mutex<Pages>);

#[derive(Default)]
struct Pages {
    recent: VecDeque<PastCall>,
    totals: HashMap<String, Totals>,
}

#[derive(Clone)]
pub struct PastCall {
    pub at: SystemTime,
    pub caller: Arc<Caller>,
    /// Empty for a built-in tool on `/mcp`.
    pub api: String,
    /// Empty if the name was unknown.
    pub tool: String,
    pub outcome: &'static str,
    pub upstream_status: Option<u16>,
    pub duration: Duration,
}

/// Since the process started.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub calls: u64,
    pub errors: u64,
    pub duration: Duration,
}

impl Journal {
    pub(super) fn add(&self, call: PastCall) {
        let Pages { recent, totals } = &mut *self.0.lock();
        let totals = match totals.get_mut(&call.api) {
            Some(totals) => totals,
            None => totals.entry(call.api.clone()).or_default(),
        };
        totals.calls += 1;
        totals.errors += u64::from(call.outcome != "ok");
        totals.duration += call.duration;
        recent.truncate(KEPT - 1);
        recent.push_front(call);
    }

    /// The latest first.
    pub fn recent(&self) -> Vec<PastCall> {
        self.0.lock().recent.iter().cloned().collect()
    }

    /// By the API's name.
    pub fn totals(&self) -> HashMap<String, Totals> {
        self.0.lock().totals.clone()
    }
}
