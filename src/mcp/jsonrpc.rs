//! JSON-RPC 2.0: the envelope of a request, borrowed from its text, and the frames of responses.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use super::Version;
use crate::json::{self, Kind, Node};
use crate::tool::RateLimit;

pub struct Message<'a> {
    /// A notification has none.
    pub id: Option<Node<'a>>,
    pub method: Node<'a>,
    pub params: Option<Node<'a>>,
}

impl<'a> Message<'a> {
    /// `None` for a response, which this server never asks for. An error comes with the id, if one can be told.
    pub fn read(node: Node<'a>) -> Result<Option<Self>, (Option<Node<'a>>, Error)> {
        let [jsonrpc, id, method, params, result, error] =
            fields(Some(node), ["jsonrpc", "id", "method", "params", "result", "error"]);
        let usable_id = id.filter(|id| matches!(id.kind(), Kind::String | Kind::Number));
        let invalid = |why: &str| Err((usable_id, Error::invalid_request(why)));
        match method {
            _ if !node.is_object() => invalid("a message is a JSON object"),
            _ if !jsonrpc.is_some_and(|version| version.is_text("2.0")) => invalid("`jsonrpc` must be \"2.0\""),
            None if result.or(error).is_some() => Ok(None),
            _ if id.is_some() && usable_id.is_none() => invalid("`id` must be a string or a number"),
            _ if params.is_some_and(|params| !params.is_object() && !params.is_null()) => {
                invalid("`params` must be an object")
            }
            Some(method) if method.kind() == Kind::String => Ok(Some(Self { id, method, params })),
            _ => invalid("`method` must be a string"),
        }
    }
}

/// The named members of an object, in one pass. As in most parsers, the last of a name counts.
pub fn fields<'a, const N: usize>(object: Option<Node<'a>>, names: [&str; N]) -> [Option<Node<'a>>; N] {
    let mut found = [None; N];
    for (key, value) in object.into_iter().flat_map(Node::members) {
        if let Some(n) = names.iter().position(|name| *name == key) {
            found[n] = Some(value);
        }
    }
    found
}

#[derive(Debug, Serialize)]
pub struct Error {
    code: i32,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Box<Value>>,
    #[serde(skip)]
    pub verdict: ResponseKind,
}

/// How a transport should class a response.
#[derive(Debug, Default, PartialEq)]
pub enum ResponseKind {
    #[default]
    Answered,
    /// `initialize` succeeded with this revision.
    Initialized(Version),
    /// With every scope that the call needs.
    LacksScope(Arc<[String]>),
    RateLimited(RateLimit),
    Malformed,
    NoSuchMethod,
}

impl Error {
    fn new(code: i32, message: impl Into<String>, verdict: ResponseKind) -> Self {
        Self { code, message: message.into(), data: None, verdict }
    }

    pub fn parse(why: &str) -> Self {
        Self::new(-32700, format!("Parse error: {why}"), ResponseKind::Malformed)
    }

    pub fn invalid_request(why: &str) -> Self {
        Self::new(-32600, format!("Invalid request: {why}"), ResponseKind::Malformed)
    }

    pub fn no_such_method(method: &str, version: Version) -> Self {
        let verdict = if version.is_modern() { ResponseKind::NoSuchMethod } else { ResponseKind::Answered };
        Self::new(-32601, format!("Method not found: {}", crate::text::shorten(method, 100)), verdict)
    }

    pub fn invalid_params(why: impl Into<String>) -> Self {
        Self::new(-32602, why, ResponseKind::Answered)
    }

    /// MCP defines no code for this, and leaves those outside JSON-RPC's range to applications.
    pub fn lacks_scope(scopes: Arc<[String]>) -> Self {
        Self::new(
            403,
            format!("insufficient_scope: this tool needs {}", scopes.join(" ")),
            ResponseKind::LacksScope(scopes),
        )
    }

    pub fn missing_meta(key: &str) -> Self {
        Self::new(-32602, format!("Invalid params: `_meta` lacks a valid `{key}`"), ResponseKind::Malformed)
    }

    pub fn header_mismatch(header: &str) -> Self {
        Self::new(
            -32020,
            format!("Header mismatch: {header} is missing or does not match the body"),
            ResponseKind::Malformed,
        )
    }

    pub fn unsupported_version(requested: &str) -> Self {
        let data =
            json!({"supported": Version::ALL.map(Version::as_str), "requested": crate::text::shorten(requested, 100)});
        Self { data: Some(data.into()), ..Self::new(-32022, "Unsupported protocol version", ResponseKind::Malformed) }
    }

    pub fn write(&self, out: &mut Vec<u8>, id: Option<Node<'_>>) {
        begin(out, id.map_or("null", Node::raw), "error");
        json::write(out, self);
        out.push(b'}');
    }
}

/// Writes a response up to the value of `result` or `error`.
pub fn begin(out: &mut Vec<u8>, id: &str, member: &str) {
    for piece in ["{\"jsonrpc\":\"2.0\",\"id\":", id, ",\"", member, "\":"] {
        out.extend_from_slice(piece.as_bytes());
    }
}
