//! Drives a connection in a task of its own, for as long as something uses it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

/// A connection that nothing uses closes by itself. One whose server has stopped reading cannot, and is cut after this.
const TIME_TO_CLOSE: Duration = Duration::from_secs(1);

/// Keeps a connection's task running, until this and all its clones are dropped.
#[derive(Clone)]
pub struct KeepOpen(Arc<oneshot::Sender<()>>);

impl KeepOpen {
    /// Starts the task. The connection's own error is dropped, since the requests that it fails get it too.
    pub fn drive(connection: impl Future + Send + 'static) -> Self {
        let (in_use, no_longer_used) = oneshot::channel();
        let overdue = async {
            _ = no_longer_used.await;
            tokio::time::sleep(TIME_TO_CLOSE).await;
        };
        tokio::spawn(async {
            tokio::select! {
                biased;
                _ = connection => {}
                () = overdue => {}
            }
        });
        Self(Arc::new(in_use))
    }

    /// Counts this and its clones.
    pub fn holders(&self) -> usize {
        Arc::strong_count(&self.0)
    }
}
