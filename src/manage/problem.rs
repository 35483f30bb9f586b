//! The error response of the management API.

use bytes::Bytes;
use http::{Response, StatusCode};
use serde_json::json;

use super::reply;
use crate::diagnostic::Diagnostic;
use crate::store::sql;
use crate::text;

/// What the handler of an operation returns, which is the JSON body of the response or else a problem.
pub type HandlerResult = Result<serde_json::Value, Problem>;

/// The reason why an operation was not performed, as the caller is told it. The status gives the kind.
#[derive(Debug)]
pub struct Problem {
    status: StatusCode,
    message: String,
    diagnostics: Vec<Diagnostic>,
}

impl Problem {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), diagnostics: Vec::new() }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    /// Returns the problem for something that does not exist, or that the caller may not know of.
    pub fn no_such(kind: &str, name: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("there is no {kind} `{}`", text::shorten(name, 100)))
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, message)
    }

    /// Returns the problem for a spec or a config that was understood and cannot be used.
    pub fn invalid(message: impl Into<String>, diagnostics: Vec<Diagnostic>) -> Self {
        Self { diagnostics, ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, message) }
    }

    /// Returns the problem for a fault of the gateway's own, such as a full disk.
    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }

    /// Returns the problem for a part of the gateway that is down just now.
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }

    pub(super) fn code(&self) -> String {
        self.status.canonical_reason().unwrap_or_default().to_ascii_uppercase().replace(' ', "_")
    }

    /// Returns what an audit record may say. The message about a request that is wrong may quote its body.
    pub(super) fn cause(&self) -> &str {
        match self.status {
            StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY => "The request was not valid.",
            _ => &self.message,
        }
    }

    pub fn into_response(self) -> Response<Bytes> {
        let mut body = json!({"code": self.code(), "message": self.message});
        if !self.diagnostics.is_empty() {
            body["diagnostics"] = json!(self.diagnostics);
        }
        reply::response(self.status, "application/json", body.to_string())
    }
}

impl From<sql::Error> for Problem {
    fn from(error: sql::Error) -> Self {
        match error {
            sql::Error::TooSlow => Self::unavailable(format!("{error}; ask for a shorter span of time")),
            _ => Self::unavailable(format!("the records cannot be read: {error}")),
        }
    }
}
