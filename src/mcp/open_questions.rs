//! The questions that clients of a revision before 2026-07-28 have been asked on their streams.
//!
//! The answer comes as a message of its own, which names the question by its id alone.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::backend::ClientAnswer;

/// This marks the ids that the gateway has given.
const ID_PREFIX: &str = "toolgate-";

/// Who waits for each answer, by the hash of the caller who was asked and by the question's id.
#[derive(Default)]
pub struct OpenQuestions(Mutex<HashMap<(u64, String), oneshot::Sender<ClientAnswer>>>);

/// One question's place among the open ones, which it gives up when dropped.
pub struct OpenQuestion {
    questions: Arc<OpenQuestions>,
    key: (u64, String),
}

impl OpenQuestions {
    pub fn open(self: &Arc<Self>, caller_hash: u64, answer: oneshot::Sender<ClientAnswer>) -> OpenQuestion {
        // Callers who are known only by their address may be several people, so the id must not be guessed.
        let mut random = [0; 16];
        getrandom::fill(&mut random).expect("the system has a source of randomness");
        let key = (caller_hash, format!("{ID_PREFIX}{}", crate::text::hex(&random)));
        self.0.lock().insert(key.clone(), answer);
        OpenQuestion { questions: self.clone(), key }
    }

    /// Delivers an answer. Returns false if the id is one of the gateway's, and no such question waits for this caller.
    pub fn answer(&self, caller_hash: u64, id: &str, answer: impl FnOnce() -> ClientAnswer) -> bool {
        if !id.starts_with(ID_PREFIX) {
            return true;
        }
        let waiting = self.0.lock().remove(&(caller_hash, id.to_owned()));
        waiting.is_some_and(|waiting| waiting.send(answer()).is_ok())
    }
}

impl OpenQuestion {
    pub fn id(&self) -> &str {
        &self.key.1
    }

    pub fn is_open(&self) -> bool {
        self.questions.0.lock().contains_key(&self.key)
    }
}

impl Drop for OpenQuestion {
    fn drop(&mut self) {
        self.questions.0.lock().remove(&self.key);
    }
}
