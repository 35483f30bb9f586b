//! Reads the named operations that an operator writes in `.graphql` files.

use std::collections::HashSet;
use std::fmt::Write;
use std::sync::Arc;

use apollo_compiler::executable::{self, ExecutableDocument, Selection};
use apollo_compiler::validation::Valid;
use apollo_compiler::{Node, ast};

use super::fields::{self, FieldError};
use super::graph::{Graph, GraphqlOperation, OperationText, VariableUse};
use super::syntax;
use crate::diagnostic::{Code, Diagnostic};
use crate::spec::document::DecodedFile;

const FIT_THE_SCHEMA: &str = "correct the operation, so that it fits the schema";

/// Why an operation that is valid GraphQL cannot become a tool.
#[derive(Debug, thiserror::Error)]
enum OperationError {
    #[error("the operation has no name")]
    Unnamed,
    #[error("a subscription cannot be served")]
    Subscription,
    #[error(transparent)]
    Variable(#[from] FieldError),
}

impl OperationError {
    fn to_finding(&self) -> Diagnostic {
        let remedy = match self {
            Self::Unnamed => "name it, as in `query OpenOrders { … }`",
            Self::Subscription => "remove it",
            Self::Variable(_) => FIT_THE_SCHEMA,
        };
        Code::SpecSyntax.says(self.to_string()).remedy(remedy)
    }
}

/// Reads the operations in `files`, and checks them against the schema.
pub fn read(
    files: &[DecodedFile],
    parsed_schema: &apollo_compiler::Schema,
    graph: &Graph,
) -> Result<Vec<GraphqlOperation>, Diagnostic> {
    let joined = parse_together(files)?;
    // A schema's flaws have been reported, and matter here only where an operation touches them.
    let document = joined
        .to_executable_validate(Valid::assume_valid_ref(parsed_schema))
        .map_err(|invalid| syntax::first_error(&invalid.errors, &joined.sources).remedy(FIT_THE_SCHEMA))?;
    let mut operations = Vec::new();
    for operation in document.operations.iter() {
        match read_operation(operation, &document, graph) {
            Ok(operation) => operations.push(operation),
            Err(error) => return Err(syntax::locate(error.to_finding(), operation.location(), &joined.sources)),
        }
    }
    Ok(operations)
}

/// Parses the files as one document, so that they can share fragments.
fn parse_together(files: &[DecodedFile]) -> Result<ast::Document, Diagnostic> {
    let mut joined = ast::Document::new();
    for file in files {
        let parsed = syntax::parse_operations(file)?;
        joined.definitions.extend(parsed.definitions);
        Arc::make_mut(&mut joined.sources).extend(parsed.sources.iter().map(|(id, source)| (*id, source.clone())));
    }
    Ok(joined)
}

fn read_operation(
    operation: &Node<executable::Operation>,
    document: &ExecutableDocument,
    graph: &Graph,
) -> Result<GraphqlOperation, OperationError> {
    let name = operation.name.as_ref().ok_or(OperationError::Unnamed)?;
    if operation.is_subscription() {
        return Err(OperationError::Subscription);
    }
    let variables = operation.variables.iter().map(|variable| fields::variable(graph, variable));
    Ok(GraphqlOperation {
        is_mutation: operation.is_mutation(),
        description: comment_above(operation, document).unwrap_or_default(),
        is_deprecated: false,
        returns: None,
        variables: variables.collect::<Result<_, _>>()?,
        document: document_to_send(name, operation, document, graph),
        segments: Box::default(),
    })
}

/// Writes an operation with the fragments that it uses, and lists the fields that they select.
fn document_to_send(
    name: &str,
    operation: &Node<executable::Operation>,
    document: &ExecutableDocument,
    graph: &Graph,
) -> OperationText {
    let mut text = operation.serialize().no_indent().to_string();
    let mut uses = Vec::new();
    let mut variable_uses = Vec::new();
    let mut seen_fragments = HashSet::new();
    let mut unvisited = vec![&operation.selection_set];
    while let Some(set) = unvisited.pop() {
        for selection in &set.selections {
            match selection {
                Selection::Field(field) => {
                    if let Some(owner) = graph.find(&set.ty) {
                        uses.push((owner, field.name.as_str().into()));
                    }
                    for argument in &field.arguments {
                        find_variable_uses(&argument.value, &[argument.name.as_str()], &mut variable_uses);
                    }
                    unvisited.push(&field.selection_set);
                }
                Selection::InlineFragment(fragment) => unvisited.push(&fragment.selection_set),
                Selection::FragmentSpread(spread) => {
                    let Some(fragment) = spread.fragment_def(document) else { continue };
                    if seen_fragments.insert(&spread.fragment_name) {
                        _ = write!(text, " {}", fragment.serialize().no_indent());
                        unvisited.push(&fragment.selection_set);
                    }
                }
            }
        }
    }
    OperationText::Written { name: name.into(), text, uses, variable_uses }
}

/// Finds the variables in a value. `inputs` are the argument and the input fields that the value stands within.
fn find_variable_uses(value: &ast::Value, inputs: &[&str], found: &mut Vec<VariableUse>) {
    match value {
        ast::Value::Variable(variable) => {
            for input in inputs {
                found.push(VariableUse { variable: variable.to_string(), input: input.to_string() });
            }
        }
        ast::Value::List(items) => {
            for item in items {
                find_variable_uses(item, inputs, found);
            }
        }
        ast::Value::Object(fields) => {
            for (name, inner) in fields {
                find_variable_uses(inner, &[inputs, &[name.as_str()]].concat(), found);
            }
        }
        _ => {}
    }
}

/// Returns the text of the comment lines right above an operation, which are its description.
fn comment_above(operation: &Node<executable::Operation>, document: &ExecutableDocument) -> Option<String> {
    let location = operation.location()?;
    let before = document.sources.get(&location.file_id())?.source_text().get(..location.offset())?;
    let mut lines = Vec::new();
    for line in before.lines().rev() {
        let Some(comment) = line.trim().strip_prefix('#') else { break };
        lines.push(comment.trim());
    }
    lines.reverse();
    Some(lines.join("\n"))
}
