//! Translates GraphQL types to the schemas that arguments are checked against and listings are made from.

use std::collections::HashMap;

use super::graph::{Field, Graph, TypeId, TypeKind};
use crate::spec::schema::{LimitKind, Object, Rule, Schema, SchemaId, Schemas, Types};
use crate::text;

/// The last words of the names of custom scalars that servers agree to write as strings.
const STRING_SCALAR_WORDS: [&str; 10] =
    ["date", "time", "datetime", "uuid", "url", "uri", "cursor", "email", "html", "string"];

/// An input object whose name holds one of these describes a change to something that exists.
const CHANGE_MARKERS: [&str; 3] = ["Patch", "Update", "_set_"];

/// A maker of schemas for the types and fields of a graph.
pub struct Translator<'a> {
    pub graph: &'a Graph,
    pub schemas: &'a mut Schemas,
    /// The input objects that are to have another schema than their own.
    pub replaced: &'a HashMap<TypeId, SchemaId>,
}

impl Translator<'_> {
    /// Returns the rules of a type that is not a leaf, with those of its fields that are wanted.
    pub fn rules(&mut self, id: TypeId, is_wanted: impl Fn(&Field) -> bool) -> Box<[Rule]> {
        let graph = self.graph;
        let named = &graph[id];
        if named.kind == TypeKind::Union {
            return [Rule::AnyOf(named.members.iter().map(|member| graph[*member].schema).collect())].into();
        }
        let mut properties = Vec::new();
        let mut required = Vec::new();
        for field in &named.fields {
            if !is_wanted(field) || !graph.is_selectable(field) {
                continue;
            }
            properties.push((field.name.clone(), self.property(field, id)));
            if field.is_required() {
                required.push(field.name.clone());
            }
        }
        let object = Object {
            properties: properties.into(),
            required: required.into(),
            patterns: [].into(),
            others: SchemaId::NOTHING,
        };
        let mut rules = vec![Rule::Type(Types::OBJECT), Rule::Object(object.into())];
        if named.kind == TypeKind::OneOf {
            rules.push(Rule::Limit(LimitKind::MinProperties, 1.into()));
            rules.push(Rule::Limit(LimitKind::MaxProperties, 1.into()));
        }
        rules.into()
    }

    /// Adds the schema of a field that is a tool's parameter. A parameter holds its own description, and null for
    /// one means that it is absent.
    pub fn parameter(&mut self, field: &Field) -> SchemaId {
        let schema = Schema { nullable: false, ..self.value(field) };
        self.schemas.add(schema)
    }

    /// Adds the schema of a field that is a property of `owner`.
    fn property(&mut self, field: &Field, owner: TypeId) -> SchemaId {
        let value = self.value(field);
        let nullable = value.nullable && self.graph[owner].kind != TypeKind::OneOf;
        // Nearly every field may be null, but only in a change does that differ from leaving it out.
        let shows_null = nullable && CHANGE_MARKERS.iter().any(|marker| self.graph.name(owner).contains(marker));
        let description = field.description.clone();
        self.schemas.add(Schema { description, nullable, is_listed_plainly: !shows_null, ..value })
    }

    /// Returns the schema of a field's type, with the field's default as a note.
    fn value(&mut self, field: &Field) -> Schema {
        let mut schema = self.type_schema(&field.type_text, field.type_id);
        if let Some(default) = &field.default
            && !default.is_null()
        {
            schema.rules = schema.rules.into_iter().chain([Rule::Note("default", default.clone())]).collect();
        }
        schema
    }

    /// Returns the schema of a type as GraphQL writes it, such as `[ID!]!`. `named` is the type within any lists.
    fn type_schema(&mut self, written: &str, named: TypeId) -> Schema {
        let bare = written.trim_end_matches('!');
        let item_type = bare.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let schema = if let Some(item_type) = item_type {
            let item = self.type_schema(item_type, named);
            let items = Rule::Items { prefix: [].into(), rest: self.schemas.add(item) };
            Schema::new([Rule::Type(Types::ARRAY), items])
        } else if let Some(types) = built_in(bare) {
            Schema::new([Rule::Type(types)])
        } else {
            let id = self.replaced.get(&named).copied().unwrap_or(self.graph[named].schema);
            Schema::new([Rule::AllOf([id].into())])
        };
        Schema { nullable: !written.ends_with('!'), is_listed_plainly: true, ..schema }
    }
}

/// Returns the types that a scalar takes unless config says otherwise, or `None` if its name does not tell.
pub(super) fn scalar_types(name: &str) -> Option<Types> {
    if let Some(types) = built_in(name) {
        return Some(types);
    }
    let last_word = text::words(name).pop()?;
    if STRING_SCALAR_WORDS.contains(&last_word.as_str()) { Some(Types::STRING) } else { None }
}

/// Returns the types that one of GraphQL's own scalars takes, or `None` for any other name.
pub fn built_in(scalar: &str) -> Option<Types> {
    match scalar {
        "String" => Some(Types::STRING),
        "ID" => Some(Types::STRING | Types::INTEGER),
        "Int" => Some(Types::INTEGER),
        "Float" => Some(Types::NUMBER),
        "Boolean" => Some(Types::BOOLEAN),
        _ => None,
    }
}
