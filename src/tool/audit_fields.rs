//! The arguments that config wants in a tool's audit records.

use super::arguments::CheckedArguments;
use super::signature::{ArgumentKind, Signature};
use crate::{field_path, json, text};

/// A longer value is recorded as a string that holds its start.
const MAX_VALUE_BYTES: usize = 1000;
/// So is one with more arrays and objects than this.
const MAX_CONTAINERS: usize = 100;

/// Dotted paths into a tool's arguments, such as `body.amount`.
pub struct AuditFields(Vec<String>);

impl AuditFields {
    /// Keeps those of the paths that the tool can have. Returns `None` if there are none.
    pub(super) fn new<'a>(paths: impl Iterator<Item = &'a String>, signature: &Signature) -> Option<Box<Self>> {
        let mut kept: Vec<_> = paths.filter(|path| may_have(signature, path)).cloned().collect();
        kept.sort_unstable();
        kept.dedup();
        if kept.is_empty() { None } else { Some(Box::new(Self(kept))) }
    }

    pub(super) fn contains(&self, path: &str) -> bool {
        self.0.iter().any(|own| own == path)
    }

    /// Returns a JSON object from each path to its value. It leaves out a path that has none, or that finds no room.
    pub fn values(&self, arguments: &CheckedArguments<'_>, max_bytes: usize) -> Option<String> {
        let mut members = Vec::new();
        let mut size = "{}".len();
        for path in &self.0 {
            let Some(value) = field_path::find(arguments.root(), path) else { continue };
            let mut value = value.compact();
            if value.len() > MAX_VALUE_BYTES || !is_portable(&value) {
                value = json::quote(&text::shorten(&value, MAX_VALUE_BYTES)).into();
            }
            let member = format!("{}:{value}", json::quote(path));
            if size + member.len() < max_bytes {
                size += member.len() + 1;
                members.push(member);
            }
        }
        if members.is_empty() { None } else { Some(format!("{{{}}}", members.join(","))) }
    }
}

/// Returns whether a record can hold this JSON and still be read, which half a surrogate pair or deep nesting prevents.
fn is_portable(json: &str) -> bool {
    json.matches(['[', '{']).count() <= MAX_CONTAINERS && serde_json::from_str::<serde_json::Value>(json).is_ok()
}

/// Returns whether a path begins with one of the arguments, or the tool takes undeclared ones.
fn may_have(signature: &Signature, path: &str) -> bool {
    signature
        .arguments
        .iter()
        .any(|argument| argument.kind == ArgumentKind::Others || field_path::match_key(path, &argument.name).is_some())
}
