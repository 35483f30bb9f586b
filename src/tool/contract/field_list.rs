//! Writes fields as a nested Markdown list, with one line for each field.

use std::fmt::Write;

use indexmap::IndexSet;
use serde_json::Value;

use super::field::ContractField;
use crate::spec::schema::{Rule, Schema, SchemaId, Schemas, Types};
use crate::text;
use crate::tool::schema_fields;

/// The mark after the name of a field whose own fields are not shown.
pub const MORE_INSIDE: &str = " […]";
const MAX_LEVELS: usize = 6;
/// The bytes of description that a field gets at each level. Deeper levels get the last amount.
const DESCRIPTION_BYTES: [usize; 3] = [600, 240, 120];
/// A line states at most this many facts, besides the values that are listed.
const MAX_FACTS: usize = 12;

/// Writes `fields`, and as many whole levels below them as fit in `max_lines`.
pub fn write(out: &mut String, fields: &[ContractField<'_>], max_lines: usize) {
    write_level(out, fields, 0, count_levels(fields, max_lines));
}

/// Returns a field's type, its constraints, and up to `description_bytes` of its description.
///
/// With no bytes for the description, the constraints are left out too.
pub fn describe(field: &ContractField<'_>, description_bytes: usize) -> String {
    let items = field.items();
    let array_of_items = format!("array of {}", type_names(items.types()));
    let mut facts = vec![type_names(field.types()).replace("array", &array_of_items)];
    if field.is_required && field.is_input {
        facts.push("required".into());
    }
    if description_bytes > 0 {
        let parts: Vec<_> = field.parts_and_branches().chain(items.parts_and_branches()).collect();
        for part in &parts {
            add_constraints(&mut facts, part);
        }
        facts.dedup();
        facts.truncate(MAX_FACTS);
        if let Some(choices) = describe_choices(field, &parts, description_bytes.max(400)) {
            facts.push(choices);
        }
    }
    let facts = facts.join(", ");
    let description = schema_fields::description(field.argument, field.parts_and_branches());
    let description = text::abridge(description, description_bytes).replace('\n', " ");
    if description.is_empty() { facts } else { format!("{facts}. {description}") }
}

/// Counts the levels to show, of which `fields` are the first.
fn count_levels(fields: &[ContractField<'_>], max_lines: usize) -> usize {
    let are_arguments = fields.iter().any(|field| field.argument.is_some());
    let mut levels = 1;
    let mut lines = fields.len();
    let mut next_level: Vec<_> = fields.iter().flat_map(ContractField::children).collect();
    while !next_level.is_empty() && levels < MAX_LEVELS {
        lines += next_level.len();
        // The fields of a body are what an agent came for, however many they are.
        let is_always_shown = are_arguments && levels == 1;
        if lines > max_lines && !is_always_shown {
            break;
        }
        levels += 1;
        next_level = next_level.iter().flat_map(ContractField::children).take(max_lines + 1).collect();
    }
    levels
}

fn write_level(out: &mut String, fields: &[ContractField<'_>], level: usize, levels: usize) {
    let indent = "  ".repeat(level);
    let is_last_level = level + 1 == levels;
    for field in fields {
        let children = field.children();
        let mark = if is_last_level && !children.is_empty() { MORE_INSIDE } else { "" };
        let description_bytes =
            if field.is_input { DESCRIPTION_BYTES[level.min(DESCRIPTION_BYTES.len() - 1)] } else { 0 };
        _ = writeln!(out, "{indent}- {}{mark}: {}", field.name, describe(field, description_bytes));
        if !is_last_level {
            write_level(out, &children, level + 1, levels);
        }
    }
}

fn type_names(types: Types) -> String {
    if types.is_empty() {
        return "any".into();
    }
    types.each().map(|(name, _)| name).collect::<Vec<_>>().join(" or ")
}

/// Adds what `schema` demands of a value to `facts`, the first of which names the value's types.
fn add_constraints(facts: &mut Vec<String>, schema: &Schema) {
    if schema.binary {
        facts.push("bytes as base64, or a data: URL with `;name=` for a file's name".into());
    }
    if schema.nullable && !facts[0].contains("null") {
        facts.push("may be null".into());
    }
    for rule in &schema.rules {
        match rule {
            Rule::Limit(bound, limit) => facts.push(format!("{} {limit}", bound.keyword())),
            Rule::Pattern(pattern) => facts.push(format!("matches {}", text::shorten(&pattern.source, 200))),
            Rule::Note(keyword @ ("format" | "default"), value) => {
                facts.push(format!("{keyword} {}", text::shorten(&value.to_string(), 100)));
            }
            _ => {}
        }
    }
}

/// Describes the values that `parts` list for the field, if they list any.
fn describe_choices(field: &ContractField<'_>, parts: &[&Schema], max_bytes: usize) -> Option<String> {
    let choices: IndexSet<_> = schema_fields::choices(parts.iter().copied()).map(Value::to_string).collect();
    if choices.is_empty() {
        return None;
    }
    let takes_no_others = field.ids.iter().all(|id| is_enumerated(field.schemas, *id, 0));
    let label = if takes_no_others { "one of" } else { "also takes" };
    let listed = Vec::from_iter(choices).join(", ");
    Some(format!("{label} {}", text::shorten(&listed, max_bytes)))
}

/// Returns whether only listed values pass. Beside a branch that takes any, an `enum` only adds special values.
fn is_enumerated(schemas: &Schemas, id: SchemaId, depth: usize) -> bool {
    let is_inner_enumerated = |id: &SchemaId| depth < MAX_LEVELS && is_enumerated(schemas, *id, depth + 1);
    schemas[id].rules.iter().any(|rule| match rule {
        Rule::Enum(_) => true,
        Rule::Type(types) => *types == Types::NULL,
        Rule::Items { rest, .. } => is_inner_enumerated(rest),
        Rule::AllOf(parts) => parts.iter().any(is_inner_enumerated),
        Rule::AnyOf(branches) => branches.iter().all(is_inner_enumerated),
        _ => false,
    })
}
