//! The refusal of a request for which there is no room among the connections or the streams.

use http::header::RETRY_AFTER;
use http::{HeaderValue, StatusCode};

use super::response::{self, Response};
use crate::telemetry::meters;

/// The limit that a request would pass.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Overload {
    #[error("OVERLOADED: this caller has too many connections open; close some, or try again shortly")]
    CallerConnections,
    #[error("OVERLOADED: the gateway has too many connections open; try again shortly")]
    Connections,
    #[error("OVERLOADED: this connection has too many large requests in flight; try again shortly")]
    Requests,
    #[error("OVERLOADED: this caller has too many streams open; close some")]
    CallerStreams,
    #[error("OVERLOADED: the gateway has too many streams open; try again later")]
    Streams,
}

impl Overload {
    /// Counts the refusal, and returns the response that an MCP client gets.
    pub fn refuse(self) -> Response {
        let mut response = response::error(self.record(), self);
        response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
        response
    }

    /// Counts the refusal, and returns its status.
    pub fn record(self) -> StatusCode {
        meters::count_refusal(match self {
            Self::CallerConnections | Self::Connections | Self::Requests => "too_many_connections",
            Self::CallerStreams | Self::Streams => "too_many_streams",
        });
        match self {
            Self::CallerConnections | Self::Requests | Self::CallerStreams => StatusCode::TOO_MANY_REQUESTS,
            Self::Connections | Self::Streams => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}
