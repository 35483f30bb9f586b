//! An MCP server as an API: its tools, and the requests for its resources and prompts.

mod ask;
mod decode;
mod describer;
mod exchange;
mod offerings;
mod plan;
mod questions;
mod send;
pub mod shared_names;

use std::sync::Arc;
use std::time::Duration;

use super::bound_input::{Bindings, fixed_values};
use super::context::SendContext;
use crate::config::{BoundValues, McpEndpoint, secret_literals};
use crate::mcp_client::Server;
use crate::spec::mcp::MirroredArgument;
use crate::tool::{CheckedArguments, Claims, Failure, Offerings};
use crate::upstream::Upstream;
use crate::{json, text};
pub use decode::{Interruption, McpReply, RelayedError};
pub use describer::describe;
pub use offerings::Method;
pub use plan::{McpPlan, McpRequest};
pub use questions::{ParkedCall, Questions, Resume};

/// A preview shows this much of the arguments.
const MAX_PREVIEW_BYTES: usize = 4000;

/// One tool of a server, or one of its other methods.
pub struct McpBackend {
    pub(super) plan: McpPlan,
    pub(super) bound_values: Arc<BoundValues>,
    pub(super) server: Arc<Server>,
    pub(super) upstream: Arc<Upstream>,
    /// A session's own listing is compared with the reviewed one again after this long.
    pub(super) refresh: Duration,
}

impl McpBackend {
    pub(super) fn encode(
        &self,
        arguments: &CheckedArguments<'_>,
        caller: &dyn Claims,
        max_body_bytes: usize,
    ) -> Result<McpRequest, Failure> {
        self.plan.encode(arguments, Bindings { values: &self.bound_values, caller }, max_body_bytes)
    }

    pub(super) fn guard(&self, request: &McpRequest, caller: &dyn Claims) -> Result<(), Failure> {
        self.plan.guard(request, Bindings { values: &self.bound_values, caller })
    }

    /// Returns the method with its tool, prompt or resource, for the audit record. A URI loses its user and its query,
    /// and one that holds a secret is shown as its template.
    pub(super) fn route(&self, request: &McpRequest, offerings: Option<&Offerings>) -> String {
        let subject = match &request.subject {
            Some(subject) => offerings.and_then(|offerings| offerings.template_with_secret(subject)).unwrap_or(subject),
            None => self.plan.name.as_str(),
        };
        let mut subject = subject.split(['?', '#']).next().unwrap_or_default().trim_end_matches('{').to_owned();
        if subject.contains('@')
            && let Ok(mut url) = url::Url::parse(&subject)
        {
            secret_literals::mask_url(&mut url);
            subject = url.into();
        }
        [self.plan.method.name(), " ", &subject].concat()
    }

    /// Shows the start of the request, with none of the operator's values.
    pub(super) fn preview(&self, request: &McpRequest) -> String {
        self.show(&text::shorten(&self.masked_params(request), MAX_PREVIEW_BYTES))
    }

    /// Shows all of the request, unless its arguments are nested too deeply to be masked.
    pub(super) fn whole_preview(&self, request: &McpRequest) -> Option<String> {
        let params = self.masked_params(request);
        if params.is_empty() { None } else { Some(self.show(&params)) }
    }

    fn masked_params(&self, request: &McpRequest) -> String {
        let hidden = fixed_values(self.plan.bound_inputs().collect(), &self.bound_values);
        self.plan.params_for_preview(request, &hidden)
    }

    fn show(&self, params: &str) -> String {
        let place = match &self.server.settings().endpoint {
            McpEndpoint::Url(url) => url.origin(),
            McpEndpoint::Command(_) => describer::CHILD_ORIGIN.into(),
        };
        format!("{} to {place}\n\n{params}", self.plan.method.name())
    }

    /// Returns the server's whole URL, or its command. Either may hold a secret.
    pub(super) fn address(&self) -> String {
        match &self.server.settings().endpoint {
            McpEndpoint::Url(url) => url.origin() + &url.path_and_query(),
            McpEndpoint::Command(command) => {
                json::to_string(&(&command.program, &command.arguments, &command.variables))
            }
        }
    }

    pub(super) async fn send(
        &self,
        request: McpRequest,
        resume: Option<Box<Resume>>,
        context: &SendContext<'_>,
    ) -> Result<McpReply, Failure> {
        let sender =
            send::Sender { plan: &self.plan, server: &self.server, upstream: &self.upstream, refresh: self.refresh };
        sender.send(&request, resume.map(|resume| *resume), context).await
    }

    /// Returns the arguments that a client of 2026-07-28 repeats in headers.
    pub fn mirrored_arguments(&self) -> impl Iterator<Item = &MirroredArgument> {
        let is_bound =
            |argument: &MirroredArgument| self.plan.bound_inputs().any(|input| input.name == argument.path[0]);
        self.plan.mirrored.iter().filter(move |argument| !is_bound(argument))
    }

    /// Returns the name that the server has for the tool.
    pub fn own_name(&self) -> &str {
        &self.plan.name
    }
}
