//! Turns loads into revisions, writes them to the store, and reads their files back.

use std::collections::BTreeMap;

use crate::compile::{CompileOutcome, Loaded};
use crate::source::{Pair, Snapshot};
use crate::store::Database;
use crate::store::revisions::{PackedRevision, Revision};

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

    /// Compresses the files that the store does not have yet. A failure is logged.
    pub fn pack(self, database: &Database) -> Option<PackedRevision> {
        let files = || self.snapshot.files.into_iter().collect();
        database.log_outcome("store a revision", database.pack_revision(&self.api, self.revision, files))
    }
}

/// The changes that are still to be written to the store.
#[derive(Default)]
pub struct RevisionQueue {
    /// The latest revision of each API that has a new one.
    revisions: BTreeMap<String, PackedRevision>,
    has_removals: bool,
}

impl RevisionQueue {
    pub fn push(&mut self, api: String, revision: PackedRevision) {
        self.revisions.insert(api, revision);
    }

    /// Notes that the store may have a current revision of a pair that no longer exists.
    pub fn note_removal(&mut self) {
        self.has_removals = true;
    }

    /// Writes the changes, and keeps the latest `keep` revisions of each API. `exists` tells whether a pair does.
    ///
    /// What cannot be written now stays in the queue, and is tried again with the next change.
    pub fn store(&mut self, database: &Database, keep: u32, exists: &dyn Fn(&str) -> bool) {
        if !self.has_removals && self.revisions.is_empty() {
            return;
        }
        let exists = if self.has_removals { Some(exists) } else { None };
        let outcome = database.record_revisions(self.revisions.values(), keep, exists);
        if database.log_outcome("store revisions", outcome).is_some() {
            *self = Self::default();
        }
    }
}

/// Reads the files of a stored revision.
pub fn stored_snapshot(database: &Database, api: &str, revision: &str) -> rusqlite::Result<Snapshot> {
    Ok(Snapshot { files: database.revision_files(api, revision, None)?.into_iter().collect() })
}
