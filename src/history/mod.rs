//! Revisions: each load that succeeds is stored, and the last good one stands in for a pair that does not load.
//!
//! A revision is packed off the reload thread. That of a small API is stored before the API is served.

mod fallback;
mod revision;

pub use fallback::{FallbackReason, load_fallback, lost_file};
pub use revision::{RevisionQueue, UnpackedRevision, stored_snapshot};
