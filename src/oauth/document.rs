//! Fetches a JSON object from an authorization server: its metadata, its keys, or its word on a token.

use std::time::Duration;

use bytes::Bytes;
use http::header::ACCEPT;
use http::{Request, StatusCode};
use serde_json::Value;

use super::client::RequestError;
use crate::net;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REPLY_BYTES: usize = 1 << 20;

/// Why a server gave no JSON object. `address` is the URL's host and path, without a query that may be secret.
#[derive(Clone, Debug, thiserror::Error)]
pub enum DocumentError {
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error("{address}: {cause}")]
    Unreachable { address: String, cause: net::Error },
    #[error("{address} answered {status}")]
    Status { address: String, status: StatusCode },
    #[error("{address} answered with no JSON object")]
    NotAnObject { address: String },
}

/// Fetches the JSON object at `url`.
pub async fn get_document(http: &net::Client, url: &str) -> Result<Value, DocumentError> {
    let request = Request::get(url).header(ACCEPT, "application/json").body(Bytes::new());
    request_document(http, request.map_err(RequestError::from)?).await
}

/// Sends a request whose answer must be a JSON object.
pub async fn request_document(http: &net::Client, request: Request<Bytes>) -> Result<Value, DocumentError> {
    let host = request.uri().authority().map_or("", |authority| authority.as_str());
    let address = format!("{host}{}", request.uri().path());
    let reply = match http.fetch(request, TIMEOUT, MAX_REPLY_BYTES).await {
        Ok(reply) => reply,
        Err(cause) => return Err(DocumentError::Unreachable { address, cause }),
    };
    if reply.status() != StatusCode::OK {
        return Err(DocumentError::Status { address, status: reply.status() });
    }
    match serde_json::from_slice(reply.body()) {
        Ok(document @ Value::Object(_)) => Ok(document),
        _ => Err(DocumentError::NotAnObject { address }),
    }
}
