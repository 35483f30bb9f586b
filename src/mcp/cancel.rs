//! Finds the request in flight that a `notifications/cancelled` names, and stops it.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

/// The requests in flight that their clients can cancel.
#[derive(Default)]
pub struct Cancellations {
    /// The hasher has a random key, so that no caller can aim at another's call.
    hasher: RandomState,
    in_flight: Mutex<HashMap<u64, Arc<Notify>>>,
}

/// The values that tell one request from all others in flight.
#[derive(Hash)]
pub struct RequestKey<'a> {
    pub caller: &'a str,
    pub session: &'a str,
    /// The request's id, as JSON text.
    pub id: &'a str,
}

impl Cancellations {
    /// Makes a request cancellable for as long as the result lives.
    pub fn register(self: &Arc<Self>, key: &RequestKey<'_>) -> Registration {
        let hash = self.hasher.hash_one(key);
        let signal = Arc::new(Notify::new());
        self.in_flight.lock().insert(hash, signal.clone());
        Registration { cancellations: self.clone(), hash, signal }
    }

    /// Cancels a request, if it is in flight.
    pub fn cancel(&self, key: &RequestKey<'_>) {
        let hash = self.hasher.hash_one(key);
        if let Some(signal) = self.in_flight.lock().get(&hash) {
            signal.notify_one();
        }
    }
}

/// One request's place among the [`Cancellations`], which it gives up when dropped.
pub struct Registration {
    cancellations: Arc<Cancellations>,
    hash: u64,
    signal: Arc<Notify>,
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut in_flight = self.cancellations.in_flight.lock();
        // A client that reuses an id has replaced this entry.
        if in_flight.get(&self.hash).is_some_and(|signal| Arc::ptr_eq(signal, &self.signal)) {
            in_flight.remove(&self.hash);
        }
    }
}

/// Runs `work`, and returns `None` if the request is cancelled first.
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
