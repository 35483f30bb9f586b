//! What a call can tell its client before it has a result.

use tokio::sync::mpsc;

/// A client that reads slowly loses events beyond this many, and never holds up the call.
const MAX_WAITING: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The work has advanced. `progress` grows with each event, towards `total` if that is known.
    Progress { progress: f64, total: Option<f64>, message: Option<String> },
}

/// The sending end of one call's events. By default nobody listens, and sending costs nothing.
#[derive(Clone, Default)]
pub struct Events(Option<mpsc::Sender<Event>>);

impl Events {
    pub fn channel() -> (Self, mpsc::Receiver<Event>) {
        let (sender, receiver) = mpsc::channel(MAX_WAITING);
        (Self(Some(sender)), receiver)
    }

    pub fn send(&self, event: Event) {
        if let Some(sender) = &self.0 {
            _ = sender.try_send(event);
        }
    }
}
