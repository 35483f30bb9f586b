//! The part of a call's context that a backend needs in order to send it.

use futures_util::future::BoxFuture;

use super::built_in::BuiltInRequest;
use super::events::Events;
use crate::budget::Account;
use crate::config::Limits;
use crate::json::Node;
use crate::mcp_client::Audience;
use crate::telemetry::trace::Trace;
use crate::tool::{Answer, Failure, ResultRules};
use crate::upstream::UpstreamCall;

pub struct SendContext<'a> {
    /// This says who calls, how risky the call is and when it was admitted.
    pub call: UpstreamCall<'a>,
    pub limits: &'a Limits,
    /// The reply is charged to this account.
    pub account: Account<'a>,
    pub trace: Option<&'a Trace>,
    pub events: &'a Events,
    pub client: &'a Client<'a>,
    /// These say what the messages that come beside the result must not show.
    pub results: &'a ResultRules,
    pub built_in: &'a dyn BuiltInHandler,
}

/// What an MCP server behind the gateway must know of the client in front of it.
#[derive(Clone, Copy, Default)]
pub struct Client<'a> {
    /// The client speaks 2026-07-28, and so takes questions as a result and not as events.
    pub is_modern: bool,
    pub audience: Audience,
    /// These are the request's `inputResponses`.
    pub answers: Option<Node<'a>>,
    /// This is the API's name where all APIs are served together, and where URIs must therefore hold it.
    pub shared_as: Option<&'a str>,
    /// The tool was called through `execute`, so the client has no schema to hold its structured content to.
    pub is_through_execute: bool,
}

/// Answers the built-in tools. They read the catalog, which is above this module, so `call` implements it.
pub trait BuiltInHandler: Sync {
    fn answer(&self, request: BuiltInRequest) -> BoxFuture<'_, Result<Answer, Failure>>;
}
