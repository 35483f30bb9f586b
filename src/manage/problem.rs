//! The error response of the management API.

use bytes::Bytes;
use http::{Response, StatusCode};
use serde_json::json;

use super::reply;
use crate::diagnostic::Diagnostic;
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

    pub fn into_response(self) -> Response<Bytes> {
        let code = self.status.canonical_reason().unwrap_or_default().to_ascii_uppercase().replace(' ', "_");
        let mut body = json!({"code": code, "message": self.message});
        if !self.diagnostics.is_empty() {
            body["diagnostics"] = json!(self.diagnostics);
        }
        reply::response(self.status, "application/json", body.to_string())
    }
}

impl From<rusqlite::Error> for Problem {
    fn from(error: rusqlite::Error) -> Self {
        Self::internal(format!("cannot read the state file: {error}"))
    }
}
