//! The thread that stores each batch exactly once, and keeps the trail within its bounds.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::backlog::Batch;
use super::bounds::Bounds;
use super::prune;
use super::trail::Trail;
use crate::config::AuditConfig;
use crate::store::sql::Database;

/// The writer waits this long after a failure, and between two steps of pruning while no batch comes.
const PAUSE: Duration = Duration::from_millis(200);
const PRUNE_RECORDS_INTERVAL: Duration = Duration::from_secs(1);
const PRUNE_TOTALS_INTERVAL: Duration = Duration::from_mins(1);

/// The way to the writer's thread, which ends when this is dropped.
pub struct WriterHandle {
    pub batches: Sender<Arc<Batch>>,
    /// A message comes for each batch that has been stored, in the order in which they were sent.
    pub receipts: Receiver<()>,
}

struct Writer {
    trail: Arc<Trail>,
    records: Arc<Database>,
    last_bounds: Option<Bounds>,
    prune_records_at: Instant,
    prune_totals_at: Instant,
}

pub fn start(trail: Arc<Trail>, records: Arc<Database>) -> WriterHandle {
    let (batch_sender, batches) = mpsc::channel();
    let (receipt_sender, receipts) = mpsc::channel();
    let now = Instant::now();
    let writer = Writer { trail, records, last_bounds: None, prune_records_at: now, prune_totals_at: now };
    let thread = std::thread::Builder::new().name("audit writer".into());
    thread.spawn(move || writer.run(&batches, &receipt_sender)).expect("a thread can be started");
    WriterHandle { batches: batch_sender, receipts }
}

impl Writer {
    fn run(mut self, batches: &Receiver<Arc<Batch>>, receipts: &Sender<()>) {
        loop {
            match batches.recv_timeout(PAUSE) {
                Ok(batch) => {
                    self.store(&batch);
                    self.trail.release(batch.memory());
                    _ = receipts.send(());
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            // A step for each batch lets pruning keep up with any number of calls.
            self.prune();
        }
    }

    /// Tries until the batch is stored.
    fn store(&mut self, batch: &Batch) {
        loop {
            let outcome = self.records.write(|connection| batch.store(connection));
            if self.records.log_outcome("store audit records", outcome).is_some() {
                return;
            }
            // This may make room on a full disk.
            self.prune();
            std::thread::sleep(PAUSE);
        }
    }

    fn prune(&mut self) {
        let config = self.trail.config();
        let now = Instant::now();
        // With the trail turned off, what it holds stays.
        if !config.is_on() || now < self.prune_records_at.min(self.prune_totals_at) {
            return;
        }
        let Some(bounds) = self.settle_bounds(&config) else { return };
        if now >= self.prune_records_at {
            let outcome = prune::records(&self.records, &bounds);
            if self.records.log_outcome("prune audit records", outcome) != Some(true) {
                self.prune_records_at = now + PRUNE_RECORDS_INTERVAL;
            }
        }
        if now >= self.prune_totals_at {
            let outcome = prune::totals(&self.records, &bounds);
            if self.records.log_outcome("prune audit totals", outcome) != Some(true) {
                self.prune_totals_at = now + PRUNE_TOTALS_INTERVAL;
            }
        }
    }

    fn settle_bounds(&mut self, config: &AuditConfig) -> Option<Bounds> {
        let outcome = Bounds::settle(&self.records, config);
        let bounds = self.records.log_outcome("read the bounds of the audit trail", outcome)?;
        if bounds.is_remembered && self.last_bounds != Some(bounds) {
            tracing::warn!(
                keep = %humantime::format_duration(bounds.keep),
                max_bytes = bounds.max_bytes,
                "the audit trail keeps the bounds that were last set; to lower them, set them in `audit`"
            );
        }
        self.last_bounds = Some(bounds);
        Some(bounds)
    }
}
