//! Recognises the inputs that make an API put secrets into its reply, such as `include_secrets` and `reveal`.

use std::sync::LazyLock;

use regex::{Regex, bytes};

use super::field_value::FieldValue;
use super::keys::{FoldedKey, NamePosition};
use crate::json::{Kind, Node};
use crate::spec::schema::{SchemaId, Schemas};

/// Matches, in a folded key, what a switch for secrets is about. A token that turns pages is no secret.
const SECRET: &str = "(?:[a-z]*(?:secrets?|passwords?|credentials?|sensitive|plaintext|cleartext|decrypted\
                      |(?:api|private|secret|access)keys?|(?:access|refresh|auth|api)tokens?)|tokens?)\
                      (?:values?|data|fields|info)?";

/// Every switch has one of these in its name or its value, or else a letter that folds to ASCII, or an escape.
/// They are in lower case, because only a search that heeds case is vectorised.
static HINTS: LazyLock<bytes::Regex> = LazyLock::new(|| {
    let source = "secret|passw|credential|sensitive|plain|clear|key|token|reveal|decrypt|mask|redact|hide\
                  |[\u{17f}\u{212a}\u{130}\u{131}]|\\\\u";
    bytes::Regex::new(source).expect("the pattern is a constant")
});
/// A text is searched for hints in pieces of this many bytes, so that no large copy is made.
const PIECE_BYTES: usize = 4096;
/// Each piece reaches this far into the next, which is more than any hint is long.
const OVERLAP_BYTES: usize = 16;
static REVEALING_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let verb = "(?:with|include|should|auto)?(?:reveal|decrypt|unmask|unredact|unhide)";
    let showing = "(?:include|show|with|return|expose|display|fetch|export|reveal|decrypt|unmask|unredact|unhide)";
    whole_steps(&format!(r"{verb}(?:ed)?(?:all|values?|data)?|withdecryption|{showing}\.?{SECRET}"))
});
static HIDING_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let hiding = "(?:hide|mask|redact|exclude|omit|without|strip|obfuscate|censor)";
    whole_steps(&format!(r"(?:hide|mask|redact)values|{hiding}\.?{SECRET}"))
});
/// Such a field may also list what to hide, so only a plain "no" reveals.
static REDACTING_NAME: LazyLock<Regex> = LazyLock::new(|| whole_steps("redact"));
/// In a body, these describe the thing that is written, and say nothing of the reply.
static HIDING_PARAMETER_NAME: LazyLock<Regex> = LazyLock::new(|| whole_steps("mask|masked|redacted"));
/// The value of such a field lists what the reply is to have, as in `include=secrets`.
static LIST_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:includes?|expand|embed|show|with)(?:\.[0-9]+)?$"));
static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"(?:^|\.){SECRET}$")));

const TRUE_WORDS: [&str; 4] = ["true", "1", "yes", "on"];
const FALSE_WORDS: [&str; 5] = ["false", "0", "no", "off", "none"];

/// The part of a message that a field is in.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Parameter,
    Body,
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

fn whole_steps(source: &str) -> Regex {
    pattern(&format!(r"(?:^|\.)(?:{source})(?:\.|$)"))
}

/// Returns false if no switch can be in `text`. This is quick, and clears most messages.
pub fn may_be_in(text: &str) -> bool {
    (0..text.len()).step_by(PIECE_BYTES).any(|start| {
        let end = text.len().min(start + PIECE_BYTES + OVERLAP_BYTES);
        HINTS.is_match(&text.as_bytes()[start..end].to_ascii_lowercase())
    })
}

/// Returns whether this value of the field would make the API show secrets.
pub fn reveals(key: &str, value: FieldValue<'_>, place: Place) -> bool {
    if !may_be_in(key) {
        return lists_secret(key, value);
    }
    let key = FoldedKey::new(key);
    if HIDING_NAME.is_match(key.as_str()) {
        return !is_one_of(value, &TRUE_WORDS);
    }
    if REDACTING_NAME.is_match(key.as_str()) {
        return is_one_of(value, &FALSE_WORDS);
    }
    if place == Place::Parameter && HIDING_PARAMETER_NAME.is_match(key.as_str()) {
        return is_one_of(value, &FALSE_WORDS);
    }
    REVEALING_NAME.is_match(key.as_str()) && !is_off(value)
}

/// Returns whether the API shows secrets if the input with this name and schema is left out.
pub fn reveals_by_default(name: &str, schema: SchemaId, place: Place, schemas: &Schemas) -> bool {
    if !may_be_in(name) {
        return false;
    }
    for default in schemas.notes(schema, "default") {
        let text = match default {
            serde_json::Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let value = FieldValue::Text(&text);
        let is_boolean = is_one_of(value, &TRUE_WORDS) || is_one_of(value, &FALSE_WORDS);
        if is_boolean && reveals(name, value, place) {
            return true;
        }
    }
    false
}

fn is_one_of(value: FieldValue<'_>, words: &[&str]) -> bool {
    value.scalar().is_some_and(|text| words.iter().any(|word| word.eq_ignore_ascii_case(&text)))
}

/// An empty text is not surely off, since a server may take `?reveal=` for on.
fn is_off(value: FieldValue<'_>) -> bool {
    match value {
        FieldValue::Json(node) if node.is_null() => true,
        FieldValue::Json(node) if node.kind() == Kind::Array => node.items().next().is_none(),
        _ => is_one_of(value, &FALSE_WORDS),
    }
}

/// Returns whether the field asks for secrets among other things, as `include=owner,secrets` does.
fn lists_secret(key: &str, value: FieldValue<'_>) -> bool {
    match value {
        FieldValue::Json(list) if list.kind() == Kind::Array => {
            is_list_name(key) && list.items().filter_map(Node::as_str).any(|item| names_secret(&item))
        }
        _ => value.scalar().is_some_and(|list| may_be_in(&list) && is_list_name(key) && names_secret(&list)),
    }
}

/// Returns whether the field asks to expand one of these references, as `expand[]=data.payment_intent` does.
pub fn expands_any(key: &str, value: FieldValue<'_>, references: &[Box<str>]) -> bool {
    if references.is_empty() || !is_list_name(key) {
        return false;
    }
    let names_reference = |paths: &str| {
        let steps = FoldedKey::new(paths);
        references.iter().any(|name| steps.position_of(name) != NamePosition::Absent)
    };
    match value {
        FieldValue::Json(node) => node.descendants().filter_map(Node::as_str).any(|paths| names_reference(&paths)),
        _ => value.scalar().is_some_and(|paths| names_reference(&paths)),
    }
}

fn is_list_name(key: &str) -> bool {
    LIST_NAME.is_match(FoldedKey::new(key).as_str())
}

fn names_secret(list: &str) -> bool {
    list.split([',', '|', ' ']).any(|item| SECRET_NAME.is_match(FoldedKey::new(item).as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hint_is_found_wherever_the_pieces_end() {
        for padding in PIECE_BYTES - OVERLAP_BYTES..=PIECE_BYTES + 1 {
            let spaces = " ".repeat(padding);
            assert!(may_be_in(&format!("{spaces}CredentiaL{spaces}")));
            assert!(!may_be_in(&format!("{spaces}credit{spaces}")));
        }
    }
}
