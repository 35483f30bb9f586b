//! The handler of `tools/call`.
//!
//! A call usually borrows all that it needs from its request, and is answered with one message. A call
//! whose client asks for progress may be answered with a stream, which outlives the request, so it works
//! on a copy.

use std::future::ready;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;

use super::call_stream::CallStream;
use super::cancel::unless_cancelled;
use super::context::Context;
use super::error::Error;
use super::framing::Framing;
use super::jsonrpc::fields;
use super::request::{Meta, Params, Request};
use super::response::{MessageStream, Response};
use super::response_kind::ResponseKind;
use super::results::{self, ResultWriter};
use super::server::Server;
use super::version::Version;
use crate::access::{Caller, EndpointKind};
use crate::backend::Events;
use crate::budget::{Account, NoRoom, Reservation};
use crate::call::{Call, Elicitation, Outcome, Stop};
use crate::catalog::Catalog;
use crate::json::{Node, Tree};
use crate::telemetry::meters;
use crate::telemetry::trace::Trace;
use crate::tool::{Failure, FailureCode, ToolResult};

/// A larger copy would take memory that the call itself may need.
const MAX_COPY_BYTES: usize = 1 << 20;

/// Handles `tools/call`.
pub async fn handle(server: &Arc<Server>, context: &Context<'_>, request: &Request<'_>) -> Result<Response, Error> {
    if context.accepts_events
        && let Some(token) = request.params.meta.progress_token
        // Progress is optional, so a call whose copy is large or finds no room goes without it.
        && size_of_copy(request) <= MAX_COPY_BYTES
        && let Ok(memory) = server.account(context).reserve(size_of_copy(request))
    {
        // The future is boxed, so that other calls do not hold the room that this one needs.
        return Ok(Box::pin(run_with_progress(server, context, request, token, memory)).await);
    }
    run(server, context, request, Events::default()).await
}

/// Runs the call to its end, unless the client cancels it, and returns the one message that answers it.
async fn run(server: &Server, context: &Context<'_>, request: &Request<'_>, events: Events) -> Result<Response, Error> {
    let params = &request.params;
    let tree = request.message.tree();
    let held_bytes = tree.text().len() + tree.owned_bytes();
    let account = server.account(context).holding(held_bytes);
    let Some(name) = params.name.as_deref() else {
        account.charge(request.reading_time);
        return Err(Error::wrong_param("name", "a string"));
    };
    let request_state = params.request_state.and_then(Node::as_str);
    let request_id = request.id.text();
    let call = Call {
        elicitation: elicitation(request, request_state.as_deref()),
        trace: stated_trace(&params.meta).or_else(|| context.trace.clone()),
        // Only since 2026-07-28 does a client cancel by hanging up.
        finishes_writes: !request.version.is_modern(),
        request_id: &request_id,
        session: context.session,
        events,
        held_bytes,
        ..Call::new(context.view(), name, params.arguments)
    };
    let registration = server.register(context, request.id);
    match unless_cancelled(registration.as_ref(), pin!(server.services.call(&call))).await {
        Some(outcome) => respond(outcome, name, request, account),
        None => Ok(Response::Nothing),
    }
}

fn respond(outcome: Outcome, tool: &str, request: &Request<'_>, account: Account<'_>) -> Result<Response, Error> {
    if outcome.is_err() {
        account.charge(request.reading_time);
    }
    let mut writer = ResultWriter::new(request);
    let failure = match outcome {
        Ok(result) => {
            writer.tool_result(&result, tool);
            let is_of_write = result.is_of_write;
            // The result may hold the reply, whose memory the message is about to need.
            drop(result);
            match Response::charged(writer.finish(), ResponseKind::Answered, account) {
                Ok(response) => return Ok(response),
                Err(no_room) if is_of_write => return Ok(write_without_result(no_room, tool, request)),
                Err(no_room) => result_not_held(no_room),
            }
        }
        Err(Stop::AskPerson(question)) => {
            match Response::charged(writer.finish_with_question(&question), ResponseKind::Answered, account) {
                Ok(response) => return Ok(response),
                Err(no_room) => Failure::no_room_to_send(no_room),
            }
        }
        Err(Stop::Failed(failure)) => failure,
        Err(Stop::LacksScope(scopes)) => return Err(Error::lacks_scope(scopes)),
        Err(Stop::Unknown(nearest)) => return Err(Error::unknown_tool(tool, nearest.as_deref())),
        Err(Stop::Previewed(_)) => unreachable!("MCP has no way to ask for a preview"),
    };
    Ok(failure_response(&failure, request))
}

fn failure_response(failure: &Failure, request: &Request<'_>) -> Response {
    let mut writer = ResultWriter::new(request);
    writer.failure(failure);
    let kind = failure.rate_limit.map_or(ResponseKind::Answered, ResponseKind::RateLimited);
    Response::Message(writer.finish().into(), kind)
}

fn write_without_result(no_room: NoRoom, tool: &str, request: &Request<'_>) -> Response {
    let note = format!("The call succeeded, so do not repeat it. Only its result was dropped: {no_room}.");
    let mut writer = ResultWriter::new(request);
    writer.tool_result(&ToolResult::of_write(note), tool);
    Response::Message(writer.finish().into(), ResponseKind::Answered)
}

fn result_not_held(no_room: NoRoom) -> Failure {
    let code = match no_room {
        NoRoom::Now => FailureCode::Overloaded,
        NoRoom::Ever { .. } => FailureCode::ReplyTooLarge,
    };
    meters::count_refusal(code.label());
    let message = format!("The call succeeded, but its result was dropped: {no_room}.");
    Failure::new(code, message, "Wait, or ask for less.")
}

/// Returns the trace that a request names in its `_meta`.
fn stated_trace(meta: &Meta<'_>) -> Option<Trace> {
    let parent = meta.trace_parent?.text();
    let state = meta.trace_state.map(Node::text);
    Trace::parse(&parent, state.as_deref())
}

/// Works out whether the client can put a question to its user, and whether this request brings the answer.
fn elicitation<'a>(request: &Request<'_>, request_state: Option<&'a str>) -> Elicitation<'a> {
    // Only 2026-07-28 lets a call ask a question without a session to hold it.
    if !request.version.is_modern() || !shows_forms(&request.params.meta) {
        return Elicitation::Unsupported;
    }
    let Some(answer) = request.params.input_responses.and_then(|responses| responses.get(results::APPROVAL)) else {
        return Elicitation::Supported;
    };
    match answer.get_str("action").as_deref() {
        Some("accept") => Elicitation::Accepted { state: request_state.unwrap_or_default() },
        Some("decline") => Elicitation::Declined,
        _ => Elicitation::Dismissed,
    }
}

fn shows_forms(meta: &Meta<'_>) -> bool {
    let Some(modes) = meta.capabilities.and_then(|capabilities| capabilities.get("elicitation")) else {
        return false;
    };
    // An empty capability means forms.
    modes.is_object() && (modes.get("form").is_some() || modes.get("url").is_none())
}

/// Runs the call until it ends or sends an event. Only an event makes the response a stream, so a call that
/// is refused keeps the HTTP status and headers that say why.
async fn run_with_progress(
    server: &Arc<Server>,
    context: &Context<'_>,
    request: &Request<'_>,
    token: Node<'_>,
    memory: Reservation,
) -> Response {
    let (events, mut receiver) = Events::channel();
    let mut call = OwnedRequest::copy(server, context, request, memory).run(events).boxed();
    let first_event = tokio::select! {
        biased;
        response = &mut call => {
            // The call may have sent events in the same step in which it ended.
            let Ok(event) = receiver.try_recv() else { return response };
            call = ready(response).boxed();
            event
        }
        Some(event) = receiver.recv() => event,
    };
    let stream = CallStream::new(token, first_event, receiver, call.map(Response::into_message));
    Response::Stream(Box::new(MessageStream::Call(stream)))
}

fn size_of_copy(request: &Request<'_>) -> usize {
    request.message.raw().len() + request.message.tree().owned_bytes()
}

/// A copy of all that [`run`] reads from a request and its context.
struct OwnedRequest {
    server: Arc<Server>,
    catalog: Arc<Catalog>,
    api: Option<String>,
    endpoint_kind: EndpointKind,
    caller: Arc<Caller>,
    session: Option<String>,
    trace: Option<Trace>,
    version: Version,
    reading_time: Duration,
    /// The text of the whole JSON-RPC message.
    message: String,
    _memory: Reservation,
}

impl OwnedRequest {
    fn copy(server: &Arc<Server>, context: &Context<'_>, request: &Request<'_>, memory: Reservation) -> Self {
        Self {
            server: server.clone(),
            catalog: context.catalog.clone(),
            api: context.api.map(str::to_owned),
            endpoint_kind: context.endpoint_kind,
            caller: context.caller.clone(),
            session: context.session.map(str::to_owned),
            trace: context.trace.clone(),
            version: request.version,
            reading_time: request.reading_time,
            message: request.message.raw().to_owned(),
            _memory: memory,
        }
    }

    async fn run(self, events: Events) -> Response {
        let tree = Tree::parse(&self.message, self.catalog.gateway.limits.nesting).expect("the text was parsed before");
        let message = tree.root();
        let [id, params] = fields(Some(message), ["id", "params"]);
        let id = id.expect("a request has an id");
        let params = Params::read(params);
        let request = Request { message, id, version: self.version, params, reading_time: self.reading_time };
        let context = Context {
            catalog: &self.catalog,
            api: self.api.as_deref(),
            endpoint_kind: self.endpoint_kind,
            caller: &self.caller,
            // The credential and the framing have been checked, and the call needs neither.
            credential: None,
            framing: Framing::Stream(Some(self.version)),
            accepts_events: true,
            session: self.session.as_deref(),
            trace: self.trace,
        };
        run(&self.server, &context, &request, events).await.unwrap_or_else(|error| Response::error(error, Some(id)))
    }
}
