//! The gateway's own API. It is described in OpenAPI, and so becomes tools like any other.
//!
//! A request comes from the admin listener or from a tool call, with its caller already known.
//! What that caller may do is decided here for both, so no pair's config can widen it.

mod account;
mod activity;
mod apis;
mod approvals;
mod audit;
mod change_record;
pub mod difference;
mod edit;
mod generate;
mod keys;
mod operations;
mod problem;
mod reply;
mod request;
mod revisions;
mod router;
mod state;
mod tools;
mod visibility;

use std::sync::Arc;

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode};

use crate::backend::ManagementService;
use crate::catalog::CatalogHandle;
pub use operations::{ManagementOperation, OPERATIONS, needs_admin};
pub use problem::Problem;
pub use request::ViaAdminListener;
pub use revisions::summary as revision_summary;
use state::ManagementState;
pub use state::RunningGateway;

/// The OpenAPI description of the management API.
pub const DESCRIPTION: &str = include_str!("openapi.yaml");

/// The management API of one process.
pub struct Management {
    state: Arc<ManagementState>,
}

/// Returns the management API for a command other than `serve`, where no gateway is running.
pub fn service(catalog_handle: &Arc<CatalogHandle>) -> ManagementService {
    Management::new(catalog_handle).service()
}

impl Management {
    pub fn new(catalog_handle: &Arc<CatalogHandle>) -> Self {
        Self { state: Arc::new(ManagementState::new(catalog_handle)) }
    }

    /// Gives the API what only a running gateway has. Until then, the operations that need it say so.
    pub fn start(&self, running: RunningGateway) {
        self.state.running.get_or_init(|| running);
    }

    /// Returns the API as a service, which both the admin listener and tool calls send their requests to.
    pub fn service(&self) -> ManagementService {
        let state = self.state.clone();
        ManagementService::new(tower::service_fn(move |request| {
            let state = state.clone();
            async move { Ok(respond(state, request).await) }
        }))
    }
}

async fn respond(state: Arc<ManagementState>, request: Request<Bytes>) -> Response<Bytes> {
    if request.method() == Method::GET && request.uri().path() == "/api/openapi.yaml" {
        return reply::response(StatusCode::OK, "application/yaml", DESCRIPTION);
    }
    match router::dispatch(state, request).await {
        Ok(body) => reply::response(StatusCode::OK, "application/json", body.to_string()),
        Err(problem) => problem.into_response(),
    }
}
