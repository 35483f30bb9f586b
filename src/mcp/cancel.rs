//! `notifications/cancelled`: finds a call in flight by its caller, session label and request id.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Default)]
pub struct Cancellations {
    /// Keyed, so that no caller can aim at another's call.
    hasher: RandomState,
    in_flight: Mutex<HashMap<u64, Arc<Notify>>>,
}

/// Caller, session label and request id.
pub type Key<'a> = (&'a str, &'a str, &'a str);

impl Cancellations {
    pub fn register(self: &Arc<Self>, key: Key<'_>) -> Registration {
        let (key, signal) = (self.hasher.hash_one(key), Arc::new(Notify::new()));
        self.in_flight.lock().insert(key, signal.clone());
        Registration { all: self.clone(), key, signal }
    }

    pub fn cancel(&self, key: Key<'_>) {
        if let Some(signal) = self.in_flight.lock().get(&self.hasher.hash_one(key)) {
            signal.notify_one();
        }
    }
}

pub struct Registration {
    all: Arc<Cancellations>,
    key: u64,
    signal: Arc<Notify>,
}

/// Runs `work`, unless it is cancelled first.
pub async fn unless_cancelled<T>(registration: Option<&Registration>, work: impl Future<Output = T>) -> Option<T> {
    let cancelled = async {
        match registration {
            Some(registration) => registration.signal.notified().await,
            None => std::future::pending().await,
        }
    };
    tokio::select! {
        biased;
        done = work => Some(done),
        () = cancelled => None,
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut in_flight = self.all.in_flight.lock();
        // A client that reuses an id has replaced this entry.
        if in_flight.get(&self.key).is_some_and(|signal| Arc::ptr_eq(signal, &self.signal)) {
            in_flight.remove(&self.key);
        }
    }
}
