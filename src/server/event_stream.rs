//! Sends a stream of MCP messages as server-sent events.

use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use http::HeaderValue;
use http::header::{ACCEPT, CACHE_CONTROL};
use http::request::Parts;

use super::peer::Peer;
use super::response::{self, Response};
use crate::budget::MAX_UNCOUNTED_BYTES;
use crate::mcp;

const MEDIA_TYPE: &str = "text/event-stream";
/// The longest silence on a stream. Proxies close one that is silent for a minute, or for half of one.
const KEEP_ALIVE: Duration = Duration::from_secs(25);
/// A comment, which breaks a silence and which clients ignore.
const COMMENT: &[u8] = b":\n\n";
const EVENT_START: &[u8] = b"event: message\ndata: ";
const EVENT_END: &[u8] = b"\n\n";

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
        Some((stream::iter(event), (messages, guard)))
    });
    let mut response = response::stream(HeaderValue::from_static(MEDIA_TYPE), events.flatten().boxed());
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    // Without this, nginx holds events back until its buffer is full.
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

/// Returns the pieces of the next event, a comment if no message comes in time, or `None` at the end.
async fn next_event(messages: &mut mcp::MessageStream) -> Option<Vec<Bytes>> {
    match tokio::time::timeout(KEEP_ALIVE, messages.next()).await {
        Ok(Some(message)) => Some(pieces_of_event(message)),
        Ok(None) => None,
        Err(_) => Some(vec![Bytes::from_static(COMMENT)]),
    }
}

/// A large message is not copied, because it counts against its caller's memory only for as long as it lives.
fn pieces_of_event(message: Bytes) -> Vec<Bytes> {
    if message.len() > MAX_UNCOUNTED_BYTES {
        return vec![Bytes::from_static(EVENT_START), message, Bytes::from_static(EVENT_END)];
    }
    vec![[EVENT_START, &message, EVENT_END].concat().into()]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::budget::{Budget, Payer};

    #[test]
    fn a_large_message_counts_for_as_long_as_its_event_waits() {
        const BYTES: usize = 10 << 20;
        let budget = Budget::default();
        let account = budget.account(Payer { caller_hash: 1, is_stranger: false }, 64 << 20);
        let pieces = pieces_of_event(account.reserve(BYTES).unwrap().attach(vec![b'1'; BYTES]));
        assert!(pieces.concat() == format!("event: message\ndata: {}\n\n", "1".repeat(BYTES)).as_bytes());
        assert!(account.reserve(BYTES).is_err());
        drop(pieces);
        assert!(account.reserve(BYTES).is_ok());
    }
}
