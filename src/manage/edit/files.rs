//! A pair's files as an edit would leave them, which are kept in memory until the edit has passed its checks.

use std::path::Path;
use std::{fs, io};

use bytes::Bytes;
use sha2::{Digest, Sha256};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};
use url::{Position, Url};

use crate::manage::problem::Problem;
use crate::source::{Pair, Snapshot, write_atomically};
use crate::text;

/// The folder below the config directory in which each API has a folder for the files of edits.
const MANAGED_FOLDER: &str = "managed";
const MAX_OVERLAYS: usize = 32;

/// The files of a pair with an edit applied.
pub struct EditedFiles<'a> {
    pair: &'a Pair,
    /// The config, as a document that keeps the operator's comments and layout.
    config: DocumentMut,
    existing: Snapshot,
    /// The new specs and overlays, each with its path from the config directory.
    added: Vec<(String, Bytes)>,
}

impl<'a> EditedFiles<'a> {
    /// Starts a new pair, whose config has only a base URL.
    pub fn new(pair: &'a Pair, base_url: &Url) -> Self {
        let mut config = DocumentMut::new();
        config["base_url"] = value(&base_url[..Position::AfterPath]);
        Self { pair, config, existing: Snapshot::default(), added: Vec::new() }
    }

    /// Starts from the files of a pair that exists.
    pub fn from_existing(pair: &'a Pair, existing: &Snapshot) -> Result<Self, Problem> {
        let Some(config) = existing.config(pair).and_then(|config| config.parse().ok()) else {
            return Err(Problem::internal("cannot read the API's config"));
        };
        Ok(Self { pair, config, existing: existing.clone(), added: Vec::new() })
    }

    pub fn set_spec(&mut self, spec: Bytes) {
        let path = self.add_file("spec", spec);
        self.config["spec"] = value(path);
    }

    pub fn set_overlays(&mut self, overlays: &[String]) -> Result<(), Problem> {
        if overlays.len() > MAX_OVERLAYS {
            return Err(Problem::bad_request(format!("give at most {MAX_OVERLAYS} overlays")));
        }
        let mut paths = Array::new();
        for overlay in overlays {
            paths.push(self.add_file("overlay", overlay.clone().into()));
        }
        self.config["overlays"] = value(paths);
        Ok(())
    }

    /// Enables or disables the tool that is served under this name.
    pub fn set_enabled(&mut self, tool: &str, is_enabled: bool) -> Result<(), Problem> {
        let not_a_table = || Problem::internal("`tools` is not a table");
        let rules = get_or_insert_table(self.config.as_table_mut(), "tools").ok_or_else(not_a_table)?;
        let key = rule_key(rules, tool);
        let rule = get_or_insert_table(rules, &key).ok_or_else(not_a_table)?;
        rule.insert("enabled", value(is_enabled));
        Ok(())
    }

    /// Returns all the files, so that they can be compiled from memory.
    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = self.existing.clone().with_config(self.pair, self.config.to_string());
        snapshot.files.extend(self.added.iter().cloned());
        snapshot
    }

    /// Writes the new files, and last the config, which switches the whole pair over to them.
    pub fn write(&self) -> io::Result<()> {
        for (path, bytes) in &self.added {
            write_atomically(&self.pair.directory().join(path), bytes)?;
        }
        if let Some(file) = &self.pair.config {
            write_atomically(file, self.config.to_string().as_bytes())?;
        }
        Ok(())
    }

    /// Adds a file and returns its path. It is named by its content, so no file that is being served is overwritten.
    fn add_file(&mut self, kind: &str, bytes: Bytes) -> String {
        let extension = if bytes.trim_ascii_start().starts_with(b"{") { "json" } else { "yaml" };
        let hash = text::hex(&Sha256::digest(&bytes)[..8]);
        let path = format!("{MANAGED_FOLDER}/{}/{kind}-{hash}.{extension}", self.pair.name);
        self.added.push((path.clone(), bytes));
        path
    }
}

/// Returns the key of a tool's rule. Callers know a tool by its served name, while a rule that renames it stands under
/// the name of the operation.
fn rule_key(rules: &dyn TableLike, tool: &str) -> String {
    for (key, rule) in rules.iter() {
        if rule.get("name").and_then(Item::as_str) == Some(tool) {
            return key.to_owned();
        }
    }
    tool.to_owned()
}

/// Returns the table at `key`, which is added if it is absent, or `None` if something else stands there.
fn get_or_insert_table<'t>(parent: &'t mut dyn TableLike, key: &str) -> Option<&'t mut dyn TableLike> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, Item::Table(table));
    }
    parent.get_mut(key)?.as_table_like_mut()
}

/// Removes the config of a pair, and waits until the removal is on the disk.
pub fn remove_config(pair: &Pair) -> io::Result<()> {
    if let Some(file) = &pair.config {
        fs::remove_file(file)?;
    }
    fs::File::open(pair.directory())?.sync_all()
}

/// Removes the files of earlier edits that are no longer in use. The revisions still have them.
pub fn remove_unused(pair: &Pair, in_use: &Snapshot) {
    let folder = Path::new(MANAGED_FOLDER).join(&pair.name);
    let Ok(files) = fs::read_dir(pair.directory().join(&folder)) else { return };
    for file in files.filter_map(Result::ok) {
        let name = file.file_name().to_string_lossy().into_owned();
        let is_from_edit = name.starts_with("spec-") || name.starts_with("overlay-");
        if is_from_edit && !in_use.files.contains_key(&*folder.join(name).to_string_lossy()) {
            _ = fs::remove_file(file.path());
        }
    }
    // This fails, as it should, unless the folder is now empty.
    _ = fs::remove_dir(pair.directory().join(folder));
}
