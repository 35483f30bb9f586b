//! How other threads reach the reload thread.

use std::sync::{Arc, mpsc};

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::event::{LoadId, LoadResult};
use crate::catalog::Api;
use crate::history::FallbackReason;
use crate::store::revisions::PackedRevision;

/// What another thread sends to the reload thread, which makes an event of it.
pub enum Message {
    FileEvent(notify::Event),
    /// The sender is dropped once all that changed has been loaded.
    ReloadNow(oneshot::Sender<()>),
    ListingChanged {
        api: String,
    },
    LoadEnded {
        api: String,
        id: LoadId,
        result: Box<LoadResult>,
    },
    FallbackEnded {
        api: String,
        reason: FallbackReason,
        result: Option<Box<LoadResult>>,
    },
    /// The token keeps a shutdown waiting until the revision is stored.
    AfterPublishEnded {
        api: Arc<Api>,
        revision: Option<PackedRevision>,
        token: TaskTrackerToken,
    },
}

/// A handle to the reload thread.
#[derive(Clone)]
pub struct Trigger {
    pub(super) sender: mpsc::Sender<Message>,
    /// It has a token out for each API that is served and not yet stored as a revision.
    pub(super) unstored: TaskTracker,
    /// It is cancelled when the reloader is dropped.
    pub(super) ended: CancellationToken,
}

impl Trigger {
    /// Has every file and URL checked at once. The future ends when all that changed has been loaded.
    pub fn reload_now(&self) -> impl Future<Output = ()> + use<> {
        let (done, wait) = oneshot::channel();
        self.send(Message::ReloadNow(done));
        async { _ = wait.await }
    }

    /// Waits until all that is served has been stored as a revision.
    pub async fn stored(&self) {
        self.unstored.close();
        self.unstored.wait().await;
    }

    /// Waits until the reload thread has ended, which only a panic makes it do.
    pub async fn ended(&self) {
        self.ended.cancelled().await;
    }

    pub(super) fn send(&self, message: Message) {
        // The receiver is gone only when the process is ending.
        _ = self.sender.send(message);
    }
}
