//! The part of a call's context that a backend needs in order to send it.

use futures_util::future::BoxFuture;

use super::built_in::BuiltInRequest;
use super::events::Events;
use crate::budget::Account;
use crate::telemetry::trace::Trace;
use crate::tool::{Answer, Failure};
use crate::upstream::UpstreamCall;

pub struct SendContext<'a> {
    /// This says who calls, how risky the call is and when it was admitted.
    pub call: UpstreamCall<'a>,
    pub max_reply_bytes: usize,
    /// The reply is charged to this account.
    pub account: Account<'a>,
    pub trace: Option<&'a Trace>,
    pub events: &'a Events,
    pub built_in: &'a dyn BuiltInHandler,
}

/// Answers the built-in tools. They read the catalog, which is above this module, so `call` implements it.
pub trait BuiltInHandler: Sync {
    fn answer(&self, request: BuiltInRequest) -> BoxFuture<'_, Result<Answer, Failure>>;
}
