//! The protected resource metadata (RFC 9728) that sends a client to the issuer of its tokens.

use std::collections::BTreeSet;

use http::StatusCode;
use http::request::Parts;
use serde_json::json;

use super::address;
use super::endpoint::Endpoint;
use super::peer::Peer;
use super::response::{self, Response};
use crate::access::EndpointKind;
use crate::catalog::Catalog;

/// The metadata of an endpoint is at this path, followed by the endpoint's own.
pub const PATH: &str = "/.well-known/oauth-protected-resource";

/// Returns the metadata at `path`, or `None` unless the path names an endpoint that asks for a credential.
pub fn serve(path: &str, head: &Parts, catalog: &Catalog, peer: &Peer) -> Option<Response> {
    let access = catalog.gateway.access.as_ref()?;
    let endpoint_path = match path.strip_prefix(PATH)? {
        "" => "/mcp",
        endpoint_path => endpoint_path,
    };
    let endpoint = Endpoint::at(endpoint_path)?;
    if endpoint.kind == EndpointKind::Public {
        return None;
    }

    // Clients go to the first issuer.
    let prefix = access.issuers.first().map_or("", |issuer| &issuer.config.scope_prefix);
    let scopes: Vec<_> = scopes_at(endpoint, catalog).iter().map(|scope| format!("{prefix}{scope}")).collect();
    let base_url = address::base_url(head, &catalog.gateway, peer);
    let mut document = json!({
        "resource": format!("{base_url}{endpoint_path}"),
        "scopes_supported": scopes,
        "bearer_methods_supported": ["header"],
    });
    if !access.issuers.is_empty() {
        document["authorization_servers"] = access.issuers.iter().map(|issuer| issuer.name()).collect();
    }
    Some(response::json(StatusCode::OK, document.to_string()))
}

/// Returns every scope that some tool at the endpoint needs.
fn scopes_at<'a>(endpoint: Endpoint<'_>, catalog: &'a Catalog) -> BTreeSet<&'a String> {
    let apis = match endpoint.api {
        Some(name) => catalog.api(name).map(std::slice::from_ref).unwrap_or_default(),
        None => catalog.apis(),
    };
    let mut scopes = BTreeSet::new();
    for tool in apis.iter().flat_map(|api| &api.table.tools) {
        if tool.access_rule.is_read || endpoint.kind == EndpointKind::Full {
            scopes.extend(tool.access_rule.scopes.iter());
        }
    }
    scopes
}
