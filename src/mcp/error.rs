//! The JSON-RPC errors that this server sends, with their codes.

use std::fmt::Display;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use super::response_kind::ResponseKind;
use crate::backend::mcp::RelayedError;
use crate::budget::NoRoom;
use crate::call::{Absence, Stop};
use crate::json::{self, Node};
use crate::protocol::Version;
use crate::protocol::codes::{
    HEADER_MISMATCH, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, MISSING_CAPABILITY,
    PARSE_ERROR, RESOURCE_NOT_FOUND, UNSUPPORTED_VERSION,
};
use crate::protocol::jsonrpc;
use crate::telemetry::meters;
use crate::text;
use crate::tool::FailureCode;

/// MCP defines no code for a missing scope, and leaves those outside JSON-RPC's range to applications.
const INSUFFICIENT_SCOPE: i32 = 403;
/// This is the code for a lack of memory, named after the HTTP status in the same way.
const OVERLOADED: i32 = 503;

/// An error quotes at most this much of what the client sent.
const MAX_QUOTED: usize = 100;

/// The `error` member of a response.
#[derive(Debug, Serialize)]
pub struct Error {
    code: i32,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Box<Value>>,
    #[serde(skip)]
    pub(super) kind: ResponseKind,
}

impl Error {
    fn new(code: i32, message: impl Into<String>, kind: ResponseKind) -> Self {
        Self { code, message: message.into(), data: None, kind }
    }

    pub(super) fn not_utf8() -> Self {
        Self::new(PARSE_ERROR, "Parse error: the text is not UTF-8", ResponseKind::Malformed)
    }

    pub(super) fn not_json(error: &json::SyntaxError) -> Self {
        Self::new(PARSE_ERROR, format!("Parse error: {error}, at byte {}", error.offset), ResponseKind::Malformed)
    }

    /// Returns the error for a request that is refused as a whole, by a transport or by the rules of JSON-RPC.
    pub fn invalid_request(why: impl Display) -> Self {
        Self::new(INVALID_REQUEST, format!("Invalid request: {why}"), ResponseKind::Malformed)
    }

    pub(super) fn no_such_method(method: &str, version: Version) -> Self {
        let kind = if version.is_modern() { ResponseKind::NoSuchMethod } else { ResponseKind::Answered };
        Self::new(METHOD_NOT_FOUND, format!("Method not found: {}", text::shorten(method, MAX_QUOTED)), kind)
    }

    /// Returns the error for a member of `params` that is not what it must be, such as "a string".
    pub(super) fn wrong_param(name: &str, expected: &str) -> Self {
        Self::new(INVALID_PARAMS, format!("Invalid params: `{name}` must be {expected}"), ResponseKind::Answered)
    }

    pub(super) fn invalid_cursor() -> Self {
        Self::new(INVALID_PARAMS, "Invalid cursor: the list has one page", ResponseKind::Answered)
    }

    pub(super) fn unknown_tool(name: &str, absence: &Absence) -> Self {
        let name = text::shorten(name, MAX_QUOTED);
        let message = match absence {
            Absence::NotEnabled => format!("The tool {name} is not enabled here."),
            Absence::Unknown { nearest: Some(nearest) } => format!("Unknown tool: {name}. Did you mean {nearest}?"),
            Absence::Unknown { nearest: None } => format!("Unknown tool: {name}"),
        };
        Self::new(INVALID_PARAMS, message, ResponseKind::Answered)
    }

    pub(super) fn unknown_prompt(name: &str) -> Self {
        Self::new(
            INVALID_PARAMS,
            format!("Unknown prompt: {}", text::shorten(name, MAX_QUOTED)),
            ResponseKind::Answered,
        )
    }

    pub(super) fn unknown_resource(uri: &str, version: Version) -> Self {
        let code = if version.is_modern() { INVALID_PARAMS } else { RESOURCE_NOT_FOUND };
        Self {
            data: Some(Box::new(json!({"uri": uri}))),
            ..Self::new(code, "Resource not found", ResponseKind::Answered)
        }
    }

    pub(super) fn relayed(error: RelayedError) -> Self {
        let RelayedError { code, message, data } = error;
        let kind = if code == MISSING_CAPABILITY { ResponseKind::Malformed } else { ResponseKind::Answered };
        Self { code, message, data: data.map(Box::new), kind }
    }

    /// Returns the error for a request that is no tool call, and so has no result that could report a failure.
    ///
    /// `uri` is that of the resource which the request is about, if it is about one.
    pub(super) fn of_stop(stop: Stop, uri: Option<&str>, version: Version) -> Self {
        match (stop, uri) {
            (Stop::LacksScope(scopes), _) => Self::lacks_scope(scopes),
            (Stop::ProtocolError(error), Some(uri)) if error.is_about_params() => {
                Self { message: error.message, ..Self::unknown_resource(uri, version) }
            }
            (Stop::ProtocolError(error), _) => Self::relayed(error),
            (Stop::Failed(failure), _) => {
                let code = if failure.code == FailureCode::InvalidArguments { INVALID_PARAMS } else { INTERNAL_ERROR };
                let kind = failure.rate_limit.map_or(ResponseKind::Answered, ResponseKind::RateLimited);
                Self { code, message: failure.message.clone(), data: Some(Box::new(json!(failure))), kind }
            }
            _ => Self::new(INTERNAL_ERROR, "The request cannot be relayed", ResponseKind::Answered),
        }
    }

    pub(super) fn lacks_scope(scopes: Arc<[String]>) -> Self {
        let message = format!("insufficient_scope: this tool needs {}", scopes.join(" "));
        Self::new(INSUFFICIENT_SCOPE, message, ResponseKind::LacksScope(scopes))
    }

    /// Returns the error for a request or an answer that was refused memory. `what` says which.
    pub fn no_room(what: &str, no_room: NoRoom) -> Self {
        let kind = ResponseKind::NoRoom(no_room);
        match no_room {
            NoRoom::Now => {
                meters::count_refusal(FailureCode::Overloaded.label());
                let mut error = Self::new(OVERLOADED, format!("OVERLOADED: {what}: {no_room}"), kind);
                error.data = Some(Box::new(json!({"code": FailureCode::Overloaded})));
                error
            }
            NoRoom::Ever { .. } => Self::new(INVALID_REQUEST, format!("Invalid request: {what}: {no_room}"), kind),
        }
    }

    pub(super) fn missing_meta(key: &str) -> Self {
        Self::new(INVALID_PARAMS, format!("Invalid params: `_meta` lacks a valid `{key}`"), ResponseKind::Malformed)
    }

    pub(super) fn header_mismatch(header: &str) -> Self {
        let message = format!("Header mismatch: {header} is missing or does not match the body");
        Self::new(HEADER_MISMATCH, message, ResponseKind::Malformed)
    }

    pub(super) fn unsupported_version(requested: &str) -> Self {
        let supported = Version::ALL.map(Version::as_str);
        let data = json!({"supported": supported, "requested": text::shorten(requested, MAX_QUOTED)});
        let mut error = Self::new(UNSUPPORTED_VERSION, "Unsupported protocol version", ResponseKind::Malformed);
        error.data = Some(Box::new(data));
        error
    }

    /// Returns the text of the response that reports this error for the request `id`.
    pub fn to_message(&self, id: Option<Node<'_>>) -> Vec<u8> {
        let mut out = Vec::new();
        match id {
            Some(id) => jsonrpc::begin_response(&mut out, id.raw(), "error"),
            // MCP allows no null `id`, and leaves out one that cannot be told.
            None => out.extend_from_slice(br#"{"jsonrpc":"2.0","error":"#),
        }
        json::write(&mut out, self);
        out.push(b'}');
        out
    }
}
