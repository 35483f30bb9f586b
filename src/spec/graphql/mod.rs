//! GraphQL schemas, as SDL or as the answer to an introspection query.
//!
//! A schema is not validated as a whole, since few real ones would pass. Only a field that refers to
//! something missing is left out.

mod graph;
mod groups;
pub mod introspection;
mod schemas;
mod written;

use std::collections::HashMap;
use std::sync::LazyLock;

use apollo_compiler::diagnostic::ToCliReport;
use apollo_compiler::parser::{SourceMap, SourceSpan};
use apollo_compiler::schema::ExtendedType;
use apollo_compiler::validation::{DiagnosticList, WithErrors};
use apollo_compiler::{Node, ast};
use regex::bytes::Regex;
use serde_json::Value;

use super::document::Text;
use super::schema::{Rule, Schema, SchemaId, Schemas, Types};
use super::{Description, Operations};
use crate::diagnostic::{Code, Diagnostic, Place, Severity};
use crate::text;
pub use graph::{Document, Field, Graph, GraphqlOperation, NamedType, TypeId, TypeKind};
pub use schemas::{Translator, built_in};

/// More flaws than this are only counted.
const MAX_FLAWS: usize = 100;

struct Reader<'a> {
    schema: &'a apollo_compiler::Schema,
    graph: Graph,
    schemas: Schemas,
    flaws: Vec<(Diagnostic, Option<SourceSpan>)>,
}

/// Whether the text begins as SDL does, which no JSON or YAML description can.
pub(super) fn is_sdl(text: &[u8]) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?-u)\A(?:\s|#[^\n]*\n)*(?:"""|(?:"[^\n]*"\s+)?(?:schema\s*[{@]|directive\s*@|(?:extend|type|interface|union|enum|input|scalar)\s+\w))"#;
        Regex::new(pattern).expect("the pattern is a constant")
    });
    START.is_match(text)
}

pub(super) fn read(sdl: &Text, written: &[Text], findings: &mut Vec<Diagnostic>) -> Result<Description, Diagnostic> {
    let builder = apollo_compiler::Schema::builder().adopt_orphan_extensions().ignore_builtin_redefinitions();
    let (schema, clashes) = match builder.add_ast(&sdl.parse_schema()?).build() {
        Ok(schema) => (schema, None),
        Err(flawed) => (flawed.partial, Some(flawed.errors)),
    };
    let clashes = clashes.iter().flat_map(DiagnosticList::iter);
    let flaws = clashes.map(|clash| (Code::SpecFlaw.says(clash.error.to_string()), clash.error.location())).collect();
    let mut reader = Reader { schema: &schema, graph: Graph::default(), schemas: Schemas::default(), flaws };
    reader.name_types();
    reader.fill_types();
    let (query, mutation) = (reader.root(ast::OperationType::Query), reader.root(ast::OperationType::Mutation));
    let groups = mutation.map(|mutation| reader.graph.root_groups(mutation, query)).unwrap_or_default();
    let mut operations = reader.root_operations(&groups);
    if operations.is_empty() {
        let finding = Code::NotASpec.says("the schema has no query or mutation field that can be served");
        return Err(finding.remedy("give a whole GraphQL schema, with its `Query` type").at(Place::file(&sdl.name)));
    }
    if !written.is_empty() {
        operations.extend(reader.written_operations(written)?);
    }
    let Reader { graph, schemas, mut flaws, .. } = reader;
    let more = flaws.split_off(flaws.len().min(MAX_FLAWS)).len();
    flaws.extend((more > 0).then(|| (Code::SpecFlaw.says(format!("and {}", text::count(more, "more flaw"))), None)));
    findings.extend(flaws.into_iter().map(|(flaw, location)| {
        located(flaw.remedy("correct the schema").at(Place::file(&sdl.name)), location, &schema.sources)
    }));
    let unserved = [
        not_served(
            &subscriptions(&schema),
            "subscription",
            "a tool call has one result; use a query for the same data",
        ),
        not_served(&groups, "mutation group", "write a named operation for each mutation that agents need from it"),
    ];
    findings.extend(unserved.into_iter().flatten().map(|finding| finding.at(Place::file(&sdl.name))));
    let title = schema.schema_definition.description.as_deref().and_then(|text| text.lines().next());
    let title = title.unwrap_or_default().into();
    Ok(Description { title, operations: Operations::Graphql { graph, operations }, schemas, ..Description::default() })
}

impl Text {
    fn parse(&self) -> Result<ast::Document, Diagnostic> {
        ast::Document::parse(&self.text, &self.name).map_err(|broken| syntax_error(&broken))
    }

    /// The grammar forbids `type Mutation {}`, which some servers print all the same.
    fn parse_schema(&self) -> Result<ast::Document, Diagnostic> {
        let ends_empty_type = |location: SourceSpan| {
            let halves = self.text.split_at_checked(location.offset());
            halves.is_some_and(|(before, after)| before.trim_end().ends_with('{') && after.starts_with('}'))
        };
        ast::Document::parse(&self.text, &self.name).or_else(|broken| {
            let is_whole = broken.errors.iter().all(|fault| fault.error.location().is_some_and(ends_empty_type));
            if is_whole { Ok(broken.partial) } else { Err(syntax_error(&broken)) }
        })
    }
}

impl Reader<'_> {
    fn name_types(&mut self) {
        for (name, definition) in self.schema.types.iter().filter(|(name, _)| !name.starts_with("__")) {
            let (kind, rule) = match definition {
                ExtendedType::Scalar(_) => (TypeKind::Scalar, schemas::of_scalar(name)),
                ExtendedType::Enum(choices) => {
                    (TypeKind::Enum, Some(Rule::Enum(choices.values.keys().map(|name| name.as_str().into()).collect())))
                }
                ExtendedType::Object(_) => (TypeKind::Object, None),
                ExtendedType::Interface(_) => (TypeKind::Interface, None),
                ExtendedType::Union(_) => (TypeKind::Union, None),
                ExtendedType::InputObject(input) if input.directives.has("oneOf") => (TypeKind::OneOf, None),
                ExtendedType::InputObject(_) => (TypeKind::Input, None),
            };
            let is_text = (kind == TypeKind::Enum).then_some(Rule::Type(Types::STRING));
            let description = match prose(definition.description()) {
                // Its name is all that tells what it takes.
                none if none.is_empty() && kind == TypeKind::Scalar => format!("Of the type {name}.").into(),
                given => given,
            };
            let schema = self.schemas.add(Schema {
                name: name.as_str().into(),
                description,
                ..Schema::new(is_text.into_iter().chain(rule))
            });
            let is_root = self.schema.schema_definition.iter_root_operations().any(|(_, root)| root.name == *name);
            let named = NamedType { kind, fields: Vec::new(), members: Vec::new(), is_root, schema };
            self.graph.types.insert(name.as_str().into(), named);
        }
    }

    fn fill_types(&mut self) {
        let schema = self.schema;
        for (name, definition) in &schema.types {
            let Some(id) = self.graph.find(name) else { continue };
            let outputs = definition.as_object().map(|object| &object.fields);
            let outputs = outputs.or(definition.as_interface().map(|interface| &interface.fields));
            for field in outputs.into_iter().flat_map(|fields| fields.values()) {
                self.add_field(id, &field.name, field.location(), self.output(field));
            }
            for field in definition.as_input_object().into_iter().flat_map(|input| input.fields.values()) {
                self.add_field(id, &field.name, field.location(), self.input(field));
            }
            for member in definition.as_union().into_iter().flat_map(|union| &union.members) {
                let member = self.graph.find(member).filter(|member| self.graph[*member].kind == TypeKind::Object);
                self.graph[id].members.extend(member);
            }
            for interface in definition.as_object().into_iter().flat_map(|object| &object.implements_interfaces) {
                if let Some(interface) = self.graph.find(interface) {
                    self.graph[interface].members.push(id);
                }
            }
        }
        for id in self.graph.ids().filter(|id| !self.graph[*id].is_leaf()) {
            let mut translator =
                Translator { graph: &self.graph, schemas: &mut self.schemas, replaced: &HashMap::new() };
            let rules = translator.rules(id, |_| true);
            self.schemas[self.graph[id].schema].rules = rules;
        }
    }

    fn add_field(&mut self, owner: TypeId, name: &str, location: Option<SourceSpan>, field: Result<Field, String>) {
        match field {
            Ok(field) => self.graph[owner].fields.push(field),
            Err(why) => {
                let code = if self.graph[owner].is_root { Code::OperationSkipped } else { Code::SpecFlaw };
                self.flaws
                    .push((code.says(format!("`{}.{name}` is left out: {why}", self.graph.name(owner))), location));
            }
        }
    }

    fn output(&self, field: &ast::FieldDefinition) -> Result<Field, String> {
        Ok(Field {
            name: field.name.as_str().into(),
            description: prose(field.description.as_ref()),
            of: self.resolve(&field.ty, "an output", |named| !named.is_input_object())?,
            written: field.ty.to_string().into(),
            default: None,
            arguments: field.arguments.iter().map(|argument| self.input(argument)).collect::<Result<_, _>>()?,
            is_deprecated: field.directives.has("deprecated"),
        })
    }

    fn input(&self, input: &ast::InputValueDefinition) -> Result<Field, String> {
        Ok(Field {
            name: input.name.as_str().into(),
            description: prose(input.description.as_ref()),
            of: self.resolve(&input.ty, "an input", |named| named.is_leaf() || named.is_input_object())?,
            written: input.ty.to_string().into(),
            default: input.default_value.as_ref().map(|default| to_json(default).into()),
            arguments: [].into(),
            is_deprecated: input.directives.has("deprecated"),
        })
    }

    fn resolve(&self, written: &ast::Type, role: &str, fits: fn(&NamedType) -> bool) -> Result<TypeId, String> {
        let name = written.inner_named_type();
        let id = self.graph.find(name).ok_or_else(|| format!("the type `{name}` is not defined"))?;
        if fits(&self.graph[id]) { Ok(id) } else { Err(format!("the type `{name}` cannot be {role}")) }
    }

    fn root(&self, kind: ast::OperationType) -> Option<TypeId> {
        self.schema.root_operation(kind).and_then(|name| self.graph.find(name))
    }

    fn root_operations(&mut self, groups: &[Box<str>]) -> Vec<GraphqlOperation> {
        let mut operations = Vec::new();
        for kind in [ast::OperationType::Query, ast::OperationType::Mutation] {
            let Some(root) = self.root(kind) else { continue };
            let is_served = |field: &Field| !(kind.is_mutation() && groups.contains(&field.name));
            for field in self.graph[root].fields.clone().into_iter().filter(is_served) {
                let result = Field { arguments: [].into(), ..field.clone() };
                let document = Document::OfField { root, name: field.name.clone(), returns: field.of };
                operations.push(GraphqlOperation {
                    is_mutation: kind.is_mutation(),
                    description: field.description.into(),
                    is_deprecated: field.is_deprecated,
                    returns: Some(self.schema_of(&result)),
                    variables: field.arguments,
                    document,
                });
            }
        }
        operations
    }

    fn schema_of(&mut self, field: &Field) -> SchemaId {
        Translator { graph: &self.graph, schemas: &mut self.schemas, replaced: &HashMap::new() }.parameter(field)
    }
}

fn subscriptions(schema: &apollo_compiler::Schema) -> Vec<Box<str>> {
    let root = schema.root_operation(ast::OperationType::Subscription).and_then(|name| schema.get_object(name));
    root.into_iter().flat_map(|root| root.fields.keys()).map(|name| name.as_str().into()).collect()
}

fn not_served(names: &[Box<str>], noun: &str, remedy: &'static str) -> Option<Diagnostic> {
    let listed = text::shorten(&names.join(", "), 500).into_owned();
    let finding = Code::OperationSkipped.says(format!("{} not served: {listed}", text::count(names.len(), noun)));
    (!names.is_empty()).then_some(Diagnostic { severity: Severity::Note, ..finding.remedy(remedy) })
}

fn prose(description: Option<&Node<str>>) -> Box<str> {
    description.map_or("", |text| text.trim()).into()
}

fn to_json(value: &ast::Value) -> Value {
    match value {
        ast::Value::Null | ast::Value::Variable(_) => Value::Null,
        ast::Value::Enum(name) => name.as_str().into(),
        ast::Value::String(text) => text.as_str().into(),
        ast::Value::Int(_) | ast::Value::Float(_) => value.to_string().parse().unwrap_or_default(),
        ast::Value::Boolean(flag) => (*flag).into(),
        ast::Value::List(items) => items.iter().map(|item| to_json(item)).collect(),
        ast::Value::Object(fields) => fields.iter().map(|(name, value)| (name.as_str(), to_json(value))).collect(),
    }
}

fn syntax_error(broken: &WithErrors<ast::Document>) -> Diagnostic {
    first_error(Code::SpecSyntax, &broken.errors, &broken.partial.sources).remedy("correct the GraphQL")
}

fn first_error(code: Code, errors: &DiagnosticList, sources: &SourceMap) -> Diagnostic {
    let first = errors.iter().next().map(|first| (first.error.to_string(), first.error.location()));
    let (message, location) = first.unwrap_or_default();
    located(code.says(text::shorten(&message, 300)), location, sources)
}

fn located(finding: Diagnostic, location: Option<SourceSpan>, sources: &SourceMap) -> Diagnostic {
    match location.and_then(|location| Some((sources.get(&location.file_id())?, location.offset()))) {
        Some((file, offset)) => {
            finding.at(Place::at_offset(&file.path().to_string_lossy(), file.source_text(), offset))
        }
        None => finding,
    }
}
