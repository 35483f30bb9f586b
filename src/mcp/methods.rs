//! The handlers of the methods that are answered at once. That of `tools/call` is in `tools_call`.

use std::sync::Arc;

use super::change_stream::{ChangeStream, Subscription};
use super::context::Context;
use super::error::Error;
use super::jsonrpc::fields;
use super::request::Request;
use super::response::{MessageStream, Response};
use super::response_kind::ResponseKind;
use super::results::ResultWriter;
use super::server::Server;
use super::version::Version;
use crate::json::Node;

/// Handles `initialize`, with which revisions before 2026-07-28 begin.
pub fn initialize(context: &Context<'_>, request: &Request<'_>) -> Result<Response, Error> {
    let Some(wanted) = request.params.get("protocolVersion").and_then(Node::as_str) else {
        return Err(Error::wrong_param("protocolVersion", "a string"));
    };
    let version = Version::negotiate(&wanted);
    let mut writer = ResultWriter::new(request);
    writer.initialize(version, context.view());
    Ok(Response::Message(writer.finish().into(), ResponseKind::Initialized(version)))
}

/// Handles `server/discover`, which 2026-07-28 has in place of `initialize`.
pub fn discover(context: &Context<'_>, request: &Request<'_>) -> Response {
    let mut writer = ResultWriter::new(request);
    writer.discover(context.view());
    Response::Message(writer.finish().into(), ResponseKind::Answered)
}

/// Handles `ping`, whose result is empty.
pub fn ping(request: &Request<'_>) -> Response {
    Response::Message(ResultWriter::new(request).finish().into(), ResponseKind::Answered)
}

/// Handles `tools/list`.
pub fn list_tools(server: &Server, context: &Context<'_>, request: &Request<'_>) -> Result<Response, Error> {
    if request.params.get("cursor").is_some_and(|cursor| !cursor.is_text("")) {
        return Err(Error::invalid_cursor());
    }
    let mut writer = ResultWriter::new(request);
    writer.tools(context.view());
    let listing = Response::charged(writer.finish(), ResponseKind::Answered, server.account(context));
    listing.map_err(|no_room| Error::no_room("the listing was dropped", no_room))
}

/// Handles `subscriptions/listen`, with which 2026-07-28 opens a stream of changes.
pub fn subscribe(server: &Arc<Server>, context: &Context<'_>, request: &Request<'_>) -> Result<Response, Error> {
    let Some(wanted) = request.params.get("notifications").filter(|wanted| wanted.is_object()) else {
        return Err(Error::wrong_param("notifications", "an object"));
    };
    let wants_tools = wanted.get("toolsListChanged").is_some_and(|value| value.raw() == "true");
    let subscription = Subscription::new(request.id, wants_tools, server.register(context, request.id));
    let changes = ChangeStream::new(server, context, Some(subscription));
    Ok(Response::Stream(Box::new(MessageStream::Changes(changes))))
}

/// Opens the stream on which revisions before 2026-07-28 hear of changes. They have no method for that.
pub fn listen_for_changes(server: &Arc<Server>, context: &Context<'_>) -> Box<MessageStream> {
    Box::new(MessageStream::Changes(ChangeStream::new(server, context, None)))
}

/// Handles `notifications/cancelled`.
pub fn cancelled(server: &Server, context: &Context<'_>, params: Option<Node<'_>>) {
    if let [Some(id)] = fields(params, ["requestId"]) {
        server.cancel(context, id);
    }
}
