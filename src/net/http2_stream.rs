//! Sends one request over HTTP/2, and reads its reply.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{Either, select};
use h2::{Reason, RecvStream, SendStream};
use http::header::{CONTENT_LENGTH, TE};
use http::{Method, Request, Response, request};

use super::error::{Cause, Error};
use super::http2::StreamSlot;
use super::task::KeepRunning;

/// A server may answer before it has read the body. After its reply, it has this long to read the rest.
const TIME_TO_FINISH_UPLOAD: Duration = Duration::from_secs(30);
/// HTTP/2 forbids these (RFC 9113, section 8.2.2).
const CONNECTION_HEADERS: [&str; 5] = ["connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"];

/// The body of a reply.
pub struct Http2Body {
    stream: RecvStream,
    unread_length: Option<u64>,
    slot: Arc<StreamSlot>,
    _rest_of_upload: Option<KeepRunning>,
}

/// Sends a request whose URI is absolute, and waits for the head of the reply.
pub async fn send(mut slot: StreamSlot, request: Request<Bytes>) -> Result<Response<Http2Body>, Error> {
    let (mut head, body) = request.into_parts();
    adapt_headers(&mut head, body.len());
    let is_head = head.method == Method::HEAD;
    // The headers are valid by now, so this fails only if the connection has begun to close.
    let started = slot.sender.send_request(Request::from_parts(head, ()), body.is_empty());
    let (response, upload) = started.map_err(|error| Error::TurnedAway(Cause::of(&error)))?;
    let slot = Arc::new(slot);
    slot.set_awaiting_reply(true);

    let uploading = Box::pin(send_body(upload, body, slot.clone()));
    let (response, rest_of_upload) = match select(uploading, response).await {
        Either::Left(((), response)) => (response.await, None),
        Either::Right((response, rest)) => (response, Some(KeepRunning::spawn(rest, TIME_TO_FINISH_UPLOAD))),
    };
    slot.set_awaiting_reply(response.as_ref().is_ok_and(|response| !response.body().is_end_stream()));

    let response = response.map_err(|error| failure_of(&error))?;
    let is_empty = is_head || response.body().is_end_stream();
    let unread_length = if is_empty { Some(0) } else { announced_length(&response) };
    Ok(response.map(|stream| Http2Body { stream, unread_length, slot, _rest_of_upload: rest_of_upload }))
}

impl Http2Body {
    pub fn poll_piece(&mut self, context: &mut Context<'_>) -> Poll<Option<Result<Bytes, h2::Error>>> {
        let next = ready!(self.stream.poll_data(context));
        if let Some(Ok(piece)) = &next {
            // This lets the server send more, and fails only for a stream that has ended.
            _ = self.stream.flow_control().release_capacity(piece.len());
            self.unread_length = self.unread_length.map(|length| length.saturating_sub(piece.len() as u64));
        }
        self.slot.set_awaiting_reply(matches!(next, Some(Ok(_))) && !self.has_ended());
        Poll::Ready(next)
    }

    pub fn has_ended(&self) -> bool {
        self.stream.is_end_stream()
    }

    pub fn unread_length(&self) -> Option<u64> {
        self.unread_length
    }
}

/// Gives h2 only what the server is ready for, so that dropping the future frees the rest. It ends if the stream does.
async fn send_body(mut upload: SendStream<Bytes>, mut body: Bytes, _slot: Arc<StreamSlot>) {
    upload.reserve_capacity(body.len());
    while !body.is_empty() {
        let Some(Ok(room)) = poll_fn(|context| upload.poll_capacity(context)).await else { return };
        let piece = body.split_to(room.min(body.len()));
        if upload.send_data(piece, body.is_empty()).is_err() {
            return;
        }
    }
}

fn adapt_headers(head: &mut request::Parts, body_length: usize) {
    for name in CONNECTION_HEADERS {
        head.headers.remove(name);
    }
    if head.headers.get(TE).is_some_and(|value| value != "trailers") {
        head.headers.remove(TE);
    }
    if body_length > 0 || matches!(head.method, Method::POST | Method::PUT | Method::PATCH) {
        head.headers.insert(CONTENT_LENGTH, body_length.into());
    }
}

fn announced_length(response: &Response<RecvStream>) -> Option<u64> {
    response.headers().get(CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

/// Tells apart a request on which the server says that it has not acted (RFC 9113, section 8.7).
fn failure_of(error: &h2::Error) -> Error {
    // h2 gives a GOAWAY as the error only of the streams after the last one that the server has taken.
    let was_refused = error.is_remote() && (error.is_go_away() || error.reason() == Some(Reason::REFUSED_STREAM));
    if was_refused { Error::TurnedAway(Cause::of(error)) } else { Error::Broken(Cause::of(error)) }
}
