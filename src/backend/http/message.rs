//! An HTTP request before it is sent, and the reply to it.

use std::time::Duration;

use bytes::Bytes;
use http::header::AsHeaderName;
use http::{HeaderMap, Method, StatusCode, response};

use crate::net::{self, Extent, ReplyBody, ReplyLimits};

const STILL_OPEN: &str = "This result is partial: the stream was still open when the gateway closed it, and these are \
                          the whole records that had come, if any.";
const FIRST_RECORDS: &str = "This result is partial: the stream sent more than can be kept, and these are only its \
                             first records.";
const WRITE_LEFT: &str =
    "The API accepted the call, and its work may not be finished. Check that before you repeat it.";

/// A request without its origin and its credential.
#[derive(Clone, Debug)]
pub struct HttpRequest {
    pub method: Method,
    /// The target is the path and the query.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// A reply, with its body unpacked.
#[derive(Debug)]
pub struct HttpReply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The call has succeeded, because the API answered with a redirect that says so.
    pub is_success_by_redirect: bool,
    /// These tell the agent how the reply came about, such as that its body is partial.
    pub notes: Vec<String>,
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
    pub fn without_body(head: response::Parts) -> Self {
        let response::Parts { status, headers, .. } = head;
        Self { status, headers, body: Bytes::new(), is_success_by_redirect: false, notes: Vec::new() }
    }

    /// Reads the body, and notes it if that is only a part of a stream.
    pub async fn read_body(&mut self, incoming: ReplyBody, limits: &ReplyLimits<'_>) -> Result<(), net::Error> {
        let (body, extent) = net::read_reply(self.status, &mut self.headers, incoming, limits).await?;
        self.body = body;
        match extent {
            Extent::Whole => return Ok(()),
            Extent::StillOpen => self.notes.push(STILL_OPEN.into()),
            Extent::FirstRecords => self.notes.push(FIRST_RECORDS.into()),
        }
        if limits.is_write {
            self.notes.push(WRITE_LEFT.into());
        }
        Ok(())
    }

    /// Returns whether the call has succeeded, as far as HTTP can say.
    pub fn is_success(&self) -> bool {
        self.status.is_success() || self.status == StatusCode::NOT_MODIFIED || self.is_success_by_redirect
    }

    /// Returns the first header of this name, if it is UTF-8. Some servers leave the letters of an address unescaped.
    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        std::str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    /// Returns how long the upstream asks to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        net::retry_after(&self.headers)
    }
}

impl From<http::Response<Bytes>> for HttpReply {
    fn from(response: http::Response<Bytes>) -> Self {
        let (head, body) = response.into_parts();
        Self { body, ..Self::without_body(head) }
    }
}
