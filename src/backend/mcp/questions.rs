//! A server's questions, and what is needed to go on once they are answered.
//!
//! A server of 2026-07-28 ends its request with the questions, and gets the answers in a new one. An earlier server
//! keeps the request open, and gets each answer as a response of its own.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::backend::events::ClientAnswer;
use crate::budget::{Account, Reservation};
use crate::json::{self, Node};
use crate::mcp_client::{Lease, Message, Pending};
use crate::protocol::jsonrpc;
use crate::tool::{Failure, FailureCode};

/// A call that waits for answers holds about this much, beside its questions.
const PARKED_CALL_BYTES: usize = 32 << 10;

/// The questions of one round.
pub struct Questions {
    /// Each is a `method` with its `params`, under the key that its answer is to have.
    pub requests: BTreeMap<String, Value>,
    pub resume: Resume,
}

/// How a request goes on after its questions.
pub enum Resume {
    /// It is sent again, with the server's own `requestState`.
    Again {
        state: Option<String>,
        lease: Option<Lease>,
    },
    Parked(Box<ParkedCall>),
}

/// A request that is still open at its server. Dropping it cancels that.
pub struct ParkedCall {
    pub(super) pending: Pending,
    /// These are the server's requests that have no answer yet, each under the key that its answer is to have.
    pub(super) open: BTreeMap<String, Message>,
    asked: usize,
    pub(super) lease: Lease,
    _memory: Reservation,
}

pub type Answers = BTreeMap<String, ClientAnswer>;

impl Questions {
    /// Reads a result whose `resultType` is `input_required`.
    pub(super) fn in_result(result: Node<'_>, lease: Option<Lease>) -> Self {
        let asked = result.get("inputRequests").into_iter().flat_map(Node::members);
        let requests = asked.map(|(key, request)| (key.into_owned(), question_in(request))).collect();
        let state = result.get_str("requestState").map(Into::into);
        Self { requests, resume: Resume::Again { state, lease } }
    }

    pub(super) fn of_parked(call: Box<ParkedCall>) -> Self {
        let requests = call.open.iter().map(|(key, request)| (key.clone(), question_in(request.root()))).collect();
        Self { requests, resume: Resume::Parked(call) }
    }
}

/// Takes from a server's request what a client is to see. Its `_meta` and `task` speak of the server's own session.
fn question_in(request: Node<'_>) -> Value {
    let mut params = request
        .get("params")
        .filter(|params| params.is_object())
        .map(Node::to_value)
        .unwrap_or_else(|| serde_json::json!({}));
    if let Some(members) = params.as_object_mut() {
        members.shift_remove("_meta");
        members.shift_remove("task");
    }
    serde_json::json!({"method": request.get_str("method"), "params": params})
}

impl ParkedCall {
    pub(super) fn new(pending: Pending, lease: Lease, account: Account<'_>) -> Result<Box<Self>, Failure> {
        let Ok(memory) = account.reserve(PARKED_CALL_BYTES) else {
            return Err(unanswered("the gateway has no memory to keep it open"));
        };
        Ok(Box::new(Self { pending, open: BTreeMap::new(), asked: 0, lease, _memory: memory }))
    }

    pub(super) fn add(&mut self, question: Message) {
        self.asked += 1;
        self.open.insert(format!("question-{}", self.asked), question);
        self.pending.set_asking(true);
    }

    /// Sends the answers to the server. Their questions are then no longer open.
    pub(super) async fn answer(&mut self, answers: &Answers) {
        let answered: Vec<_> =
            answers.iter().filter_map(|(key, answer)| Some((self.open.remove(key)?, answer))).collect();
        self.pending.set_asking(!self.open.is_empty());
        for (question, answer) in answered {
            let Some(id) = question.root().get("id") else { continue };
            let response = match answer {
                ClientAnswer::Result(result) => jsonrpc::response(id.raw(), "result", result),
                ClientAnswer::Error(error) => jsonrpc::response(id.raw(), "error", error),
            };
            self.pending.answer(id.raw(), response).await;
        }
    }
}

impl Resume {
    /// Returns if the request ends at its server while its questions are open, which they then no longer are.
    pub(super) async fn until_over(&mut self) {
        let Self::Parked(call) = self else { return std::future::pending().await };
        call.pending.until_over().await;
        call.open.clear();
    }
}

/// Reads a client's `inputResponses`. What is not an object answers nothing.
pub fn answers_in(responses: Option<Node<'_>>) -> Answers {
    let objects = responses.into_iter().flat_map(Node::members).filter(|(_, answer)| answer.is_object());
    objects.map(|(key, answer)| (key.into_owned(), ClientAnswer::Result(answer.compact().into_owned()))).collect()
}

/// Returns the members of `params` that carry answers and state back to a server of 2026-07-28.
pub fn as_params(answers: &Answers, state: Option<&str>) -> String {
    let mut members = Vec::new();
    let mut results = Vec::new();
    for (key, answer) in answers {
        if let ClientAnswer::Result(result) = answer {
            results.push(format!("{}:{result}", json::quote(key)));
        }
    }
    if !results.is_empty() {
        members.push(format!(r#""inputResponses":{{{}}}"#, results.join(",")));
    }
    if let Some(state) = state {
        members.push(format!(r#""requestState":{}"#, json::quote(state)));
    }
    members.join(",")
}

/// Returns the failure of a call whose question gets no answer.
pub fn unanswered(why: &str) -> Failure {
    let message = format!("The server asked a question, and {why}. The call may have done a part of its work.");
    Failure::new(
        FailureCode::UpstreamError,
        message,
        "Tell the user. Check what took effect before you repeat the call.",
    )
}
