//! A view of a tool's arguments for the code that fits rules to tools, lints them and compares their versions.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use super::model::Tool;
use super::schema_fields;
use super::signature::{Argument, ArgumentKind};
use crate::spec::schema::{LimitKind, Rule, Schema, SchemaId, Schemas, Types};

/// A value that an agent may give: an argument, a field within one, or the items of a list.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub schema: SchemaId,
    pub is_required: bool,
    schemas: &'a Schemas,
    /// This is set if the value is a whole argument.
    argument: Option<&'a Argument>,
}

/// The arguments of a tool or the fields of an object, by name.
pub type Inputs<'a> = BTreeMap<&'a str, Input<'a>>;

impl Tool {
    /// Returns the API's own arguments, without the gateway's.
    pub fn inputs(&self) -> Inputs<'_> {
        let arguments = self.signature.arguments.iter().filter(|argument| argument.is_sent_to_api());
        arguments.map(|argument| (argument.name.as_str(), Input::of_argument(argument, &self.schemas))).collect()
    }

    /// Returns whether agents are shown this field at the top of an argument, or of the argument's items.
    pub(super) fn takes_field(&self, argument: &str, field: &str) -> bool {
        let Some(argument) = self.signature.arguments.iter().find(|known| known.name == argument) else { return false };
        let input = Input::of_argument(argument, &self.schemas);
        let declares = |input: Input<'_>| {
            let parts = input.parts_and_branches();
            schema_fields::writable_declarations(&self.schemas, parts, input.argument).any(|(name, _)| name == field)
        };
        declares(input) || input.items().is_some_and(declares)
    }

    /// Returns the size in bytes of the tool's entry in a direct listing.
    pub fn listed_size(&self) -> usize {
        self.definition().size() + self.name.len() + r#"{"name":"","#.len()
    }
}

impl<'a> Input<'a> {
    fn of_argument(argument: &'a Argument, schemas: &'a Schemas) -> Self {
        Self { schema: argument.schema, is_required: argument.required, schemas, argument: Some(argument) }
    }

    /// Returns whether this is the argument that holds the request's body.
    pub fn is_body(self) -> bool {
        self.argument.is_some_and(|argument| matches!(argument.kind, ArgumentKind::Body { .. }))
    }

    /// Returns the description, which is empty if the spec has none.
    pub fn description(self) -> &'a str {
        schema_fields::description(self.argument, self.parts_and_branches())
    }

    /// Returns the types that the value may have, which are all of them if the schema names none.
    pub fn types(self) -> Types {
        let mut types = self.schemas.named_types(self.schema);
        if types.is_empty() {
            return Types::all();
        }
        if self.parts_and_branches().any(|part| part.nullable) {
            types |= Types::NULL;
        }
        types
    }

    /// Returns the values that any part or branch lists, as JSON.
    pub fn choices(self) -> BTreeSet<String> {
        schema_fields::choices(self.parts_and_branches()).map(ToString::to_string).collect()
    }

    /// Returns the limits that the value must always keep to.
    pub fn bounds(self) -> impl Iterator<Item = (LimitKind, f64)> {
        self.unconditional_rules().filter_map(|rule| match rule {
            Rule::Limit(bound, number) => Some((*bound, number.as_f64()?)),
            _ => None,
        })
    }

    /// Returns the patterns that the value must always match.
    pub fn patterns(self) -> impl Iterator<Item = &'a str> {
        self.unconditional_rules().filter_map(|rule| match rule {
            Rule::Pattern(pattern) => Some(&*pattern.source),
            _ => None,
        })
    }

    /// Returns the fields of an object, without those that the API or the operator sets.
    pub fn fields(self) -> Inputs<'a> {
        let required = if self.is_patch() { IndexSet::new() } else { schema_fields::required_names(self.parts()) };
        let declarations = schema_fields::writable_declarations(self.schemas, self.parts_and_branches(), self.argument);
        let mut fields = Inputs::new();
        for (name, schema) in declarations {
            fields.entry(name).or_insert(self.child(schema, required.contains(name)));
        }
        fields
    }

    /// Returns the items, if the value may be a list.
    pub fn items(self) -> Option<Self> {
        let schema = schema_fields::item_schemas(self.parts_and_branches()).next()?;
        Some(self.child(schema, false))
    }

    fn is_patch(self) -> bool {
        self.argument.is_some_and(|argument| matches!(argument.kind, ArgumentKind::Body { is_patch: true, .. }))
    }

    fn child(self, schema: SchemaId, is_required: bool) -> Self {
        Self { schema, is_required, schemas: self.schemas, argument: None }
    }

    fn parts(self) -> impl Iterator<Item = &'a Schema> {
        self.schemas.parts(&[self.schema]).into_iter().map(move |id| &self.schemas[id])
    }

    fn parts_and_branches(self) -> impl Iterator<Item = &'a Schema> {
        self.schemas.parts_and_branches(self.schema)
    }

    /// Returns the rules that hold whichever branch of a union the value takes.
    fn unconditional_rules(self) -> impl Iterator<Item = &'a Rule> {
        self.parts().flat_map(|part| &part.rules)
    }
}
