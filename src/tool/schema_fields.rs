//! Works out what an agent sees inside a value: its fields, which of them are required, its items and its description.
//!
//! A value is described by several schemas at once, so most functions here take `parts`. The caller chooses them: the
//! `allOf` parts alone for what always holds, or the branches of unions too for what may hold.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::signature::Argument;
use crate::spec::schema::{Rule, Schema, SchemaId, Schemas};

/// Returns each declaration of a property in `parts`, in order. Several parts may declare one name.
fn declarations<'s>(parts: impl IntoIterator<Item = &'s Schema>) -> impl Iterator<Item = (&'s str, SchemaId)> {
    let objects = parts.into_iter().filter_map(Schema::object);
    objects.flat_map(|object| &object.properties).map(|(name, schema)| (&**name, *schema))
}

/// Returns the declarations in `parts` without those that are marked read-only and those that the operator sets.
///
/// `argument` is given if the value is a whole argument.
pub fn writable_declarations<'s>(
    schemas: &'s Schemas,
    parts: impl IntoIterator<Item = &'s Schema>,
    argument: Option<&'s Argument>,
) -> impl Iterator<Item = (&'s str, SchemaId)> {
    declarations(parts).filter(move |(name, schema)| !schemas[*schema].read_only && !is_bound(argument, name))
}

/// Returns each property of `parts` once, with all the schemas that are declared for it.
pub fn by_name<'s>(parts: impl IntoIterator<Item = &'s Schema>) -> IndexMap<&'s str, Vec<SchemaId>> {
    let mut properties = IndexMap::<_, Vec<_>>::new();
    for (name, schema) in declarations(parts) {
        properties.entry(name).or_default().push(schema);
    }
    properties
}

/// Returns the names that any of `parts` requires. Pass no branch of a union, since a value may take another.
pub fn required_names<'s>(parts: impl IntoIterator<Item = &'s Schema>) -> IndexSet<&'s str> {
    let objects = parts.into_iter().filter_map(Schema::object);
    objects.flat_map(|object| &object.required).map(|name| &**name).collect()
}

/// Returns whether the operator sets the field `name`. Only the fields at the top of an argument can be bound.
pub fn is_bound(argument: Option<&Argument>, name: &str) -> bool {
    argument.is_some_and(|argument| argument.hides(name))
}

/// Returns the schemas that `parts` give to the items of an array.
pub fn item_schemas<'s>(parts: impl IntoIterator<Item = &'s Schema>) -> impl Iterator<Item = SchemaId> {
    parts.into_iter().flat_map(|part| &part.rules).filter_map(|rule| match rule {
        Rule::Items { rest, .. } => Some(*rest),
        _ => None,
    })
}

/// Returns the values that any of `parts` lists in an `enum`.
pub fn choices<'s>(parts: impl IntoIterator<Item = &'s Schema>) -> impl Iterator<Item = &'s Value> {
    parts.into_iter().flat_map(|part| &part.rules).flat_map(|rule| match rule {
        Rule::Enum(values) => &**values,
        _ => &[],
    })
}

/// Returns the argument's own description, or else the first that one of `parts` has. It is empty if none has any.
pub fn description<'s>(argument: Option<&'s Argument>, parts: impl IntoIterator<Item = &'s Schema>) -> &'s str {
    if let Some(argument) = argument
        && !argument.description.is_empty()
    {
        return &argument.description;
    }
    parts.into_iter().map(|part| &*part.description).find(|text| !text.is_empty()).unwrap_or_default()
}
