//! What is safe to hand to an agent: the words that make an operation risky, and what `expose` reaches.

use crate::config::{Expose, Risk};

const DESTRUCTIVE_VERBS: [&str; 14] = [
    "delete",
    "cancel",
    "revoke",
    "purge",
    "remove",
    "destroy",
    "erase",
    "wipe",
    "terminate",
    "truncate",
    "drop",
    "kill",
    "prune",
    "uninstall",
];

const SENSITIVE_WORDS: [&str; 13] = [
    "admin",
    "role",
    "permission",
    "secret",
    "credential",
    "password",
    "token",
    "key",
    "apikey",
    "exec",
    "attach",
    "proxy",
    "transfer",
];

/// Returns whether one of the words says that something is destroyed.
pub fn has_destructive_verb(words: &[String]) -> bool {
    split_at_digits(words).any(|word| DESTRUCTIVE_VERBS.contains(&word))
}

/// Returns the first of the words that is sensitive, in its singular form.
pub fn sensitive_among(words: &[String]) -> Option<&'static str> {
    for word in split_at_digits(words) {
        let singular = if word == "proxies" { "proxy" } else { word.strip_suffix('s').unwrap_or(word) };
        if let Some(sensitive) = SENSITIVE_WORDS.into_iter().find(|sensitive| *sensitive == singular) {
            return Some(sensitive);
        }
    }
    None
}

pub fn is_exposed(expose: Expose, risk: Risk) -> bool {
    match expose {
        Expose::None => false,
        Expose::Read => risk == Risk::Read,
        Expose::Write => true,
    }
}

/// A name keeps `oauth2token` and `delete2` as single words, and that must not hide what they say.
fn split_at_digits(words: &[String]) -> impl Iterator<Item = &str> {
    words.iter().flat_map(|word| word.split(|c: char| c.is_ascii_digit()))
}
