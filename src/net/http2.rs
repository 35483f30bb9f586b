//! One HTTP/2 connection, which many requests share.
//!
//! This uses h2 without hyper's queue before it. That queue sends a request even after its call has ended, and hides
//! whether one that it failed was ever sent.

use std::future::poll_fn;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{Either, select};
use h2::client::{Builder, ResponseFuture, SendRequest};
use h2::{Reason, RecvStream, SendStream};
use http::header::{CONTENT_LENGTH, TE};
use http::{Method, Request, Response, request};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;
use tower::BoxError;

use super::driver::KeepOpen;
use super::error::{Cause, Error};
use super::reply_body::ReplyBody;

/// The server may send this much of one reply, and of all replies, ahead of what has been read.
const STREAM_WINDOW: u32 = 2 << 20;
const CONNECTION_WINDOW: u32 = 8 << 20;
const MAX_HEADER_BYTES: u32 = 256 << 10;
/// A body of up to one frame is queued with its head, so that both leave in one write.
const SMALL_BODY_BYTES: usize = 16 << 10;
/// A server may answer before it has read the body, and has this long to read the rest.
const TIME_TO_FINISH_UPLOAD: Duration = Duration::from_secs(30);
/// HTTP/2 forbids these (RFC 9113, section 8.2.2).
const CONNECTION_HEADERS: [&str; 5] = ["connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"];

/// The pool has one clone of this, and each other clone stands for one stream.
#[derive(Clone)]
pub struct Http2Connection {
    sender: SendRequest<Bytes>,
    keep_open: KeepOpen,
    /// A call has ended unanswered, so the connection may be dead. It takes no more.
    retired: CancellationToken,
}

impl Http2Connection {
    /// Returns once the server has said how many streams it takes.
    pub async fn open(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Result<Self, BoxError> {
        let (sender, mut connection) = Builder::new()
            .initial_max_send_streams(0)
            .initial_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_header_list_size(MAX_HEADER_BYTES)
            .enable_push(false)
            .handshake(stream)
            .await?;
        let settings = poll_fn(|context| match connection.poll_unpin(context) {
            Poll::Ready(Ok(())) => Poll::Ready(Err(BoxError::from("the server closed the connection"))),
            Poll::Ready(Err(error)) => Poll::Ready(Err(error.into())),
            Poll::Pending if connection.max_concurrent_send_streams() > 0 => Poll::Ready(Ok(())),
            Poll::Pending => Poll::Pending,
        });
        settings.await?;
        Ok(Self { sender, keep_open: KeepOpen::drive(connection), retired: CancellationToken::new() })
    }

    /// Returns whether the connection still takes new requests.
    pub fn is_usable(&mut self) -> bool {
        let readiness = self.sender.poll_ready(&mut Context::from_waker(Waker::noop()));
        matches!(readiness, Poll::Ready(Ok(()))) && !self.retired.is_cancelled()
    }

    /// Returns whether one more request would leave at once. h2 sends one that had to wait even if its call has ended.
    pub fn has_room(&self) -> bool {
        let open_streams = self.keep_open.holders() - 1;
        open_streams < self.sender.current_max_send_streams()
    }

    /// Sends a request whose URI is absolute, and waits for the head of the reply.
    pub async fn send(mut self, request: Request<Bytes>) -> Result<Response<ReplyBody>, Error> {
        let (mut head, body) = request.into_parts();
        adapt_headers(&mut head, body.len());
        let is_head = head.method == Method::HEAD;
        let started = self.sender.send_request(Request::from_parts(head, ()), body.is_empty());
        let (response, upload) = started.map_err(|error| Error::TurnedAway(Cause::of(&error)))?;

        let retire_if_abandoned = self.retired.drop_guard_ref();
        let response = self.exchange(upload, body, response).await;
        retire_if_abandoned.disarm();

        let response = response.map_err(|error| failure_of(&error))?;
        let length = if is_head { Some(0) } else { announced_length(&response) };
        Ok(response.map(|stream| ReplyBody::http2(stream, length, self.keep_open)))
    }

    /// Sends the body while it waits for the head of the reply.
    async fn exchange(
        &self,
        mut upload: SendStream<Bytes>,
        body: Bytes,
        response: ResponseFuture,
    ) -> Result<Response<RecvStream>, h2::Error> {
        if body.is_empty() {
            return response.await;
        }
        if body.len() <= SMALL_BODY_BYTES {
            // This fails only if the stream has ended, and then the response says how.
            _ = upload.send_data(body, true);
            return response.await;
        }
        match select(response, Box::pin(send_in_pieces(upload, body))).await {
            Either::Right(((), response)) => response.await,
            Either::Left((response, rest_of_upload)) => {
                let keep_open = self.keep_open.clone();
                tokio::spawn(async move {
                    _ = tokio::time::timeout(TIME_TO_FINISH_UPLOAD, rest_of_upload).await;
                    drop(keep_open);
                });
                response
            }
        }
    }
}

/// Gives h2 only what the server is ready for, so that dropping the future frees the rest. It ends if the stream does.
async fn send_in_pieces(mut upload: SendStream<Bytes>, mut body: Bytes) {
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
