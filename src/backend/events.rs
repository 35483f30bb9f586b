//! What a call can tell its client, or ask it, before it has a result.

use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use crate::protocol::LogLevel;

/// A call waits once its client has left this many events unread.
const MAX_WAITING: usize = 16;

/// What a client says to a question. Each variant has the JSON of the response's member of that name.
#[derive(Debug)]
pub enum ClientAnswer {
    Result(String),
    Error(String),
}

#[derive(Debug)]
pub enum Event {
    /// The work has advanced. `progress` grows with each event, towards `total` if that is known.
    Progress { progress: f64, total: Option<f64>, message: Option<String> },
    /// An MCP server has logged `data`, which is JSON.
    Log { level: LogLevel, logger: Option<String>, data: String },
    /// An MCP server waits for the answer to `request`, which is a `method` with its `params`.
    Question { request: Value, answer: oneshot::Sender<ClientAnswer> },
}

/// The sending end of one call's events. By default nobody listens, and sending costs nothing.
#[derive(Clone, Default)]
pub struct Events(Option<mpsc::Sender<Event>>);

impl Events {
    pub fn channel() -> (Self, mpsc::Receiver<Event>) {
        let (sender, receiver) = mpsc::channel(MAX_WAITING);
        (Self(Some(sender)), receiver)
    }

    pub async fn send(&self, event: Event) {
        if let Some(sender) = &self.0 {
            _ = sender.send(event).await;
        }
    }

    /// Puts a question to the client, and returns `None` if that goes away without an answer.
    pub async fn ask(&self, request: Value) -> Option<ClientAnswer> {
        let (answer, answered) = oneshot::channel();
        self.0.as_ref()?.send(Event::Question { request, answer }).await.ok()?;
        answered.await.ok()
    }
}
