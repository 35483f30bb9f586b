//! Runs the background work of a connection or an upload for as long as something needs it, and never for ever.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

/// A connection that nothing uses closes by itself. One whose server has stopped reading cannot, and is cut after this.
const TIME_TO_CLOSE: Duration = Duration::from_secs(1);

/// Keeps a task running. Once this and all its clones are dropped, the task has a limited time to end.
#[derive(Clone)]
pub struct KeepRunning {
    _needed: Arc<oneshot::Sender<()>>,
}

impl KeepRunning {
    /// Drives a connection. Its own error is dropped, since the requests that it fails get that too.
    pub fn connection(connection: impl Future + Send + 'static) -> Self {
        Self::spawn(connection, TIME_TO_CLOSE)
    }

    pub fn spawn(work: impl Future + Send + 'static, time_to_end: Duration) -> Self {
        let (needed, no_longer_needed) = oneshot::channel();
        let overdue = async move {
            _ = no_longer_needed.await;
            tokio::time::sleep(time_to_end).await;
        };
        tokio::spawn(async {
            tokio::select! {
                biased;
                _ = work => {}
                () = overdue => {}
            }
        });
        Self { _needed: Arc::new(needed) }
    }
}
