//! Sends a stream of MCP messages as server-sent events.

use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use http::HeaderValue;
use http::header::{ACCEPT, CACHE_CONTROL};
use http::request::Parts;

use super::peer::Peer;
use super::response::{self, Response};
use crate::mcp;

const MEDIA_TYPE: &str = "text/event-stream";
/// The longest silence on a stream. Proxies close one that is silent for a minute, or for half of one.
const KEEP_ALIVE: Duration = Duration::from_secs(25);
/// A comment, which breaks a silence and which clients ignore.
const COMMENT: &[u8] = b":\n\n";

/// Returns whether the client says that it can read an event stream.
pub fn is_accepted(head: &Parts) -> bool {
    let mut values = head.headers.get_all(ACCEPT).iter();
    values.any(|value| value.to_str().is_ok_and(|media_types| media_types.contains(MEDIA_TYPE)))
}

/// Returns a response whose body owns `messages`, and sends each as an event, or a refusal if there is no room.
pub fn respond(messages: Box<mcp::MessageStream>, context: &mcp::Context<'_>, peer: &Peer) -> Response {
    let guard = match *messages {
        mcp::MessageStream::Changes(_) => match peer.open_stream(context.caller, context.catalog) {
            Ok(guard) => Some(guard),
            Err(overload) => return overload.refuse(),
        },
        // A call is already counted among the calls in flight.
        mcp::MessageStream::Call(_) => None,
    };
    let events = stream::unfold((messages, guard), async |(mut messages, guard)| {
        let event = next_event(&mut messages).await?;
        Some((event, (messages, guard)))
    });
    let mut response = response::stream(HeaderValue::from_static(MEDIA_TYPE), events.boxed());
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    // Without this, nginx holds events back until its buffer is full.
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

/// Returns the next message as an event, a comment if none comes in time, or `None` at the end.
async fn next_event(messages: &mut mcp::MessageStream) -> Option<Bytes> {
    match tokio::time::timeout(KEEP_ALIVE, messages.next()).await {
        Ok(Some(message)) => Some([b"event: message\ndata: ", &message[..], b"\n\n"].concat().into()),
        Ok(None) => None,
        Err(_) => Some(Bytes::from_static(COMMENT)),
    }
}
