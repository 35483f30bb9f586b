//! What a tool's arguments are called and what is said of them, for search.

use std::collections::VecDeque;

use super::model::Tool;
use crate::spec::schema::{Rule, Schema, SchemaId};

/// Schemas can be cyclic, and some have thousands of fields.
const MAX_FIELDS: usize = 64;
const MAX_DEPTH: usize = 3;
const MAX_CHOICES: usize = 16;

/// An argument, or a field within one.
pub struct Field<'a> {
    pub name: &'a str,
    pub description: &'a str,
    /// The first of the values that it is limited to.
    pub choices: Vec<&'a str>,
    /// 0 for an argument.
    pub depth: usize,
}

impl Tool {
    /// The arguments that an agent may give and the fields within them: the outermost first, and only so many.
    pub fn outline(&self) -> Vec<Field<'_>> {
        let arguments = self.signature.arguments.iter().filter(|argument| argument.is_the_apis()).take(MAX_FIELDS);
        let mut waiting: VecDeque<_> =
            arguments.map(|argument| (&*argument.name, argument.schema, 0, Some(argument))).collect();
        let mut fields = Vec::new();
        while let Some((name, schema, depth, argument)) = waiting.pop_front() {
            let parts = self.parts_and_items(schema);
            let descriptions = argument.map(|argument| &*argument.description).into_iter();
            let description =
                descriptions.chain(parts.iter().map(|part| &*part.description)).find(|text| !text.is_empty());
            let choices = parts.iter().flat_map(|part| &part.rules).flat_map(|rule| match rule {
                Rule::Enum(values) => &**values,
                _ => &[],
            });
            let choices = choices.filter_map(|value| value.as_str()).take(MAX_CHOICES).collect();
            fields.push(Field { name, description: description.unwrap_or_default(), choices, depth });

            let room = if depth < MAX_DEPTH { MAX_FIELDS - fields.len() - waiting.len() } else { 0 };
            let inner = parts.iter().filter_map(|part| part.object()).flat_map(|object| &object.properties);
            let given = inner.filter(|(name, schema)| {
                !self.schemas[*schema].read_only && !argument.is_some_and(|argument| argument.hides(name))
            });
            waiting.extend(given.take(room).map(|(name, schema)| (&**name, *schema, depth + 1, None)));
        }
        fields
    }

    fn parts_and_items(&self, id: SchemaId) -> Vec<&Schema> {
        let schemas = &self.schemas;
        let mut parts: Vec<_> = schemas.parts_and_branches(id).collect();
        let items = parts.iter().flat_map(|part| &part.rules).find_map(|rule| match rule {
            Rule::Items { rest, .. } => Some(*rest),
            _ => None,
        });
        parts.extend(items.into_iter().flat_map(|items| schemas.parts_and_branches(items)));
        parts
    }
}
