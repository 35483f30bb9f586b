//! Reads GraphQL schemas, as SDL or as the answer to an introspection query.
//!
//! A schema is not validated as a whole, since few real ones would pass. Only a field that refers to
//! something missing is left out.

mod fields;
mod graph;
mod groups;
pub mod introspection;
mod query_groups;
mod schemas;
mod syntax;
mod types;
mod written;

use std::collections::HashMap;

use apollo_compiler::ast::OperationType;
use apollo_compiler::diagnostic::ToCliReport;
use apollo_compiler::parser::SourceMap;

use super::document::DecodedFile;
use super::schema::Schemas;
use crate::diagnostic::{Code, Diagnostic, Place, Severity};
use crate::text;
pub use graph::{
    Coordinate, Coordinates, Field, Graph, GraphqlOperation, Group, NamedType, OperationText, TypeId, TypeKind,
    VariableUse,
};
use query_groups::QueryField;
pub use schemas::{Translator, built_in};
use types::SchemaFlaw;

/// Flaws beyond this many are only counted.
const MAX_FLAWS: usize = 100;

/// What a schema and its named operations say of an API.
pub(super) struct GraphqlSpec {
    pub title: String,
    pub graph: Graph,
    pub operations: Vec<GraphqlOperation>,
    pub schemas: Schemas,
}

/// Reads a schema, and the files of named operations for it. Flaws that leave it usable are added to `findings`.
pub(super) fn read(
    sdl: &DecodedFile,
    operation_files: &[DecodedFile],
    findings: &mut Vec<Diagnostic>,
) -> Result<GraphqlSpec, Diagnostic> {
    let mut flaws = Vec::new();
    let parsed = parse(sdl, &mut flaws)?;
    let mut schemas = Schemas::default();
    let mut graph = types::build_graph(&parsed, &mut schemas, &mut flaws);

    let query = parsed.root_operation(OperationType::Query).and_then(|name| graph.find(name));
    let mutation = parsed.root_operation(OperationType::Mutation).and_then(|name| graph.find(name));
    let groups = match mutation {
        Some(mutation) => groups::mark_as_roots(&mut graph, mutation, query),
        None => Vec::new(),
    };

    let mut operations = Vec::new();
    if let Some(query) = query {
        for QueryField { groups, owner, field } in query_groups::find_queries(&mut graph, query) {
            operations.push(root_operation(OperationType::Query, groups, owner, &field, &graph, &mut schemas));
        }
    }
    if let Some(mutation) = mutation {
        for field in graph[mutation].fields.iter().filter(|field| !groups.contains(&field.name)) {
            operations.push(root_operation(OperationType::Mutation, Vec::new(), mutation, field, &graph, &mut schemas));
        }
    }
    if operations.is_empty() {
        let finding = Code::NotASpec.says("the schema has no query or mutation field that can be served");
        return Err(finding.remedy("give a whole GraphQL schema, with its `Query` type").at(Place::file(&sdl.name)));
    }
    if !operation_files.is_empty() {
        operations.extend(written::read(operation_files, &parsed, &graph)?);
    }

    report_flaws(flaws, &sdl.name, &parsed.sources, findings);
    report_unserved(&subscription_names(&parsed), &groups, &sdl.name, findings);
    let first_line = parsed.schema_definition.description.as_deref().and_then(|text| text.lines().next());
    Ok(GraphqlSpec { title: first_line.unwrap_or_default().into(), graph, operations, schemas })
}

/// Parses a schema and merges its extensions. Definitions that clash are added to `flaws`.
fn parse(sdl: &DecodedFile, flaws: &mut Vec<SchemaFlaw>) -> Result<apollo_compiler::Schema, Diagnostic> {
    let builder = apollo_compiler::Schema::builder().adopt_orphan_extensions().ignore_builtin_redefinitions();
    match builder.add_ast(&syntax::parse_schema(sdl)?).build() {
        Ok(parsed) => Ok(parsed),
        Err(flawed) => {
            for clash in flawed.errors.iter() {
                let finding = Code::SpecFlaw.says(clash.error.to_string());
                flaws.push(SchemaFlaw { finding, location: clash.error.location() });
            }
            Ok(flawed.partial)
        }
    }
}

/// Makes an operation of one field of `owner`, which `groups` lead to from the root for this `kind` of operation.
fn root_operation(
    kind: OperationType,
    groups: Vec<Group>,
    owner: TypeId,
    field: &Field,
    graph: &Graph,
    schemas: &mut Schemas,
) -> GraphqlOperation {
    let returns = Translator { graph, schemas, replaced: &HashMap::new() }.parameter(field);
    let of_groups = groups.iter().flat_map(|group| &group.field.arguments);
    let mut operation = GraphqlOperation {
        is_mutation: kind.is_mutation(),
        description: field.description.to_string(),
        is_deprecated: field.is_deprecated || groups.iter().any(|group| group.field.is_deprecated),
        returns: Some(returns),
        variables: of_groups.chain(&field.arguments).cloned().collect(),
        document: OperationText::OfField {
            groups: groups.into(),
            owner,
            name: field.name.clone(),
            returns: field.type_id,
        },
        segments: Box::default(),
    };
    if !operation.groups().is_empty() {
        operation.segments = operation.path().collect::<Vec<_>>().join("/").into();
    }
    operation
}

fn subscription_names(parsed: &apollo_compiler::Schema) -> Vec<Box<str>> {
    match parsed.root_operation(OperationType::Subscription).and_then(|name| parsed.get_object(name)) {
        Some(root) => root.fields.keys().map(|name| name.as_str().into()).collect(),
        None => Vec::new(),
    }
}

fn report_flaws(mut flaws: Vec<SchemaFlaw>, file: &str, sources: &SourceMap, findings: &mut Vec<Diagnostic>) {
    if flaws.len() > MAX_FLAWS {
        let message = format!("and {}", text::count(flaws.len() - MAX_FLAWS, "more flaw"));
        flaws.truncate(MAX_FLAWS);
        flaws.push(SchemaFlaw { finding: Code::SpecFlaw.says(message), location: None });
    }
    for flaw in flaws {
        let finding = flaw.finding.remedy("correct the schema").at(Place::file(file));
        findings.push(syntax::locate(finding, flaw.location, sources));
    }
}

/// Adds a note for each kind of root field that never becomes a tool.
fn report_unserved(subscriptions: &[Box<str>], groups: &[Box<str>], file: &str, findings: &mut Vec<Diagnostic>) {
    if !subscriptions.is_empty() {
        let remedy = "a tool call has one result; use a query for the same data";
        findings.push(unserved_note(subscriptions, "subscription").remedy(remedy).at(Place::file(file)));
    }
    if !groups.is_empty() {
        let remedy = "write a named operation for each mutation that agents need from it";
        findings.push(unserved_note(groups, "mutation group").remedy(remedy).at(Place::file(file)));
    }
}

fn unserved_note(names: &[Box<str>], noun: &str) -> Diagnostic {
    let message = format!("{} not served: {}", text::count(names.len(), noun), text::shorten(&names.join(", "), 500));
    Diagnostic { severity: Severity::Note, ..Code::OperationSkipped.says(message) }
}
