//! The latest calls, and running totals for each API, for the console. They live only in memory.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::outcome::OutcomeKind;
use crate::access::Caller;

const KEPT_CALLS: usize = 200;

/// What the console shows of calls.
#[derive(Default)]
pub struct Journal(Mutex<JournalState>);

#[derive(Default)]
struct JournalState {
    recent: VecDeque<PastCall>,
    totals: HashMap<String, Totals>,
}

/// A call that has ended.
#[derive(Clone)]
pub struct PastCall {
    pub at: SystemTime,
    pub caller: Arc<Caller>,
    /// The API is empty for a built-in tool on `/mcp`.
    pub api: String,
    /// The tool is empty if its name was unknown.
    pub tool: String,
    pub outcome: OutcomeKind,
    pub upstream_status: Option<u16>,
    pub duration: Duration,
}

/// The sums of one API's calls since the process started.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub calls: u64,
    pub errors: u64,
    pub duration: Duration,
}

impl Journal {
    pub(super) fn add(&self, call: PastCall) {
        let JournalState { recent, totals } = &mut *self.0.lock();
        let totals = match totals.get_mut(&call.api) {
            Some(totals) => totals,
            None => totals.entry(call.api.clone()).or_default(),
        };
        totals.calls += 1;
        if !matches!(call.outcome, OutcomeKind::Ok | OutcomeKind::InputRequired) {
            totals.errors += 1;
        }
        totals.duration += call.duration;
        recent.truncate(KEPT_CALLS - 1);
        recent.push_front(call);
    }

    /// Returns the calls that are kept, the latest first.
    pub fn recent(&self) -> Vec<PastCall> {
        self.0.lock().recent.iter().cloned().collect()
    }

    /// Returns the totals of each API by its name.
    pub fn totals(&self) -> HashMap<String, Totals> {
        self.0.lock().totals.clone()
    }
}
