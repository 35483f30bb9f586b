//! Parses what a transport received, and gives each message to the handler of its method.

use std::sync::Arc;

use super::context::Context;
use super::error::Error;
use super::request::{Params, Request};
use super::response::Response;
use super::response_kind::ResponseKind;
use super::results::OfferList;
use super::server::Server;
use super::{calls, methods, offerings, target};
use crate::backend::mcp::Method;
use crate::budget::{Reservation, Stopwatch};
use crate::json::{Kind, Node, Tree};
use crate::protocol::Version;
use crate::protocol::jsonrpc::{InvalidMessage, Message, is_id};

/// To parse and check a larger request would hold up the other calls on a serving thread.
const MAX_INLINE_BYTES: usize = 64 << 10;
const REQUEST_REFUSED: &str = "the request was not run";

/// Answers one message, or one batch of them.
pub async fn handle(server: &Arc<Server>, context: &Context<'_>, body: &[u8]) -> Response {
    let account = server.account(context);
    if body.len() > MAX_INLINE_BYTES {
        if let Err(no_room) = account.move_to_worker_to_read(body).await {
            return Response::error(Error::no_room(REQUEST_REFUSED, no_room), None);
        }
    } else if account.is_overdrawn() {
        account.move_to_worker(0).await;
    }

    let stopwatch = account.stopwatch();
    let tree = match parse(body, context) {
        Ok(tree) => tree,
        Err(error) => return Response::error(error, None),
    };
    let _index = match account.holding(body.len()).reserve(tree.owned_bytes()) {
        Ok(reservation) => reservation,
        Err(no_room) => return Response::error(Error::no_room(REQUEST_REFUSED, no_room), id_of(tree.root())),
    };
    if tree.root().kind() == Kind::Array {
        drop(stopwatch);
        // The future is boxed, so that a single message does not hold the room that a batch needs.
        Box::pin(handle_batch(server, context, tree.root())).await
    } else {
        handle_message(server, context, tree.root(), stopwatch).await
    }
}

fn id_of(message: Node<'_>) -> Option<Node<'_>> {
    message.get("id").filter(|id| is_id(*id))
}

fn parse<'a>(body: &'a [u8], context: &Context<'_>) -> Result<Tree<'a>, Error> {
    let text = simdutf8::basic::from_utf8(body).map_err(|_| Error::not_utf8())?;
    let text = text.trim_start_matches('\u{feff}');
    Tree::parse(text, context.catalog.gateway.limits.nesting).map_err(|error| Error::not_json(&error))
}

/// Answers one message. No quota counts anything but a call, so the time of all else is charged by `stopwatch`.
async fn handle_message(
    server: &Arc<Server>,
    context: &Context<'_>,
    message: Node<'_>,
    stopwatch: Stopwatch<'_>,
) -> Response {
    let (id, method, params) = match Message::read(message) {
        Ok(Message::Request { id, method, params }) => (id, method.text(), Params::read(params)),
        Ok(Message::Notification { method, params }) => {
            if method.is_text("notifications/cancelled") {
                methods::cancelled(server, context, params);
            }
            return Response::Nothing;
        }
        Ok(Message::Response { id, outcome }) => return methods::answered(server, context, id, outcome),
        Err(InvalidMessage { id, error }) => return Response::error(Error::invalid_request(error), id),
    };
    let relayed_as = target::relayed_method(&method).unwrap_or(Method::CallTool);
    let request = match context.framing.check(&method, &params) {
        Ok(version) => Request { message, id, relayed_as, version, params, reading_time: stopwatch.elapsed() },
        Err(error) => return Response::error(error, Some(id)),
    };

    let is_modern = request.version.is_modern();
    let answer = match &*method {
        "tools/call" => {
            // A call is charged for its time only if it fails, which its handler and its steps see to.
            stopwatch.cancel();
            calls::handle(server, context, &request).await
        }
        "tools/list" => methods::list_tools(server, context, &request),
        "server/discover" if is_modern => Ok(methods::discover(context, &request)),
        "subscriptions/listen" if is_modern => {
            drop(stopwatch);
            Box::pin(methods::subscribe(server, context, &request)).await
        }
        "initialize" if !is_modern => methods::initialize(context, &request),
        "ping" if !is_modern => Ok(methods::ping(&request)),
        // The future is boxed, so that tool calls do not hold the room that it needs.
        _ if offerings::are_served(context) => {
            Box::pin(handle_offering(server, context, &method, &request, stopwatch)).await
        }
        _ => Err(Error::no_such_method(&method, request.version)),
    };
    answer.unwrap_or_else(|error| Response::error(error, Some(request.id)))
}

/// Answers the methods that an endpoint has only if there is an MCP server behind it.
async fn handle_offering(
    server: &Arc<Server>,
    context: &Context<'_>,
    method: &str,
    request: &Request<'_>,
    stopwatch: Stopwatch<'_>,
) -> Result<Response, Error> {
    let is_modern = request.version.is_modern();
    match method {
        "prompts/get" | "resources/read" | "completion/complete" => {
            drop(stopwatch);
            calls::handle(server, context, request).await
        }
        "prompts/list" => offerings::list(server, context, request, OfferList::Prompts),
        "resources/list" => offerings::list(server, context, request, OfferList::Resources),
        "resources/templates/list" => offerings::list(server, context, request, OfferList::Templates),
        "resources/subscribe" if !is_modern => {
            drop(stopwatch);
            offerings::subscribe(server, context, request).await
        }
        "resources/unsubscribe" if !is_modern => offerings::unsubscribe(server, context, request),
        "logging/setLevel" if !is_modern => offerings::set_log_level(server, context, request),
        _ => Err(Error::no_such_method(method, request.version)),
    }
}

/// Answers a batch. Each element is checked and charged as if it had come alone.
async fn handle_batch(server: &Arc<Server>, context: &Context<'_>, batch: Node<'_>) -> Response {
    if let Err(error) = check_batch(context, batch) {
        return Response::error(error, None);
    }
    // The answer is one array, so nothing can be sent ahead of it.
    let context = Context { accepts_events: false, ..context.clone() };
    let account = server.account(&context);
    let mut out = Vec::new();
    let mut memory = Reservation::default();
    for element in batch.items() {
        // A batch holds many messages, so it is expensive however small it is.
        let moved = account.move_to_worker_to_read(element.raw().as_bytes()).await;
        let admitted = moved.map_err(|no_room| Error::no_room(REQUEST_REFUSED, no_room));
        let response = match admitted.and_then(|()| check_batch_element(&context, element, out.len())) {
            Ok(()) => handle_message(server, &context, element, account.stopwatch()).await,
            Err(error) => Response::error(error, id_of(element)),
        };
        // The copy gives back the memory that the message was charged, which the batch then takes.
        let Some(mut message) = response.into_message().map(Vec::from) else { continue };
        if let Err(no_room) = account.grow(&mut memory, out.len() + message.len()) {
            message = Error::no_room("the request may have run, and its answer was dropped", no_room)
                .to_message(id_of(element));
        }
        out.push(if out.is_empty() { b'[' } else { b',' });
        out.extend(message);
    }
    if out.is_empty() {
        return Response::Nothing;
    }
    out.push(b']');
    Response::Message(memory.attach(out), ResponseKind::Answered)
}

fn check_batch(context: &Context<'_>, batch: Node<'_>) -> Result<(), Error> {
    if !matches!(context.framing.version(), Ok(Version::V2025_03_26)) {
        return Err(Error::invalid_request("only revision 2025-03-26 has batches"));
    }
    let max_messages = context.catalog.gateway.limits.batch;
    if !(1..=max_messages).contains(&batch.items().count()) {
        return Err(Error::invalid_request(format_args!("a batch holds from 1 to {max_messages} messages")));
    }
    Ok(())
}

/// Checks that an element may run, after those before it have given `result_bytes` of results.
fn check_batch_element(context: &Context<'_>, element: Node<'_>, result_bytes: usize) -> Result<(), Error> {
    if matches!(element.get_str("method").as_deref(), Some("initialize" | "subscriptions/listen")) {
        return Err(Error::invalid_request("this method cannot be part of a batch"));
    }
    if result_bytes > context.catalog.gateway.limits.reply_bytes {
        return Err(Error::invalid_request("the batch's results are too large, so this was not run; send it alone"));
    }
    Ok(())
}
