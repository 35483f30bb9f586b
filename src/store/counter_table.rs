//! The counters in memory. Each is a sliding window, so no period of the window's length holds more than the limit.
//!
//! Calls are kept in buckets, about 65 for a counter whatever its limit. A bucket runs out when
//! its latest call does, so an earlier call may count for a 64th of a window longer, and never shorter.

use foldhash::{HashMap, HashSet};

const BUCKETS_PER_WINDOW: u64 = 64;
/// The table is this many small maps, so that growing or sweeping one holds the lock only briefly.
pub const SHARDS: usize = 256;
/// The table holds about four million counters. Beyond that, new callers are refused until old ones are forgotten.
const MAX_COUNTERS_PER_SHARD: usize = 14_000;

/// One call, to be counted against one counter.
#[derive(Clone, Copy, Debug)]
pub struct Charge {
    /// The hash that identifies the counter.
    pub key: u64,
    pub limit: u32,
    pub window_ms: u64,
}

/// The error for a list of charges of which one has no room.
#[derive(Debug, PartialEq)]
pub struct Exhausted {
    /// The position of that charge in the list.
    pub index: usize,
    /// The time until it has room again.
    pub wait_ms: u64,
}

/// A number of calls that run out together. The high bits say when, and the low bits how many.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bucket(u64);

impl Bucket {
    const COUNT_BITS: u32 = 21;
    const MAX_COUNT: u32 = (1 << Self::COUNT_BITS) - 1;

    pub fn new(until: u64, count: u32) -> Self {
        Self(until << Self::COUNT_BITS | u64::from(count.min(Self::MAX_COUNT)))
    }

    /// Returns when the calls run out, in Unix milliseconds.
    pub fn until(self) -> u64 {
        self.0 >> Self::COUNT_BITS
    }

    pub fn count(self) -> u32 {
        self.0 as u32 & Self::MAX_COUNT
    }

    /// Returns whether a call that runs out at `until` belongs in this bucket.
    fn accepts(self, until: u64, window_ms: u64) -> bool {
        let bucket_ms = window_ms.div_ceil(BUCKETS_PER_WINDOW);
        until / bucket_ms == self.until() / bucket_ms && self.count() < Self::MAX_COUNT
    }
}

/// Returns the number of calls in all of `buckets`.
pub fn total_count(buckets: &[Bucket]) -> u64 {
    buckets.iter().map(|bucket| u64::from(bucket.count())).sum()
}

/// The buckets of one counter, oldest first.
///
/// Where there are very many callers most have one bucket, and that needs no allocation.
enum Counter {
    One(Bucket),
    Several(Box<[Bucket]>),
}

impl Counter {
    fn new(buckets: Vec<Bucket>) -> Self {
        match *buckets {
            [only] => Self::One(only),
            _ => Self::Several(buckets.into()),
        }
    }

    fn buckets(&self) -> &[Bucket] {
        match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::Several(buckets) => buckets,
        }
    }

    fn buckets_mut(&mut self) -> &mut [Bucket] {
        match self {
            Self::One(only) => std::slice::from_mut(only),
            Self::Several(buckets) => buckets,
        }
    }

    /// Makes every bucket run out by `latest`, and returns whether one would have lasted longer.
    fn end_by(&mut self, latest: u64) -> bool {
        let mut has_changed = false;
        for bucket in self.buckets_mut().iter_mut().rev() {
            if bucket.until() <= latest {
                break;
            }
            *bucket = Bucket::new(latest, bucket.count());
            has_changed = true;
        }
        has_changed
    }

    fn add_call(&mut self, window_ms: u64, now: u64) {
        let mut until = now + window_ms;
        if let Some(last) = self.buckets_mut().last_mut() {
            // Calls can be counted out of order. Such a call joins the latest bucket, which keeps the buckets in order.
            until = until.max(last.until());
            if last.accepts(until, window_ms) {
                *last = Bucket::new(until, last.count() + 1);
                return;
            }
        }
        let live = self.buckets().iter().copied().filter(|bucket| bucket.until() > now);
        *self = Self::new(live.chain([Bucket::new(until, 1)]).collect());
    }
}

/// Every counter by its key, and what the database and the shared store have yet to hear of them.
///
/// Each `now` is in Unix milliseconds.
pub struct CounterTable {
    shards: Vec<HashMap<u64, Counter>>,
    /// The keys of the counters that have changed since they were last saved.
    unsaved: HashSet<u64>,
    /// The number of shards that have been copied for the shared store since it was last down.
    copied_shards: usize,
    /// The calls that were admitted alone in those shards after their copy, which the shared store still lacks.
    unshared: Vec<Charge>,
}

impl Default for CounterTable {
    fn default() -> Self {
        Self {
            shards: (0..SHARDS).map(|_| HashMap::default()).collect(),
            unsaved: HashSet::default(),
            copied_shards: 0,
            unshared: Vec::new(),
        }
    }
}

impl CounterTable {
    /// Returns the buckets of a counter that have not run out.
    pub fn live_buckets(&self, key: u64, now: u64) -> &[Bucket] {
        let Some(counter) = self.shards[shard_of(key)].get(&key) else {
            return &[];
        };
        let buckets = counter.buckets();
        let first_live = buckets.partition_point(|bucket| bucket.until() <= now);
        &buckets[first_live..]
    }

    /// Checks that every charge has room. Of those that have none, the error names the one with the longest wait.
    pub fn check(&mut self, charges: &[Charge], now: u64) -> Result<(), Exhausted> {
        let mut outcome = Ok(());
        let mut longest_wait_ms = 0;
        for (index, charge) in charges.iter().enumerate() {
            self.correct_for_clock(charge, now);
            if let Some(wait_ms) = self.wait_for_room(charge, now)
                && wait_ms >= longest_wait_ms
            {
                longest_wait_ms = wait_ms;
                outcome = Err(Exhausted { index, wait_ms });
            }
        }
        outcome
    }

    /// Treats calls that were counted while the clock was ahead as made now, so that they count for only one more window.
    fn correct_for_clock(&mut self, charge: &Charge, now: u64) {
        if let Some(counter) = self.shards[shard_of(charge.key)].get_mut(&charge.key)
            && counter.end_by(now + charge.window_ms)
        {
            self.unsaved.insert(charge.key);
        }
    }

    /// Returns the milliseconds until a charge has room, or `None` if it has room now.
    fn wait_for_room(&self, charge: &Charge, now: u64) -> Option<u64> {
        let live = self.live_buckets(charge.key, now);
        if live.is_empty() && self.shards[shard_of(charge.key)].len() >= MAX_COUNTERS_PER_SHARD {
            return Some(charge.window_ms);
        }
        let limit = u64::from(charge.limit);
        let mut spent = total_count(live);
        if spent < limit {
            return None;
        }
        for bucket in live {
            spent -= u64::from(bucket.count());
            if spent < limit {
                return Some(bucket.until() - now);
            }
        }
        Some(charge.window_ms)
    }

    /// Counts a call that has been admitted. It checks no limit.
    pub fn spend(&mut self, charges: &[Charge], now: u64) {
        for charge in charges {
            let shard = &mut self.shards[shard_of(charge.key)];
            let counter = shard.entry(charge.key).or_insert_with(|| Counter::new(Vec::new()));
            counter.add_call(charge.window_ms, now);
            self.unsaved.insert(charge.key);
        }
    }

    /// Counts a call that was admitted without the shared store.
    pub fn spend_alone(&mut self, charges: &[Charge], now: u64) {
        self.spend(charges, now);
        for charge in charges {
            if shard_of(charge.key) < self.copied_shards {
                self.unshared.push(*charge);
            }
        }
    }

    /// Forgets the idle counters of one shard.
    pub fn sweep(&mut self, shard: usize, now: u64) {
        let shard = &mut self.shards[shard];
        shard.retain(|_, counter| counter.buckets().last().is_some_and(|last| last.until() > now));
        if shard.len() < shard.capacity() / 4 {
            shard.shrink_to_fit();
        }
    }

    /// Adds a counter that was read from the database.
    pub fn insert(&mut self, key: u64, buckets: Vec<Bucket>) {
        self.shards[shard_of(key)].insert(key, Counter::new(buckets));
    }

    /// Takes the keys of the counters that have changed since this was last called.
    pub fn take_unsaved(&mut self) -> HashSet<u64> {
        std::mem::take(&mut self.unsaved)
    }

    /// Puts back the keys of a save that failed, except those whose counters have run out.
    pub fn mark_unsaved(&mut self, keys: HashSet<u64>, now: u64) {
        for key in keys {
            if !self.live_buckets(key, now).is_empty() {
                self.unsaved.insert(key);
            }
        }
    }

    /// Returns the key and the buckets of each counter in a shard, and counts the shards up to it as copied.
    pub fn copy_shard(&mut self, shard: usize) -> Vec<(u64, Vec<Bucket>)> {
        self.copied_shards = shard + 1;
        self.shards[shard].iter().map(|(key, counter)| (*key, counter.buckets().to_vec())).collect()
    }

    /// Takes the calls that were admitted alone after their shard was copied.
    pub fn take_unshared(&mut self) -> Vec<Charge> {
        std::mem::take(&mut self.unshared)
    }

    /// Counts no shard as copied.
    pub fn forget_copies(&mut self) {
        self.copied_shards = 0;
        self.unshared = Vec::new();
    }
}

fn shard_of(key: u64) -> usize {
    key as usize % SHARDS
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admit(table: &mut CounterTable, charge: Charge, now: u64) -> Result<(), Exhausted> {
        table.check(&[charge], now)?;
        table.spend(&[charge], now);
        Ok(())
    }

    #[test]
    fn no_period_of_a_window_admits_more_than_the_limit_and_an_idle_caller_gets_all_of_it() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let charge = Charge { key: 1, limit: random.u32(1..30), window_ms: random.u64(10..5000) };
            let mut table = CounterTable::default();
            let mut admitted_at = Vec::new();
            let mut now = 1_000_000;
            for _ in 0..500 {
                now += random.u64(..=charge.window_ms / 10);
                match admit(&mut table, charge, now) {
                    Ok(()) => admitted_at.push(now),
                    Err(Exhausted { wait_ms, .. }) => {
                        assert!(wait_ms <= charge.window_ms, "seed {seed}");
                        assert!(admit(&mut table, charge, now + wait_ms - 1).is_err(), "seed {seed}");
                    }
                }
            }
            let limit = charge.limit as usize;
            for times in admitted_at.windows(limit + 1) {
                assert!(times[limit] - times[0] >= charge.window_ms, "seed {seed}");
            }
            let after_idling = now + charge.window_ms;
            let admitted = (0..40).filter(|_| admit(&mut table, charge, after_idling).is_ok()).count();
            assert_eq!(admitted, limit, "seed {seed}");
        }
    }

    #[test]
    fn a_call_while_the_clock_was_ahead_counts_for_one_window_and_prolongs_no_other() {
        let charge = Charge { key: 1, limit: 2, window_ms: 1000 };
        let mut table = CounterTable::default();
        assert!(admit(&mut table, charge, 86_400_000).is_ok());
        assert!(admit(&mut table, charge, 0).is_ok());
        assert_eq!(admit(&mut table, charge, 400), Err(Exhausted { index: 0, wait_ms: 600 }));
        assert!(admit(&mut table, charge, 1000).is_ok());
        assert!(admit(&mut table, charge, 1000).is_ok());
    }

    #[test]
    fn an_idle_counter_is_forgotten() {
        let mut table = CounterTable::default();
        table.spend(&[Charge { key: 3, limit: 1, window_ms: 100 }], 0);
        table.sweep(3, 99);
        assert_eq!(table.shards[3].len(), 1);
        table.sweep(3, 100);
        assert!(table.shards[3].is_empty());
    }
}
