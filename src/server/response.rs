//! Response bodies: whole, or a stream of server-sent events.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use http::header::{CACHE_CONTROL, CONNECTION, CONTENT_TYPE};
use http::{HeaderValue, StatusCode, Version};
use http_body::{Frame, SizeHint};

use super::activity::BusyGuard;
use crate::mcp;

/// Proxies close a stream that is silent for a minute, or for half of one.
const KEEP_ALIVE: Duration = Duration::from_secs(25);

pub type Events = BoxStream<'static, Bytes>;
pub type Response = http::Response<Body>;

#[derive(Default)]
pub struct Body {
    whole: Bytes,
    events: Option<Events>,
    /// Whether the events go to the connection, to be sent without hyper.
    hands_over: bool,
    /// The connection counts as busy for as long as the body lives.
    pub busy: Option<BusyGuard>,
}

pub fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

pub fn whole(status: StatusCode, media_type: HeaderValue, bytes: impl Into<Bytes>) -> Response {
    let mut response = empty(status);
    response.body_mut().whole = bytes.into();
    response.headers_mut().insert(CONTENT_TYPE, media_type);
    response
}

pub fn json(status: StatusCode, bytes: impl Into<Bytes>) -> Response {
    whole(status, const { HeaderValue::from_static("application/json") }, bytes)
}

/// A refusal at the HTTP level, with a body that an MCP client can show.
pub fn refusal(status: StatusCode, why: &str) -> Response {
    let mut out = Vec::new();
    mcp::Error::invalid_request(why).write(&mut out, None);
    json(status, out)
}

pub fn events(listener: Box<mcp::Listener>, version: Version) -> Response {
    const COMMENT: Bytes = Bytes::from_static(b":\n\n");
    let events = stream::unfold(listener, async |mut listener| {
        let event = match tokio::time::timeout(KEEP_ALIVE, listener.next()).await {
            Ok(message) => format!("event: message\ndata: {}\n\n", message?).into(),
            Err(_) => COMMENT,
        };
        Some((event, listener))
    });
    let mut response = whole(StatusCode::OK, HeaderValue::from_static("text/event-stream"), Bytes::new());
    response.body_mut().events = Some(events.boxed());
    if version == Version::HTTP_11 {
        response.body_mut().hands_over = true;
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        if self.hands_over {
            if let Some((events, busy)) = self.events.take().zip(self.busy.as_ref()) {
                busy.peer().activity.hand_over(events);
            }
            return Poll::Pending;
        }
        let next = match &mut self.events {
            Some(events) => events.poll_next_unpin(context),
            None => Poll::Ready(Some(std::mem::take(&mut self.whole)).filter(|bytes| !bytes.is_empty())),
        };
        next.map(|bytes| bytes.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        !self.hands_over && self.events.is_none() && self.whole.is_empty()
    }

    fn size_hint(&self) -> SizeHint {
        if self.events.is_some() { SizeHint::default() } else { SizeHint::with_exact(self.whole.len() as u64) }
    }
}
