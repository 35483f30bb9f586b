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
    /// The questions that have no answer yet, by the request that was given them. They outlast its response.
    questions: BTreeMap<u64, Vec<Question>>,
    is_closed: bool,
}

/// A server's request that a client can answer.
pub struct Question {
    /// The id is JSON, as the server wrote it.
    pub id: String,
    pub method: String,
    pub needed: Abilities,
    pub message: Bytes,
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

    /// Forgets a request of this caller. Its open questions may have been those of an earlier request of theirs, and so
    /// go to that. Returns the ones that none can take.
    pub fn remove(&self, id: u64, caller_hash: u64, is_answered: bool) -> Vec<Question> {
        let mut state = self.0.lock();
        if state.waiting.remove(&id).is_some_and(|waiter| waiter.audience.is_some()) && !is_answered {
            state.abandoned_at.retain(|_, at| at.elapsed() < AFTERMATH);
            state.abandoned_at.insert(caller_hash, Instant::now());
        }
        let mut untaken = Vec::new();
        for question in state.questions.remove(&id).unwrap_or_default() {
            let earlier = state.earlier_requests(id, caller_hash);
            let asked = choose_to_ask(earlier, question.needed);
            untaken.extend(state.hand_over(question, asked).err());
        }
        untaken
    }

    /// Returns whether a request has questions that an earlier one of its caller, which is still in flight, may have asked.
    pub fn may_ask_for_another(&self, id: u64, caller_hash: u64) -> bool {
        let state = self.0.lock();
        state.questions.get(&id).is_some_and(|questions| !questions.is_empty())
            && state.earlier_requests(id, caller_hash).next().is_some()
    }

    /// Notes that a question which the request `id` was given has its answer.
    pub fn note_answer(&self, id: u64, question_id: &str) {
        if let Some(questions) = self.0.lock().questions.get_mut(&id) {
            questions.retain(|question| question.id != question_id);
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
        waiters.find(|(_, waiter)| waiter.audience.is_some_and(|it| it.log_level.is_some())).map(|(id, _)| *id)
    }

    /// Hands a question to a request whose client can answer it, or gives it back if there is none.
    pub fn ask(&self, question: Question) -> Result<(), Question> {
        let mut state = self.0.lock();
        let asked = choose_to_ask(state.waiters_of_only_caller(), question.needed);
        state.hand_over(question, asked)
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
        state.questions.clear();
    }
}

impl State {
    /// Returns the callers' requests, the latest first, or none if the server may be at work for several callers.
    fn waiters_of_only_caller(&self) -> impl Iterator<Item = (&u64, &Waiter)> {
        let waiters = self.waiting.iter().rev().filter(|(_, waiter)| waiter.audience.is_some());
        let lingering = self.abandoned_at.iter().filter(|(_, at)| at.elapsed() < AFTERMATH).map(|(hash, _)| *hash);
        let mut callers = waiters.clone().map(|(_, waiter)| waiter.caller_hash).chain(lingering);
        let first = callers.next();
        let has_one_caller = callers.all(|hash| Some(hash) == first);
        waiters.filter(move |_| has_one_caller)
    }

    /// Returns a caller's requests before the request `id`, the latest first.
    fn earlier_requests(&self, id: u64, caller_hash: u64) -> impl Iterator<Item = (&u64, &Waiter)> {
        let earlier = self.waiting.range(..id).rev();
        earlier.filter(move |(_, waiter)| waiter.caller_hash == caller_hash && waiter.audience.is_some())
    }

    fn hand_over(&mut self, question: Question, to: Option<u64>) -> Result<(), Question> {
        let Some(id) = to else { return Err(question) };
        if !self.waiting[&id].offer(question.message.clone()) {
            return Err(question);
        }
        self.questions.entry(id).or_default().push(question);
        Ok(())
    }
}

/// Returns the first request whose client has the abilities, and is not busy with a question if any such is not.
fn choose_to_ask<'a>(requests: impl Iterator<Item = (&'a u64, &'a Waiter)>, needed: Abilities) -> Option<u64> {
    let able = requests.filter(|(_, waiter)| waiter.audience.is_some_and(|it| it.abilities.contains(needed)));
    able.min_by_key(|(_, waiter)| waiter.is_asking).map(|(id, _)| *id)
}

impl Waiter {
    fn has_room(&self) -> bool {
        self.inbox.capacity() > 1
    }

    fn offer(&self, message: Bytes) -> bool {
        self.has_room() && self.inbox.try_send(Ok(message)).is_ok()
    }
}
