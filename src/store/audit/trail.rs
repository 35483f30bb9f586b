//! The queue in memory that calls put their records into. Nothing here waits for a disk or a network.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::allowance::{self, Allowance, Allowances};
use super::record::{Field, Record, UNFINISHED};
use crate::config::AuditConfig;
use crate::store::sealing::random_bytes;

/// A write that has been running for this long is stored as unfinished, so that a kill does not lose it.
const UNFINISHED_AFTER: Duration = Duration::from_millis(100);
/// While the queue is full, a gap is added this often all the same, so that a kill leaves no hole unmarked.
const GAP_INTERVAL: Duration = Duration::from_mins(1);

/// The records that have not been stored yet. The default one is off.
#[derive(Default)]
pub struct Trail {
    config: Mutex<AuditConfig>,
    /// These two repeat parts of the config, so that a call needs no lock for them.
    is_on: AtomicBool,
    max_bytes: AtomicUsize,
    /// The memory of the records in the queue, and of those that have been taken and not yet stored.
    waiting_bytes: AtomicUsize,
    queue: Mutex<Queue>,
}

/// Stands for a write that has been sent, until its final record is given.
pub struct Ticket(i64);

struct Queue {
    records: Vec<Record>,
    running_writes: HashMap<i64, RunningWrite>,
    next_ticket: i64,
    allowances: Allowances,
    /// The number of records for which there was no room, and which no gap stands for yet.
    dropped: u64,
    next_gap_at: Instant,
}

struct RunningWrite {
    sent_at: Instant,
    /// This is `None` once it has been taken to be stored.
    record: Option<Record>,
}

impl Default for Queue {
    fn default() -> Self {
        Self {
            records: Vec::new(),
            running_writes: HashMap::default(),
            // The tickets of all processes share one column.
            next_ticket: i64::from_le_bytes(random_bytes()),
            allowances: Allowances::default(),
            dropped: 0,
            next_gap_at: Instant::now(),
        }
    }
}

impl Trail {
    pub(in crate::store) fn configure(&self, config: &AuditConfig) {
        *self.config.lock() = *config;
        self.max_bytes.store(config.queue_bytes, Ordering::Relaxed);
        self.is_on.store(config.is_on(), Ordering::Relaxed);
    }

    pub(super) fn config(&self) -> AuditConfig {
        *self.config.lock()
    }

    /// Returns whether records are stored. If not, none should be made.
    pub fn is_on(&self) -> bool {
        self.is_on.load(Ordering::Relaxed)
    }

    /// Returns whether there is no room for more records, so that nothing may be changed.
    pub fn is_full(&self) -> bool {
        self.is_on() && self.waiting_bytes.load(Ordering::Relaxed) >= self.max_bytes.load(Ordering::Relaxed)
    }

    /// Adds the record of something that has been changed. It is kept even if the queue has filled up meanwhile.
    pub fn add_always(&self, record: Record) {
        self.push(&mut self.queue.lock(), record);
    }

    /// Adds a record if there is room, and if it is within the allowance that it comes out of, if any.
    pub fn add(&self, record: Record, allowance: Option<Allowance>) {
        let mut queue = self.queue.lock();
        if let Some(allowance) = allowance
            && !queue.allowances.admit(&record, allowance)
        {
            return;
        }
        if self.is_full() {
            queue.dropped += 1;
            metrics::counter!("toolgate_audit_records_dropped_total").increment(1);
            return;
        }
        self.push(&mut queue, record);
    }

    /// Notes that a write is about to be sent. Its record is stored only if the write takes long.
    pub fn begin_write(&self, record: Record) -> Ticket {
        let write = RunningWrite { sent_at: Instant::now(), record: Some(record) };
        let mut queue = self.queue.lock();
        let ticket = queue.next_ticket;
        queue.next_ticket = ticket.wrapping_add(1);
        queue.running_writes.insert(ticket, write);
        Ticket(ticket)
    }

    /// Adds the final record of a write, which is always kept.
    pub fn end_write(&self, Ticket(ticket): Ticket, mut record: Record) {
        let mut queue = self.queue.lock();
        if queue.running_writes.remove(&ticket).is_some_and(|write| write.record.is_none()) {
            record.ticket = Some(ticket);
        }
        self.push(&mut queue, record);
    }

    fn push(&self, queue: &mut Queue, record: Record) {
        self.hold(record.memory());
        queue.records.push(record);
    }

    /// Takes all that is to be stored. Its memory counts until it is given to [`Self::release`].
    pub(super) fn take(&self, is_last_time: bool) -> Vec<Record> {
        let now = Instant::now();
        let mut queue = self.queue.lock();
        let mut others = Vec::new();
        for (ticket, write) in &mut queue.running_writes {
            if (is_last_time || now - write.sent_at >= UNFINISHED_AFTER)
                && let Some(mut record) = write.record.take()
            {
                record.ticket = Some(*ticket);
                record.set(Field::Outcome, UNFINISHED);
                others.push(record);
            }
        }
        if is_last_time || queue.allowances.has_ended(now) {
            others.extend(std::mem::take(&mut queue.allowances).into_gaps());
        }
        if queue.dropped > 0 && (is_last_time || !self.is_full() || now >= queue.next_gap_at) {
            queue.next_gap_at = now + GAP_INTERVAL;
            let count = std::mem::take(&mut queue.dropped);
            let why = "because the queue was full; none was of a write that was sent";
            others.push(allowance::gap("gateway", count, why));
        }
        for record in others {
            self.push(&mut queue, record);
        }
        let next_records = Vec::with_capacity(queue.records.len());
        std::mem::replace(&mut queue.records, next_records)
    }

    pub(super) fn hold(&self, bytes: usize) {
        self.waiting_bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    pub(super) fn release(&self, bytes: usize) {
        self.waiting_bytes.fetch_sub(bytes, Ordering::Relaxed);
    }

    /// Returns the part of the queue that is in use, which is 1 or more when it is full.
    pub(super) fn fullness(&self) -> f64 {
        self.waiting_bytes.load(Ordering::Relaxed) as f64 / self.max_bytes.load(Ordering::Relaxed).max(1) as f64
    }
}
