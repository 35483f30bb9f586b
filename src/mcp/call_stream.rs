//! The messages of a call that reports progress: a notification for each event, and then the response.

use bytes::Bytes;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::backend::Event;
use crate::budget;
use crate::json::{self, Node};

/// A running call that has sent an event. Dropping the stream cancels the call.
pub struct CallStream {
    /// The request's `progressToken`, as the JSON text that the client wrote.
    token: String,
    /// The event that made the response a stream, until it has been sent.
    first_event: Option<Event>,
    events: mpsc::Receiver<Event>,
    /// The call, until it ends. It is a task, so that its deadline holds even if the client stops reading.
    call: Option<AbortOnDropHandle<Option<Bytes>>>,
    /// The response, from the end of the call until it has been sent. A call that was cancelled has none.
    response: Option<Bytes>,
}

impl CallStream {
    /// Takes over `call`, which gives the text of its response.
    pub(super) fn new(
        token: Node<'_>,
        first_event: Event,
        events: mpsc::Receiver<Event>,
        call: impl Future<Output = Option<Bytes>> + Send + 'static,
    ) -> Self {
        Self {
            token: token.raw().to_owned(),
            first_event: Some(first_event),
            events,
            call: Some(AbortOnDropHandle::new(tokio::spawn(budget::movable(Box::pin(call))))),
            response: None,
        }
    }

    /// Returns the next message, or `None` once the stream is over. Dropping the future loses no message.
    pub(super) async fn next(&mut self) -> Option<Bytes> {
        match self.next_event().await {
            Some(event) => Some(self.notification(event).into()),
            None => self.response.take(),
        }
    }

    /// Returns the next event, or `None` once the call has ended and all that it sent has been returned.
    async fn next_event(&mut self) -> Option<Event> {
        if let Some(event) = self.first_event.take() {
            return Some(event);
        }
        if let Some(call) = &mut self.call {
            let ended = tokio::select! {
                biased;
                ended = call => ended,
                Some(event) = self.events.recv() => return Some(event),
            };
            self.call = None;
            self.response = ended.ok().flatten();
            // A backend may have kept a sender, and what that sends from now on must not delay the response.
            self.events.close();
        }
        self.events.try_recv().ok()
    }

    fn notification(&self, event: Event) -> Vec<u8> {
        let Event::Progress { progress, total, message } = event;
        let mut out = br#"{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"#.to_vec();
        out.extend_from_slice(self.token.as_bytes());
        out.extend_from_slice(br#","progress":"#);
        json::write(&mut out, &progress);
        if let Some(total) = total {
            out.extend_from_slice(br#","total":"#);
            json::write(&mut out, &total);
        }
        if let Some(message) = message {
            out.extend_from_slice(br#","message":"#);
            json::write_string(&mut out, &message);
        }
        out.extend_from_slice(b"}}");
        out
    }
}
