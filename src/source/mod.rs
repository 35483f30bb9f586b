//! The files of an API, whether they come from the disk, a URL or a stored revision: where they are, what may be
//! read, and whether they have changed.

mod address;
mod confine;
pub mod guides;
mod inputs;
mod introspect;
mod layout;
mod mentions;
mod open_files;
mod remote;
mod secret_files;
mod snapshot;
mod spec_files;
mod watch;
mod withhold;
mod write;
mod writers;

pub use address::as_url;
pub use inputs::{Inputs, Stamp};
pub use layout::{Layout, Pair, unreadable_directory};
pub use mentions::{Mentions, mark_revoked};
pub use open_files::is_open_for_writing;
pub use remote::{Copies, ListingCopy, Remote};
pub use secret_files::SecretFiles;
pub use snapshot::{LIVE_LISTING, Replay, Snapshot, WithheldValueError, name_at, path_below};
pub use spec_files::{FilesRead, ReadOptions, SpecFiles};
pub use watch::Watcher;
pub use write::write_atomically;
pub use writers::{LONG_WAIT, Writers};
