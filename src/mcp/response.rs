//! What a transport is to send in answer to a message.

use bytes::Bytes;

use super::call_stream::CallStream;
use super::change_stream::ChangeStream;
use super::error::Error;
use super::response_kind::ResponseKind;
use crate::budget::{Account, NoRoom};
use crate::json::Node;

/// A message is written into room for the worst escaping. More spare room than this is worth a copy to give back.
const MAX_SPARE_BYTES: usize = 256 << 10;

/// The answer to one message or batch.
pub enum Response {
    /// The message was a notification, or a request that was cancelled.
    Nothing,
    /// A large message counts against its caller's memory until its last byte has been dropped.
    Message(Bytes, ResponseKind),
    Stream(Box<MessageStream>),
}

impl Response {
    /// Returns the response that reports `error` for the request `id`.
    pub fn error(error: Error, id: Option<Node<'_>>) -> Self {
        Self::Message(error.to_message(id).into(), error.kind)
    }

    /// Returns the response whose text is `message`, if the account has room for it.
    pub(super) fn charged(mut message: Vec<u8>, kind: ResponseKind, account: Account<'_>) -> Result<Self, NoRoom> {
        if message.capacity() - message.len() > MAX_SPARE_BYTES {
            message.shrink_to_fit();
        }
        let reservation = account.reserve(message.capacity())?;
        Ok(Self::Message(reservation.attach(message), kind))
    }

    /// Returns the text of a response that is one message.
    pub(super) fn into_message(self) -> Option<Bytes> {
        match self {
            Self::Message(message, _) => Some(message),
            Self::Nothing | Self::Stream(_) => None,
        }
    }
}

/// Messages that come one by one. Dropping the stream ends the work behind it.
pub enum MessageStream {
    Changes(ChangeStream),
    Call(CallStream),
}

impl MessageStream {
    /// Returns the next message, or `None` once the stream is over. Dropping the future loses no message.
    pub async fn next(&mut self) -> Option<Bytes> {
        match self {
            Self::Changes(changes) => changes.next().await.map(Bytes::from),
            Self::Call(call) => call.next().await,
        }
    }
}
