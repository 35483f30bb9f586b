//! The body of the reply to a call, on either version of HTTP.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use h2::RecvStream;
use http_body::{Body, Frame, SizeHint};
use hyper::body::Incoming;

use super::driver::KeepOpen;

/// A body that has not been read yet. Dropping it closes the exchange.
pub struct ReplyBody {
    source: Source,
    _connection: KeepOpen,
}

enum Source {
    Http1(Incoming),
    Http2 { stream: RecvStream, unread_length: Option<u64> },
}

impl ReplyBody {
    pub(super) fn http1(incoming: Incoming, connection: KeepOpen) -> Self {
        Self { source: Source::Http1(incoming), _connection: connection }
    }

    pub(super) fn http2(stream: RecvStream, length: Option<u64>, connection: KeepOpen) -> Self {
        let unread_length = if stream.is_end_stream() { Some(0) } else { length };
        Self { source: Source::Http2 { stream, unread_length }, _connection: connection }
    }
}

impl Body for ReplyBody {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        match &mut self.source {
            Source::Http1(incoming) => Pin::new(incoming).poll_frame(context).map_err(io::Error::other),
            Source::Http2 { stream, unread_length } => {
                let piece = ready!(stream.poll_data(context).map_err(io::Error::other)?);
                let Some(piece) = piece else { return Poll::Ready(None) };
                // This lets the server send more, and fails only for a stream that has ended.
                _ = stream.flow_control().release_capacity(piece.len());
                *unread_length = unread_length.map(|length| length.saturating_sub(piece.len() as u64));
                Poll::Ready(Some(Ok(Frame::data(piece))))
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        match &self.source {
            Source::Http1(incoming) => incoming.is_end_stream(),
            Source::Http2 { stream, .. } => stream.is_end_stream(),
        }
    }

    fn size_hint(&self) -> SizeHint {
        match &self.source {
            Source::Http1(incoming) => incoming.size_hint(),
            Source::Http2 { unread_length, .. } => unread_length.map(SizeHint::with_exact).unwrap_or_default(),
        }
    }
}
