//! Lists the names and descriptions within a tool's arguments, for the search index.

use std::collections::VecDeque;

use serde_json::Value;

use super::model::Tool;
use super::schema_fields;
use super::signature::Argument;
use crate::spec::schema::{Schema, SchemaId, Schemas};

/// An outline needs these limits because schemas can be cyclic, and some have thousands of fields.
const MAX_FIELDS: usize = 64;
const MAX_DEPTH: usize = 3;
const MAX_CHOICES: usize = 16;

/// An argument, or a field within one.
pub struct OutlineField<'a> {
    pub name: &'a str,
    pub description: &'a str,
    /// The first few of the strings that the field is limited to.
    pub choices: Vec<&'a str>,
    /// The number of objects around the field, which is 0 for an argument.
    pub depth: usize,
}

/// A field that has been found, and whose schema has not been read yet.
struct QueuedField<'a> {
    name: &'a str,
    schema: SchemaId,
    depth: usize,
    /// This is set if the field is a whole argument.
    argument: Option<&'a Argument>,
}

impl Tool {
    /// Returns the arguments that an agent may give and the fields within them, the outermost first, up to a limit.
    pub fn outline(&self) -> Vec<OutlineField<'_>> {
        let mut queue = VecDeque::new();
        for argument in self.signature.arguments.iter().filter(|argument| argument.is_sent_to_api()).take(MAX_FIELDS) {
            let name = &argument.name;
            queue.push_back(QueuedField { name, schema: argument.schema, depth: 0, argument: Some(argument) });
        }
        let mut fields = Vec::new();
        while let Some(QueuedField { name, schema, depth, argument }) = queue.pop_front() {
            let parts = parts_with_items(&self.schemas, schema);
            let description = schema_fields::description(argument, parts.iter().copied());
            let choices = schema_fields::choices(parts.iter().copied()).filter_map(Value::as_str);
            fields.push(OutlineField { name, description, choices: choices.take(MAX_CHOICES).collect(), depth });

            if depth < MAX_DEPTH {
                let room = MAX_FIELDS - fields.len() - queue.len();
                for (name, schema) in schema_fields::writable_declarations(&self.schemas, parts, argument).take(room) {
                    queue.push_back(QueuedField { name, schema, depth: depth + 1, argument: None });
                }
            }
        }
        fields
    }
}

/// Returns the parts and branches of a schema, followed by those of its items if it is an array.
fn parts_with_items(schemas: &Schemas, id: SchemaId) -> Vec<&Schema> {
    let mut parts: Vec<_> = schemas.parts_and_branches(id).collect();
    let items = schema_fields::item_schemas(parts.iter().copied()).next();
    if let Some(items) = items {
        parts.extend(schemas.parts_and_branches(items));
    }
    parts
}
