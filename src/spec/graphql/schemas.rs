//! GraphQL types as the schemas that arguments are checked against and listings are made from.

use std::collections::HashMap;

use super::{Field, Graph, TypeId, TypeKind};
use crate::spec::schema::{Bound, Object, Rule, Schema, SchemaId, Schemas, Types};
use crate::text;

/// The last words of the names of custom scalars that servers agree to write as strings.
const TEXTUAL: [&str; 10] = ["date", "time", "datetime", "uuid", "url", "uri", "cursor", "email", "html", "string"];

/// Makes the schemas of fields, in which some input objects may be replaced.
pub struct Translator<'a> {
    pub graph: &'a Graph,
    pub schemas: &'a mut Schemas,
    pub replaced: &'a HashMap<TypeId, SchemaId>,
}

impl Translator<'_> {
    /// The rules of a type that is not a leaf, with those of its fields that are wanted.
    pub fn rules(&mut self, id: TypeId, is_wanted: impl Fn(&Field) -> bool) -> Box<[Rule]> {
        let (graph, named) = (self.graph, &self.graph[id]);
        if named.kind == TypeKind::Union {
            return [Rule::AnyOf(named.members.iter().map(|member| graph[*member].schema).collect())].into();
        }
        let fields = || named.fields.iter().filter(|field| is_wanted(field) && graph.is_selectable(field));
        let is_one_of = named.kind == TypeKind::OneOf;
        let object = Object {
            properties: fields().map(|field| (field.name.clone(), self.property(field, id))).collect(),
            required: fields().filter(|field| field.is_required()).map(|field| field.name.clone()).collect(),
            patterns: [].into(),
            others: SchemaId::NOTHING,
        };
        let exactly_one = [Bound::MinProperties, Bound::MaxProperties].map(|bound| Rule::Bound(bound, 1.into()));
        let rules = [Rule::Type(Types::OBJECT), Rule::Object(object.into())].into_iter();
        rules.chain(exactly_one.into_iter().filter(|_| is_one_of)).collect()
    }

    /// A parameter holds its own description, and null for one means that it is absent.
    pub fn parameter(&mut self, field: &Field) -> SchemaId {
        let schema = Schema { nullable: false, ..self.value(field) };
        self.schemas.add(schema)
    }

    fn property(&mut self, field: &Field, owner: TypeId) -> SchemaId {
        let value = self.value(field);
        let nullable = value.nullable && self.graph[owner].kind != TypeKind::OneOf;
        // Nearly every field may be null, but only in a change does that differ from leaving it out.
        let is_listed_plainly =
            !(nullable && ["Patch", "Update", "_set_"].iter().any(|word| self.graph.name(owner).contains(word)));
        self.schemas.add(Schema { description: field.description.clone(), nullable, is_listed_plainly, ..value })
    }

    fn value(&mut self, field: &Field) -> Schema {
        let mut schema = self.of_type(&field.written, field.of);
        if let Some(default) = field.default.as_ref().filter(|default| !default.is_null()) {
            schema.rules = schema.rules.into_iter().chain([Rule::Note("default", default.clone())]).collect();
        }
        schema
    }

    fn of_type(&mut self, written: &str, of: TypeId) -> Schema {
        let bare = written.trim_end_matches('!');
        let items = bare.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let schema = match (items, built_in(bare)) {
            (Some(items), _) => {
                let items = self.of_type(items, of);
                Schema::new([
                    Rule::Type(Types::ARRAY),
                    Rule::Items { prefix: [].into(), rest: self.schemas.add(items) },
                ])
            }
            (None, Some(types)) => Schema::new([Rule::Type(types)]),
            (None, None) => {
                Schema::new([Rule::AllOf([*self.replaced.get(&of).unwrap_or(&self.graph[of].schema)].into())])
            }
        };
        Schema { nullable: bare == written, is_listed_plainly: true, ..schema }
    }
}

/// What a scalar takes unless config says otherwise.
pub(super) fn of_scalar(name: &str) -> Option<Rule> {
    let is_textual = || text::words(name).last().is_some_and(|word| TEXTUAL.contains(&word.as_str()));
    built_in(name).or_else(|| is_textual().then_some(Types::STRING)).map(Rule::Type)
}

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
