//! Makes up the arguments of an example call.

use serde_json::{Value, json};

use super::field::ContractField;
use crate::spec::schema::Rule;
use crate::tool::signature::ArgumentKind;

/// An object or array at this depth is left empty, since schemas can be cyclic.
const MAX_DEPTH: usize = 4;
/// The most fields that an object is given at each depth.
const MAX_FIELDS: [usize; MAX_DEPTH + 1] = [60, 30, 8, 4, 0];

/// Returns an example that has the required arguments, and a body even if it is optional.
pub fn arguments(fields: &[ContractField<'_>]) -> Value {
    example_object(fields, 0)
}

fn example_object(fields: &[ContractField<'_>], depth: usize) -> Value {
    let wanted = fields.iter().filter(|field| field.is_required || is_body(field));
    wanted.take(MAX_FIELDS[depth.min(MAX_DEPTH)]).map(|field| (field.name, example_value(field, depth))).collect()
}

fn is_body(field: &ContractField<'_>) -> bool {
    field.argument.is_some_and(|argument| matches!(argument.kind, ArgumentKind::Body { .. }))
}

fn example_value(field: &ContractField<'_>, depth: usize) -> Value {
    if let Some(value) = value_from_spec(field) {
        return value.clone();
    }
    let first_type = field.types().each().next().map(|(name, _)| name);
    match first_type {
        Some("object") => example_object(&field.children(), depth + 1),
        Some("array") if depth < MAX_DEPTH => json!([example_value(&field.items(), depth + 1)]),
        Some("array") => json!([]),
        Some("number" | "integer") => 1.into(),
        Some("boolean") => true.into(),
        _ => format!("<{}>", field.name).into(),
    }
}

/// Returns the first choice, example or default that the spec gives for the field.
fn value_from_spec<'a>(field: &ContractField<'a>) -> Option<&'a Value> {
    field.parts_and_branches().flat_map(|part| &part.rules).find_map(|rule| match rule {
        Rule::Enum(choices) => choices.iter().find(|choice| !choice.is_null() && **choice != ""),
        Rule::Note("example" | "default", value) if !value.is_object() => Some(&**value),
        _ => None,
    })
}
