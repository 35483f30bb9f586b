//! The protected resource metadata (RFC 9728) that sends a client to the issuer of its tokens.

use std::collections::BTreeSet;

use http::StatusCode;
use http::request::Parts;
use serde_json::json;

use super::address;
use super::endpoint::Endpoint;
use super::peer::Peer;
use super::response::{self, Response};
use crate::access::{EndpointKind, Issuer};
use crate::catalog::Catalog;

/// The metadata of an endpoint is at this path, followed by the endpoint's own.
pub const PATH: &str = "/.well-known/oauth-protected-resource";

/// Returns the metadata at `path`, or `None` unless the path names an endpoint that takes tokens.
pub fn serve(path: &str, head: &Parts, catalog: &Catalog, peer: &Peer) -> Option<Response> {
    let issuer = first_issuer(catalog)?;
    let access = catalog.gateway.access.as_ref()?;
    let endpoint_path = match path.strip_prefix(PATH)? {
        "" => "/mcp",
        endpoint_path => endpoint_path,
    };
    let endpoint = Endpoint::at(endpoint_path)?;
    if endpoint.kind == EndpointKind::Public {
        return None;
    }

    let base_url = address::base_url(head, &catalog.gateway, peer);
    let issuer_names: Vec<_> = access.issuers.iter().map(|issuer| issuer.name()).collect();
    let mut document = json!({
        "resource": format!("{base_url}{endpoint_path}"),
        "authorization_servers": issuer_names,
        "bearer_methods_supported": ["header"],
    });
    let scopes = scopes_to_ask(Some(issuer), scopes_at(endpoint, catalog));
    // RFC 9728 leaves out a list that is empty.
    if !scopes.is_empty() {
        document["scopes_supported"] = scopes.into_iter().collect();
    }
    Some(response::json(StatusCode::OK, document.to_string()))
}

/// Returns the issuer that clients go to. A gateway that has only keys has none, and so no metadata.
pub fn first_issuer(catalog: &Catalog) -> Option<&Issuer> {
    Some(catalog.gateway.access.as_ref()?.issuers.first()?)
}

/// Lists every scope that some tool at the endpoint needs.
///
/// Those of writes are among them. A caller is shown only the tools that their scopes allow, so a client that began
/// with fewer would never learn of a tool to step up for.
pub fn scopes_at<'a>(endpoint: Endpoint<'_>, catalog: &'a Catalog) -> impl Iterator<Item = &'a String> + use<'a> {
    let apis = match endpoint.api {
        Some(name) => catalog.api(name).map(std::slice::from_ref).unwrap_or_default(),
        None => catalog.apis(),
    };
    let has_writes = endpoint.kind == EndpointKind::Full;
    apis.iter().flat_map(move |api| if has_writes { &api.scopes } else { &api.read_scopes })
}

/// Returns what a client must ask of `issuer` to get a token with `scopes`.
pub fn scopes_to_ask<'a>(issuer: Option<&Issuer>, scopes: impl Iterator<Item = &'a String>) -> BTreeSet<String> {
    let Some(issuer) = issuer else { return scopes.cloned().collect() };
    let mut asked: BTreeSet<_> = scopes.map(|scope| format!("{}{scope}", issuer.config.scope_prefix)).collect();
    asked.extend(issuer.config.extra_scopes.iter().cloned());
    asked
}
