//! Compares two versions of a pair, both in the tools that callers get and in their files.

use std::fmt;
use std::io::Read;
use std::time::{Duration, Instant};

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use indexmap::IndexSet;
use serde::Serialize;
use similar::TextDiff;

use crate::compile::{CompileOutcome, Compiler, Job, Loaded};
use crate::config::Limits;
use crate::review::Diff;
use crate::source::{Pair, Replay, Snapshot};
use crate::store::{Database, sql};
use crate::tool::{Tool, ToolTable};
use crate::{history, text};

/// The time for comparing all files together. After it, a diff is still right, but no longer the shortest.
const DIFF_TIME_LIMIT: Duration = Duration::from_secs(2);
const MAX_BYTES_PER_FILE: usize = 64 << 10;
const MAX_BYTES_IN_ALL: usize = 1 << 20;

/// One version of a pair, which is a stored revision, the files on disk, or the result of an edit.
pub struct PairVersion {
    pub revision: String,
    pub snapshot: Snapshot,
    /// Whether the pair serves the management API.
    pub is_built_in: bool,
    /// The files as they may be shown, which is without anything that may be a secret.
    shown: Snapshot,
    /// The tools. This is `None` if the version no longer compiles, as when a variable that it needs is not set.
    table: Option<ToolTable>,
}

/// How two versions of a pair differ. `from` or `to` is `None` where the pair does not exist.
#[derive(Serialize)]
pub struct Difference {
    pub from: Option<String>,
    pub to: Option<String>,
    tools: Option<Diff>,
    summary: String,
    files: Vec<FileChange>,
}

#[derive(Serialize)]
struct FileChange {
    name: String,
    change: ChangeKind,
    /// The change as a unified diff.
    diff: String,
    /// Whether the diff was too long, and has lost its end.
    cut: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum ChangeKind {
    Added,
    Removed,
    Changed,
}

impl PairVersion {
    /// Returns the version that a compile has just read, unless it could not be served.
    pub fn loaded(pair: &Pair, loaded: Loaded) -> Option<Self> {
        let snapshot = loaded.snapshot(pair);
        let CompileOutcome::Ready(api) = loaded.outcome else { return None };
        let shown = snapshot.clone().without_secrets(pair);
        let is_built_in = api.is_management;
        Some(Self { revision: api.revision, snapshot, is_built_in, shown, table: Some(api.table) })
    }

    /// Reads a stored revision, and compiles it again.
    pub fn stored(
        compiler: &Compiler,
        database: &Database,
        pair: &Pair,
        revision: String,
        limits: Limits,
    ) -> sql::Result<Self> {
        let snapshot = history::stored_snapshot(database, &pair.name, &revision)?;
        let job = Job { replay: Replay::Everything(snapshot.clone().into()), ..Job::new(pair.clone(), limits) };
        let table = table_of(compiler.load(job));
        Ok(Self { revision, shown: snapshot.clone(), snapshot, is_built_in: false, table })
    }

    /// Returns the tools of this version, or none if it does not compile.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        let tools = match &self.table {
            Some(table) => &table.tools[..],
            None => &[],
        };
        tools.iter().map(|tool| &**tool)
    }
}

/// Returns the tool table that a compile gave, whether or not it could be served.
pub fn table_of(loaded: Loaded) -> Option<ToolTable> {
    match loaded.outcome {
        CompileOutcome::Ready(api) => Some(api.table),
        CompileOutcome::Described(table) => Some(*table),
        CompileOutcome::Failed | CompileOutcome::Unchanged => None,
    }
}

/// Compares two versions. A side is `None` where the pair does not exist.
pub fn between(from: Option<&PairVersion>, to: Option<&PairVersion>, limits: &Limits) -> Difference {
    let tools = compare_tools(from, to);
    let summary = match &tools {
        Some(diff) => diff.to_string(),
        None => "one side no longer compiles, so only files are compared".to_owned(),
    };
    let no_files = Snapshot::default();
    let old_files = from.map_or(&no_files, |version| &version.shown);
    let new_files = to.map_or(&no_files, |version| &version.shown);
    Difference {
        from: from.map(|version| version.revision.clone()),
        to: to.map(|version| version.revision.clone()),
        tools,
        summary,
        files: compare_files(old_files, new_files, limits),
    }
}

/// Compares the tools, unless one of the versions does not compile.
fn compare_tools(from: Option<&PairVersion>, to: Option<&PairVersion>) -> Option<Diff> {
    let old_table = match from {
        Some(version) => Some(version.table.as_ref()?),
        None => None,
    };
    let new_table = match to {
        Some(version) => Some(version.table.as_ref()?),
        None => None,
    };
    Some(Diff::between(old_table, new_table))
}

fn compare_files(old: &Snapshot, new: &Snapshot, limits: &Limits) -> Vec<FileChange> {
    let deadline = Instant::now() + DIFF_TIME_LIMIT;
    let mut bytes_left = MAX_BYTES_IN_ALL;
    let mut changes = Vec::new();
    let names: IndexSet<_> = new.files.keys().chain(old.files.keys()).collect();
    for name in names {
        let before = old.files.get(name);
        let after = new.files.get(name);
        if before == after {
            continue;
        }
        let change = match (before, after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Removed,
            _ => ChangeKind::Changed,
        };
        let before = before.map(|bytes| readable(bytes, limits)).unwrap_or_default();
        let after = after.map(|bytes| readable(bytes, limits)).unwrap_or_default();
        let mut diff = TextDiff::configure().deadline(deadline).diff_lines(&before, &after).unified_diff().to_string();
        let end = diff.floor_char_boundary(MAX_BYTES_PER_FILE.min(bytes_left));
        let cut = end < diff.len();
        diff.truncate(end);
        bytes_left -= end;
        changes.push(FileChange { name: name.clone(), change, diff, cut });
    }
    changes
}

/// Returns a source file as text with lines. It is unpacked, and laid out if it is JSON on one long line.
pub fn readable(bytes: &Bytes, limits: &Limits) -> String {
    const LONG_LINE: usize = 1000;

    let mut unpacked = Vec::new();
    if MultiGzDecoder::new(&**bytes).take(limits.spec_bytes as u64).read_to_end(&mut unpacked).is_err() {
        unpacked = bytes.to_vec();
    }
    let text = text::decode(unpacked).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into());
    let is_minified = text.len() > LONG_LINE && !text.trim_end().contains('\n');
    if is_minified && let Ok(value) = serde_json::from_str::<serde_json::Value>(&text) {
        return format!("{value:#}\n");
    }
    text
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let from = self.from.as_deref().unwrap_or("nothing");
        let to = self.to.as_deref().unwrap_or("nothing");
        writeln!(f, "{from} -> {to}\n{}", self.summary.trim_end())?;
        for FileChange { name, diff, cut, .. } in &self.files {
            // A spec's text must not command a terminal.
            let diff = diff.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "");
            write!(f, "\n--- {from}/{name}\n+++ {to}/{name}\n{diff}")?;
            if *cut {
                f.write_str("\n(cut)\n")?;
            }
        }
        Ok(())
    }
}
