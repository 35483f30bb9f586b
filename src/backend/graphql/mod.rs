//! GraphQL APIs. Each root field and each named operation is a tool, and values travel only as variables.

mod answer;
mod barred;
mod describer;
mod docs;
mod filters;
mod group_rules;
mod pins;
mod plan;
mod root_queries;
mod selection;
mod set;
mod view;

pub use describer::GraphqlDescriber;
pub use plan::GraphqlPlan;

use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};

use super::bound_input::{Bindings, Viewer};
use super::context::SendContext;
use super::http::{HttpReply, HttpRequest, HttpTransport, Limit};
use crate::json::{Node, Tree};
use crate::spec::schema::Schemas;
use crate::tool::{CheckedArguments, Claims, Content, Decoded, Failure, SelectedFields};

const ACCEPTED_TYPES: &str = "application/json, application/graphql-response+json";
const HAS_RUN: &str = "The mutation ran, and failed in giving its result. Check its effect before you repeat it.";
const MAY_HAVE_RUN: &str = "The mutation may have run, in whole or in part. Check its effect before you repeat it.";
/// An error with one of these blames the server, and not the request.
const SERVER_FAULTS: [&str; 5] = ["internal", "unexpected", "went wrong", "timeout", "timed out"];

/// One operation of a GraphQL API, and the server that it is sent to.
pub struct GraphqlBackend {
    pub(super) plan: GraphqlPlan,
    pub(super) transport: HttpTransport,
}

/// A document and its variables, as the POST that carries them.
pub struct GraphqlRequest {
    pub http: HttpRequest,
    pub selected_fields: Option<SelectedFields>,
}

pub struct GraphqlReply {
    pub http: HttpReply,
    /// These are the fields that the request selected, if the call or config named any.
    pub selected_fields: Option<SelectedFields>,
}

impl GraphqlBackend {
    pub(super) fn encode(
        &self,
        arguments: &CheckedArguments<'_>,
        caller: &dyn Claims,
        max_body_bytes: usize,
        viewer: Option<Viewer>,
    ) -> Result<GraphqlRequest, Failure> {
        let bindings = Bindings::new(&self.transport.bound_values, caller).masked_for(viewer);
        let (body, selected_fields) =
            self.plan.encode(arguments, bindings, Limit::Body { max_bytes: max_body_bytes })?;
        let mut headers = HeaderMap::with_capacity(6);
        headers.insert(ACCEPT, const { HeaderValue::from_static(ACCEPTED_TYPES) });
        headers.insert(CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
        let target = self.transport.base_url.path_and_query();
        let http = HttpRequest { method: Method::POST, target, headers, body: body.into() };
        Ok(GraphqlRequest { http, selected_fields })
    }

    pub(super) fn guard(&self, request: &GraphqlRequest, caller: &dyn Claims) -> Result<(), Failure> {
        let bindings = Bindings::new(&self.transport.bound_values, caller);
        self.plan.guard(&request.http.body, bindings).map_err(|violation| violation.at("arguments"))
    }

    pub(super) fn docs_section(&self) -> Option<String> {
        docs::selection_section(&self.plan)
    }

    pub(super) fn type_page(&self, name: &str, schemas: &Schemas) -> Option<String> {
        docs::type_page(&self.plan, name, schemas)
    }

    pub(super) async fn send(
        &self,
        request: GraphqlRequest,
        context: &SendContext<'_>,
    ) -> Result<GraphqlReply, Failure> {
        let http = self.transport.send(request.http, None, context).await?;
        Ok(GraphqlReply { http, selected_fields: request.selected_fields })
    }

    pub(super) fn decode(&self, reply: GraphqlReply) -> Decoded {
        let GraphqlReply { http, selected_fields } = reply;
        let tree = simdutf8::basic::from_utf8(&http.body).ok().and_then(answer::parse);
        let response = tree.as_ref().map(Tree::root);
        let errors = response.and_then(|response| answer::describe_errors(response, &self.plan.reply_format.masks));
        let data = response.and_then(|response| answer::data(response, self.plan.result_path()));

        if http.status.is_success()
            && let Some(data) = data
        {
            let content = Content::Json(answer::without_aliases(data));
            let mut answer = self.plan.reply_format.answer(Some(content), &http, &Method::POST);
            answer.selected_fields = selected_fields;
            if let Some(errors) = errors {
                answer.notes.insert(0, format!("This result is partial. The API also gave errors: {errors}"));
            }
            return Decoded::Answer(answer);
        }

        let (mut failure, mut body) = self.plan.reply_format.decode_error(&http);
        // A hidden field is known only by its own name.
        if let Some(response) = response {
            body = Some(Content::Json(answer::without_aliases(response)));
        }
        if errors.is_some() || http.status.is_success() {
            failure.message = format!("The API answered: {}", errors.as_deref().unwrap_or("no GraphQL data"));
        }
        if self.plan.is_mutation && response.is_some_and(answer::failed_late) {
            failure.next_steps = vec![HAS_RUN.into()];
        } else if self.plan.is_mutation && may_have_run(&http, response, errors.as_deref()) {
            failure.next_steps = vec![MAY_HAVE_RUN.into()];
        }
        Decoded::Error { failure, body }
    }
}

/// Returns false only if the reply shows that the operation was refused before its execution began.
fn may_have_run(http: &HttpReply, response: Option<Node<'_>>, errors: Option<&str>) -> bool {
    if response.is_some_and(answer::began_execution) || http.is_success_by_redirect {
        return true;
    }
    if !http.status.is_success() {
        return http.status.is_server_error() || http.status == StatusCode::FOUND;
    }
    let Some(errors) = errors else { return true };
    // Some servers answer a crash in a resolver with 200 and no `data`, as if they had refused the request.
    let errors = errors.to_lowercase();
    SERVER_FAULTS.iter().any(|words| errors.contains(words))
}
