//! One listing, with each entry as the server wrote it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::diagnostic::{Code, Diagnostic, Place};
use crate::json::{self, Kind, Node};
use crate::spec::document::Document;
use crate::spec::file::File;
use crate::text;

/// A name or a URI is sent in a header, and so must be shorter than this.
const MAX_KEY_BYTES: usize = 4096;

#[derive(Default)]
pub struct Listing {
    pub title: String,
    pub instructions: String,
    pub features: Features,
    pub tools: Vec<Entry>,
    pub prompts: Vec<Entry>,
    pub templates: Vec<Entry>,
    /// This counts the entries that have no name, or the name of another.
    pub skipped: usize,
}

/// What a server declares beside its tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct Features {
    pub prompts: bool,
    pub resources: bool,
    pub subscriptions: bool,
    pub completions: bool,
    pub logging: bool,
}

/// A tool, a prompt, a template or a resource.
#[derive(Debug)]
pub struct Entry {
    /// This is its name, its template or its URI.
    pub key: String,
    /// These are all its members, the key among them.
    pub members: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ItemKind {
    Tool,
    Prompt,
    Template,
    Instructions,
    Feature,
}

impl Features {
    /// Returns the features that both have.
    pub fn shared_with(self, other: Self) -> Self {
        Self {
            prompts: self.prompts && other.prompts,
            resources: self.resources && other.resources,
            subscriptions: self.subscriptions && other.subscriptions,
            completions: self.completions && other.completions,
            logging: self.logging && other.logging,
        }
    }
}

impl Listing {
    pub fn read(file: File, max_bytes: usize) -> Result<Self, Diagnostic> {
        let document = Document::read(file, max_bytes)?;
        let root = document.tree.root();
        if root.get("tools").is_none_or(|tools| tools.kind() != Kind::Array) {
            let finding = Code::NotASpec.says("it is not the listing of an MCP server, which has a list of `tools`");
            return Err(finding.remedy("`toolgate init --update` writes one").at(Place::file(&document.name)));
        }
        let mut skipped = 0;
        let mut list = |member, key| {
            let values = root.get(member).into_iter().flat_map(Node::items).map(Node::to_value);
            entries(values.collect(), key, &mut skipped)
        };
        let tools = list("tools", "name");
        let prompts = list("prompts", "name");
        let templates = list("resourceTemplates", "uriTemplate");
        let mut features: Features =
            root.get("features").and_then(|features| serde_json::from_str(features.raw()).ok()).unwrap_or_default();
        features.prompts |= !prompts.is_empty();
        features.resources |= !templates.is_empty();
        let text_of = |key| root.get_str(key).unwrap_or_default().into_owned();
        Ok(Self {
            title: text_of("title"),
            instructions: text_of("instructions"),
            features,
            tools,
            prompts,
            templates,
            skipped,
        })
    }

    pub fn finding_of_skipped(&self) -> Option<Diagnostic> {
        if self.skipped == 0 {
            return None;
        }
        let count = text::count(self.skipped, "item");
        let finding =
            Code::OperationSkipped.says(format!("{count} of the listing left out, for lack of a name of their own"));
        Some(finding.remedy("correct the server"))
    }
}

/// Returns the values that have a `key` of their own. Of two that share one, nobody can tell which the server means.
pub fn entries(values: Vec<Value>, key: &str, skipped: &mut usize) -> Vec<Entry> {
    let total = values.len();
    let mut entries = Vec::with_capacity(total);
    let mut uses = HashMap::<String, usize>::new();
    for value in values {
        let Value::Object(members) = value else { continue };
        let Some(key) = members.get(key).and_then(Value::as_str).map(str::to_owned) else { continue };
        if !key.is_empty() && key.len() <= MAX_KEY_BYTES {
            *uses.entry(key.clone()).or_default() += 1;
            entries.push(Entry { key, members });
        }
    }
    entries.retain(|entry| uses[&entry.key] == 1);
    *skipped += total - entries.len();
    entries
}

/// Returns a number that differs if any part of an entry does, whatever the order of its keys.
pub fn fingerprint(mut entry: Value) -> u128 {
    entry.sort_all_objects();
    let digest = Sha256::digest(json::to_string(&entry));
    u128::from_le_bytes(*digest.first_chunk().expect("a digest has 32 bytes"))
}
