//! Shows the keywords that hold no other schema: as themselves where all model APIs take them, and else as remarks.

use serde_json::{Number, Value};

use super::detail::DetailLevel;
use super::merged::MergedSchema;
use crate::spec::schema::{Rule, Types};
use crate::text;
use crate::tool::advertise::shape::Shape;

/// Adds the limits, pattern and format that apply to a value of `types`.
pub fn add_constraints<'s>(shape: &mut Shape<'s>, types: Types, merged: &MergedSchema<'s>, detail: DetailLevel) {
    if !detail.shows_descriptions() {
        return;
    }
    // The nearest part comes last, so that its keywords replace those of the others.
    for rule in merged.rules.iter().rev() {
        match rule {
            Rule::Limit(bound, limit) if bound.applies_to().contains(types) && is_small(limit) => {
                shape.bounds.insert(bound.keyword(), limit);
            }
            Rule::Pattern(pattern) if types == Types::STRING => add_pattern(shape, &pattern.source, detail),
            Rule::Note("format", format) if types == Types::STRING => add_format(shape, format),
            _ => {}
        }
    }
}

/// Adds the description and the default, and remarks on bytes, examples and deprecation.
pub fn add_annotations<'s>(shape: &mut Shape<'s>, description: &str, merged: &MergedSchema<'s>, detail: DetailLevel) {
    if !description.is_empty() {
        shape.description.text = text::abridge(description, detail.description_bytes);
    }
    if merged.is_binary() {
        shape.description.remarks.push("Bytes as base64.".into());
    }
    if detail.shows_descriptions() {
        add_notes(shape, merged, detail);
    }
    shape.description.remarks.dedup();
}

fn add_notes<'s>(shape: &mut Shape<'s>, merged: &MergedSchema<'s>, detail: DetailLevel) {
    let description = &mut shape.description;
    let shows_examples = detail.shows_examples() && merged.choices().is_none();
    for rule in &merged.rules {
        match rule {
            // Specs give defaults that their own schemas refuse, and a model would send them.
            Rule::Note("default", value) if is_brief(value) && merged.admits(value) => {
                shape.default.get_or_insert(value);
            }
            Rule::Note("example", value) if shows_examples && value.is_string() && is_brief(value) => {
                description.remarks.push(format!("Example: {value}"));
            }
            // The word is matched without its first letter, which may be a capital.
            Rule::Note("deprecated", value) if **value == true && !description.text.contains("eprecated") => {
                description.remarks.push("Deprecated.".into());
            }
            _ => {}
        }
    }
}

fn add_pattern<'s>(shape: &mut Shape<'s>, pattern: &'s str, detail: DetailLevel) {
    if is_portable(pattern) {
        shape.pattern = Some(pattern);
    } else if pattern.len() < detail.description_bytes {
        shape.description.remarks.push(format!("Must match {pattern}"));
    }
}

fn add_format<'s>(shape: &mut Shape<'s>, format: &'s Value) {
    let Some(format) = format.as_str() else { return };
    match format {
        "date-time" => shape.format = Some(format),
        "byte" => shape.description.remarks.push("Base64.".into()),
        _ => shape.description.remarks.push(format!("Format: {}.", text::shorten(format, 40))),
    }
}

fn is_small(limit: &Number) -> bool {
    limit.as_f64().is_some_and(|limit| limit.abs() < 2e9)
}

fn is_brief(value: &Value) -> bool {
    match value {
        Value::Object(_) | Value::Array(_) => false,
        Value::String(text) => text.len() <= 80,
        _ => true,
    }
}

/// Returns whether all model APIs take the pattern. Some refuse lookaround, backreferences or Unicode classes.
fn is_portable(pattern: &str) -> bool {
    let has_unusual_group = pattern.match_indices("(?").any(|(at, _)| !pattern[at..].starts_with("(?:"));
    pattern.len() <= 200 && !has_unusual_group && !pattern.as_bytes().windows(2).any(is_unusual_escape)
}

fn is_unusual_escape(pair: &[u8]) -> bool {
    pair[0] == b'\\' && pair[1].is_ascii_alphanumeric() && !b"dDwWsSbBtnr".contains(&pair[1])
}
