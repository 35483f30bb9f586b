//! Keeps track of the approvals that have been asked for and not yet used.
//!
//! It records the open ones, and not the used ones, so a record that is lost never lets one be used again. The
//! record is in the shared store if there is one. Otherwise it is in this process, and no other accepts its approvals.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use super::approval_table::{ApprovalAction, ApprovalTable};
use super::shared_store::SharedStore;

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
    SharedStoreDown,
}

/// The approvals that this process asks for and accepts.
pub struct Approvals {
    process: u128,
    next_number: AtomicU64,
    table: Mutex<ApprovalTable>,
}

impl Default for Approvals {
    fn default() -> Self {
        let mut random = [0; 16];
        getrandom::fill(&mut random).expect("the system has a source of randomness");
        Self { process: u128::from_le_bytes(random), next_number: AtomicU64::new(0), table: Mutex::default() }
    }
}

impl Approvals {
    /// Opens a new approval.
    pub async fn open(&self, shared: Option<&SharedStore>) -> Result<ApprovalId, ApprovalError> {
        let id = ApprovalId { process: self.process, number: self.next_number.fetch_add(1, Ordering::Relaxed) };
        self.apply(ApprovalAction::Open, id, shared).await?;
        Ok(id)
    }

    /// Acts on an approval in one atomic step, and fails unless it was open.
    pub async fn apply_if_open(
        &self,
        action: ApprovalAction,
        id: ApprovalId,
        shared: Option<&SharedStore>,
    ) -> Result<(), ApprovalError> {
        let was_open = self.apply(action, id, shared).await?;
        if was_open { Ok(()) } else { Err(ApprovalError::NotOpen) }
    }

    async fn apply(
        &self,
        action: ApprovalAction,
        id: ApprovalId,
        shared: Option<&SharedStore>,
    ) -> Result<bool, ApprovalError> {
        if let Some(shared) = shared {
            let was_open = Box::pin(shared.apply_to_approval(action, id.process, id.number)).await;
            return was_open.ok_or(ApprovalError::SharedStoreDown);
        }
        if id.process != self.process {
            return Ok(false);
        }
        Ok(self.table.lock().apply(action, id.number, Instant::now()))
    }
}
