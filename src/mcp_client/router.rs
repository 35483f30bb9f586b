//! Finds the request that a message is for, where all requests of a session share one stream.
//!
//! A response and a report of progress name their request. A question and a log message do not, so they go to a
//! request only if no other caller's can have caused them.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::error::Error;
use super::request::Audience;
use crate::protocol::Abilities;

/// This many messages can wait for a request to read them. One place is kept for its response.
const MAX_UNREAD: usize = 32;
/// To wait for one request holds up the session's others. After this long in all, it loses the notifications that do
/// not fit.
const PATIENCE: Duration = Duration::from_secs(1);
/// A server may go on with a request that was cancelled, and is taken to do so for this long.
const AFTERMATH: Duration = Duration::from_secs(60);

/// The messages for one request. It ends when the session does.
pub type Inbox = mpsc::Receiver<Result<Bytes, Error>>;

#[derive(Default)]
pub struct Router(Mutex<State>);

#[derive(Default)]
struct State {
    /// The requests in flight, by their ids, which grow.
    waiting: BTreeMap<u64, Waiter>,
    /// This says when each caller last gave a request up, by the caller's hash.
    abandoned_at: BTreeMap<u64, Instant>,
    is_closed: bool,
}

struct Waiter {
    caller_hash: u64,
    audience: Option<Audience>,
    /// The request's client has been asked something, and has not answered yet.
    is_asking: bool,
    /// This is what the request has left of [`PATIENCE`].
    patience: Duration,
    inbox: mpsc::Sender<Result<Bytes, Error>>,
}

impl Router {
    /// Notes a request that is about to be sent. Returns `None` if the session has ended.
    pub fn add(&self, id: u64, caller_hash: u64, audience: Option<Audience>) -> Option<Inbox> {
        let (sender, inbox) = mpsc::channel(MAX_UNREAD);
        let mut state = self.0.lock();
        if state.is_closed {
            return None;
        }
        state.waiting.insert(id, Waiter { caller_hash, audience, is_asking: false, patience: PATIENCE, inbox: sender });
        Some(inbox)
    }

    pub fn remove(&self, id: u64, is_answered: bool) {
        let mut state = self.0.lock();
        let Some(waiter) = state.waiting.remove(&id) else { return };
        if !is_answered && waiter.audience.is_some() {
            state.abandoned_at.retain(|_, at| at.elapsed() < AFTERMATH);
            state.abandoned_at.insert(waiter.caller_hash, Instant::now());
        }
    }

    pub fn set_asking(&self, id: u64, is_asking: bool) {
        if let Some(waiter) = self.0.lock().waiting.get_mut(&id) {
            waiter.is_asking = is_asking;
        }
    }

    /// Hands a response to its request, and returns whether that was waiting.
    pub fn respond(&self, id: u64, message: Bytes) -> bool {
        let Some(waiter) = self.0.lock().waiting.remove(&id) else { return false };
        waiter.inbox.try_send(Ok(message)).is_ok()
    }

    /// Hands a notification to a request, and then waits until that has room for another.
    pub async fn notify(&self, id: u64, message: Bytes) {
        let (inbox, patience) = {
            let state = self.0.lock();
            let Some(waiter) = state.waiting.get(&id) else { return };
            waiter.offer(message);
            if waiter.has_room() || waiter.patience.is_zero() {
                return;
            }
            (waiter.inbox.clone(), waiter.patience)
        };
        let began_at = Instant::now();
        _ = tokio::time::timeout(patience, inbox.reserve_many(MAX_UNREAD / 2)).await;
        if let Some(waiter) = self.0.lock().waiting.get_mut(&id) {
            waiter.patience = patience.saturating_sub(began_at.elapsed());
        }
    }

    /// Returns the latest request that wants log messages.
    pub fn reader_of_logs(&self) -> Option<u64> {
        let state = self.0.lock();
        let mut waiters = state.waiters_of_only_caller();
        waiters.find(|(_, _, audience)| audience.log_level.is_some()).map(|(id, _, _)| id)
    }

    /// Hands a question to the latest request whose client can answer it, and returns whether there was one.
    pub fn ask(&self, needed: Abilities, message: Bytes) -> bool {
        let state = self.0.lock();
        let able = state.waiters_of_only_caller().filter(|(_, _, audience)| audience.abilities.contains(needed));
        match able.min_by_key(|(_, waiter, _)| waiter.is_asking) {
            Some((_, waiter, _)) => waiter.offer(message),
            None => false,
        }
    }

    /// Fails every request in flight, since the message that was lost may have been the response to any of them.
    pub fn fail_all(&self, error: &Error) {
        let mut state = self.0.lock();
        for waiter in std::mem::take(&mut state.waiting).into_values() {
            _ = waiter.inbox.try_send(Err(error.clone()));
            if waiter.audience.is_some() {
                state.abandoned_at.insert(waiter.caller_hash, Instant::now());
            }
        }
    }

    /// Ends every inbox, and refuses further requests.
    pub fn close(&self) {
        let mut state = self.0.lock();
        state.is_closed = true;
        state.waiting.clear();
    }
}

impl State {
    /// Returns the callers' requests, the latest first, or none if the server may be at work for several callers.
    fn waiters_of_only_caller(&self) -> impl Iterator<Item = (u64, &Waiter, Audience)> {
        let waiters = self.waiting.iter().rev().filter_map(|(id, waiter)| Some((*id, waiter, waiter.audience?)));
        let lingering = self.abandoned_at.iter().filter(|(_, at)| at.elapsed() < AFTERMATH).map(|(hash, _)| *hash);
        let mut callers = waiters.clone().map(|(_, waiter, _)| waiter.caller_hash).chain(lingering);
        let first = callers.next();
        let has_one_caller = callers.all(|hash| Some(hash) == first);
        waiters.filter(move |_| has_one_caller)
    }
}

impl Waiter {
    fn has_room(&self) -> bool {
        self.inbox.capacity() > 1
    }

    fn offer(&self, message: Bytes) -> bool {
        self.has_room() && self.inbox.try_send(Ok(message)).is_ok()
    }
}
