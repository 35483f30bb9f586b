//! Turns into rules those keywords that need no other schema to be read.
//!
//! Each function returns `None` for a keyword that cannot be used, which is then ignored.

use serde_json::Value;

use crate::json::{Kind, Node};
use crate::spec::lenient;
use crate::spec::schema::{LimitKind, Pattern, Rule, Types};

/// The keywords that are shown to clients and never enforced.
const NOTES: [&str; 12] = [
    "format",
    "default",
    "example",
    "examples",
    "deprecated",
    "not",
    "if",
    "then",
    "else",
    "contains",
    "propertyNames",
    "dependentRequired",
];

/// A default or example longer than this helps no one.
const MAX_NOTE_BYTES: usize = 1000;

/// Reads the values of an `enum`, or the one of a `const`, in a schema that has these `types`.
pub fn choices<'a>(values: impl Iterator<Item = Node<'a>>, types: Option<Types>) -> Option<Rule> {
    let values: Box<[_]> = values.map(|value| typed_value(value, types)).collect();
    // Specs put the choices of an array's items on the array. No value could pass that.
    let has_right_type = |value: &Value| types.is_none_or(|types| types.intersects(Types::of(value)));
    if !values.iter().any(has_right_type) {
        return None;
    }
    Some(Rule::Enum(values))
}

/// Reads the value of `pattern`.
pub fn pattern(value: Node<'_>) -> Option<Rule> {
    let source = value.as_str()?;
    // A pattern between slashes was written for a language where they are not part of it.
    if source.starts_with("/^") {
        return None;
    }
    Some(Rule::Pattern(Pattern::new(&source).into()))
}

/// Reads a keyword of `schema` such as `minimum` or `maxLength`.
pub fn limit(schema: Node<'_>, keyword: &str, value: Node<'_>) -> Option<Rule> {
    let kind = match LimitKind::named(keyword)? {
        // Older drafts make a limit exclusive with a boolean beside it.
        LimitKind::Minimum if lenient::is_true(schema, "exclusiveMinimum") => LimitKind::ExclusiveMinimum,
        LimitKind::Maximum if lenient::is_true(schema, "exclusiveMaximum") => LimitKind::ExclusiveMaximum,
        kind => kind,
    };
    let number = lenient::number(&value.text())?;
    let float = number.as_f64()?;
    if kind == LimitKind::MultipleOf && float <= 0.0 {
        return None;
    }
    if kind.applies_to() == Types::NUMBER {
        return Some(Rule::Limit(kind, number));
    }
    // The other limits count characters, items or properties.
    if float < 0.0 {
        return None;
    }
    Some(Rule::Limit(kind, (float as u64).into()))
}

/// Reads one of the [`NOTES`]. One that holds a schema is kept only if that refers to no other.
pub fn note(keyword: &str, value: Node<'_>, types: Option<Types>) -> Option<Rule> {
    let keyword = NOTES.into_iter().find(|known| *known == keyword)?;
    let is_well_formed = match keyword {
        "format" => value.kind() == Kind::String,
        "examples" => value.kind() == Kind::Array,
        _ => !value.is_null(),
    };
    let is_usable = is_well_formed
        && value.size() < MAX_NOTE_BYTES
        && !value.raw().contains("\"$ref\"")
        && value.compact().len() <= MAX_NOTE_BYTES;
    if !is_usable {
        return None;
    }
    let value = match keyword {
        "default" | "example" => typed_value(value, types),
        _ => value.to_value(),
    };
    Some(Rule::Note(keyword, value.into()))
}

/// Returns a value as its schema's type means it: `1.10` among strings is text, and `"5"` among integers a number.
fn typed_value(value: Node<'_>, types: Option<Types>) -> Value {
    let types = types.unwrap_or(Types::all()) - Types::NULL;
    match value.kind() {
        Kind::Number | Kind::Boolean if types == Types::STRING => value.raw().into(),
        Kind::String if !types.contains(Types::STRING) => unquoted_value(&value.text()),
        _ => value.to_value(),
    }
}

/// Reads the value that a string holds where no string is allowed. Text that is no other value stays a string.
fn unquoted_value(text: &str) -> Value {
    if let Ok(value) = serde_json::from_str(text) {
        return value;
    }
    match lenient::number(text) {
        Some(number) => number.into(),
        None => text.into(),
    }
}
