//! Bounds the records of requests that no quota counts, so that a flood of them cannot push the others out of the trail.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::record::{Field, Kind, Record};

const PERIOD: Duration = Duration::from_mins(1);
/// One person may have many addresses, so all strangers together get only this many records in a period.
const OF_ALL_STRANGERS: u32 = 120;
/// This stands for the caller in the count of strangers' records that were left out.
const STRANGERS: &str = "strangers";

/// Whose allowance a record comes out of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Allowance {
    KnownCaller,
    /// The caller holds a key that has been revoked or has expired. A flood of strangers does not hide that.
    RefusedKey,
    Stranger,
}

/// What has been recorded and left out in the present period.
pub(super) struct Allowances {
    period_ends: Instant,
    callers: HashMap<(String, Allowance), Use>,
    strangers: Use,
}

#[derive(Default)]
struct Use {
    org: Option<String>,
    recorded: u32,
    left_out: u64,
}

impl Allowance {
    fn records_per_period(self) -> u32 {
        match self {
            Self::KnownCaller => 1000,
            Self::RefusedKey | Self::Stranger => 20,
        }
    }
}

impl Default for Allowances {
    fn default() -> Self {
        Self { period_ends: Instant::now() + PERIOD, callers: HashMap::new(), strangers: Use::default() }
    }
}

impl Allowances {
    /// Returns whether the record is to be kept, and counts it either way.
    pub fn admit(&mut self, record: &Record, allowance: Allowance) -> bool {
        let is_stranger = allowance == Allowance::Stranger;
        if is_stranger && self.strangers.recorded >= OF_ALL_STRANGERS {
            self.strangers.left_out += 1;
            return false;
        }
        let caller = record.get(Field::Caller).unwrap_or_default();
        let first_use = || Use { org: record.get(Field::Org).map(Into::into), ..Use::default() };
        let own = self.callers.entry((caller.into(), allowance)).or_insert_with(first_use);
        if own.recorded >= allowance.records_per_period() {
            let counted_under = if is_stranger { &mut self.strangers } else { own };
            counted_under.left_out += 1;
            return false;
        }
        own.recorded += 1;
        if is_stranger {
            self.strangers.recorded += 1;
        }
        true
    }

    pub fn has_ended(&self, now: Instant) -> bool {
        now >= self.period_ends
    }

    /// Returns a record for each caller who had any left out, which says how many.
    pub fn into_gaps(self) -> Vec<Record> {
        let mut gaps = Vec::new();
        let callers = self.callers.into_iter().map(|((caller, _), used)| (caller, used));
        for (caller, used) in callers.chain([(STRANGERS.into(), self.strangers)]) {
            if used.left_out > 0 {
                let mut record = gap(&caller, used.left_out, "beyond the bound on refused requests in a minute");
                record.set_if_given(Field::Org, used.org);
                gaps.push(record);
            }
        }
        gaps
    }
}

/// Makes the record that stands for `count` others.
pub(super) fn gap(caller: &str, count: u64, why: &str) -> Record {
    let mut record = Record::new(Kind::Gap, caller, "left_out", Duration::ZERO);
    record.set(Field::Cause, &format!("{} left out {why}.", crate::text::count(count as usize, "record")));
    record
}
