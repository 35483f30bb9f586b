//! The messages of a call that sends events: a notification or a question for each, and then the response.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::open_questions::{OpenQuestion, OpenQuestions};
use crate::backend::Event;
use crate::budget;

/// A running call that has sent an event.
pub struct CallStream {
    listener: Listener,
    /// The questions that the client has been asked. Each is withdrawn when the stream is dropped.
    asked: Vec<OpenQuestion>,
    /// The event that made the response a stream, until it has been sent.
    first_event: Option<Event>,
    events: mpsc::Receiver<Event>,
    /// The call, until it ends. It is a task, so that its deadline holds even if the client stops reading.
    call: Option<AbortOnDropHandle<Option<Bytes>>>,
    /// The response, from the end of the call until it has been sent. A call that was cancelled has none.
    response: Option<Bytes>,
}

/// The client that a call's events are for.
pub struct Listener {
    /// The request's `progressToken`, as the JSON text that the client wrote.
    pub progress_token: Option<String>,
    pub caller_hash: u64,
    pub open_questions: Arc<OpenQuestions>,
    /// Once this is cancelled, the gateway takes no more requests, and so no answers.
    pub closing: CancellationToken,
    /// Only since 2026-07-28 does a client cancel its call by dropping the stream.
    pub cancels_by_hanging_up: bool,
}

impl Drop for CallStream {
    fn drop(&mut self) {
        if !self.listener.cancels_by_hanging_up
            && let Some(call) = self.call.take()
        {
            drop(call.detach());
        }
    }
}

impl CallStream {
    /// Takes over `call`, which gives the text of its response.
    pub(super) fn new(
        listener: Listener,
        first_event: Event,
        events: mpsc::Receiver<Event>,
        call: impl Future<Output = Option<Bytes>> + Send + 'static,
    ) -> Self {
        Self {
            listener,
            asked: Vec::new(),
            first_event: Some(first_event),
            events,
            call: Some(AbortOnDropHandle::new(tokio::spawn(budget::movable(Box::pin(call))))),
            response: None,
        }
    }

    /// Returns the next message, or `None` once the stream is over. Dropping the future loses no message.
    pub(super) async fn next(&mut self) -> Option<Bytes> {
        while let Some(event) = self.next_event().await {
            if let Some(message) = self.message(event) {
                return Some(message.to_string().into());
            }
        }
        while let Some(question) = self.asked.pop() {
            if question.is_open() {
                let params = json!({"requestId": question.id()});
                return Some(
                    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}).to_string().into(),
                );
            }
        }
        self.response.take()
    }

    /// Returns the next event, or `None` once the call has ended and all that it sent has been returned.
    async fn next_event(&mut self) -> Option<Event> {
        if let Some(event) = self.first_event.take() {
            return Some(event);
        }
        while let Some(call) = &mut self.call {
            let ended = tokio::select! {
                biased;
                ended = call => ended,
                Some(event) = self.events.recv() => return Some(event),
                () = self.listener.closing.cancelled(), if !self.asked.is_empty() => {
                    self.asked.clear();
                    continue;
                }
            };
            self.call = None;
            self.response = ended.ok().flatten();
            // A backend may have kept a sender, and what that sends from now on must not delay the response.
            self.events.close();
        }
        self.events.try_recv().ok()
    }

    /// Returns `None` for progress that the client has not asked for.
    fn message(&mut self, event: Event) -> Option<Value> {
        let (method, mut params) = match event {
            Event::Progress { progress, total, message } => {
                let token = RawValue::from_string(self.listener.progress_token.clone()?).ok()?;
                let params = json!({"progressToken": token, "progress": progress, "total": total, "message": message});
                ("notifications/progress", params)
            }
            Event::Log { level, logger, data } => {
                let level: &str = level.into();
                (
                    "notifications/message",
                    json!({"level": level, "logger": logger, "data": RawValue::from_string(data).ok()?}),
                )
            }
            Event::Question { request, answer } => {
                let question = self.listener.open_questions.open(self.listener.caller_hash, answer);
                let message = json!({"jsonrpc": "2.0", "id": question.id(), "method": request["method"], "params": request["params"]});
                self.asked.push(question);
                return Some(message);
            }
        };
        params.as_object_mut()?.retain(|key, value| key == "data" || !value.is_null());
        Some(json!({"jsonrpc": "2.0", "method": method, "params": params}))
    }
}
