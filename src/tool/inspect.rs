//! What those who judge a tool need to know of it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::model::Tool;
use super::names;
use super::signature::{Argument, Role};
use crate::spec::schema::{Bound, Rule, Schema, SchemaId, Schemas, Types};

/// A value that an agent may give: an argument, a field within one, or the items of a list.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub schema: SchemaId,
    pub is_required: bool,
    schemas: &'a Schemas,
    argument: Option<&'a Argument>,
}

pub type Inputs<'a> = BTreeMap<&'a str, Input<'a>>;

impl Tool {
    /// Whether config may give a tool this name.
    pub fn can_be_named(name: &str) -> bool {
        names::is_valid(name)
    }

    /// The API's own arguments, without the gateway's.
    pub fn inputs(&self) -> Inputs<'_> {
        let schemas = &*self.schemas;
        let arguments = self.signature.arguments.iter().filter(|argument| argument.is_the_apis());
        arguments
            .map(|argument| {
                let Argument { name, schema, required, .. } = argument;
                (name.as_str(), Input { schema: *schema, is_required: *required, schemas, argument: Some(argument) })
            })
            .collect()
    }

    /// The bytes of its entry in a direct listing.
    pub fn listed_size(&self) -> usize {
        self.definition().size() + self.name.len() + r#"{"name":"","#.len()
    }
}

impl<'a> Input<'a> {
    pub fn is_body(self) -> bool {
        self.argument.is_some_and(|argument| matches!(argument.role, Role::Body { .. }))
    }

    /// Empty if the spec has none.
    pub fn description(self) -> &'a str {
        let of_parts = self.schemas.parts_and_branches(self.schema).map(|part| &*part.description);
        let own = self.argument.map(|argument| &*argument.description);
        own.into_iter().chain(of_parts).find(|text| !text.is_empty()).unwrap_or_default()
    }

    pub fn types(self) -> Types {
        let named = Some(self.schemas.named_types(self.schema)).filter(|types| !types.is_empty());
        let is_nullable = self.schemas.parts_and_branches(self.schema).any(|part| part.nullable);
        named.unwrap_or(Types::all()) | if is_nullable { Types::NULL } else { Types::empty() }
    }

    /// The values that any part or branch lists, as JSON.
    pub fn choices(self) -> BTreeSet<String> {
        let lists = self.all_rules().filter_map(|rule| if let Rule::Enum(values) = rule { Some(values) } else { None });
        lists.flatten().map(ToString::to_string).collect()
    }

    pub fn bounds(self) -> impl Iterator<Item = (Bound, f64)> {
        self.sure_rules().filter_map(|rule| match rule {
            Rule::Bound(bound, number) => Some((*bound, number.as_f64()?)),
            _ => None,
        })
    }

    pub fn patterns(self) -> impl Iterator<Item = &'a str> {
        self.sure_rules()
            .filter_map(|rule| if let Rule::Pattern(pattern) = rule { Some(&*pattern.source) } else { None })
    }

    /// Without those that the API or the operator sets.
    pub fn fields(self) -> Inputs<'a> {
        let is_patch = self.argument.is_some_and(|argument| matches!(argument.role, Role::Body { is_patch: true, .. }));
        let objects = self.parts().filter_map(Schema::object).filter(|_| !is_patch);
        let required: HashSet<_> = objects.flat_map(|object| &object.required).map(|name| &**name).collect();
        let mut fields = Inputs::new();
        for (name, schema) in self.schemas.properties(self.schema) {
            if !self.schemas[schema].read_only && !self.argument.is_some_and(|argument| argument.hides(name)) {
                fields.entry(name).or_insert(self.within(schema, required.contains(name)));
            }
        }
        fields
    }

    pub fn items(self) -> Option<Self> {
        self.all_rules().find_map(|rule| match rule {
            Rule::Items { rest, .. } => Some(self.within(*rest, false)),
            _ => None,
        })
    }

    fn within(self, schema: SchemaId, is_required: bool) -> Self {
        Self { schema, is_required, argument: None, ..self }
    }

    fn parts(self) -> impl Iterator<Item = &'a Schema> {
        self.schemas.parts(&[self.schema]).into_iter().map(move |id| &self.schemas[id])
    }

    /// Those that hold whichever branch of a union a value takes.
    fn sure_rules(self) -> impl Iterator<Item = &'a Rule> {
        self.parts().flat_map(|part| &part.rules)
    }

    fn all_rules(self) -> impl Iterator<Item = &'a Rule> {
        self.schemas.parts_and_branches(self.schema).flat_map(|part| &part.rules)
    }
}
