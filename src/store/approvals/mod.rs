//! The calls that wait for a second person's approval, and what has become of them.

mod model;
mod rows;
mod table;

pub use model::{Approval, ApprovalDetails, ApprovalState, CallHash, Decision, Hashes, ID_PREFIX, StoredRule};
pub(super) use rows::{copy_open, forget_expired};
pub use table::{Approvals, Decided, MAX_OPEN_PER_PERSON, Opening, WaitingPage};
