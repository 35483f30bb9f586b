//! The MCP methods, for each protocol revision. Transports bring bytes, and take a [`Response`] away.
//!
//! No session is kept: all that a request needs comes with it.

mod cancel;
mod change_stream;
mod jsonrpc;
mod results;
mod version;

use std::pin::pin;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::access::{Audience, Caller, EndpointKind};
use crate::call::{Call, Elicitation, Outcome, Services};
use crate::catalog::{Catalog, CatalogHandle, CatalogView};
use crate::json::{Kind, Node, Tree};
use crate::telemetry::trace::Trace;
use cancel::{Cancellations, Registration, unless_cancelled};
pub use change_stream::ChangeStream;
use change_stream::Subscription;
pub use jsonrpc::{Error, ResponseKind};
use jsonrpc::{Message, fields};
use results::ResultWriter;
use version::{CAPABILITIES_KEY, VERSION_KEY};
pub use version::{Framing, Version};

pub struct Server {
    pub catalog_handle: Arc<CatalogHandle>,
    pub services: Arc<Services>,
    /// Ends every listener's stream.
    pub closing: CancellationToken,
    cancellations: Arc<Cancellations>,
}

/// Who sent a message, and where.
pub struct Context<'a> {
    pub catalog: &'a Catalog,
    /// `None` where all APIs are served together.
    pub api: Option<&'a str>,
    pub endpoint_kind: EndpointKind,
    pub caller: &'a Arc<Caller>,
    /// What made the caller known, which a stream presents again for as long as it is open.
    pub credential: Option<(&'a str, Audience<'a>)>,
    pub framing: Framing<'a>,
    /// Scopes request ids for cancellation. It gives no authority.
    pub session: Option<&'a str>,
    /// From the transport. One in `_meta` is nearer to the call, and wins.
    pub trace: Option<Trace>,
}

pub enum Response {
    /// The message was a notification, or a request that was cancelled.
    Nothing,
    Message(Vec<u8>, ResponseKind),
    Stream(Box<ChangeStream>),
}

impl<'a> Context<'a> {
    fn view(&self) -> CatalogView<'a> {
        CatalogView::new(self.catalog, self.api, self.caller, self.endpoint_kind)
    }
}

impl Error {
    pub fn into_response(self, id: Option<Node<'_>>) -> Response {
        let mut out = Vec::new();
        self.write(&mut out, id);
        Response::Message(out, self.verdict)
    }
}

impl Server {
    pub fn new(catalog_handle: Arc<CatalogHandle>, services: Arc<Services>) -> Arc<Self> {
        Arc::new(Self { catalog_handle, services, closing: CancellationToken::new(), cancellations: Arc::default() })
    }

    pub async fn handle(self: &Arc<Self>, context: &Context<'_>, body: &[u8]) -> Response {
        let Ok(text) = simdutf8::basic::from_utf8(body) else {
            return Error::parse("the text is not UTF-8").into_response(None);
        };
        match Tree::parse(text.trim_start_matches('\u{feff}'), context.catalog.gateway.limits.nesting) {
            Ok(tree) if tree.root().kind() == Kind::Array => Box::pin(self.batch(context, tree.root())).await,
            Ok(tree) => self.message(context, tree.root()).await,
            Err(error) => Error::parse(&format!("{error}, at byte {}", error.offset)).into_response(None),
        }
    }

    /// The stream on which revisions before 2026-07-28 hear of changes.
    pub fn listen(self: &Arc<Self>, context: &Context<'_>) -> ChangeStream {
        ChangeStream::new(self, context, None)
    }

    /// Each element is checked and charged as if it had come alone.
    async fn batch(self: &Arc<Self>, context: &Context<'_>, batch: Node<'_>) -> Response {
        let limits = &context.catalog.gateway.limits;
        if !matches!(context.framing.version(), Ok(Version::V2025_03_26)) {
            return Error::invalid_request("only revision 2025-03-26 has batches").into_response(None);
        }
        if !(1..=limits.batch).contains(&batch.items().count()) {
            return Error::invalid_request(&format!("a batch holds from 1 to {} messages", limits.batch))
                .into_response(None);
        }
        let mut out = Vec::new();
        for element in batch.items() {
            let refuse =
                |why| Error::invalid_request(why).into_response(element.get("id").filter(|id| !id.is_container()));
            let response = match element.get_str("method").as_deref() {
                Some("initialize" | "subscriptions/listen") => refuse("this method cannot be part of a batch"),
                _ if out.len() > limits.reply_bytes => {
                    refuse("the batch's results are too large, so this was not run; send it alone")
                }
                _ => self.message(context, element).await,
            };
            if let Response::Message(message, _) = response {
                out.push(if out.is_empty() { b'[' } else { b',' });
                out.extend(message);
            }
        }
        if out.is_empty() {
            return Response::Nothing;
        }
        out.push(b']');
        Response::Message(out, ResponseKind::Answered)
    }

    async fn message(self: &Arc<Self>, context: &Context<'_>, node: Node<'_>) -> Response {
        match Message::read(node) {
            Ok(Some(Message { id: Some(id), method, params })) => self
                .request(context, id, &method.text(), params)
                .await
                .unwrap_or_else(|error| error.into_response(Some(id))),
            Ok(Some(Message { method, params, .. })) if method.is_text("notifications/cancelled") => {
                if let (Some(session), [Some(id)]) = (context.session, fields(params, ["requestId"])) {
                    self.cancellations.cancel((&context.caller.id, session, id.raw()));
                }
                Response::Nothing
            }
            Ok(_) => Response::Nothing,
            Err((id, error)) => error.into_response(id),
        }
    }

    async fn request(
        self: &Arc<Self>,
        context: &Context<'_>,
        id: Node<'_>,
        method: &str,
        params: Option<Node<'_>>,
    ) -> Result<Response, Error> {
        let [name, arguments, meta, responses, state] =
            fields(params, ["name", "arguments", "_meta", "inputResponses", "requestState"]);
        let [stated, capabilities, parent, trace_state] =
            fields(meta, [VERSION_KEY, CAPABILITIES_KEY, "traceparent", "tracestate"]);
        let name = name.and_then(Node::as_str).filter(|_| method == "tools/call");
        let version = context.framing.check(method, name.as_deref(), stated, capabilities)?;
        let param = |key| params.and_then(|params| params.get(key)).filter(|value| !value.is_null());

        let (mut out, mut verdict) = (Vec::with_capacity(4096), ResponseKind::Answered);
        jsonrpc::begin(&mut out, id.raw(), "result");
        out.push(b'{');
        let mut writer = ResultWriter { out: &mut out, version };
        match (method, version.is_modern()) {
            ("tools/call", _) => {
                let name = name.ok_or_else(|| Error::invalid_params("Invalid params: `name` must be a string"))?;
                let (state, request_id) = (state.and_then(Node::as_str), id.text());
                let trace =
                    parent.and_then(|parent| Trace::parse(&parent.text(), trace_state.map(Node::text).as_deref()));
                let call = Call {
                    elicitation: elicitation(version, capabilities, responses, state.as_deref()),
                    trace: trace.or_else(|| context.trace.clone()),
                    request_id: &request_id,
                    session: context.session,
                    ..Call::new(context.view(), &name, arguments)
                };
                match unless_cancelled(self.register(context, id).as_ref(), pin!(self.services.call(&call))).await {
                    Some(Outcome::Done(result)) => writer.tool_result(&result, &name),
                    Some(Outcome::Failed(failure)) => {
                        writer.failure(&failure);
                        verdict = failure.rate_limit.map_or(verdict, ResponseKind::RateLimited);
                    }
                    Some(Outcome::AskPerson(question)) => {
                        writer.ask_person(&question);
                        return Ok(Response::Message(out, verdict));
                    }
                    Some(Outcome::LacksScope(scopes)) => return Err(Error::lacks_scope(scopes)),
                    Some(Outcome::Unknown(near)) => return Err(unknown_tool(&name, near)),
                    Some(Outcome::Previewed(_)) => unreachable!("MCP has no way to ask for a preview"),
                    None => return Ok(Response::Nothing),
                }
            }
            ("tools/list", _) if param("cursor").is_some_and(|cursor| !cursor.is_text("")) => {
                return Err(Error::invalid_params("Invalid cursor: the list has one page"));
            }
            ("tools/list", _) => writer.tools(context.view()),
            ("server/discover", true) => writer.discover(context.view()),
            ("subscriptions/listen", true) => {
                let filter = param("notifications").filter(|filter| filter.is_object());
                let filter =
                    filter.ok_or_else(|| Error::invalid_params("Invalid params: `notifications` must be an object"))?;
                let wants_tools = filter.get("toolsListChanged").is_some_and(|wanted| wanted.raw() == "true");
                let subscription = Subscription {
                    id: id.raw().into(),
                    wants_tools,
                    is_acknowledged: false,
                    cancellation: self.register(context, id),
                };
                return Ok(Response::Stream(ChangeStream::new(self, context, Some(subscription)).into()));
            }
            ("initialize", false) => {
                let wanted = param("protocolVersion").and_then(Node::as_str);
                let version = Version::negotiate(
                    &wanted
                        .ok_or_else(|| Error::invalid_params("Invalid params: `protocolVersion` must be a string"))?,
                );
                writer.initialize(version, context.view());
                verdict = ResponseKind::Initialized(version);
            }
            ("ping", false) => {}
            _ => return Err(Error::no_such_method(method, version)),
        }
        writer.finish();
        Ok(Response::Message(out, verdict))
    }

    fn register(&self, context: &Context<'_>, id: Node<'_>) -> Option<Registration> {
        Some(self.cancellations.register((&context.caller.id, context.session?, id.raw())))
    }
}

/// Only 2026-07-28 lets a call ask a question without a session to hold it.
fn elicitation<'a>(
    version: Version,
    capabilities: Option<Node<'_>>,
    responses: Option<Node<'_>>,
    state: Option<&'a str>,
) -> Elicitation<'a> {
    let elicitation =
        capabilities.and_then(|capabilities| capabilities.get("elicitation")).filter(|declared| declared.is_object());
    // An empty capability means forms.
    let shows_forms = elicitation.is_some_and(|modes| modes.get("form").is_some() || modes.get("url").is_none());
    match responses.and_then(|responses| responses.get(results::APPROVAL)) {
        _ if !version.is_modern() || !shows_forms => Elicitation::Unsupported,
        Some(answer) => Elicitation::Answered {
            approves: answer.get("action").is_some_and(|action| action.is_text("accept")),
            state: state.unwrap_or_default(),
        },
        None => Elicitation::Supported,
    }
}

fn unknown_tool(name: &str, near: Option<String>) -> Error {
    let hint = near.map(|near| format!(". Did you mean {near}?")).unwrap_or_default();
    Error::invalid_params(format!("Unknown tool: {}{hint}", crate::text::shorten(name, 100)))
}
