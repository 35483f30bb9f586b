//! JSON-RPC 2.0: the envelope of a message, borrowed from its text, and the start of a response.

use crate::json::{Kind, Node};

/// An id is sent back with every message that answers its request, and is held for as long as those may come.
const MAX_ID_BYTES: usize = 1024;

/// A message, from either side.
pub enum Message<'a> {
    Request {
        id: Node<'a>,
        method: Node<'a>,
        params: Option<Node<'a>>,
    },
    Notification {
        method: Node<'a>,
        params: Option<Node<'a>>,
    },
    Response {
        /// An error has no id if its request could not be read.
        id: Option<Node<'a>>,
        /// This is the `result`, or else the `error`.
        outcome: Result<Node<'a>, Node<'a>>,
    },
}

/// A JSON value that is not a message.
pub struct InvalidMessage<'a> {
    /// The id to answer with, if one can be told.
    pub id: Option<Node<'a>>,
    pub error: EnvelopeError,
}

/// The rule of JSON-RPC that a value breaks.
#[derive(Debug, thiserror::Error)]
pub enum EnvelopeError {
    #[error("a message is a JSON object")]
    NotAnObject,
    #[error("`jsonrpc` must be \"2.0\"")]
    Version,
    #[error("`id` must be a string or a number, of at most {MAX_ID_BYTES} bytes")]
    Id,
    #[error("`params` must be an object")]
    Params,
    #[error("`method` must be a string")]
    Method,
}

impl<'a> Message<'a> {
    pub fn read(node: Node<'a>) -> Result<Self, InvalidMessage<'a>> {
        let [jsonrpc, given_id, method, params, result, error] =
            fields(Some(node), ["jsonrpc", "id", "method", "params", "result", "error"]);
        let id = given_id.filter(|id| is_id(*id));
        let invalid = |error| Err(InvalidMessage { id, error });

        if !node.is_object() {
            return invalid(EnvelopeError::NotAnObject);
        }
        if !jsonrpc.is_some_and(|version| version.is_text("2.0")) {
            return invalid(EnvelopeError::Version);
        }
        if method.is_none() {
            // Some libraries write both members, with null for the one that does not apply.
            match (result, error) {
                (Some(result), Some(error)) if error.is_null() => {
                    return Ok(Self::Response { id, outcome: Ok(result) });
                }
                (_, Some(error)) => return Ok(Self::Response { id, outcome: Err(error) }),
                (Some(result), None) => return Ok(Self::Response { id, outcome: Ok(result) }),
                (None, None) => {}
            }
        }
        if given_id.is_some() && id.is_none() {
            return invalid(EnvelopeError::Id);
        }
        if params.is_some_and(|params| !params.is_object() && !params.is_null()) {
            return invalid(EnvelopeError::Params);
        }
        let Some(method) = method.filter(|method| method.kind() == Kind::String) else {
            return invalid(EnvelopeError::Method);
        };
        match id {
            Some(id) => Ok(Self::Request { id, method, params }),
            None => Ok(Self::Notification { method, params }),
        }
    }
}

/// Returns whether a value can be the id of a request, or a token for its progress.
pub fn is_id(value: Node<'_>) -> bool {
    matches!(value.kind(), Kind::String | Kind::Number) && value.raw().len() <= MAX_ID_BYTES
}

/// Finds the named members of an object in one pass. As in most parsers, the last of a name counts.
pub fn fields<'a, const N: usize>(object: Option<Node<'a>>, names: [&str; N]) -> [Option<Node<'a>>; N] {
    let mut found = [None; N];
    let Some(object) = object else { return found };
    for (key, value) in object.members() {
        if let Some(index) = names.iter().position(|name| *name == key) {
            found[index] = Some(value);
        }
    }
    found
}

/// Writes a response up to the value of `member`, which is `result` or `error`. The `id` is JSON text.
pub fn begin_response(out: &mut Vec<u8>, id: &str, member: &str) {
    put(out, [r#"{"jsonrpc":"2.0","id":"#, id, ",\"", member, "\":"]);
}

/// Returns a whole response, whose `id` and `value` are JSON text.
pub fn response(id: &str, member: &str, value: &str) -> Vec<u8> {
    let mut out = Vec::new();
    begin_response(&mut out, id, member);
    put(&mut out, [value, "}"]);
    out
}

/// Appends pieces of JSON text as they are.
pub fn put<const N: usize>(out: &mut Vec<u8>, pieces: [&str; N]) {
    for piece in pieces {
        out.extend_from_slice(piece.as_bytes());
    }
}

/// Returns the `code` of a response's `error`.
pub fn error_code(error: Node<'_>) -> Option<i32> {
    error.get("code")?.raw().parse().ok()
}
