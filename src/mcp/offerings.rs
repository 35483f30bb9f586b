//! The handlers of the methods for prompts, resources and logging that no server has to be asked for.

use std::sync::Arc;

use super::context::Context;
use super::error::Error;
use super::request::Request;
use super::response::Response;
use super::response_kind::ResponseKind;
use super::results::{OfferList, ResultWriter};
use super::server::Server;
use crate::access::EndpointKind;
use crate::json::Node;

/// Returns whether the endpoint has these methods at all, which takes an MCP server behind it.
pub fn are_served(context: &Context<'_>) -> bool {
    context.endpoint_kind != EndpointKind::Public && !context.view().mcp_apis().is_empty()
}

/// Handles `prompts/list`, `resources/list` and `resources/templates/list`.
pub fn list(server: &Server, context: &Context<'_>, request: &Request<'_>, list: OfferList) -> Result<Response, Error> {
    if request.params.has_cursor() {
        return Err(Error::invalid_cursor());
    }
    let mut writer = ResultWriter::new(request);
    writer.offers(list, context.view());
    let listing = Response::charged(writer.finish(), ResponseKind::Answered, server.account(context));
    listing.map_err(|no_room| Error::no_room("the listing was dropped", no_room))
}

/// Handles `logging/setLevel`. A client hears no log message before it has asked for them.
pub fn set_log_level(server: &Server, context: &Context<'_>, request: &Request<'_>) -> Result<Response, Error> {
    let Some(level) = request.params.get("level").and_then(|level| level.text().parse().ok()) else {
        return Err(Error::wrong_param("level", "a level such as \"info\""));
    };
    *server.client_states.find_or_add(context).log_level.lock() = Some(level);
    Ok(empty_result(request))
}

/// Handles `resources/subscribe`.
pub async fn subscribe(server: &Arc<Server>, context: &Context<'_>, request: &Request<'_>) -> Result<Response, Error> {
    let uri = uri_of(request)?;
    let state = server.client_states.find_or_add(context);
    if !state.watches.lock().contains_key(&uri) {
        let watch = server.watcher.watch(context, request.version, &uri, &state.updates).await?;
        state.watches.lock().insert(uri, watch);
    }
    Ok(empty_result(request))
}

/// Handles `resources/unsubscribe`.
pub fn unsubscribe(server: &Server, context: &Context<'_>, request: &Request<'_>) -> Result<Response, Error> {
    let uri = uri_of(request)?;
    if let Some(state) = server.client_states.find(context) {
        state.watches.lock().remove(&uri);
    }
    Ok(empty_result(request))
}

fn uri_of(request: &Request<'_>) -> Result<String, Error> {
    let uri = request.params.get("uri").and_then(Node::as_str);
    uri.map(String::from).ok_or_else(|| Error::wrong_param("uri", "a string"))
}

fn empty_result(request: &Request<'_>) -> Response {
    Response::Message(ResultWriter::new(request).finish().into(), ResponseKind::Answered)
}
