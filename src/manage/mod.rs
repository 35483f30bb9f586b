//! The gateway's own API. It is described in OpenAPI, and so becomes tools like any other.

use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Request, Response, StatusCode};
use serde_json::{Value, json};

use crate::catalog::{Catalog, Entry, Hub};
use crate::upstream::InProcess;

pub const DESCRIPTION: &str = include_str!("openapi.yaml");

pub fn service(hub: &Arc<Hub>) -> InProcess {
    // The catalog holds this service.
    let hub = Arc::downgrade(hub);
    InProcess::new(tower::service_fn(move |request: Request<Bytes>| {
        let catalog = hub.upgrade().map(|hub| hub.current()).unwrap_or_default();
        let (status, body) = match route(&catalog, &request) {
            Some(body) => (StatusCode::OK, body),
            None => (StatusCode::NOT_FOUND, json!({"error": "not found"})),
        };
        let mut response = Response::new(Bytes::from(body.to_string()));
        *response.status_mut() = status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        std::future::ready(Ok(response))
    }))
}

fn route(catalog: &Catalog, request: &Request<Bytes>) -> Option<Value> {
    match (request.method(), &*request.uri().path().split('/').skip(1).collect::<Vec<_>>()) {
        (&Method::GET, ["api", "apis"]) => {
            let apis: Vec<_> = catalog.entries.iter().map(|(name, entry)| summary(name, entry)).collect();
            let is_stale = catalog.is_gateway_stale();
            Some(
                json!({"apis": apis, "gateway": {"state": if is_stale { "stale" } else { "ready" }, "diagnostics": *catalog.gateway_findings}}),
            )
        }
        (&Method::GET, ["api", "apis", name]) => {
            let entry = catalog.entries.get(*name)?;
            let tools = entry.api.iter().flat_map(|api| &api.table.tools);
            let mut details = summary(name, entry);
            details["tools"] =
                tools.map(|tool| json!({"name": tool.name, "risk": tool.risk, "summary": tool.summary})).collect();
            details["diagnostics"] = json!(*entry.findings);
            Some(details)
        }
        _ => None,
    }
}

fn summary(name: &str, entry: &Entry) -> Value {
    let api = entry.api.as_ref();
    json!({
        "name": name,
        "title": api.map(|api| &api.table.title),
        "state": entry.state(),
        "revision": api.map(|api| &api.revision),
        "loaded_at": api.map(|api| humantime::format_rfc3339_seconds(api.loaded_at).to_string()),
        "tool_count": api.map_or(0, |api| api.table.tools.len()),
    })
}
