//! The files of an API, whether they come from the disk, a URL or a stored revision: where they are, what may be
//! read, and whether they have changed.

mod confine;
pub mod guides;
mod inputs;
mod layout;
mod remote;
mod snapshot;
mod watch;
mod withhold;
mod write;

pub use confine::{SecretFiles, SpecFiles, as_url};
pub use inputs::{Inputs, Stamp};
pub use layout::{Layout, Pair, unreadable_directory};
pub use remote::{Copies, Remote};
pub use snapshot::{Replay, Snapshot, name_at, path_below};
pub use watch::Watcher;
pub use write::write_atomically;
