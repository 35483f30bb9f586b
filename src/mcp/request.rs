//! A request as its handler gets it, borrowed from its text.

use std::borrow::Cow;
use std::time::Duration;

use crate::backend::mcp::Method;
use crate::json::Node;
use crate::protocol::Version;
use crate::protocol::jsonrpc::{fields, is_id};
use crate::protocol::{CAPABILITIES_KEY, CLIENT_INFO_KEY, LOG_LEVEL_KEY, VERSION_KEY};

/// A request whose revision is known.
pub struct Request<'a> {
    /// The whole JSON-RPC message.
    pub message: Node<'a>,
    pub id: Node<'a>,
    /// This is `Method::CallTool` for any method that is not relayed to an MCP server.
    pub relayed_as: Method,
    pub version: Version,
    pub params: Params<'a>,
    /// This is how long it took to parse the message and to check its envelope.
    pub reading_time: Duration,
}

/// The `params` of a request. The members that a tool call needs are found in one pass, and others on demand.
pub struct Params<'a> {
    pub object: Option<Node<'a>>,
    /// The member `name`, if it is a string.
    pub name: Option<Cow<'a, str>>,
    pub arguments: Option<Node<'a>>,
    pub input_responses: Option<Node<'a>>,
    pub request_state: Option<Node<'a>>,
    pub meta: Meta<'a>,
}

/// The members of a request's `_meta`.
pub struct Meta<'a> {
    pub version: Option<Node<'a>>,
    pub capabilities: Option<Node<'a>>,
    pub client_info: Option<Node<'a>>,
    pub trace_parent: Option<Node<'a>>,
    pub trace_state: Option<Node<'a>>,
    /// The token with which the client asks for progress, if it is a string or a number.
    pub progress_token: Option<Node<'a>>,
    pub log_level: Option<Node<'a>>,
}

impl<'a> Params<'a> {
    pub fn read(object: Option<Node<'a>>) -> Self {
        let [name, arguments, meta, input_responses, request_state] =
            fields(object, ["name", "arguments", "_meta", "inputResponses", "requestState"]);
        let name = name.and_then(Node::as_str);
        Self { object, name, arguments, input_responses, request_state, meta: Meta::read(meta) }
    }

    /// Returns the member `key`, unless it is missing or null.
    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        self.object?.get(key).filter(|value| !value.is_null())
    }

    /// Returns whether a later page of a list is asked for.
    pub fn has_cursor(&self) -> bool {
        self.get("cursor").is_some_and(|cursor| !cursor.is_text(""))
    }
}

impl<'a> Meta<'a> {
    fn read(object: Option<Node<'a>>) -> Self {
        let [version, capabilities, client_info, trace_parent, trace_state, progress_token, log_level] = fields(
            object,
            [
                VERSION_KEY,
                CAPABILITIES_KEY,
                CLIENT_INFO_KEY,
                "traceparent",
                "tracestate",
                "progressToken",
                LOG_LEVEL_KEY,
            ],
        );
        let progress_token = progress_token.filter(|token| is_id(*token));
        Self { version, capabilities, client_info, trace_parent, trace_state, progress_token, log_level }
    }
}
