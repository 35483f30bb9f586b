//! Keeps track of the confirmations that have been asked for and not yet used.
//!
//! It records the open ones, and not the used ones, so a record that is lost never lets one be used again. The
//! record is in PostgreSQL or else in Redis. With neither it is in this process, and no other accepts its confirmations.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use super::confirmation_rows;
use super::confirmation_table::{ConfirmationAction, ConfirmationTable};
use super::sealing::random_bytes;
use super::shared_store::SharedStore;
use super::sql::Database;

/// The name of one confirmation, which no other has on any replica.
#[derive(Clone, Copy)]
pub struct ConfirmationId {
    /// The random id of the process that asked the question.
    pub process: u128,
    pub number: u64,
}

/// Why a confirmation cannot be opened or used.
#[derive(Clone, Copy, Debug)]
pub enum ConfirmationError {
    /// It has been used, or its record has been lost or is in another process.
    NotOpen,
    RedisDown,
    PostgresDown,
}

/// Where the open confirmations are kept.
#[derive(Clone, Copy)]
pub enum Keeper<'a> {
    Process,
    Redis(&'a SharedStore),
    Postgres(&'a Arc<Database>),
}

/// The confirmations that this process asks for and accepts.
pub struct Confirmations {
    process: u128,
    next_number: AtomicU64,
    table: Mutex<ConfirmationTable>,
}

impl Default for Confirmations {
    fn default() -> Self {
        Self { process: u128::from_le_bytes(random_bytes()), next_number: AtomicU64::new(0), table: Mutex::default() }
    }
}

impl Confirmations {
    /// Opens a new confirmation.
    pub async fn open(&self, keeper: Keeper<'_>) -> Result<ConfirmationId, ConfirmationError> {
        let id = ConfirmationId { process: self.process, number: self.next_number.fetch_add(1, Ordering::Relaxed) };
        self.apply(ConfirmationAction::Open, id, keeper).await?;
        Ok(id)
    }

    /// Acts on a confirmation in one atomic step, and fails unless it was open.
    pub async fn apply_if_open(
        &self,
        action: ConfirmationAction,
        id: ConfirmationId,
        keeper: Keeper<'_>,
    ) -> Result<(), ConfirmationError> {
        let was_open = self.apply(action, id, keeper).await?;
        if was_open { Ok(()) } else { Err(ConfirmationError::NotOpen) }
    }

    async fn apply(
        &self,
        action: ConfirmationAction,
        id: ConfirmationId,
        keeper: Keeper<'_>,
    ) -> Result<bool, ConfirmationError> {
        match keeper {
            Keeper::Process if id.process != self.process => Ok(false),
            Keeper::Process => Ok(self.table.lock().apply(action, id.number, Instant::now())),
            Keeper::Redis(shared) => {
                let was_open = Box::pin(shared.apply_to_confirmation(action, id.process, id.number)).await;
                was_open.ok_or(ConfirmationError::RedisDown)
            }
            Keeper::Postgres(database) => {
                let name = format!("{:032x}.{}", id.process, id.number);
                let applying = database.run(move |database| {
                    let outcome = database.write(|connection| confirmation_rows::apply(connection, action, &name));
                    database.log_outcome("keep confirmations", outcome)
                });
                Box::pin(applying).await.ok_or(ConfirmationError::PostgresDown)
            }
        }
    }
}
