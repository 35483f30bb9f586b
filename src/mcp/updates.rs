//! The resources that have changed, of which one client has not been told yet.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use indexmap::IndexSet;
use parking_lot::Mutex;
use tokio::sync::Notify;

/// Each URI waits once however often it changes, so there are never more than the client has subscribed to.
#[derive(Default)]
pub struct Updates {
    waiting: Mutex<IndexSet<Arc<str>>>,
    added: Notify,
    listeners: AtomicUsize,
}

/// An open stream's claim on the updates.
pub struct UpdateListener(Arc<Updates>);

impl Updates {
    pub fn add(&self, uri: &Arc<str>) {
        self.waiting.lock().insert(uri.clone());
        self.added.notify_one();
    }

    pub fn remove(&self, uri: &str) {
        self.waiting.lock().shift_remove(uri);
    }

    pub fn listen(self: &Arc<Self>) -> UpdateListener {
        self.listeners.fetch_add(1, Ordering::Relaxed);
        UpdateListener(self.clone())
    }

    pub fn has_listener(&self) -> bool {
        self.listeners.load(Ordering::Relaxed) > 0
    }
}

impl UpdateListener {
    /// Returns the URI of the next resource that has changed. Dropping the future loses none.
    pub async fn next(&self) -> Arc<str> {
        loop {
            if let Some(uri) = self.0.waiting.lock().shift_remove_index(0) {
                return uri;
            }
            self.0.added.notified().await;
        }
    }
}

impl Drop for UpdateListener {
    fn drop(&mut self) {
        self.0.listeners.fetch_sub(1, Ordering::Relaxed);
    }
}
