//! What the state machine asks its driver to do.

use std::collections::BTreeMap;

use super::after_publish::AfterPublish;
use super::event::LoadId;
use super::notice::Notice;
use crate::catalog::Catalog;
use crate::compile::Job;
use crate::history::FallbackReason;
use crate::source::Inputs;
use crate::store::revisions::PackedRevision;

/// One thing to do. The driver performs the actions of a step in their order.
pub enum Action {
    /// Compares the files with what was last read. The map holds the pairs that are being loaded.
    Scan { running: BTreeMap<String, LoadProgress> },
    /// Reads gateway.toml again.
    ReadGateway,
    /// Loads a pair on a thread of its own. `is_first` says that nothing of the pair is served yet.
    Load { id: LoadId, job: Box<Job>, is_first: bool },
    /// Loads a pair's last good revision on a thread of its own.
    LoadFallback { job: Box<Job>, reason: FallbackReason },
    /// Makes `inputs` the files that later scans compare for this pair.
    TrackFiles { api: String, inputs: Inputs },
    /// Reports when nobody is writing to `inputs` any more, and before that if the wait becomes long.
    AwaitWriters { api: String, inputs: Inputs },
    /// Forgets the files of a pair that was removed, and retires its revisions with the next `StoreRevisions`.
    Forget { api: String },
    /// Keeps a revision for the next `StoreRevisions`.
    QueueRevision { api: String, revision: PackedRevision },
    /// Writes what is queued to the store, which keeps the latest `keep` revisions of each API.
    StoreRevisions { keep: u32 },
    /// Swaps the catalog.
    Publish(Box<Catalog>),
    /// Indexes and packs a large API on a thread of its own.
    RunAfterPublish(AfterPublish),
    /// Tells everyone who asked for a reload that it is done.
    ReleaseWaiters,
    /// Writes to the log and the metrics.
    Log(Notice),
}

/// How a running load is doing, which decides how a scan treats its pair.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoadProgress {
    /// The pair is skipped, since the files are checked when the load ends.
    Recent,
    /// The pair counts as changed if a file was touched after the load began.
    Stalled,
}
