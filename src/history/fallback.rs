//! Uses a pair's last good revision after a restart, when the process has no earlier version in memory.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::revision::stored_snapshot;
use crate::compile::{CompileOutcome, Compiler, Job, Loaded, decode_config};
use crate::config::{ApiConfig, McpConfig};
use crate::source::{Pair, Replay, Snapshot, name_at};
use crate::store::Database;
use crate::store::revisions::Revision;

/// Why a pair has nothing to serve yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FallbackReason {
    /// Its files have errors.
    Broken,
    /// A server that its files come from is down.
    Unreachable,
    /// Its first load has not ended.
    Slow,
}

/// The revision of a pair that was served last.
struct LastGood {
    revision: Revision,
    file_names: Vec<String>,
}

impl LastGood {
    fn read(database: &Database, pair: &Pair) -> Option<Self> {
        let revisions = database.log_outcome("read the revisions", database.revisions(&pair.name))?;
        let revision = revisions.into_iter().find(|revision| revision.is_current)?;
        let files = database.log_outcome("read a revision", database.revision_listing(&pair.name, &revision.name))?;
        Some(Self { revision, file_names: files.into_iter().map(|(name, _)| name).collect() })
    }
}

/// Returns why a file that the last good revision had cannot be read now. The pair is then broken, not smaller.
pub fn lost_file<'a>(database: &Database, pair: &Pair, loaded: &'a Loaded) -> Option<&'a str> {
    if loaded.unreadable.is_empty() {
        return None;
    }
    // Without the revision, a pair that has lost a file would be served as if it were whole.
    database.wait_until_up();
    let last_good = LastGood::read(database, pair)?;
    for (file, reason) in &loaded.unreadable {
        if last_good.file_names.contains(&name_at(pair.directory(), file)) {
            return Some(reason);
        }
    }
    None
}

/// Loads the pair from what the store holds of it. Secrets are read afresh.
pub fn load_fallback(compiler: &Compiler, database: &Database, job: &Job, reason: FallbackReason) -> Option<Loaded> {
    let pair = &job.pair;
    let is_removed = pair.config.as_ref().is_some_and(|config| config.symlink_metadata().is_err());
    if is_removed {
        return None;
    }
    // A pair gets only one fallback, which must not be spent while PostgreSQL is down.
    database.wait_until_up();
    let LastGood { revision, file_names } = LastGood::read(database, pair)?;
    let has_remote_files = file_names.iter().any(|name| name.contains("://"));
    if reason == FallbackReason::Slow && !has_remote_files {
        return None;
    }
    let stored = database.log_outcome("read a revision", stored_snapshot(database, &pair.name, &revision.name))?;
    if reason != FallbackReason::Broken && has_remote_files {
        // Today's config is used if it still fits, because a tool that it has withdrawn must not come back.
        let loaded = compiler.load(Job { replay: Replay::RemoteFiles(Arc::new(stored.clone())), ..job.clone() });
        if matches!(loaded.outcome, CompileOutcome::Ready(_)) {
            return Some(loaded);
        }
    }
    load_whole_revision(compiler, job, revision, stored)
}

/// Loads a stored revision with its own config, and logs why if it cannot be served.
fn load_whole_revision(compiler: &Compiler, job: &Job, revision: Revision, stored: Snapshot) -> Option<Loaded> {
    let snapshot = match stored.filled_in(&job.pair) {
        Ok(snapshot) => snapshot,
        Err(error) => {
            log_unusable(&job.pair, &revision, &error.to_string());
            return None;
        }
    };
    if has_unnamed_command(&job.pair, &snapshot) {
        log_unusable(&job.pair, &revision, "the present config does not name the same command, `env` and `cwd`");
        return None;
    }
    let mut loaded = compiler.load(Job { replay: Replay::Everything(snapshot.into()), ..job.clone() });
    let CompileOutcome::Ready(api) = &mut loaded.outcome else {
        log_unusable(&job.pair, &revision, loaded.findings.first().map_or("", |finding| &finding.message));
        return None;
    };
    // A comment that was withheld changes the hash of the files, and must not give the revision another name.
    api.source_hash = revision.source_hash;
    api.revision = revision.name;
    Some(loaded)
}

/// Returns whether a revision would start a command that the pair's file does not name now. Only that file is trusted
/// to name one, and a file that is not valid TOML names none.
fn has_unnamed_command(pair: &Pair, snapshot: &Snapshot) -> bool {
    let Some(path) = &pair.config else { return false };
    let Some(stored) = snapshot.file(pair.directory(), path).ok().and_then(|bytes| mcp_table(path, &bytes)) else {
        return false;
    };
    if stored.command.is_empty() {
        return false;
    }
    let Some(present) = fs::read(path).ok().and_then(|bytes| mcp_table(path, &bytes)) else { return true };
    present.url.is_some() || present.command != stored.command || present.env != stored.env || present.cwd != stored.cwd
}

/// Reads the `mcp` table of a config as a load does, whatever mistakes its other keys have.
fn mcp_table(path: &Path, bytes: &[u8]) -> Option<McpConfig> {
    let config: ApiConfig = decode_config(path, bytes).ok()?.read(&mut Vec::new())?;
    config.mcp
}

fn log_unusable(pair: &Pair, revision: &Revision, why: &str) {
    tracing::warn!(api = pair.name, revision = revision.name, why, "its last good revision cannot stand in for it");
}
