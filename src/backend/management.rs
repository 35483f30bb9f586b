//! The gateway's own management API as tools.
//!
//! The same handlers serve the admin listener, so a call is encoded as their OpenAPI description says. It is then
//! handed to them with its caller, and has no host, no connection and no credential.

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use tower::ServiceExt;
use tower::util::BoxCloneSyncService;

use super::bound_input::{Bindings, Viewer};
use super::context::SendContext;
use super::http::{HttpPlan, HttpReply, HttpRequest, guard_request, unsendable_url};
use crate::config::{BoundValues, Risk};
use crate::net;
use crate::tool::{CheckedArguments, Claims, Failure};
use crate::upstream::{Exchange, Presented, Upstream, Verdict};

/// A config names the management API by giving this as its `spec`.
pub const MANAGEMENT_SPEC: &str = "builtin:management";

/// The handlers of the management API. A request carries its `Arc<Caller>` and its `Events` as extensions.
pub type ManagementService = BoxCloneSyncService<http::Request<Bytes>, http::Response<Bytes>, Infallible>;

/// One operation of the management API.
pub struct ManagementBackend {
    pub(super) plan: HttpPlan,
    pub(super) bound_values: Arc<BoundValues>,
    pub(super) upstream: Arc<Upstream>,
    pub(super) service: ManagementService,
}

impl ManagementBackend {
    pub(super) fn encode(
        &self,
        arguments: &CheckedArguments<'_>,
        caller: &dyn Claims,
        max_body_bytes: usize,
        viewer: Option<Viewer>,
    ) -> Result<HttpRequest, Failure> {
        self.plan.encode(None, arguments, Bindings::new(&self.bound_values, caller).masked_for(viewer), max_body_bytes)
    }

    pub(super) fn guard(&self, request: &HttpRequest, caller: &dyn Claims) -> Result<(), Failure> {
        guard_request(&self.plan, None, request, Bindings::new(&self.bound_values, caller))
    }

    pub(super) fn route(&self, request: &HttpRequest, arguments: &CheckedArguments<'_>, caller: &dyn Claims) -> String {
        self.plan.route(request, None, arguments, Bindings::new(&self.bound_values, caller))
    }

    pub(super) async fn send(&self, request: HttpRequest, context: &SendContext<'_>) -> Result<HttpReply, Failure> {
        let mut exchange = ManagementExchange { service: &self.service, request, context };
        self.upstream.send(&mut exchange, &context.call).await
    }
}

struct ManagementExchange<'a> {
    service: &'a ManagementService,
    request: HttpRequest,
    context: &'a SendContext<'a>,
}

impl Exchange for ManagementExchange<'_> {
    type Reply = HttpReply;

    async fn attempt(&self, _: &Presented<'_>) -> Result<HttpReply, net::Error> {
        let mut request = http::Request::new(self.request.body.clone());
        *request.method_mut() = self.request.method.clone();
        *request.uri_mut() = http::Uri::try_from(&self.request.target).map_err(unsendable_url)?;
        *request.headers_mut() = self.request.headers.clone();
        request.extensions_mut().insert(self.context.call.caller.clone());
        request.extensions_mut().insert(self.context.events.clone());
        let Ok(response) = self.service.clone().oneshot(request).await;
        Ok(response.into())
    }

    fn judge(&mut self, reply: &HttpReply) -> Verdict {
        Verdict::of_status(reply.status, &reply.headers)
    }

    fn is_repeatable(&self) -> bool {
        self.context.call.risk == Risk::Read
    }

    fn redact(reply: &mut HttpReply, credential: &Presented<'_>) {
        credential.redact(&mut reply.headers, &mut reply.body);
    }
}
