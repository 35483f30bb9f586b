//! Checked arguments to a GraphQL request, and its response to a result. Values travel only as variables.

mod answer;
mod docs;
mod pins;
mod selection;
mod set;
mod view;

use std::sync::{Arc, OnceLock};

use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method};

use super::request::{Bound, Input, ParameterPlan};
use super::result::{self, ReplyFormat, ResultRules};
use super::{Base, Claims, Content, Failure, Issue, Reply, Request, ResultOptions, ToolResult};
use crate::json::{self, Node, Tree};
use crate::spec::graphql::{Document, Entry, Field, TypeId};
pub use pins::Pins;
use selection::Selection;
pub use view::{View, is_coordinate};

const MAX_ISSUES: usize = 10;
const MAY_HAVE_RUN: &str = "The mutation ran, and failed in giving its result. Check its effect before you repeat it.";

pub struct GraphqlPlan {
    pub base: Arc<Base>,
    pub parameters: Vec<ParameterPlan>,
    /// One for each parameter.
    variables: Vec<Variable>,
    source: Source,
    is_mutation: bool,
    pub view: Arc<View>,
    pins: Arc<Pins>,
}

struct Variable {
    field: Field,
    is_always_sent: bool,
}

enum Source {
    Field(RootField),
    /// `start` is the request's body, up to its variables.
    Written {
        text: String,
        start: String,
    },
}

struct RootField {
    keyword: &'static str,
    name: Box<str>,
    returns: TypeId,
    /// What config selects, unless a call says otherwise.
    paths: Vec<String>,
    usual: OnceLock<Result<Selection, Vec<Issue>>>,
}

impl GraphqlPlan {
    pub fn new(
        entry: Entry,
        base: Arc<Base>,
        parameters: Vec<ParameterPlan>,
        paths: Vec<String>,
        (view, pins): (Arc<View>, Arc<Pins>),
    ) -> Self {
        let keyword = entry.keyword();
        let is_sent = |field: &Field| parameters.iter().any(|parameter| *parameter.name == *field.name);
        let variable = |field: Field| Variable {
            is_always_sent: pins.is_always_sent(&view.graph, &field),
            field: Field { description: "".into(), ..field },
        };
        let variables = entry.variables.into_iter().filter(is_sent).map(variable).collect();
        let source = match entry.document {
            Document::OfField { name, returns, .. } => {
                Source::Field(RootField { keyword, name, returns, paths, usual: OnceLock::new() })
            }
            Document::Written { text, name, .. } => {
                Source::Written { start: format!(r#"{{"operationName":"{name}","query":{}"#, json::quote(&text)), text }
            }
        };
        Self { base, parameters, variables, source, is_mutation: entry.is_mutation, view, pins }
    }

    /// What is wrong with the paths that config selects.
    pub fn faults(&self) -> &[Issue] {
        let configured = self.root().filter(|root| !root.paths.is_empty());
        configured.and_then(|root| self.usual(root).as_ref().err()).map_or(&[], Vec::as_slice)
    }

    /// Whether `fields` decides what is asked of the API, and not just what is kept of its answer.
    pub fn is_selective(&self) -> bool {
        self.root().is_some_and(|root| !self.view.graph[root.returns].is_leaf())
    }

    pub fn is_connection(&self) -> bool {
        self.root().is_some_and(|root| self.view.graph.is_connection(root.returns))
    }

    pub fn document(&self) -> Option<&str> {
        if let Source::Written { text, .. } = &self.source { Some(text) } else { None }
    }

    pub fn bound_fields(&self) -> impl Iterator<Item = &Bound> {
        self.pins.bound()
    }

    /// `wishes.fields` becomes the paths that the result will have. `fields` is the name of that argument.
    pub fn build(
        &self,
        values: &[Option<Node<'_>>],
        claims: &dyn Claims,
        options: &mut ResultOptions,
        fields: &str,
    ) -> Result<Request, Failure> {
        let given = |parameter: &ParameterPlan| match parameter.input {
            Input::Argument { slot, .. } => values[slot],
            Input::Bound(_) => None,
        };
        // Some servers take a variable that is declared and not given for null.
        let sent = self.parameters.iter().zip(&self.variables).filter(|(parameter, variable)| {
            given(parameter).is_some() || variable.is_always_sent || matches!(parameter.input, Input::Bound(_))
        });
        let mut body = String::with_capacity(512);
        match &self.source {
            Source::Written { start, .. } => body.push_str(start),
            Source::Field(root) => {
                let asked = options.fields.as_ref().map(|paths| self.select(root, paths, fields));
                let selection = asked.as_ref().unwrap_or_else(|| self.usual(root)).as_ref().map_err(|issues| {
                    Failure::invalid_arguments(issues.iter().take(MAX_ISSUES).cloned().collect(), issues.len())
                })?;
                if !selection.paths.is_empty() {
                    (options.fields, options.are_fields_known) = (Some(selection.paths.clone()), self.is_selective());
                }
                root.write(sent.clone().map(|(_, variable)| &variable.field), selection, &mut body);
            }
        }
        body.push_str(r#","variables":{"#);
        for (n, (parameter, Variable { field, .. })) in sent.enumerate() {
            body.extend([if n == 0 { "\"" } else { ",\"" }, &field.name, "\":"]);
            match &parameter.input {
                Input::Bound(bound) => body.push_str(bound.value(claims)?.text()),
                Input::Argument { .. } => {
                    self.pins.write(&self.view.graph, field.of, given(parameter), claims, &mut body)?
                }
            }
        }
        body.push_str("}}");
        let mut headers = HeaderMap::with_capacity(6);
        headers
            .insert(ACCEPT, const { HeaderValue::from_static("application/json, application/graphql-response+json") });
        headers.insert(CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
        Ok(Request {
            method: Method::POST,
            base: self.base.clone(),
            target: self.base.whole_target(),
            headers,
            body: body.into(),
        })
    }

    pub fn result(
        &self,
        reply: &Reply,
        reply_format: &ReplyFormat,
        result_rules: &ResultRules,
        options: &ResultOptions,
    ) -> Result<ToolResult, Failure> {
        let tree = simdutf8::basic::from_utf8(&reply.body).ok().and_then(answer::parse);
        let response = tree.as_ref().map(Tree::root);
        let errors = response.and_then(answer::describe_errors);
        let data = response.and_then(|response| answer::data(response, self.root().map(|root| &*root.name)));
        let Some(data) = data.filter(|_| reply.status.is_success()) else {
            let mut failure = result::failure(reply, result_rules);
            if errors.is_some() || reply.status.is_success() {
                failure.message = format!("The API answered: {}", errors.as_deref().unwrap_or("no GraphQL data"));
            }
            if self.is_mutation && response.is_some_and(answer::failed_late) {
                failure.next_steps = vec![MAY_HAVE_RUN.into()];
            }
            return Err(failure);
        };
        let content = Content::Json(answer::without_aliases(data));
        let mut result = reply_format.present(Some(content), reply, &Method::POST, result_rules, options);
        if let Some(errors) = errors {
            result.notes.insert(0, format!("This result is partial. The API also gave errors: {errors}"));
        }
        Ok(result)
    }

    fn root(&self) -> Option<&RootField> {
        if let Source::Field(root) = &self.source { Some(root) } else { None }
    }

    fn usual<'a>(&self, root: &'a RootField) -> &'a Result<Selection, Vec<Issue>> {
        root.usual.get_or_init(|| self.select(root, &root.paths, "fields"))
    }

    fn select(&self, root: &RootField, paths: &[String], argument: &str) -> Result<Selection, Vec<Issue>> {
        Selection::new(&self.view, root.returns, paths, argument)
    }
}

impl RootField {
    /// GraphQL's names and types hold nothing that JSON must escape.
    fn write<'a>(&self, variables: impl Iterator<Item = &'a Field> + Clone, selection: &Selection, out: &mut String) {
        let close = if variables.clone().next().is_some() { ")" } else { "" };
        out.extend([r#"{"query":""#, self.keyword]);
        for (n, variable) in variables.clone().enumerate() {
            out.extend([if n == 0 { " ($" } else { ", $" }, &variable.name, ": ", &variable.written]);
        }
        out.extend([close, " { ", &self.name]);
        for (n, variable) in variables.enumerate() {
            out.extend([if n == 0 { "(" } else { ", " }, &variable.name, ": $", &variable.name]);
        }
        out.extend([close, &selection.text, " }\""]);
    }
}
