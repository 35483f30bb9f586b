//! The handlers of the methods that are answered at once. Those that take the steps of a call are in `calls`.

use std::sync::Arc;

use indexmap::IndexSet;

use super::change_stream::ChangeStream;
use super::context::Context;
use super::error::Error;
use super::framing::Framing;
use super::offerings;
use super::request::Request;
use super::response::{MessageStream, Response};
use super::response_kind::ResponseKind;
use super::results::ResultWriter;
use super::server::Server;
use super::subscription::Subscription;
use super::watch::MAX_FOR_EACH_CALLER;
use crate::backend::ClientAnswer;
use crate::json::Node;
use crate::protocol::jsonrpc::fields;
use crate::protocol::{Abilities, Version};

/// Handles `initialize`, with which revisions before 2026-07-28 begin.
pub fn initialize(context: &Context<'_>, request: &Request<'_>) -> Result<Response, Error> {
    let Some(wanted) = request.params.get("protocolVersion").and_then(Node::as_str) else {
        return Err(Error::wrong_param("protocolVersion", "a string"));
    };
    let version = Version::negotiate(&wanted);
    let mut writer = ResultWriter::new(request);
    writer.initialize(version, context.view());
    let abilities = Abilities::declared_in(request.params.get("capabilities"));
    let client = request.params.get("clientInfo").and_then(|info| info.get_str("name")).unwrap_or_default().into();
    Ok(Response::Message(writer.finish().into(), ResponseKind::Initialized { version, client, abilities }))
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
    if request.params.has_cursor() {
        return Err(Error::invalid_cursor());
    }
    let mut writer = ResultWriter::new(request);
    writer.tools(context.view());
    let listing = Response::charged(writer.finish(), ResponseKind::Answered, server.account(context));
    listing.map_err(|no_room| Error::no_room("the listing was dropped", no_room))
}

/// Handles `subscriptions/listen`, with which 2026-07-28 opens a stream of changes.
pub async fn subscribe(server: &Arc<Server>, context: &Context<'_>, request: &Request<'_>) -> Result<Response, Error> {
    let Some(wanted) = request.params.get("notifications").filter(|wanted| wanted.is_object()) else {
        return Err(Error::wrong_param("notifications", "an object"));
    };
    let mut subscription = Subscription::new(request.id, wanted, context.view(), server.register(context, request.id));
    if offerings::are_served(context) {
        let uris: IndexSet<_> = wanted
            .get("resourceSubscriptions")
            .into_iter()
            .flat_map(Node::items)
            .take(MAX_FOR_EACH_CALLER)
            .filter_map(Node::as_str)
            .collect();
        let updates = subscription.updates.clone();
        let watching = uris.iter().map(|uri| server.watcher.watch(context, request.version, uri, &updates));
        // The acknowledgement leaves out each URI that cannot be subscribed to.
        for (uri, watch) in uris.iter().zip(futures_util::future::join_all(watching).await) {
            if let Ok(watch) = watch {
                subscription.watches.push((uri.to_string(), watch));
            }
        }
    }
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

/// Handles a client's response to a question. On HTTP, a client is told if nothing waits for it.
pub fn answered(
    server: &Server,
    context: &Context<'_>,
    id: Option<Node<'_>>,
    outcome: Result<Node<'_>, Node<'_>>,
) -> Response {
    let Some(id) = id else { return Response::Nothing };
    let answer = || match outcome {
        Ok(result) => ClientAnswer::Result(result.compact().into_owned()),
        Err(error) => ClientAnswer::Error(error.compact().into_owned()),
    };
    let is_taken = server.open_questions.answer(context.caller.hash, &id.text(), answer);
    if is_taken || matches!(context.framing, Framing::Stream(_)) {
        return Response::Nothing;
    }
    let why = "no question with this id waits for you here: it has expired, or its call is on another replica";
    Response::error(Error::invalid_request(why), None)
}

/// Forgets what was kept for a client of a revision before 2026-07-28, which has ended its session.
pub fn end_session(server: &Server, context: &Context<'_>) {
    server.client_states.remove(context);
}
