//! Why the guard refuses a field.

use crate::text;
use crate::tool::{Failure, Issue};

const MAX_QUOTED_BYTES: usize = 80;

/// The variants that hold a text hold the key, as the message spells it.
pub enum Violation {
    BoundName(String),
    ReservedName(String),
    SwitchTurnedOn(String),
    SwitchLeftOn(String),
    RepeatedKey(String),
    WholeDocumentPatch,
    Unreadable,
}

impl Violation {
    /// Returns the failure that tells the agent of this violation in the argument at `path`. It quotes no value.
    pub fn at(self, path: &str) -> Failure {
        let quote = |key: &str| format!("`{}`", text::shorten(key, MAX_QUOTED_BYTES));
        let (problem, expected) = match self {
            Self::BoundName(key) => (
                format!("{} names an input that the operator binds, and does not repeat its value", quote(&key)),
                "that key left out, or set to the bound value",
            ),
            Self::ReservedName(key) => {
                (format!("the key {} cannot be set here", quote(&key)), "a value without that key")
            }
            Self::SwitchTurnedOn(key) => (
                format!("{} would reveal secrets, which needs a tool that the operator enabled by name", quote(&key)),
                "that key left out, or set to keep secrets hidden",
            ),
            Self::SwitchLeftOn(key) => (
                format!(
                    "{} reveals secrets by default, which needs a tool that the operator enabled by name",
                    quote(&key)
                ),
                "that key set to the opposite of its default",
            ),
            Self::RepeatedKey(key) => (format!("the key {} is given twice", quote(&key)), "each key once"),
            Self::WholeDocumentPatch => (
                "a patch of the whole document would change an input that the operator binds".into(),
                "a `path` and a `from` that each name one field",
            ),
            Self::Unreadable => (
                "it cannot be checked for the inputs that the operator sets".into(),
                "plain UTF-8, with no entity declarations and no JSON in strings within strings",
            ),
        };
        Issue::new(path, problem, expected).into()
    }
}
