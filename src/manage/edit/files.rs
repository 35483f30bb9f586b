//! A pair's files as an edit would leave them.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use bytes::Bytes;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use crate::manage::Problem;
use crate::source::{Pair, Snapshot, write_atomically};
use crate::text;

/// Below the config directory. Each API has a folder in it, which edits fill and empty.
const FOLDER: &str = "managed";
const MAX_OVERLAYS: usize = 32;

#[derive(Deserialize)]
pub struct Changes {
    spec: Option<String>,
    spec_url: Option<String>,
    overlays: Option<Vec<String>>,
    #[serde(default)]
    pub tools: BTreeMap<String, bool>,
    #[serde(default)]
    pub dry_run: bool,
}

impl Changes {
    pub fn has_spec(&self) -> bool {
        self.spec.is_some() || self.spec_url.is_some()
    }

    pub fn only_disables(&self) -> bool {
        !self.has_spec() && self.overlays.is_none() && self.tools.values().all(|is_enabled| !is_enabled)
    }
}

pub struct EditedFiles<'a> {
    pair: &'a Pair,
    /// Keeps the operator's comments and layout.
    config: DocumentMut,
    existing: Snapshot,
    added: Vec<(String, Bytes)>,
}

impl<'a> EditedFiles<'a> {
    pub fn new(pair: &'a Pair, base_url: &url::Url) -> Self {
        let mut config = DocumentMut::new();
        config["base_url"] = value(&base_url[..url::Position::AfterPath]);
        Self { pair, config, existing: Snapshot::default(), added: Vec::new() }
    }

    pub fn of(pair: &'a Pair, existing: &Snapshot) -> Result<Self, Problem> {
        let config = existing.config(pair).and_then(|config| config.parse().ok());
        let config = config.ok_or_else(|| Problem::internal("cannot read the API's config"))?;
        Ok(Self { pair, config, existing: existing.clone(), added: Vec::new() })
    }

    pub fn change(&mut self, changes: &Changes, fetch: impl Fn(&str) -> Result<Bytes, Problem>) -> Result<(), Problem> {
        let spec = match (&changes.spec, &changes.spec_url) {
            (Some(_), Some(_)) => return Err(Problem::bad_request("give `spec` or `spec_url`, not both")),
            (None, Some(url)) => Some(fetch(url)?),
            (spec, None) => spec.clone().map(Bytes::from),
        };
        if let Some(spec) = spec {
            self.config["spec"] = value(self.add("spec", spec));
        }
        if let Some(overlays) = &changes.overlays {
            if overlays.len() > MAX_OVERLAYS {
                return Err(Problem::bad_request(format!("give at most {MAX_OVERLAYS} overlays")));
            }
            let names: Array = overlays.iter().map(|overlay| self.add("overlay", overlay.clone().into())).collect();
            self.config["overlays"] = value(names);
        }
        for (tool, is_enabled) in &changes.tools {
            let tools = table(self.config.as_table_mut(), "tools");
            let rule = tools.and_then(|tools| {
                let key = rule_key(tools, tool);
                table(tools, &key)
            });
            rule.ok_or_else(|| Problem::internal("`tools` is not a table"))?.insert("enabled", value(*is_enabled));
        }
        Ok(())
    }

    /// Named by its content, so no file that is being served is ever overwritten.
    fn add(&mut self, kind: &str, bytes: Bytes) -> String {
        let ending = if bytes.trim_ascii_start().starts_with(b"{") { "json" } else { "yaml" };
        let name = format!("{FOLDER}/{}/{kind}-{}.{ending}", self.pair.name, text::hex(&Sha256::digest(&bytes)[..8]));
        self.added.push((name.clone(), bytes));
        name
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = self.existing.clone().with_config(self.pair, self.config.to_string());
        snapshot.files.extend(self.added.iter().cloned());
        snapshot
    }

    pub fn write(&self) -> io::Result<()> {
        for (name, bytes) in &self.added {
            write_atomically(&self.pair.directory().join(name), bytes)?;
        }
        self.pair.config.iter().try_for_each(|file| write_atomically(file, self.config.to_string().as_bytes()))
    }
}

/// Callers know a tool by its served name, while a rule that renames it stands under the operation's.
fn rule_key(rules: &dyn TableLike, tool: &str) -> String {
    let renaming = rules.iter().find(|(_, rule)| rule.get("name").and_then(Item::as_str) == Some(tool));
    renaming.map_or(tool, |(key, _)| key).into()
}

fn table<'t>(parent: &'t mut dyn TableLike, key: &str) -> Option<&'t mut dyn TableLike> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, Item::Table(table));
    }
    parent.get_mut(key)?.as_table_like_mut()
}

/// Removes the files of earlier edits. The revisions still have them.
pub fn sweep(pair: &Pair, in_use: &Snapshot) {
    let folder = Path::new(FOLDER).join(&pair.name);
    for file in fs::read_dir(pair.directory().join(&folder)).into_iter().flatten().flatten() {
        let name = file.file_name().to_string_lossy().into_owned();
        let is_ours = name.starts_with("spec-") || name.starts_with("overlay-");
        if is_ours && !in_use.files.contains_key(&*folder.join(name).to_string_lossy()) {
            _ = fs::remove_file(file.path());
        }
    }
    _ = fs::remove_dir(pair.directory().join(folder));
}
