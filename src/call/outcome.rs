//! The ways in which a call can end.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::backend::mcp::RelayedError;
use crate::mcp_client::Subscription;
use crate::tool::{Failure, FailureCode, ToolResult};

/// A call gives a result, or stops at one of its steps.
pub type Outcome = Result<ToolResult, Stop>;

/// Why a call gave no result.
pub enum Stop {
    /// The agent is told of this failure as the tool's error.
    Failed(Failure),
    /// The client must put this question to its user, and call again with the answer.
    AskPerson(Question),
    /// An MCP server asks the client these, which are its `inputRequests` as JSON.
    AskForServer { requests: String, state: String },
    /// An MCP server has accepted a subscription.
    Subscribed(Box<Subscription>),
    /// The client is told of this as a JSON-RPC error, whose code it may act on.
    ProtocolError(RelayedError),
    /// The caller's credential lacks a scope. These are all the scopes that the call needs.
    LacksScope(Arc<[String]>),
    /// The caller has no tool of this name.
    Unknown(Absence),
    /// The call was not meant to be sent, and this is its message.
    Previewed(String),
}

/// What a caller is told of a name that is no tool of theirs.
pub enum Absence {
    /// The API has such an operation, and it is served to nobody.
    NotEnabled,
    /// This has the nearest name that they may use.
    Unknown { nearest: Option<String> },
}

/// What a person is asked before a call may go on.
pub struct Question {
    pub message: String,
    /// The client gives this back with the answer.
    pub state: String,
}

/// An outcome without its contents, as the audit line, the metrics and the console show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutcomeKind {
    Ok,
    Failed(FailureCode),
    ConfirmationRequested,
    InputRequired,
    InsufficientScope,
    UnknownTool,
    Cancelled,
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl OutcomeKind {
    pub fn of(outcome: &Outcome) -> Self {
        match outcome {
            Ok(result) if result.is_error() => Self::Failed(FailureCode::UpstreamError),
            Ok(_) | Err(Stop::Previewed(_) | Stop::Subscribed(_)) => Self::Ok,
            Err(Stop::AskForServer { .. }) => Self::InputRequired,
            Err(Stop::ProtocolError(error)) if error.is_about_params() => Self::Failed(FailureCode::InvalidArguments),
            Err(Stop::ProtocolError(_)) => Self::Failed(FailureCode::UpstreamError),
            Err(Stop::Failed(failure)) => Self::Failed(failure.code),
            Err(Stop::AskPerson(_)) => Self::ConfirmationRequested,
            Err(Stop::LacksScope(_)) => Self::InsufficientScope,
            Err(Stop::Unknown(_)) => Self::UnknownTool,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Failed(code) => code.label(),
            Self::ConfirmationRequested => "approval_requested",
            Self::InputRequired => "input_required",
            Self::InsufficientScope => "insufficient_scope",
            Self::UnknownTool => "unknown_tool",
            Self::Cancelled => "cancelled",
        }
    }

    /// Returns whether the outcome counts in `toolgate_refusals_total`.
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::Failed(FailureCode::RateLimited | FailureCode::Overloaded) | Self::InsufficientScope)
    }
}

impl Serialize for OutcomeKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.label())
    }
}
