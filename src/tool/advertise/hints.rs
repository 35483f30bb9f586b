//! The hints by which a client decides whether to ask its user before a call.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::config::Risk;

const ADDING_VERBS: [&str; 7] = ["add", "append", "create", "insert", "new", "send", "submit"];
const OVERWRITING_VERBS: [&str; 17] = [
    "amend",
    "apply",
    "assign",
    "change",
    "configure",
    "edit",
    "modify",
    "move",
    "overwrite",
    "patch",
    "put",
    "rename",
    "replace",
    "save",
    "set",
    "update",
    "upsert",
];

/// MCP's `annotations` of a tool.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hints {
    read_only_hint: bool,
    /// In MCP, `false` promises that the tool only adds.
    destructive_hint: bool,
    idempotent_hint: bool,
}

impl Hints {
    pub fn new(risk: Risk, is_idempotent: bool, may_overwrite: bool) -> Self {
        let is_read = risk == Risk::Read;
        Self {
            read_only_hint: is_read,
            destructive_hint: risk == Risk::Destructive || (may_overwrite && !is_read),
            idempotent_hint: is_read || is_idempotent,
        }
    }

    /// Corrects a server's own annotations where they promise more than the gateway believes.
    pub(super) fn overrule(self, own: &mut Map<String, Value>) {
        if self.read_only_hint || own.contains_key("readOnlyHint") {
            own.insert("readOnlyHint".into(), self.read_only_hint.into());
        }
        if self.destructive_hint {
            own.insert("destructiveHint".into(), true.into());
        }
    }
}

/// Returns whether a name says that its operation overwrites. The first verb decides, as in `createDataSet`.
pub fn names_overwrite(name_words: &[String]) -> bool {
    for word in name_words {
        if ADDING_VERBS.contains(&word.as_str()) {
            return false;
        }
        if OVERWRITING_VERBS.contains(&word.as_str()) {
            return true;
        }
    }
    false
}
