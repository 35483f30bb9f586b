//! Reads a schema and its `allOf` parts as one, since a portable schema has no `allOf`.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::spec::schema::{Object, Rule, Schema, SchemaId, Schemas, Types};
use crate::tool::schema_fields;

/// Some schemas that a value must all meet, together with all their `allOf` parts.
pub struct MergedSchema<'s> {
    /// The rules of all the parts, those of the nearest part first.
    pub rules: Vec<&'s Rule>,
    /// The part that stands for the whole when looking for a cycle.
    pub identity: Option<SchemaId>,
    parts: Vec<SchemaId>,
    schemas: &'s Schemas,
}

impl<'s> MergedSchema<'s> {
    pub fn new(schemas: &'s Schemas, ids: &[SchemaId]) -> Self {
        let parts = schemas.parts(ids);
        let rules = parts.iter().flat_map(|id| &schemas[*id].rules).collect();
        let identity = parts.iter().copied().find(|id| schemas[*id].rules.iter().any(has_structure));
        Self { rules, identity, parts, schemas }
    }

    /// Returns the first description that a part has. It is empty if none has any.
    pub fn description(&self) -> &'s str {
        schema_fields::description(None, self.parts())
    }

    pub fn is_nullable(&self) -> bool {
        self.parts().any(|part| part.nullable)
    }

    pub fn is_binary(&self) -> bool {
        self.parts().any(|part| part.binary)
    }

    /// Returns what each part says of the members of an object.
    pub fn objects(&self) -> impl Iterator<Item = &'s Object> {
        self.parts().filter_map(Schema::object)
    }

    pub fn required_names(&self) -> IndexSet<&'s str> {
        schema_fields::required_names(self.parts())
    }

    /// Returns the properties that an agent can give, each with its schemas. `required` ones need not be declared.
    pub fn writable_properties(&self, required: &IndexSet<&'s str>) -> IndexMap<&'s str, Vec<SchemaId>> {
        let schemas = self.schemas;
        let mut properties = schema_fields::by_name(self.parts());
        // Some model APIs refuse a required name that is not a property.
        for name in required {
            properties.entry(name).or_default();
        }
        let cannot_be_given = |id: &SchemaId| schemas[*id].read_only || *id == SchemaId::NOTHING;
        properties.retain(|_, ids| !schemas.parts(ids).iter().any(cannot_be_given));
        properties
    }

    /// Returns the schemas of an array's first items, if a part gives each of them its own.
    pub fn tuple_items(&self) -> Option<&'s [SchemaId]> {
        self.rules.iter().find_map(|rule| match rule {
            Rule::Items { prefix, .. } if !prefix.is_empty() => Some(&**prefix),
            _ => None,
        })
    }

    /// Returns the schemas that all the other items of an array must meet.
    pub fn item_schemas(&self) -> Vec<SchemaId> {
        schema_fields::item_schemas(self.parts()).collect()
    }

    /// Returns the shortest `enum` that a part has.
    pub fn choices(&self) -> Option<&'s [Value]> {
        let lists = self.rules.iter().filter_map(|rule| match rule {
            Rule::Enum(choices) => Some(&**choices),
            _ => None,
        });
        lists.min_by_key(|choices| choices.len())
    }

    /// Returns whether `value` is of an allowed type and among the choices.
    pub fn admits(&self, value: &Value) -> bool {
        let types = self.types();
        let has_allowed_type = types.is_empty() || types.intersects(Types::of(value));
        has_allowed_type && self.choices().is_none_or(|choices| choices.contains(value))
    }

    /// Returns the types that are named, or else those that the other keywords imply. An empty set stands for any.
    pub fn types(&self) -> Types {
        let named = self.rules.iter().filter_map(|rule| match rule {
            Rule::Type(types) => Some(*types),
            _ => None,
        });
        if let Some(types) = named.reduce(Types::intersection) {
            return types;
        }
        if let Some(types) = self.rules.iter().copied().find_map(implied_types) {
            return types;
        }
        if self.is_binary() { Types::STRING } else { Types::empty() }
    }

    fn parts(&self) -> impl Iterator<Item = &'s Schema> {
        let schemas = self.schemas;
        self.parts.iter().map(move |id| &schemas[*id])
    }
}

/// Returns whether the rule holds other schemas, and is more than a reference to one.
fn has_structure(rule: &Rule) -> bool {
    match rule {
        Rule::Object(_) | Rule::Items { .. } | Rule::AnyOf(_) => true,
        Rule::AllOf(parts) => parts.len() > 1,
        _ => false,
    }
}

fn implied_types(rule: &Rule) -> Option<Types> {
    match rule {
        Rule::Enum(choices) => Some(choices.iter().map(Types::of).collect()),
        Rule::Object(_) => Some(Types::OBJECT),
        Rule::Items { .. } => Some(Types::ARRAY),
        _ => None,
    }
}
