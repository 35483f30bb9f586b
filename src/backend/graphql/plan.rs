//! Encodes checked arguments as a GraphQL document and its variables.

use std::sync::{Arc, OnceLock};

use super::barred::Barriers;
use super::pins::{Pins, VariableWriter};
use super::selection::FieldSelection;
use super::view::View;
use crate::backend::bound_input::{Bindings, BoundInput};
use crate::backend::guard::{FieldGuard, GuardedNames, Place, Violation};
use crate::backend::http::{Limit, ReplyFormat};
use crate::field_path;
use crate::json::{self, Node, Tree};
use crate::spec::graphql::{Field, Group, OperationText, TypeId};
use crate::tool::{CheckedArguments, Claims, Failure, Issue, SelectedFields};

const MAX_ISSUES: usize = 10;

/// Everything about an operation's requests that can be worked out before a call.
pub struct GraphqlPlan {
    pub(super) variables: Vec<Variable>,
    pub(super) query: QueryText,
    pub(super) is_mutation: bool,
    pub(super) view: Arc<View>,
    pub(super) pins: Arc<Pins>,
    pub(super) guarded_names: GuardedNames,
    /// These variables reveal secrets unless a call sets them.
    pub(super) switches_on_by_default: Box<[Box<str>]>,
    pub(super) reply_format: Arc<ReplyFormat>,
}

pub struct Variable {
    pub field: Field,
    pub source: VariableSource,
}

/// Where a variable's value comes from.
pub enum VariableSource {
    /// The agent gives it, as the signature's argument with this index. A variable that carries a bound field is
    /// sent even if the agent leaves it out.
    Argument {
        index: usize,
        is_always_sent: bool,
    },
    Bound(BoundInput),
}

pub enum QueryText {
    /// The document is generated at each call, around a field of a root type.
    OfField(Box<RootField>),
    /// An operator wrote the document. This is the body of its request, up to the variables.
    Written(String),
}

pub struct RootField {
    keyword: &'static str,
    /// The names of the field's groups, and then its own.
    path: Box<[Box<str>]>,
    groups: Box<[Group]>,
    pub returns: TypeId,
    pub barriers: Barriers,
    /// Config selects these paths, unless a call names its own.
    default_paths: Vec<String>,
    default_selection: OnceLock<Result<FieldSelection, Vec<Issue>>>,
}

impl QueryText {
    /// `barriers_of` is given the type of a root field's result.
    pub fn new(
        document: OperationText,
        keyword: &'static str,
        default_paths: Vec<String>,
        barriers_of: impl FnOnce(TypeId) -> Barriers,
    ) -> Self {
        match document {
            OperationText::OfField { groups, name, returns, .. } => Self::OfField(Box::new(RootField {
                keyword,
                path: groups.iter().map(|group| group.field.name.clone()).chain([name]).collect(),
                groups,
                returns,
                barriers: barriers_of(returns),
                default_paths,
                default_selection: OnceLock::new(),
            })),
            OperationText::Written { text, name, .. } => {
                Self::Written(format!(r#"{{"operationName":"{name}","query":{}"#, json::quote(&text)))
            }
        }
    }
}

impl GraphqlPlan {
    /// Returns the request's JSON body, and the paths that it selects if the call or config named any.
    pub fn encode(
        &self,
        arguments: &CheckedArguments<'_>,
        bindings: Bindings<'_>,
        limit: Limit,
    ) -> Result<(String, Option<SelectedFields>), Failure> {
        // Some servers take a variable that is declared and not given for null, so only those that are sent are declared.
        let sent: Vec<_> = self.variables.iter().filter(|variable| variable.is_sent(arguments)).collect();
        let mut body = String::with_capacity(512);
        let selected_fields = match &self.query {
            QueryText::OfField(root) => self.write_query(root, &sent, arguments, bindings.caller, &mut body)?,
            QueryText::Written(start) => {
                body.push_str(start);
                None
            }
        };
        body.push_str(r#","variables":{"#);
        let writer = VariableWriter { pins: &self.pins, graph: &self.view.graph, bindings, limit };
        for (position, Variable { field, source }) in sent.into_iter().enumerate() {
            if position > 0 {
                body.push(',');
            }
            body.extend(["\"", &field.name, "\":"]);
            match source {
                VariableSource::Bound(input) => body.push_str(input.value(bindings)?.text()),
                VariableSource::Argument { index, .. } => {
                    writer.write(field.type_id, arguments.value(*index), &mut body)?;
                }
            }
        }
        body.push_str("}}");
        limit.check(body.len()).map_err(|error| error.at("arguments"))?;
        Ok((body, selected_fields))
    }

    /// Judges the variables in the body of a request. The agent writes no other part of it.
    pub(super) fn guard(&self, body: &[u8], bindings: Bindings<'_>) -> Result<(), Violation> {
        let text = simdutf8::basic::from_utf8(body).map_err(|_| Violation::Unreadable)?;
        if !self.guarded_names.may_be_in(text) && self.switches_on_by_default.is_empty() {
            return Ok(());
        }
        let tree = Tree::parse(text, json::MAX_DEPTH).map_err(|_| Violation::Unreadable)?;
        let variables = tree.root().get("variables").ok_or(Violation::Unreadable)?;
        for name in &self.switches_on_by_default {
            if variables.get(name).is_none_or(Node::is_null) {
                return Err(Violation::SwitchLeftOn(name.to_string()));
            }
        }
        FieldGuard::new(&self.guarded_names, bindings, Place::Body).check_json(variables)
    }

    fn write_query(
        &self,
        root: &RootField,
        variables: &[&Variable],
        arguments: &CheckedArguments<'_>,
        caller: &dyn Claims,
        body: &mut String,
    ) -> Result<Option<SelectedFields>, Failure> {
        let own_selection = self.selection_of_call(root, arguments, caller);
        let selection = match own_selection.as_ref().unwrap_or_else(|| self.default_selection(root)) {
            Ok(selection) => selection,
            Err(issues) => {
                let first_issues = issues.iter().take(MAX_ISSUES).cloned().collect();
                return Err(Failure::invalid_arguments(first_issues, issues.len()));
            }
        };
        root.write(variables, selection, body);
        if selection.paths.is_empty() {
            return Ok(None);
        }
        Ok(Some(SelectedFields { paths: selection.paths.clone(), are_known: self.is_selective() }))
    }

    /// Returns what this call selects, unless that is the default which all callers share.
    fn selection_of_call(
        &self,
        root: &RootField,
        arguments: &CheckedArguments<'_>,
        caller: &dyn Claims,
    ) -> Option<Result<FieldSelection, Vec<Issue>>> {
        let graph = &self.view.graph;
        let for_caller = root.barriers.for_caller(graph, caller);
        let paths = match arguments.fields() {
            Some(fields) => fields.iter().map(|path| field_path::to_dotted(path)).collect(),
            None if for_caller.is_some() => root.default_paths.clone(),
            None => return None,
        };
        let barred = for_caller.as_ref().unwrap_or_else(|| root.barriers.for_anyone(graph));
        Some(FieldSelection::new(&self.view, barred, root.returns, &paths, arguments.fields_argument()))
    }

    /// Returns what is wrong with the paths that config selects.
    pub(super) fn default_selection_issues(&self) -> &[Issue] {
        if let Some(root) = self.root_field()
            && !root.default_paths.is_empty()
            && let Err(issues) = self.default_selection(root)
        {
            return issues;
        }
        &[]
    }

    /// Returns whether `fields` decides what is asked of the API, and not just what is kept of its answer.
    pub(super) fn is_selective(&self) -> bool {
        self.root_field().is_some_and(|root| !self.view.graph[root.returns].is_leaf())
    }

    pub fn bound_inputs(&self) -> Vec<&BoundInput> {
        let mut inputs: Vec<_> = self.pins.bound().collect();
        for variable in &self.variables {
            if let VariableSource::Bound(input) = &variable.source {
                inputs.push(input);
            }
        }
        inputs
    }

    pub(super) fn root_field(&self) -> Option<&RootField> {
        match &self.query {
            QueryText::OfField(root) => Some(root),
            QueryText::Written(_) => None,
        }
    }

    /// Returns the keys that lead to the result within a response's data.
    pub(super) fn result_path(&self) -> &[Box<str>] {
        self.root_field().map_or(&[], |root| &root.path)
    }

    pub(super) fn default_selection<'a>(&self, root: &'a RootField) -> &'a Result<FieldSelection, Vec<Issue>> {
        root.default_selection.get_or_init(|| {
            let barred = root.barriers.for_anyone(&self.view.graph);
            FieldSelection::new(&self.view, barred, root.returns, &root.default_paths, "fields")
        })
    }
}

impl Variable {
    fn is_sent(&self, arguments: &CheckedArguments<'_>) -> bool {
        match self.source {
            VariableSource::Argument { index, is_always_sent } => is_always_sent || arguments.value(index).is_some(),
            VariableSource::Bound(_) => true,
        }
    }
}

impl RootField {
    /// Writes the start of the body, such as `{"query":"query ($id: ID!) { order(id: $id) { id } }"`.
    /// GraphQL's names and types hold nothing that JSON must escape.
    fn write(&self, variables: &[&Variable], selection: &FieldSelection, out: &mut String) {
        let closing = if variables.is_empty() { "" } else { ")" };
        out.extend([r#"{"query":""#, self.keyword]);
        for (position, Variable { field, .. }) in variables.iter().enumerate() {
            let before = if position == 0 { " (" } else { ", " };
            out.extend([before, "$", &field.name, ": ", &field.type_text]);
        }
        out.push_str(closing);
        for (depth, name) in self.path.iter().enumerate() {
            out.extend([" { ", name]);
            write_arguments(variables.iter().filter(|variable| self.depth_of(variable) == depth), out);
        }
        out.push_str(&selection.text);
        for _ in &self.path {
            out.push_str(" }");
        }
        out.push('"');
    }

    /// Returns the position in the path of the field that takes this variable. No two take one of the same name.
    fn depth_of(&self, variable: &Variable) -> usize {
        self.groups.iter().position(|group| group.field.takes(&variable.field.name)).unwrap_or(self.groups.len())
    }
}

fn write_arguments<'a>(variables: impl Iterator<Item = &'a &'a Variable>, out: &mut String) {
    let mut is_first = true;
    for Variable { field, .. } in variables.copied() {
        out.extend([if is_first { "(" } else { ", " }, &field.name, ": $", &field.name]);
        is_first = false;
    }
    if !is_first {
        out.push(')');
    }
}
