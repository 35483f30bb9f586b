//! The body of the reply to a call, on either version of HTTP.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use hyper::body::Incoming;

use super::http2_stream::Http2Body;
use super::task::KeepRunning;

/// A body that has not been read yet. Dropping it closes the exchange.
pub enum ReplyBody {
    Http1 { incoming: Incoming, _connection: KeepRunning },
    Http2(Http2Body),
}

impl Body for ReplyBody {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        match self.get_mut() {
            Self::Http1 { incoming, .. } => Pin::new(incoming).poll_frame(context).map_err(io::Error::other),
            Self::Http2(body) => body.poll_piece(context).map_ok(Frame::data).map_err(io::Error::other),
        }
    }

    fn is_end_stream(&self) -> bool {
        match self {
            Self::Http1 { incoming, .. } => incoming.is_end_stream(),
            Self::Http2(body) => body.has_ended(),
        }
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Http1 { incoming, .. } => incoming.size_hint(),
            Self::Http2(body) => body.unread_length().map(SizeHint::with_exact).unwrap_or_default(),
        }
    }
}
