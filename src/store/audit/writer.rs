//! Takes the records out of the queue, stores each exactly once, and keeps the trail within its bounds.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::append::append;
use super::backlog::{self, Batch};
use super::prune;
use super::trail::Trail;
use crate::config::AuditConfig;
use crate::store::sealing::random_bytes;
use crate::store::sql::Database;
use crate::text;

const MAX_BATCH_RECORDS: usize = 10_000;
/// The store remembers a writer's last batch for this long, which covers a backlog on a disk that was not in use.
const WRITER_MEMORY: Duration = Duration::from_hours(24 * 366);
const PRUNE_RECORDS_INTERVAL: Duration = Duration::from_secs(1);
const PRUNE_TOTALS_INTERVAL: Duration = Duration::from_mins(1);

/// The one writer of a process.
pub struct Writer {
    trail: Arc<Trail>,
    records: Arc<Database>,
    /// The state file, which holds the backlog if it does not hold the records themselves.
    local: Arc<Database>,
    name: String,
    last_number: i64,
    /// The batches that have not been stored, the oldest first.
    waiting: VecDeque<Batch>,
    has_read_backlog: bool,
    was_full: bool,
    prune_records_at: Instant,
    prune_totals_at: Instant,
}

impl Writer {
    /// The writer takes its turn this often.
    pub const INTERVAL: Duration = Duration::from_millis(200);

    pub fn new(trail: Arc<Trail>, records: Arc<Database>, local: Arc<Database>) -> Self {
        Self {
            trail,
            records,
            local,
            name: format!("writer {}", text::hex(&random_bytes::<12>())),
            last_number: 0,
            waiting: VecDeque::new(),
            has_read_backlog: false,
            was_full: false,
            prune_records_at: Instant::now(),
            prune_totals_at: Instant::now(),
        }
    }

    /// Stores what has come, and then prunes.
    pub fn take_turn(&mut self, config: &AuditConfig) {
        self.take_batches(false);
        let stored_count = self.store_until(Instant::now() + Self::INTERVAL);
        self.fill_backlog();
        self.report_fullness();
        // With the trail turned off, what it holds stays.
        if config.is_on() {
            // A step for each batch lets pruning keep up with any number of calls.
            self.prune(config, stored_count.max(1));
        }
    }

    /// Stores all that is left before the process ends, and logs what cannot be kept.
    pub fn finish(&mut self, deadline: Instant) {
        self.take_batches(true);
        loop {
            self.store_until(deadline);
            self.fill_backlog();
            let unsaved = self.waiting.iter().filter(|batch| !batch.is_in_backlog);
            let lost: usize = unsaved.map(|batch| batch.records.len()).sum();
            if self.waiting.is_empty() {
                return;
            }
            // The state directory may end with the process, so even a backlog is not relied on while there is time.
            if Instant::now() + Self::INTERVAL < deadline {
                std::thread::sleep(Self::INTERVAL);
            } else if lost > 0 {
                tracing::error!(records = lost, "audit records could not be stored, and are lost");
                return;
            } else {
                tracing::warn!("audit records wait in the state directory, and are stored when a gateway next uses it");
                return;
            }
        }
    }

    /// Takes over what earlier processes have left in the backlog.
    fn read_backlog(&mut self) {
        let outcome = self.local.read(|connection| backlog::load(connection, &self.name));
        let Some(left_over) = self.local.log_outcome("read the backlog of audit records", outcome) else { return };
        self.has_read_backlog = true;
        for batch in left_over.into_iter().rev() {
            self.trail.hold(batch.memory());
            self.waiting.push_front(batch);
        }
    }

    fn take_batches(&mut self, is_last_time: bool) {
        if !self.has_read_backlog {
            self.read_backlog();
        }
        let mut records = self.trail.take(is_last_time);
        while !records.is_empty() {
            let later = records.split_off(records.len().min(MAX_BATCH_RECORDS));
            records.shrink_to_fit();
            self.last_number += 1;
            let writer = self.name.clone();
            self.waiting.push_back(Batch { writer, number: self.last_number, records, is_in_backlog: false });
            records = later;
        }
    }

    /// Stores batches until one fails or the time is up, and returns how many it stored.
    fn store_until(&mut self, deadline: Instant) -> usize {
        let mut stored_count = 0;
        while let Some(batch) = self.waiting.front() {
            let expires = Some(SystemTime::now() + WRITER_MEMORY);
            let outcome = self
                .records
                .write(|connection| append(connection, &batch.records, &batch.writer, batch.number, expires));
            if self.records.log_outcome("store audit records", outcome).is_none() {
                break;
            }
            if batch.is_in_backlog {
                let outcome = self.local.write(|connection| backlog::delete(connection, batch));
                self.local.log_outcome("clear the backlog of audit records", outcome);
            }
            self.trail.release(batch.memory());
            self.waiting.pop_front();
            stored_count += 1;
            if Instant::now() >= deadline {
                break;
            }
        }
        stored_count
    }

    fn fill_backlog(&mut self) {
        if !self.records.is_shared() {
            return;
        }
        for batch in self.waiting.iter_mut().filter(|batch| !batch.is_in_backlog) {
            let outcome = self.local.write(|connection| backlog::save(connection, batch));
            if self.local.log_outcome("add to the backlog of audit records", outcome).is_none() {
                return;
            }
            batch.is_in_backlog = true;
        }
    }

    fn report_fullness(&mut self) {
        metrics::gauge!("toolgate_audit_queue_ratio").set(self.trail.fullness());
        let is_full = self.trail.is_full();
        if is_full && !self.was_full {
            tracing::error!("the queue of audit records is full, so writes are refused until records can be stored");
        } else if self.was_full && !is_full {
            tracing::info!("the queue of audit records has room again");
        }
        self.was_full = is_full;
    }

    fn prune(&mut self, config: &AuditConfig, steps: usize) {
        let now = Instant::now();
        for _ in 0..steps {
            if now >= self.prune_records_at
                && self.records.log_outcome("prune audit records", prune::records(&self.records, config)) != Some(true)
            {
                self.prune_records_at = now + PRUNE_RECORDS_INTERVAL;
            }
        }
        if now >= self.prune_totals_at
            && self.records.log_outcome("prune audit totals", prune::totals(&self.records, config)) != Some(true)
        {
            self.prune_totals_at = now + PRUNE_TOTALS_INTERVAL;
        }
    }
}
