//! The gateway's own API. It is described in OpenAPI, and so becomes tools like any other.
//!
//! A request comes from the admin listener or from a tool call, with its caller already known.
//! What that caller may do is decided here for both, so no pair's config can widen it.

mod account;
mod activity;
mod apis;
pub mod difference;
mod edit;
mod generate;
mod keys;
mod operations;
mod problem;
mod request;
mod revisions;
mod tools;
mod visibility;

use std::sync::{Arc, OnceLock, Weak};

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Response, StatusCode};

use crate::call::Services;
use crate::catalog::CatalogHandle;
use crate::compile::Compiler;
use crate::reload::Trigger;
use crate::source::Layout;
use crate::upstream::InProcess;
pub use operations::{ManagementOperation, OPERATIONS};
pub use problem::Problem;
pub use revisions::summary as revision_summary;

pub const DESCRIPTION: &str = include_str!("openapi.yaml");

/// The catalog holds this, so it holds nothing that holds the catalog.
pub struct Management {
    catalog_handle: Weak<CatalogHandle>,
    running: OnceLock<Running>,
    /// Held from an edit's look at the revision until its change is served.
    editing: parking_lot::Mutex<()>,
}

/// What only `serve` has. Under any other command, the operations that need it say so.
pub struct Running {
    pub services: Arc<Services>,
    pub compiler: Weak<Compiler>,
    pub layout: Layout,
    pub reload: Trigger,
}

/// The extension of a request that came to the admin listener.
#[derive(Clone)]
pub struct ViaAdminListener {
    /// What clients put before `/mcp`.
    pub mcp_url: String,
}

/// For a command that is not `serve`.
pub fn service(catalog_handle: &Arc<CatalogHandle>) -> InProcess {
    Management::new(catalog_handle).service()
}

impl Management {
    pub fn new(catalog_handle: &Arc<CatalogHandle>) -> Arc<Self> {
        Arc::new(Self { catalog_handle: Arc::downgrade(catalog_handle), running: OnceLock::new(), editing: ().into() })
    }

    pub fn start(&self, running: Running) {
        self.running.get_or_init(|| running);
    }

    pub fn service(self: &Arc<Self>) -> InProcess {
        let management = self.clone();
        InProcess::new(tower::service_fn(move |request| {
            let management = management.clone();
            async move { Ok(management.respond(request).await) }
        }))
    }

    async fn respond(self: Arc<Self>, request: http::Request<Bytes>) -> Response<Bytes> {
        if (request.method(), request.uri().path()) == (&Method::GET, "/api/openapi.yaml") {
            return response(StatusCode::OK, "application/yaml", DESCRIPTION);
        }
        match operations::perform(self, request).await {
            Ok(body) => response(StatusCode::OK, "application/json", body.to_string()),
            Err(problem) => problem.into_response(),
        }
    }
}

fn response(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Response<Bytes> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

fn timestamp(time: std::time::SystemTime) -> String {
    humantime::format_rfc3339_millis(time).to_string()
}

fn milliseconds(duration: std::time::Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}
