//! How two versions of a pair differ: in the tools that callers get, and in their files.

use std::fmt;
use std::io::Read;
use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;
use similar::TextDiff;

use crate::compile::{Compiler, Job, Loaded, Outcome};
use crate::config::Limits;
use crate::history;
use crate::review::Diff;
use crate::source::{Pair, Replay, Snapshot};
use crate::store::Database;
use crate::tool::{Tool, ToolTable};
use crate::upstream::Backend;

/// For all files together. After it, a diff is still right, and no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_DIFF_BYTES: usize = 64 << 10;
const MAX_BYTES_IN_ALL: usize = 1 << 20;

pub struct Version {
    pub revision: String,
    pub snapshot: Snapshot,
    pub is_built_in: bool,
    /// The files as they may be shown.
    shown: Snapshot,
    /// `None` if it no longer compiles, as when a variable that it needs is not set.
    table: Option<ToolTable>,
}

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
    change: &'static str,
    diff: String,
    cut: bool,
}

impl Version {
    /// `None` unless it could be served.
    pub fn loaded(pair: &Pair, loaded: Loaded) -> Option<Self> {
        let snapshot = loaded.snapshot(pair);
        let Outcome::Ready(api) = loaded.outcome else { return None };
        let shown = snapshot.clone().without_secrets(pair);
        let is_built_in = matches!(api.upstream.backend, Backend::InProcess(_));
        Some(Self { revision: api.revision, snapshot, is_built_in, shown, table: Some(api.table) })
    }

    pub fn stored(
        compiler: &Compiler,
        database: &Database,
        pair: &Pair,
        revision: String,
        limits: Limits,
    ) -> rusqlite::Result<Self> {
        let snapshot = history::stored_snapshot(database, &pair.name, &revision)?;
        let job = Job { replay: Replay::Everything(snapshot.clone().into()), ..Job::new(pair.clone(), limits) };
        Ok(Self {
            revision,
            shown: snapshot.clone(),
            snapshot,
            is_built_in: false,
            table: table_of(compiler.load(job)),
        })
    }

    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.table.iter().flat_map(|table| &table.tools).map(|tool| &**tool)
    }
}

pub fn table_of(loaded: Loaded) -> Option<ToolTable> {
    match loaded.outcome {
        Outcome::Ready(api) => Some(api.table),
        Outcome::Described(table) => Some(table),
        Outcome::Failed | Outcome::Unchanged => None,
    }
}

/// A side is `None` where the pair does not exist.
pub fn between(from: Option<&Version>, to: Option<&Version>, limits: &Limits) -> Difference {
    let are_compiled = from.into_iter().chain(to).all(|version| version.table.is_some());
    let tools = are_compiled
        .then(|| Diff::between(from.and_then(|from| from.table.as_ref()), to.and_then(|to| to.table.as_ref())));
    let nothing = Snapshot::default();
    let [old, new] = [from, to].map(|version| &version.map_or(&nothing, |version| &version.shown).files);
    let (deadline, mut room) = (std::time::Instant::now() + PATIENCE, MAX_BYTES_IN_ALL);
    let names: indexmap::IndexSet<_> = new.keys().chain(old.keys()).collect();
    let change = |name: &String| {
        let [before, after] = [old, new].map(|files| files.get(name));
        let change = before.map_or("added", |_| after.map_or("removed", |_| "changed"));
        let [before, after] =
            [before, after].map(|bytes| bytes.map(|bytes| readable(bytes, limits)).unwrap_or_default());
        let mut diff = TextDiff::configure().deadline(deadline).diff_lines(&before, &after).unified_diff().to_string();
        let end = diff.floor_char_boundary(MAX_DIFF_BYTES.min(room));
        let cut = end < diff.len();
        diff.truncate(end);
        room -= end;
        FileChange { name: name.clone(), change, diff, cut }
    };
    Difference {
        from: from.map(|from| from.revision.clone()),
        to: to.map(|to| to.revision.clone()),
        summary: tools
            .as_ref()
            .map_or("one side no longer compiles, so only files are compared".into(), Diff::to_string),
        tools,
        files: names.into_iter().filter(|name| old.get(*name) != new.get(*name)).map(change).collect(),
    }
}

/// A source file as text with lines: unpacked, and laid out if it is JSON on one long line.
pub fn readable(bytes: &Bytes, limits: &Limits) -> String {
    const LONG_LINE: usize = 1000;
    let mut plain = Vec::new();
    if flate2::read::MultiGzDecoder::new(&**bytes).take(limits.spec_bytes as u64).read_to_end(&mut plain).is_err() {
        plain = bytes.to_vec();
    }
    let text = crate::text::decode(plain).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into());
    let is_minified = text.len() > LONG_LINE && !text.trim_end().contains('\n');
    let value = is_minified.then(|| serde_json::from_str::<serde_json::Value>(&text).ok()).flatten();
    value.map_or(text, |value| format!("{value:#}\n"))
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [from, to] = [&self.from, &self.to].map(|revision| revision.as_deref().unwrap_or("nothing"));
        writeln!(f, "{from} -> {to}\n{}", self.summary.trim_end())?;
        for FileChange { name, diff, cut, .. } in &self.files {
            // A spec's text must not command a terminal.
            let diff = diff.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "");
            write!(f, "\n--- {from}/{name}\n+++ {to}/{name}\n{diff}{}", if *cut { "\n(cut)\n" } else { "" })?;
        }
        Ok(())
    }
}
