//! Finds where a server's listing differs from the one that was reviewed.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use serde_json::Value;

use super::listing::{Entry, Features, ItemKind, Listing};
use crate::diagnostic::{Code, Diagnostic};
use crate::text;

const MAX_NAMED: usize = 20;
const MAX_NAME_BYTES: usize = 100;

/// Something that is not served, because it is not as it was reviewed.
#[derive(Clone, Debug, PartialEq)]
pub struct Withheld {
    pub(super) kind: ItemKind,
    /// This is the server's own name for it. Instructions have none.
    pub name: String,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    New,
    Gone,
    Differs {
        /// These are the keys whose values differ, such as `inputSchema`.
        parts: Vec<String>,
        /// These are the reviewed text and the present one, if the description differs.
        rewording: Option<(String, String)>,
    },
}

pub fn compare(reviewed: &Listing, live: &Listing) -> Vec<Withheld> {
    let mut withheld = Vec::new();
    compare_list(ItemKind::Tool, &reviewed.tools, &live.tools, &mut withheld);
    compare_list(ItemKind::Prompt, &reviewed.prompts, &live.prompts, &mut withheld);
    compare_list(ItemKind::Template, &reviewed.templates, &live.templates, &mut withheld);
    if reviewed.instructions != live.instructions {
        let rewording = Some((reviewed.instructions.clone(), live.instructions.clone()));
        let change = Change::Differs { parts: vec!["text".into()], rewording };
        withheld.push(Withheld { kind: ItemKind::Instructions, name: String::new(), change });
    }
    compare_features(reviewed.features, live.features, &mut withheld);
    withheld
}

/// A feature that the server has dropped leaves nothing to withhold.
fn compare_features(reviewed: Features, live: Features, withheld: &mut Vec<Withheld>) {
    for (name, is_reviewed, is_declared) in [
        ("prompts", reviewed.prompts, live.prompts),
        ("resources", reviewed.resources, live.resources),
        ("subscriptions", reviewed.subscriptions, live.subscriptions),
        ("completions", reviewed.completions, live.completions),
        ("logging", reviewed.logging, live.logging),
    ] {
        if is_declared && !is_reviewed {
            withheld.push(Withheld { kind: ItemKind::Feature, name: name.into(), change: Change::New });
        }
    }
}

fn compare_list(kind: ItemKind, reviewed: &[Entry], live: &[Entry], withheld: &mut Vec<Withheld>) {
    let mut unmatched: HashMap<_, _> = live.iter().map(|entry| (&entry.key, entry)).collect();
    for old in reviewed {
        let change = match unmatched.remove(&old.key) {
            Some(new) if new.members == old.members => continue,
            Some(new) => difference(old, new),
            None => Change::Gone,
        };
        withheld.push(Withheld { kind, name: old.key.clone(), change });
    }
    for new in live.iter().filter(|entry| unmatched.contains_key(&entry.key)) {
        withheld.push(Withheld { kind, name: new.key.clone(), change: Change::New });
    }
}

fn difference(old: &Entry, new: &Entry) -> Change {
    let keys: BTreeSet<_> = old.members.keys().chain(new.members.keys()).collect();
    let parts = keys.into_iter().filter(|key| old.members.get(*key) != new.members.get(*key)).cloned().collect();
    let [old_text, new_text] =
        [old, new].map(|entry| entry.members.get("description").and_then(Value::as_str).unwrap_or_default());
    let rewording = if old_text == new_text { None } else { Some((old_text.into(), new_text.into())) };
    Change::Differs { parts, rewording }
}

pub fn finding(withheld: &[Withheld]) -> Option<Diagnostic> {
    if withheld.is_empty() {
        return None;
    }
    let mut named: Vec<_> =
        withheld.iter().take(MAX_NAMED).map(|item| format!("{} ({})", item.label(), item.change)).collect();
    if withheld.len() > MAX_NAMED {
        named.push("and more".into());
    }
    let count = text::count(withheld.len(), "item");
    Some(Code::Withheld.says(format!("{count} withheld for differing from the reviewed listing: {}", named.join(", "))))
}

impl Withheld {
    /// Returns how people are told which it is, such as `tool get-sum`.
    pub fn label(&self) -> String {
        match self.kind {
            ItemKind::Instructions => self.kind.to_string(),
            _ => format!("{} {}", self.kind, shown_name(&self.name)),
        }
    }

    /// Returns the template of URIs that it is, if it is one.
    pub fn template(&self) -> Option<&str> {
        if self.kind == ItemKind::Template { Some(&self.name) } else { None }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::New => f.write_str("it is new"),
            Self::Gone => f.write_str("the server no longer lists it"),
            Self::Differs { parts, .. } => write!(f, "its {} changed", shown_name(&parts.join(" and "))),
        }
    }
}

/// A server chooses its names, and must not steer the terminal that shows them.
pub fn shown_name(name: &str) -> String {
    text::printable(&text::shorten(name, MAX_NAME_BYTES)).into()
}
