//! The named operations that an operator writes in `.graphql` files.

use std::collections::HashSet;

use apollo_compiler::executable::{self, ExecutableDocument, Selection, SelectionSet};
use apollo_compiler::validation::Valid;
use apollo_compiler::{Node, ast};

use super::{Document, GraphqlOperation, Reader, Text, TypeId};
use crate::diagnostic::{Code, Diagnostic};

const REMEDY: &str = "correct the operation, so that it fits the schema";

impl Reader<'_> {
    /// The files are read as one document, so they can share fragments.
    pub(super) fn written_operations(&mut self, files: &[Text]) -> Result<Vec<GraphqlOperation>, Diagnostic> {
        let mut whole = ast::Document::new();
        for file in files {
            let parsed = file.parse()?;
            whole.definitions.extend(parsed.definitions);
            std::sync::Arc::make_mut(&mut whole.sources)
                .extend(parsed.sources.iter().map(|(id, file)| (*id, file.clone())));
        }
        // A schema's flaws have been reported, and matter here only where an operation touches them.
        let document = whole
            .to_executable_validate(Valid::assume_valid_ref(self.schema))
            .map_err(|invalid| super::first_error(Code::SpecSyntax, &invalid.errors, &whole.sources).remedy(REMEDY))?;
        let refusal = |operation: &Node<executable::Operation>, why: &str| {
            super::located(Code::SpecSyntax.says(why), operation.location(), &whole.sources)
        };
        let read = |operation: &Node<executable::Operation>| match &operation.name {
            None => {
                Err(refusal(operation, "the operation has no name").remedy("name it, as in `query OpenOrders { … }`"))
            }
            Some(_) if operation.is_subscription() => {
                Err(refusal(operation, "a subscription cannot be served").remedy("remove it"))
            }
            Some(name) => {
                self.written(name, operation, &document).map_err(|why| refusal(operation, &why).remedy(REMEDY))
            }
        };
        document.operations.iter().map(read).collect()
    }

    fn written(
        &mut self,
        name: &str,
        operation: &Node<executable::Operation>,
        document: &ExecutableDocument,
    ) -> Result<GraphqlOperation, String> {
        let variable = |variable: &Node<ast::VariableDefinition>| {
            self.input(&ast::InputValueDefinition {
                description: None,
                name: variable.name.clone(),
                ty: variable.ty.clone(),
                default_value: variable.default_value.clone(),
                directives: ast::DirectiveList::new(),
            })
        };
        let variables = operation.variables.iter().map(variable).collect::<Result<_, _>>()?;
        let (mut text, mut uses) = (operation.serialize().no_indent().to_string(), Vec::<(TypeId, Box<str>)>::new());
        let (mut waiting, mut spread) = (Vec::<&SelectionSet>::from([&operation.selection_set]), HashSet::new());
        while let Some(set) = waiting.pop() {
            for selection in &set.selections {
                match selection {
                    Selection::Field(field) => {
                        uses.extend(self.graph.find(&set.ty).map(|owner| (owner, field.name.as_str().into())));
                        waiting.push(&field.selection_set);
                    }
                    Selection::InlineFragment(fragment) => waiting.push(&fragment.selection_set),
                    Selection::FragmentSpread(used) => {
                        if let Some(fragment) =
                            used.fragment_def(document).filter(|_| spread.insert(&used.fragment_name))
                        {
                            text = format!("{text} {}", fragment.serialize().no_indent());
                            waiting.push(&fragment.selection_set);
                        }
                    }
                }
            }
        }
        Ok(GraphqlOperation {
            is_mutation: operation.is_mutation(),
            description: comment_above(operation, document).unwrap_or_default(),
            is_deprecated: false,
            returns: None,
            variables,
            document: Document::Written { name: name.into(), text, uses },
        })
    }
}

fn comment_above(operation: &Node<executable::Operation>, document: &ExecutableDocument) -> Option<String> {
    let location = operation.location()?;
    let before = document.sources.get(&location.file_id())?.source_text().get(..location.offset())?;
    let mut lines: Vec<_> =
        before.lines().rev().map_while(|line| Some(line.trim().strip_prefix('#')?.trim())).collect();
    lines.reverse();
    Some(lines.join("\n"))
}
