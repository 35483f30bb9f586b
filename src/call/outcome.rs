//! The ways in which a call can end.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::tool::{Failure, FailureCode, ToolResult};

pub enum Outcome {
    Done(ToolResult),
    Failed(Failure),
    /// The client must put this question to its user, and call again with the answer.
    AskPerson(Question),
    /// The caller's credential lacks a scope. These are all the scopes that the call needs.
    LacksScope(Arc<[String]>),
    /// The caller has no tool of this name. This is the nearest name that they may use.
    Unknown(Option<String>),
    /// The call was not meant to be sent, and this is its message.
    Previewed(String),
}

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
    ApprovalRequested,
    InsufficientScope,
    UnknownTool,
    Cancelled,
}

impl Outcome {
    pub fn kind(&self) -> OutcomeKind {
        match self {
            Self::Done(_) | Self::Previewed(_) => OutcomeKind::Ok,
            Self::Failed(failure) => OutcomeKind::Failed(failure.code),
            Self::AskPerson(_) => OutcomeKind::ApprovalRequested,
            Self::LacksScope(_) => OutcomeKind::InsufficientScope,
            Self::Unknown(_) => OutcomeKind::UnknownTool,
        }
    }
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl OutcomeKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Failed(code) => code.label(),
            Self::ApprovalRequested => "approval_requested",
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
