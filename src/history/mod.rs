//! Loads as revisions in the store, and the last good one as a stand-in after a restart.
//!
//! A revision is packed by the thread that loaded it, and recorded before it is served.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::catalog::Api;
use crate::compile::{Compiler, Job, Loaded, Outcome};
use crate::source::{Pair, Replay, Snapshot, name_at};
use crate::store::revisions::{Packed, Revision};
use crate::store::{Database, Store};

/// Why a pair has nothing to serve yet.
#[derive(Clone, Copy, PartialEq)]
pub enum FallbackReason {
    Broken,
    /// A server that its files come from is down.
    Unreachable,
    /// Its first load has not ended.
    Slow,
}

/// What the store has yet to hear of.
#[derive(Default)]
pub struct Unrecorded {
    pub loads: BTreeMap<String, Packed>,
    pub has_removals: bool,
}

impl Unrecorded {
    /// What cannot be written now is tried again with the next change.
    pub fn record(&mut self, store: &Store, keep: u32, exists: &dyn Fn(&str) -> bool) {
        if self.has_removals || !self.loads.is_empty() {
            let outcome = store.database.record(self.loads.values(), keep, self.has_removals.then_some(exists));
            if store.database.report("store revisions", outcome).is_some() {
                *self = Self::default();
            }
        }
    }
}

pub fn stored_snapshot(database: &Database, api: &str, revision: &str) -> rusqlite::Result<Snapshot> {
    Ok(Snapshot { files: database.revision_files(api, revision, None)?.into_iter().collect() })
}

/// A load that is to become a revision.
pub struct Draft {
    api: String,
    revision: Revision,
    snapshot: Snapshot,
}

impl Draft {
    pub fn of(pair: &Pair, api: &Api, loaded: &Loaded) -> Self {
        let revision = Revision {
            name: api.revision.clone(),
            source_hash: api.source_hash,
            tool_count: api.table.tools.len() as u32,
            loaded_at: api.loaded_at,
            is_current: true,
        };
        Self { api: pair.name.clone(), revision, snapshot: loaded.snapshot(pair).without_secrets(pair) }
    }

    pub fn pack(self, database: &Database) -> Option<Packed> {
        let files = || self.snapshot.files.into_iter().collect();
        database.report("store a revision", database.pack(&self.api, self.revision, files))
    }
}

/// Why a file that the last good revision had cannot be read now. The pair is then broken, not smaller.
pub fn lost_file(database: &Database, pair: &Pair, loaded: &Loaded) -> Option<String> {
    let (_, names) = last_good(database, pair)?;
    let lost = loaded.unreadable.iter().find(|(file, _)| names.contains(&name_at(pair.directory(), file)));
    lost.map(|(_, why)| why.clone())
}

/// With the names of its files.
fn last_good(database: &Database, pair: &Pair) -> Option<(Revision, Vec<String>)> {
    let revisions = database.report("read the revisions", database.revisions(&pair.name))?;
    let last = revisions.into_iter().find(|revision| revision.is_current)?;
    let files = database.report("read a revision", database.revision_listing(&pair.name, &last.name))?;
    Some((last, files.into_iter().map(|(name, _)| name).collect()))
}

/// Loads the pair from what the store holds of it. Secrets are read afresh.
pub fn recall(compiler: &Compiler, database: &Database, job: &Job, need: FallbackReason) -> Option<Loaded> {
    let pair = &job.pair;
    if pair.config.as_ref().is_some_and(|config| config.symlink_metadata().is_err()) {
        return None;
    }
    let (last, names) = last_good(database, pair)?;
    let has_remote_files = names.iter().any(|name| name.contains("://"));
    if need == FallbackReason::Slow && !has_remote_files {
        return None;
    }
    let stored = database.report("read a revision", stored_snapshot(database, &pair.name, &last.name))?;
    let load = |replay| compiler.load(Job { replay, ..job.clone() });
    if need != FallbackReason::Broken && has_remote_files {
        // Today's config, if it still fits: a tool that it has withdrawn must not come back.
        let loaded = load(Replay::RemoteFiles(Arc::new(stored.clone())));
        if matches!(loaded.outcome, Outcome::Ready(_)) {
            return Some(loaded);
        }
    }
    let refuse = |why: &str| {
        tracing::warn!(api = pair.name, revision = last.name, why, "its last good revision cannot stand in for it");
    };
    let mut loaded = load(Replay::Everything(stored.filled_in(pair).map_err(|why| refuse(&why)).ok()?.into()));
    let Outcome::Ready(api) = &mut loaded.outcome else {
        refuse(loaded.findings.first().map_or("", |finding| &finding.message));
        return None;
    };
    // A comment that was withheld must not give it another name.
    (api.source_hash, api.revision) = (last.source_hash, last.name);
    Some(loaded)
}
