//! Takes a server's response apart into blocks of content, which are then sanitized and cut like any API's.

use std::time::SystemTime;

use http::StatusCode;
use serde_json::Value;

use super::offerings::Method;
use super::plan::McpPlan;
use super::questions::Questions;
use super::shared_names;
use crate::backend::context::SendContext;
use crate::config::Risk;
use crate::json::{self, Kind, Node};
use crate::mcp_client::{MAX_COPIED_VALUES, Message, Subscription};
use crate::protocol::jsonrpc::{self, fields};
use crate::protocol::{Abilities, codes};
use crate::text;
use crate::tool::{Answer, Content, Decoded, Envelope, Failure, FailureCode, Frame, FrameKind, Members};
use crate::upstream::Verdict;

const MAX_ERROR_MESSAGE_BYTES: usize = 1000;
/// The protocol's own keys of `_meta` speak of the server's connection, and not of the result.
const PROTOCOL_PREFIX: &str = "io.modelcontextprotocol/";

pub enum McpReply {
    Decoded(Decoded),
    Interrupted(Box<Interruption>),
}

/// A reply that is not a result, and that only the protocol's own handlers can pass on.
pub enum Interruption {
    Questions(Questions),
    Subscribed(Box<Subscription>),
    Error(RelayedError),
}

/// A JSON-RPC error whose code tells the client what to do.
pub struct RelayedError {
    pub code: i32,
    pub message: String,
    /// This is kept only where the protocol says what it holds.
    pub data: Option<Value>,
}

impl RelayedError {
    /// Returns whether the request was at fault, as when it names a resource that does not exist.
    pub fn is_about_params(&self) -> bool {
        is_about_params(self.code)
    }
}

fn is_about_params(code: i32) -> bool {
    matches!(code, codes::INVALID_PARAMS | codes::RESOURCE_NOT_FOUND)
}

/// Why a server's result cannot be passed on.
#[derive(Debug, thiserror::Error)]
enum Unusable {
    #[error("its result lacks what the method must give")]
    Malformed,
    #[error("its result has more than {MAX_COPIED_VALUES} keys and values beside its structured content")]
    TooManyParts,
}

pub fn response(response: &Message, plan: &McpPlan, context: &SendContext<'_>) -> McpReply {
    let result = match response.outcome() {
        Ok(result) => result,
        Err(error) => return of_error(error, plan.method, context),
    };
    let promises_structure = plan.promises_structure && !context.client.is_through_execute;
    let envelope = Envelope { promises_structure, ..Envelope::default() };
    let decoder = Decoder { shared_as: context.client.shared_as, answer: Answer::default(), envelope };
    McpReply::Decoded(match decoder.decode(result, plan) {
        Ok(answer) => Decoded::Answer(answer),
        Err(why) => {
            let message = format!("The server answered `{}`, but {why}.", plan.method.name());
            let failure =
                Failure::new(FailureCode::UpstreamError, message, "Check what took effect before you repeat the call.");
            Decoded::Error { failure, body: Some(Content::Json(result.compact().into())) }
        }
    })
}

/// Decodes an HTTP error that holds no JSON-RPC response.
pub fn refusal(status: StatusCode, verdict: Verdict, body: &[u8], risk: Risk) -> McpReply {
    let next_step = match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            "Tell the user; the server refuses the gateway's credential."
        }
        StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND => "Read `body`, and correct the call.",
        _ if status.is_server_error() && risk != Risk::Read => "Check whether it took effect before you repeat it.",
        _ => "Try again later.",
    };
    let mut failure = Failure::new(FailureCode::UpstreamError, format!("The server answered {status}."), next_step);
    failure.status = Some(status.as_u16());
    if let Verdict::Busy { retry_after: Some(wait) } | Verdict::Outage { retry_after: Some(wait) } = verdict {
        failure.retry_at = SystemTime::now().checked_add(wait);
    }
    let text = String::from_utf8_lossy(body);
    let body = match json::compact(&text) {
        Ok(json) => Some(Content::Json(json.into())),
        Err(_) if text.is_empty() => None,
        Err(_) => Some(Content::Text(text.to_string())),
    };
    McpReply::Decoded(Decoded::Error { failure, body })
}

fn of_error(error: Node<'_>, method: Method, context: &SendContext<'_>) -> McpReply {
    let client = context.client;
    let code = jsonrpc::error_code(error).unwrap_or(codes::INTERNAL_ERROR);
    let masks = context.results.masks();
    let message = masks.shorten(&error.get_str("message").unwrap_or_default(), MAX_ERROR_MESSAGE_BYTES).into_owned();
    let asks_something_of_client = match code {
        codes::MISSING_CAPABILITY => client.is_modern,
        codes::URL_ELICITATION_REQUIRED => !client.is_modern && client.audience.abilities.contains(Abilities::URLS),
        _ => false,
    };
    let is_relayed = asks_something_of_client || (method != Method::CallTool && is_about_params(code));
    if is_relayed && !context.results.is_hidden_field_in(error.raw()) {
        let data = error
            .get("data")
            .filter(|data| asks_something_of_client && data.size() <= MAX_COPIED_VALUES)
            .and_then(|data| match masks.in_json(data.raw()) {
                Some(masked) => serde_json::from_str(&masked).ok(),
                None => Some(data.to_value()),
            });
        return McpReply::Interrupted(Box::new(Interruption::Error(RelayedError { code, message, data })));
    }
    let next_step = match code {
        codes::INVALID_PARAMS => "Correct the arguments, then call the tool again.",
        codes::URL_ELICITATION_REQUIRED => "Ask the user to open the link in `body`, then call the tool again.",
        codes::MISSING_CAPABILITY => "Tell the user; this needs a client that can answer the server's questions.",
        _ => "Read `body`, and check what took effect before you repeat the call.",
    };
    let failure =
        Failure::new(FailureCode::UpstreamError, format!("The server answered with the error {code}."), next_step);
    McpReply::Decoded(Decoded::Error { failure, body: Some(Content::Json(error.compact().into())) })
}

struct Decoder<'a> {
    /// This is the API's name, where all APIs are served together.
    shared_as: Option<&'a str>,
    answer: Answer,
    /// Its frames end with the last block that needs one, so that a result of plain text has none.
    envelope: Envelope,
}

impl Decoder<'_> {
    fn decode(mut self, result: Node<'_>, plan: &McpPlan) -> Result<Answer, Unusable> {
        // Structured content stays text, and all else may be copied. The limit also bounds the number of blocks.
        let uncopied = if result.size() > MAX_COPIED_VALUES { result.get("structuredContent") } else { None };
        if result.size() - uncopied.map_or(0, Node::size) > MAX_COPIED_VALUES {
            return Err(Unusable::TooManyParts);
        }
        match plan.method {
            Method::CallTool => self.tool_result(result)?,
            Method::ReadResource => {
                for resource in list(result.get("contents"))? {
                    self.resource(resource, Members::new(), None)?;
                }
                self.keep_meta(result.get("_meta"));
            }
            Method::GetPrompt => {
                for message in list(result.get("messages"))? {
                    let role = message.get_str("role").ok_or(Unusable::Malformed)?;
                    self.block(message.get("content").ok_or(Unusable::Malformed)?, Some(role.into()))?;
                }
                if let Some(description) = result.get_str("description") {
                    self.envelope.members.insert("description".into(), description.into());
                }
                self.keep_meta(result.get("_meta"));
            }
            Method::Complete => {
                let completion =
                    result.get("completion").filter(|completion| completion.is_object()).ok_or(Unusable::Malformed)?;
                self.answer.blocks.push(Content::Json(completion.compact().into()));
            }
            Method::Subscribe => {}
        }
        let Self { mut answer, mut envelope, .. } = self;
        let is_plain = envelope.frames.is_empty() && envelope.structured.is_none() && envelope.members.is_empty();
        if !is_plain || envelope.is_error {
            envelope.frames.resize_with(answer.blocks.len(), Frame::default);
            answer.envelope = Some(Box::new(envelope));
        }
        Ok(answer)
    }

    fn tool_result(&mut self, result: Node<'_>) -> Result<(), Unusable> {
        let [content, structured, is_error, meta] =
            fields(Some(result), ["content", "structuredContent", "isError", "_meta"]);
        self.envelope.structured = structured.filter(|value| !value.is_null()).map(|value| value.compact().into());
        self.envelope.is_error = is_error.is_some_and(|flag| flag.raw() == "true");
        self.keep_meta(meta);
        if content.is_some() || self.envelope.structured.is_none() {
            for block in list(content)? {
                self.block(block, None)?;
            }
        }
        // Many clients show a model only the blocks.
        if self.answer.blocks.is_empty()
            && let Some(structured) = &self.envelope.structured
        {
            self.answer.blocks.push(Content::Json(structured.clone()));
        }
        Ok(())
    }

    fn keep_meta(&mut self, meta: Option<Node<'_>>) {
        let mut kept = Members::new();
        for (key, value) in meta.into_iter().flat_map(Node::members) {
            if !key.starts_with(PROTOCOL_PREFIX) {
                kept.insert(key.into(), value.to_value());
            }
        }
        if kept.is_empty() {
            return;
        }
        let mut kept = Value::Object(kept);
        if let Some(api) = self.shared_as {
            shared_names::rewrite_app_uris(api, &mut kept);
        }
        self.envelope.members.insert("_meta".into(), kept);
    }

    fn block(&mut self, block: Node<'_>, role: Option<String>) -> Result<(), Unusable> {
        let [block_type, text] = fields(Some(block), ["type", "text"]);
        let common = || members(block, &["annotations", "_meta"]);
        match &*block_type.ok_or(Unusable::Malformed)?.text() {
            "text" => {
                let content = Content::Text(text.and_then(Node::as_str).ok_or(Unusable::Malformed)?.into());
                // The object, two keys and two values are all that a plain block has.
                if block.size() == 5 && role.is_none() {
                    self.answer.blocks.push(content);
                } else {
                    self.push(content, Frame { kind: FrameKind::Text, members: common(), role });
                }
            }
            "image" | "audio" => {
                let members = members(block, &["type", "annotations", "_meta"]);
                self.push(bytes(block, "data")?, Frame { kind: FrameKind::Media, members, role });
            }
            "resource" => self.resource(block.get("resource").ok_or(Unusable::Malformed)?, common(), role)?,
            "resource_link" => {
                let uri = self.uri_of(block)?;
                let keys = ["name", "title", "description", "mimeType", "size", "icons", "annotations", "_meta"];
                let mut members = members(block, &keys);
                members.insert("uri".into(), uri.clone().into());
                self.push(Content::Text(uri), Frame { kind: FrameKind::Link, members, role });
            }
            // A client would refuse the whole result for a block of a type that it does not know.
            _ => self.push(Content::Json(block.compact().into()), Frame { role, ..Frame::default() }),
        }
        Ok(())
    }

    fn resource(&mut self, resource: Node<'_>, around: Members, role: Option<String>) -> Result<(), Unusable> {
        let content = match resource.get_str("text") {
            Some(text) => Content::Text(text.into()),
            None => bytes(resource, "blob")?,
        };
        let mut own = members(resource, &["mimeType", "_meta"]);
        own.insert("uri".into(), self.uri_of(resource)?.into());
        self.push(content, Frame { kind: FrameKind::Resource(own), members: around, role });
        Ok(())
    }

    fn uri_of(&self, resource: Node<'_>) -> Result<String, Unusable> {
        let own = resource.get_str("uri").ok_or(Unusable::Malformed)?;
        Ok(match self.shared_as {
            Some(api) => shared_names::uri(api, &own),
            None => own.into(),
        })
    }

    fn push(&mut self, content: Content, frame: Frame) {
        self.envelope.frames.resize_with(self.answer.blocks.len(), Frame::default);
        self.envelope.frames.push(frame);
        self.answer.blocks.push(content);
    }
}

fn list<'a>(value: Option<Node<'a>>) -> Result<impl Iterator<Item = Node<'a>>, Unusable> {
    // Go writes an empty list as null.
    value.filter(|value| value.kind() == Kind::Array || value.is_null()).map(Node::items).ok_or(Unusable::Malformed)
}

/// Copies the members that the protocol defines. Any other could carry what config hides.
fn members(object: Node<'_>, keys: &[&str]) -> Members {
    let known = object.members().filter(|(key, value)| keys.contains(&&**key) && !value.is_null());
    known.map(|(key, value)| (key.into_owned(), value.to_value())).collect()
}

fn bytes(object: Node<'_>, key: &str) -> Result<Content, Unusable> {
    let encoded = object.get_str(key).ok_or(Unusable::Malformed)?;
    let bytes = text::decode_base64(&encoded).ok_or(Unusable::Malformed)?;
    let media_type = object.get_str("mimeType").unwrap_or("application/octet-stream".into());
    Ok(Content::Bytes { media_type: media_type.into(), bytes: bytes.into() })
}
