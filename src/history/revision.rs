//! Turns loads into revisions, and reads their files back.

use crate::compile::{CompileOutcome, Loaded};
use crate::source::{Pair, Snapshot};
use crate::store::revisions::{PackedRevision, Revision};
use crate::store::{Database, sql};

/// A load that is to become a revision, with its files not yet compressed.
pub struct UnpackedRevision {
    api: String,
    revision: Revision,
    snapshot: Snapshot,
}

impl UnpackedRevision {
    /// Returns the revision of a load that can be served, without what may be a secret.
    pub fn of(pair: &Pair, loaded: &Loaded) -> Option<Self> {
        let CompileOutcome::Ready(api) = &loaded.outcome else { return None };
        let revision = Revision {
            name: api.revision.clone(),
            source_hash: api.source_hash,
            tool_count: api.table.tools.len() as u32,
            loaded_at: api.loaded_at,
            is_current: true,
        };
        Some(Self { api: pair.name.clone(), revision, snapshot: loaded.snapshot(pair).without_secrets(pair) })
    }

    /// Compresses the files that the store does not have yet.
    pub fn pack(self, database: &Database) -> PackedRevision {
        database.pack_revision(&self.api, self.revision, self.snapshot.files.into_iter().collect())
    }
}

/// Reads the files of a stored revision.
pub fn stored_snapshot(database: &Database, api: &str, revision: &str) -> sql::Result<Snapshot> {
    Ok(Snapshot { files: database.revision_files(api, revision, None)?.into_iter().collect() })
}
