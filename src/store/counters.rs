//! Quota counters: decided by the shared store while it is up, always kept here too, and saved in the background.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use parking_lot::Mutex;

use super::counter_table::{Bucket, Counter, CounterTable, SHARDS};
use super::{Database, SharedStore};

/// Each save sweeps this many shards, so an idle counter goes within about half a minute.
const SWEPT_PER_SAVE: usize = 8;

/// One call, against one counter.
#[derive(Clone, Copy, Debug)]
pub struct Charge {
    pub key: u64,
    pub limit: u32,
    pub window_ms: u64,
}

#[derive(Debug, PartialEq)]
pub struct Exhausted {
    /// Of the charge that has no room.
    pub index: usize,
    pub wait_ms: u64,
}

#[derive(Default)]
pub struct Counters {
    table: Mutex<CounterTable>,
    next_to_sweep: AtomicUsize,
}

fn now_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

impl Counters {
    /// Spends all of `charges`, or none.
    pub async fn spend(&self, charges: &[Charge], shared: Option<&SharedStore>) -> Result<(), Exhausted> {
        if let Some(shared) = shared {
            // What this replica spent is part of the shared count, so its own refusal needs no round trip.
            self.table.lock().check(charges, now_ms())?;
            if let Some(decision) = Box::pin(shared.spend(charges)).await {
                return decision.map(|server_time| self.table.lock().spend(charges, server_time));
            }
        }
        let (mut table, now) = (self.table.lock(), now_ms());
        table.check(charges, now).map(|()| table.spend_alone(charges, now))
    }

    /// How many calls a counter holds now.
    pub async fn spent(&self, key: u64, shared: Option<&SharedStore>) -> u64 {
        let own = self.table.lock().live(key, now_ms()).iter().map(|bucket| u64::from(bucket.count())).sum();
        match shared {
            Some(shared) => shared.spent(key).await.unwrap_or(own),
            None => own,
        }
    }

    /// This replica's counters, a shard at a time. What it then spends alone is kept for [`Self::take_owed`].
    pub(super) fn copy_shards(&self) -> impl Iterator<Item = Vec<(u64, Vec<Bucket>)>> {
        (0..SHARDS).map(|shard| {
            let mut table = self.table.lock();
            table.copied = shard + 1;
            table.shards[shard].iter().map(|(key, counter)| (*key, counter.buckets().to_vec())).collect()
        })
    }

    pub(super) fn take_owed(&self) -> Vec<Charge> {
        std::mem::take(&mut self.table.lock().owed)
    }

    /// For when the shared store is down, and the next copy will hold everything.
    pub(super) fn stop_owing(&self) {
        let mut table = self.table.lock();
        (table.copied, table.owed) = (0, Vec::new());
    }

    pub(super) fn load(&self, database: &Database) -> rusqlite::Result<()> {
        let (connection, mut table) = (database.connection(), self.table.lock());
        let mut query = connection.prepare("SELECT key, spent FROM counters WHERE until > ?")?;
        for row in query.query_map([now_ms().cast_signed()], |row| {
            Ok((row.get::<_, i64>(0)?.cast_unsigned(), row.get::<_, Vec<u8>>(1)?))
        })? {
            let (key, bytes) = row?;
            table.shard(key).insert(key, Counter::new(bytes.as_chunks().0.iter().map(unpack).collect()));
        }
        Ok(())
    }

    pub(super) fn save(&self, database: &Database) -> rusqlite::Result<()> {
        let now = now_ms();
        for _ in 0..SWEPT_PER_SAVE {
            self.table.lock().sweep(self.next_to_sweep.fetch_add(1, Ordering::Relaxed) % SHARDS, now);
        }
        // Taken under the connection's lock, so that a last save at exit waits for one that is under way.
        let mut connection = database.connection();
        let unsaved = std::mem::take(&mut self.table.lock().unsaved);
        let mut write = || {
            let transaction = connection.transaction()?;
            let mut upsert = transaction.prepare_cached("INSERT OR REPLACE INTO counters VALUES (?, ?, ?)")?;
            for &key in &unsaved {
                let buckets = self.table.lock().live(key, now).to_vec();
                let until = buckets.last().map_or(0, |last| last.until().cast_signed());
                upsert.execute((key.cast_signed(), buckets.iter().flat_map(pack).collect::<Vec<_>>(), until))?;
            }
            drop(upsert);
            transaction.execute("DELETE FROM counters WHERE until <= ?", [now.cast_signed()])?;
            transaction.commit()
        };
        write().inspect_err(|_| {
            let mut table = self.table.lock();
            for key in unsaved {
                if !table.live(key, now).is_empty() {
                    table.unsaved.insert(key);
                }
            }
        })
    }
}

fn pack(bucket: &Bucket) -> impl Iterator<Item = u8> {
    bucket.until().to_le_bytes().into_iter().chain(bucket.count().to_le_bytes())
}

fn unpack(&[a, b, c, d, e, f, g, h, count @ ..]: &[u8; 12]) -> Bucket {
    Bucket::new(u64::from_le_bytes([a, b, c, d, e, f, g, h]), u32::from_le_bytes(count))
}
