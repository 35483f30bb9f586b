//! Builds the [`Graph`] of a parsed schema, and a [`Schema`] for each of its types.

use std::collections::HashMap;

use apollo_compiler::parser::SourceSpan;
use apollo_compiler::schema::ExtendedType;

use super::fields::{self, FieldError};
use super::graph::{Field, Graph, NamedType, TypeId, TypeKind};
use super::schemas::{Translator, scalar_types};
use crate::diagnostic::{Code, Diagnostic};
use crate::spec::schema::{Rule, Schema, Schemas, Types};

/// A finding about a GraphQL schema whose line has not been worked out yet.
pub struct SchemaFlaw {
    pub finding: Diagnostic,
    pub location: Option<SourceSpan>,
}

/// Builds the graph, and adds the schemas of its types to `schemas`. A field that cannot be used is left out, and
/// added to `flaws`.
pub fn build_graph(parsed: &apollo_compiler::Schema, schemas: &mut Schemas, flaws: &mut Vec<SchemaFlaw>) -> Graph {
    // Types refer to each other in any order, so all of them get their ids before any gets its fields.
    let mut builder = GraphBuilder { graph: declare_types(parsed, schemas), flaws };
    for (name, definition) in &parsed.types {
        if let Some(id) = builder.graph.find(name) {
            builder.fill_type(id, definition);
        }
    }

    let graph = builder.graph;
    for id in graph.ids().filter(|id| !graph[*id].is_leaf()) {
        let rules = Translator { graph: &graph, schemas, replaced: &HashMap::new() }.rules(id, |_| true);
        schemas[graph[id].schema].rules = rules;
    }
    graph
}

/// Returns a graph that has every type but those of introspection, each without fields or members.
fn declare_types(parsed: &apollo_compiler::Schema, schemas: &mut Schemas) -> Graph {
    let mut graph = Graph::default();
    for (name, definition) in &parsed.types {
        if name.starts_with("__") {
            continue;
        }
        let kind = kind_of(definition);
        let mut description = fields::prose(definition.description());
        if description.is_empty() && kind == TypeKind::Scalar {
            // The name of a scalar is all that tells what it takes.
            description = format!("Of the type {name}.").into();
        }
        let schema = schemas.add(Schema { name: name.as_str().into(), description, ..leaf_schema(name, definition) });
        let is_root = parsed.schema_definition.iter_root_operations().any(|(_, root)| root.name == *name);
        let named = NamedType { kind, fields: Vec::new(), members: Vec::new(), is_root, schema };
        graph.types.insert(name.as_str().into(), named);
    }
    graph
}

fn kind_of(definition: &ExtendedType) -> TypeKind {
    match definition {
        ExtendedType::Scalar(_) => TypeKind::Scalar,
        ExtendedType::Enum(_) => TypeKind::Enum,
        ExtendedType::Object(_) => TypeKind::Object,
        ExtendedType::Interface(_) => TypeKind::Interface,
        ExtendedType::Union(_) => TypeKind::Union,
        ExtendedType::InputObject(input) if input.directives.has("oneOf") => TypeKind::OneOf,
        ExtendedType::InputObject(_) => TypeKind::Input,
    }
}

/// Returns the schema of a scalar or an enum. Any other type gets its rules once it has its fields.
fn leaf_schema(name: &str, definition: &ExtendedType) -> Schema {
    match definition {
        ExtendedType::Scalar(_) => match scalar_types(name) {
            Some(types) => Schema::new([Rule::Type(types)]),
            None => Schema::default(),
        },
        ExtendedType::Enum(definition) => {
            let choices = definition.values.keys().map(|name| name.as_str().into()).collect();
            Schema::new([Rule::Type(Types::STRING), Rule::Enum(choices)])
        }
        _ => Schema::default(),
    }
}

/// A graph whose types are being given their fields and members.
struct GraphBuilder<'a> {
    graph: Graph,
    flaws: &'a mut Vec<SchemaFlaw>,
}

impl GraphBuilder<'_> {
    fn fill_type(&mut self, id: TypeId, definition: &ExtendedType) {
        match definition {
            ExtendedType::Object(object) => {
                for field in object.fields.values() {
                    self.add_field(id, &field.name, field.location(), fields::output(&self.graph, field));
                }
                for name in &object.implements_interfaces {
                    if let Some(interface) = self.graph.find(name) {
                        self.graph[interface].members.push(id);
                    }
                }
            }
            ExtendedType::Interface(interface) => {
                for field in interface.fields.values() {
                    self.add_field(id, &field.name, field.location(), fields::output(&self.graph, field));
                }
            }
            ExtendedType::InputObject(input) => {
                for field in input.fields.values() {
                    self.add_field(id, &field.name, field.location(), fields::input(&self.graph, field));
                }
            }
            ExtendedType::Union(union) => {
                for name in &union.members {
                    if let Some(member) = self.graph.find(name)
                        && self.graph[member].kind == TypeKind::Object
                    {
                        self.graph[id].members.push(member);
                    }
                }
            }
            ExtendedType::Scalar(_) | ExtendedType::Enum(_) => {}
        }
    }

    /// Adds a field that could be read to its owner, and one that could not to the flaws.
    fn add_field(&mut self, owner: TypeId, name: &str, location: Option<SourceSpan>, field: Result<Field, FieldError>) {
        match field {
            Ok(field) => self.graph[owner].fields.push(field),
            Err(error) => {
                let code = if self.graph[owner].is_root { Code::OperationSkipped } else { Code::SpecFlaw };
                let finding = code.says(format!("`{}.{name}` is left out: {error}", self.graph.name(owner)));
                self.flaws.push(SchemaFlaw { finding, location });
            }
        }
    }
}
