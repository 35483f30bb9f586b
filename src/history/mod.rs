//! Revisions: each load that succeeds is stored, and the last good one stands in for a pair that does not load.
//!
//! A revision is packed off the reload thread. That of a small API is stored before the API is served, unless the
//! store is slow or down.

mod fallback;
mod revision;
mod writer;

pub use fallback::{FallbackReason, load_fallback, lost_file};
pub use revision::{UnpackedRevision, stored_snapshot};
pub use writer::RevisionWriter;
