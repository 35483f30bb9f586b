//! A sliding window for each counter, so that no period of the window's length holds more than the limit.
//!
//! Calls are kept in buckets, about 65 for a counter whatever its limit. A bucket runs out when
//! its latest call does, so an earlier call may count for a 64th of a window longer, and never shorter.

use std::collections::{HashMap, HashSet};

use super::{Charge, Exhausted};

pub const BUCKETS: u64 = 64;
/// Many small maps, so that growing or sweeping one holds the lock only briefly.
pub const SHARDS: usize = 256;
/// About four million counters in all. Beyond that, new callers are refused until old ones are forgotten.
const MAX_PER_SHARD: usize = 14_000;

/// When it runs out, in Unix milliseconds, above its count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bucket(u64);

impl Bucket {
    const COUNT_BITS: u32 = 21;
    const MAX_COUNT: u32 = (1 << Self::COUNT_BITS) - 1;

    pub fn new(until: u64, count: u32) -> Self {
        Self(until << Self::COUNT_BITS | u64::from(count.min(Self::MAX_COUNT)))
    }

    pub fn until(self) -> u64 {
        self.0 >> Self::COUNT_BITS
    }

    pub fn count(self) -> u32 {
        self.0 as u32 & Self::MAX_COUNT
    }
}

/// Where there are very many callers most have one bucket, and that needs no allocation.
pub enum Counter {
    One(Bucket),
    Several(Box<[Bucket]>),
}

impl Counter {
    pub fn new(buckets: Vec<Bucket>) -> Self {
        if let [only] = *buckets { Self::One(only) } else { Self::Several(buckets.into()) }
    }

    pub fn buckets(&self) -> &[Bucket] {
        match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::Several(buckets) => buckets,
        }
    }

    fn last_mut(&mut self) -> Option<&mut Bucket> {
        match self {
            Self::One(only) => Some(only),
            Self::Several(buckets) => buckets.last_mut(),
        }
    }
}

pub struct CounterTable {
    pub shards: Vec<HashMap<u64, Counter>>,
    /// Counters that have changed since they were last saved.
    pub unsaved: HashSet<u64>,
    /// How many shards have been copied for the shared store since it was last down.
    pub copied: usize,
    /// What was spent alone in those shards after their copy, and is still owed to the shared store.
    pub owed: Vec<Charge>,
}

impl Default for CounterTable {
    fn default() -> Self {
        Self {
            shards: (0..SHARDS).map(|_| HashMap::new()).collect(),
            unsaved: HashSet::new(),
            copied: 0,
            owed: Vec::new(),
        }
    }
}

impl Charge {
    /// Which bucket a call belongs to, by when it runs out.
    pub fn slot(window_ms: u64, until: u64) -> u64 {
        until / window_ms.div_ceil(BUCKETS)
    }
}

impl CounterTable {
    pub fn shard(&mut self, key: u64) -> &mut HashMap<u64, Counter> {
        &mut self.shards[key as usize % SHARDS]
    }

    pub fn live(&mut self, key: u64, now: u64) -> &[Bucket] {
        let buckets = self.shard(key).get(&key).map_or(&[][..], Counter::buckets);
        &buckets[buckets.partition_point(|bucket| bucket.until() <= now)..]
    }

    /// Of the charges that have no room, the one with the longest wait.
    pub fn check(&mut self, charges: &[Charge], now: u64) -> Result<(), Exhausted> {
        let wait_for = |(index, charge): (usize, &Charge)| {
            let is_full = self.shard(charge.key).len() >= MAX_PER_SHARD;
            let live = self.live(charge.key, now);
            let mut spent: u64 = live.iter().map(|bucket| u64::from(bucket.count())).sum();
            if spent < u64::from(charge.limit) && !(is_full && live.is_empty()) {
                return None;
            }
            let frees_room = |bucket: &&Bucket| {
                spent -= u64::from(bucket.count());
                spent < u64::from(charge.limit)
            };
            Some(Exhausted {
                index,
                wait_ms: live.iter().find(frees_room).map_or(charge.window_ms, |bucket| bucket.until() - now),
            })
        };
        charges.iter().enumerate().filter_map(wait_for).max_by_key(|exhausted| exhausted.wait_ms).map_or(Ok(()), Err)
    }

    pub fn spend(&mut self, charges: &[Charge], now: u64) {
        for &Charge { key, window_ms, .. } in charges {
            let counter = self.shard(key).entry(key).or_insert_with(|| Counter::new(Vec::new()));
            let until = now + window_ms;
            // A clock that went back joins the latest bucket, which keeps them in order.
            let until = counter.buckets().last().map_or(until, |last| until.max(last.until()));
            let has_room = |last: &&mut Bucket| {
                Charge::slot(window_ms, until) == Charge::slot(window_ms, last.until())
                    && last.count() < Bucket::MAX_COUNT
            };
            match counter.last_mut().filter(has_room) {
                Some(last) => *last = Bucket::new(until, last.count() + 1),
                None => {
                    let live = counter.buckets().iter().copied().filter(|bucket| bucket.until() > now);
                    *counter = Counter::new(live.chain([Bucket::new(until, 1)]).collect());
                }
            }
            self.unsaved.insert(key);
        }
    }

    /// Spends without the shared store.
    pub fn spend_alone(&mut self, charges: &[Charge], now: u64) {
        self.spend(charges, now);
        self.owed.extend(charges.iter().filter(|charge| charge.key as usize % SHARDS < self.copied));
    }

    /// Forgets the idle counters of one shard.
    pub fn sweep(&mut self, shard: usize, now: u64) {
        let shard = &mut self.shards[shard];
        shard.retain(|_, counter| counter.buckets().last().is_some_and(|last| last.until() > now));
        if shard.len() < shard.capacity() / 4 {
            shard.shrink_to_fit();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_period_of_a_window_admits_more_than_the_limit_and_an_idle_caller_gets_all_of_it() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let charge = Charge { key: 1, limit: random.u32(1..30), window_ms: random.u64(10..5000) };
            let (mut table, mut admitted, mut now) = (CounterTable::default(), Vec::new(), 1_000_000);
            let mut admit = |now| table.check(&[charge], now).map(|()| table.spend(&[charge], now));
            for _ in 0..500 {
                now += random.u64(..=charge.window_ms / 10);
                if let Err(Exhausted { wait_ms, .. }) = admit(now) {
                    assert!(wait_ms <= charge.window_ms && admit(now + wait_ms - 1).is_err(), "seed {seed}");
                } else {
                    admitted.push(now);
                }
            }
            let span = |run: &[u64]| run[run.len() - 1] - run[0];
            assert!(
                admitted.windows(charge.limit as usize + 1).all(|run| span(run) >= charge.window_ms),
                "seed {seed}"
            );
            assert_eq!(
                (0..40).filter(|_| admit(now + charge.window_ms).is_ok()).count(),
                charge.limit as usize,
                "seed {seed}"
            );
        }
    }

    #[test]
    fn an_idle_counter_is_forgotten() {
        let mut table = CounterTable::default();
        table.spend(&[Charge { key: 3, limit: 1, window_ms: 100 }], 0);
        table.sweep(3, 99);
        assert_eq!(table.shard(3).len(), 1);
        table.sweep(3, 100);
        assert!(table.shard(3).is_empty());
    }
}
