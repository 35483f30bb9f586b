//! APIs that OpenAPI describes, and the HTTP transport that GraphQL uses too.

mod body;
mod declared_headers;
mod decode;
mod describer;
mod encode_error;
mod file;
mod file_fields;
mod form;
mod guard;
mod limited;
mod message;
mod multipart;
mod next_link;
mod paging_facts;
mod path_guard;
mod path_plan;
mod path_reading;
mod path_values;
mod plan;
pub mod preview;
mod reserved;
mod route_rules;
mod route_template;
mod routes;
mod styles;
mod transport;

pub use decode::ReplyFormat;
pub use describer::HttpDescriber;
pub(super) use encode_error::Limit;
pub(super) use guard::check as guard_request;
pub use message::{HttpReply, HttpRequest};
pub(super) use path_guard::PathGuards;
pub use plan::HttpPlan;
pub use transport::{HttpTransport, unsendable_url};

use super::bound_input::{Bindings, Viewer};
use super::context::SendContext;
use crate::tool::{CheckedArguments, Claims, Failure, LinkQuery};

/// One operation of an HTTP API, and the server that it is sent to.
pub struct HttpBackend {
    pub(super) plan: HttpPlan,
    pub(super) transport: HttpTransport,
}

impl HttpBackend {
    pub(super) fn encode(
        &self,
        arguments: &CheckedArguments<'_>,
        caller: &dyn Claims,
        max_body_bytes: usize,
        viewer: Option<Viewer>,
    ) -> Result<HttpRequest, Failure> {
        let bindings = Bindings::new(&self.transport.bound_values, caller).masked_for(viewer);
        self.plan.encode(Some(&self.transport.base_url), arguments, bindings, max_body_bytes)
    }

    pub(super) fn guard(&self, request: &HttpRequest, caller: &dyn Claims) -> Result<(), Failure> {
        let bindings = Bindings::new(&self.transport.bound_values, caller);
        guard_request(&self.plan, Some(&self.transport.base_url), request, bindings)
    }

    pub(super) fn route(&self, request: &HttpRequest, arguments: &CheckedArguments<'_>, caller: &dyn Claims) -> String {
        let bindings = Bindings::new(&self.transport.bound_values, caller);
        self.plan.route(request, Some(&self.transport.base_url), arguments, bindings)
    }

    pub(super) async fn send(&self, request: HttpRequest, context: &SendContext<'_>) -> Result<HttpReply, Failure> {
        self.transport.send(request, Some(&self.plan), context).await
    }

    /// Returns the query of a link in the reply to `request`.
    pub(super) fn link_query(&self, link: &str, request: &HttpRequest) -> Option<LinkQuery> {
        next_link::query_of(link, request, &self.plan, &self.transport.base_url)
    }

    pub(super) fn follow_link(&self, query: &str, judged_names: &[&str], request: &mut HttpRequest) {
        next_link::follow(query, judged_names, request, &self.plan, &self.transport.base_url);
    }
}
