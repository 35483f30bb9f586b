//! Makes batches of the records in the queue, and looks after each until the writer has stored it.
//!
//! The collector never waits for PostgreSQL. So however that fails, a batch is in the backlog one turn later.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::backlog::{self, Batch};
use super::trail::Trail;
use super::writer::{self, WriterHandle};
use crate::store::sealing::random_bytes;
use crate::store::sql::Database;
use crate::text;

const MAX_BATCH_RECORDS: usize = 10_000;

/// The one collector of a process.
pub struct Collector {
    trail: Arc<Trail>,
    /// The state file, which holds the backlog.
    local: Arc<Database>,
    /// This is false if the state file holds the records themselves.
    uses_backlog: bool,
    writer: WriterHandle,
    writer_name: String,
    last_number: i64,
    /// The batches for which the writer has given no receipt, the oldest first.
    waiting: VecDeque<WaitingBatch>,
    has_read_backlog: bool,
    was_full: bool,
}

struct WaitingBatch {
    batch: Arc<Batch>,
    is_in_backlog: bool,
}

impl Collector {
    /// The collector takes its turn this often.
    pub const INTERVAL: Duration = Duration::from_millis(200);

    /// Makes the collector, and starts its writer.
    pub fn new(trail: Arc<Trail>, records: Arc<Database>, local: Arc<Database>) -> Self {
        let mut collector = Self {
            local,
            uses_backlog: records.is_shared(),
            writer: writer::start(trail.clone(), records),
            writer_name: format!("writer {}", text::hex(&random_bytes::<12>())),
            trail,
            last_number: 0,
            waiting: VecDeque::new(),
            has_read_backlog: false,
            was_full: false,
        };
        collector.take_turn();
        collector
    }

    pub fn take_turn(&mut self) {
        self.take_receipts(Instant::now());
        self.fill_backlog();
        self.read_backlog();
        self.take_batches(false);
        self.report_fullness();
    }

    /// Has all that is left stored before the process ends, and logs what cannot be kept.
    pub fn finish(&mut self, deadline: Instant) {
        self.take_batches(true);
        self.take_receipts(Instant::now() + Self::INTERVAL);
        self.fill_backlog();
        // The state directory may end with the process, so even a backlog is not relied on while there is time.
        self.take_receipts(deadline);

        let unsaved = self.waiting.iter().filter(|waiting| !waiting.is_in_backlog);
        let lost: usize = unsaved.map(|waiting| waiting.batch.records.len()).sum();
        if lost > 0 {
            tracing::error!(records = lost, "audit records could not be stored, and are lost");
        } else if !self.waiting.is_empty() {
            tracing::warn!("audit records wait in the state directory, and are stored when a gateway next uses it");
        }
    }

    /// Takes over what earlier processes have left in the backlog.
    fn read_backlog(&mut self) {
        if self.has_read_backlog {
            return;
        }
        let outcome = self.local.read(backlog::load);
        let Some(batches) = self.local.log_outcome("read the backlog of audit records", outcome) else { return };
        self.has_read_backlog = true;
        for batch in batches {
            if batch.writer != self.writer_name {
                self.trail.hold(batch.memory());
                self.hand_over(WaitingBatch { batch: batch.into(), is_in_backlog: true });
            }
        }
    }

    fn take_batches(&mut self, is_last_time: bool) {
        let mut records = self.trail.take(is_last_time);
        while !records.is_empty() {
            let later = records.split_off(records.len().min(MAX_BATCH_RECORDS));
            records.shrink_to_fit();
            self.last_number += 1;
            let batch = Batch { writer: self.writer_name.clone(), number: self.last_number, records };
            self.hand_over(WaitingBatch { batch: batch.into(), is_in_backlog: false });
            records = later;
        }
    }

    fn hand_over(&mut self, waiting: WaitingBatch) {
        // If the writer's thread has died, the queue fills up, and writes are refused.
        _ = self.writer.batches.send(waiting.batch.clone());
        self.waiting.push_back(waiting);
    }

    /// Forgets the batches that have been stored, and waits for the others until the deadline.
    fn take_receipts(&mut self, deadline: Instant) {
        while let Some(waiting) = self.waiting.front() {
            if self.writer.receipts.recv_timeout(deadline.saturating_duration_since(Instant::now())).is_err() {
                return;
            }
            if waiting.is_in_backlog {
                let outcome = self.local.write(|connection| backlog::delete(connection, &waiting.batch));
                self.local.log_outcome("clear the backlog of audit records", outcome);
            }
            self.waiting.pop_front();
        }
    }

    fn fill_backlog(&mut self) {
        if !self.uses_backlog {
            return;
        }
        for waiting in self.waiting.iter_mut().filter(|waiting| !waiting.is_in_backlog) {
            let outcome = self.local.write(|connection| backlog::save(connection, &waiting.batch));
            if self.local.log_outcome("add to the backlog of audit records", outcome).is_none() {
                return;
            }
            waiting.is_in_backlog = true;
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
}
