//! Turns loads into revisions, writes them to the store, and reads their files back.

use std::collections::{BTreeMap, VecDeque};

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

/// The changes that are still to be written to the store.
#[derive(Default)]
pub struct RevisionQueue {
    /// The new revisions of each API, the oldest first.
    revisions: BTreeMap<String, VecDeque<PackedRevision>>,
    has_removals: bool,
    has_failed: bool,
}

impl RevisionQueue {
    pub fn push(&mut self, api: String, revision: PackedRevision) {
        self.revisions.entry(api).or_default().push_back(revision);
    }

    /// Notes that the store may have a current revision of a pair that no longer exists.
    pub fn note_removal(&mut self) {
        self.has_removals = true;
    }

    /// Returns whether there are changes that could not be written.
    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Writes the changes, and keeps the latest `keep` revisions of each API. `exists` tells whether a pair does.
    ///
    /// What cannot be written now stays in the queue, and is tried again at the next call.
    pub fn store(&mut self, database: &Database, keep: u32, exists: &dyn Fn(&str) -> bool) {
        if !self.has_removals && self.revisions.is_empty() {
            return;
        }
        for waiting in self.revisions.values_mut() {
            waiting.drain(..waiting.len().saturating_sub(keep as usize));
        }
        let exists = if self.has_removals { Some(exists) } else { None };
        let outcome = database.record_revisions(self.revisions.values().flatten(), keep, exists);
        match database.log_outcome("store revisions", outcome) {
            Some(()) => *self = Self::default(),
            None => self.has_failed = true,
        }
    }
}

/// Reads the files of a stored revision.
pub fn stored_snapshot(database: &Database, api: &str, revision: &str) -> sql::Result<Snapshot> {
    Ok(Snapshot { files: database.revision_files(api, revision, None)?.into_iter().collect() })
}
