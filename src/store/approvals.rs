//! Keeps track of the approvals that have been asked for and not yet used.
//!
//! It records the open ones, and not the used ones, so a record that is lost never lets one be used again. The
//! record is in PostgreSQL or else in Redis. With neither it is in this process, and no other accepts its approvals.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use super::approval_rows;
use super::approval_table::{ApprovalAction, ApprovalTable};
use super::sealing::random_bytes;
use super::shared_store::SharedStore;
use super::sql::Database;

/// The name of one approval, which no other has on any replica.
#[derive(Clone, Copy)]
pub struct ApprovalId {
    /// The random id of the process that asked the question.
    pub process: u128,
    pub number: u64,
}

/// Why an approval cannot be opened or used.
#[derive(Clone, Copy, Debug)]
pub enum ApprovalError {
    /// It has been used, or its record has been lost or is in another process.
    NotOpen,
    RedisDown,
    PostgresDown,
}

/// Where the open approvals are kept.
#[derive(Clone, Copy)]
pub enum Keeper<'a> {
    Process,
    Redis(&'a SharedStore),
    Postgres(&'a Arc<Database>),
}

/// The approvals that this process asks for and accepts.
pub struct Approvals {
    process: u128,
    next_number: AtomicU64,
    table: Mutex<ApprovalTable>,
}

impl Default for Approvals {
    fn default() -> Self {
        Self { process: u128::from_le_bytes(random_bytes()), next_number: AtomicU64::new(0), table: Mutex::default() }
    }
}

impl Approvals {
    /// Opens a new approval.
    pub async fn open(&self, keeper: Keeper<'_>) -> Result<ApprovalId, ApprovalError> {
        let id = ApprovalId { process: self.process, number: self.next_number.fetch_add(1, Ordering::Relaxed) };
        self.apply(ApprovalAction::Open, id, keeper).await?;
        Ok(id)
    }

    /// Acts on an approval in one atomic step, and fails unless it was open.
    pub async fn apply_if_open(
        &self,
        action: ApprovalAction,
        id: ApprovalId,
        keeper: Keeper<'_>,
    ) -> Result<(), ApprovalError> {
        let was_open = self.apply(action, id, keeper).await?;
        if was_open { Ok(()) } else { Err(ApprovalError::NotOpen) }
    }

    async fn apply(&self, action: ApprovalAction, id: ApprovalId, keeper: Keeper<'_>) -> Result<bool, ApprovalError> {
        match keeper {
            Keeper::Process if id.process != self.process => Ok(false),
            Keeper::Process => Ok(self.table.lock().apply(action, id.number, Instant::now())),
            Keeper::Redis(shared) => {
                let was_open = Box::pin(shared.apply_to_approval(action, id.process, id.number)).await;
                was_open.ok_or(ApprovalError::RedisDown)
            }
            Keeper::Postgres(database) => {
                let name = format!("{:032x}.{}", id.process, id.number);
                let applying = database.run(move |database| {
                    let outcome = database.write(|connection| approval_rows::apply(connection, action, &name));
                    database.log_outcome("keep approvals", outcome)
                });
                Box::pin(applying).await.ok_or(ApprovalError::PostgresDown)
            }
        }
    }
}
