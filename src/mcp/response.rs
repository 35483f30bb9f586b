//! What a transport is to send in answer to a message.

use super::call_stream::CallStream;
use super::change_stream::ChangeStream;
use super::error::Error;
use super::response_kind::ResponseKind;
use crate::json::Node;

/// The answer to one message or batch.
pub enum Response {
    /// The message was a notification, or a request that was cancelled.
    Nothing,
    Message(Vec<u8>, ResponseKind),
    Stream(Box<MessageStream>),
}

impl Response {
    /// Returns the response that reports `error` for the request `id`.
    pub fn error(error: Error, id: Option<Node<'_>>) -> Self {
        Self::Message(error.to_message(id), error.kind)
    }

    /// Returns the text of a response that is one message.
    pub(super) fn into_message(self) -> Option<Vec<u8>> {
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
    pub async fn next(&mut self) -> Option<Vec<u8>> {
        match self {
            Self::Changes(changes) => changes.next().await.map(String::into_bytes),
            Self::Call(call) => call.next().await,
        }
    }
}
