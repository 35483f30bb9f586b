//! An HTTP request before it is sent, and the whole reply to it.

use std::time::Duration;

use bytes::Bytes;
use http::header::AsHeaderName;
use http::{HeaderMap, Method, StatusCode};

use crate::net;

/// A request without its origin and its credential.
#[derive(Clone, Debug)]
pub struct HttpRequest {
    pub method: Method,
    /// The target is the path and the query.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// A whole reply, with its body unpacked.
#[derive(Debug)]
pub struct HttpReply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl HttpRequest {
    pub fn for_each_part(&self, visit: &mut dyn FnMut(&[u8])) {
        visit(self.method.as_str().as_bytes());
        visit(self.target.as_bytes());
        for (name, value) in &self.headers {
            visit(name.as_str().as_bytes());
            visit(value.as_bytes());
        }
        visit(&self.body);
    }
}

impl HttpReply {
    /// Returns the first header of this name, if it is text.
    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Returns how long the upstream asks to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        net::retry_after(&self.headers)
    }
}

impl From<http::Response<Bytes>> for HttpReply {
    fn from(response: http::Response<Bytes>) -> Self {
        let (head, body) = response.into_parts();
        Self { status: head.status, headers: head.headers, body }
    }
}
