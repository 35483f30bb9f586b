//! How each revision puts the gateway's own question to a person, and brings the answer back.
//!
//! Since 2026-07-28 the question ends the request, and the client repeats the call with the answer. An earlier client is
//! asked on the call's stream, and the gateway repeats the call for it.

use serde_json::{Value, json};

use super::context::Context;
use super::request::Request;
use super::{results, session_label};
use crate::backend::{ClientAnswer, Events};
use crate::call::{Elicitation, Question};
use crate::protocol::{Abilities, Version};
use crate::store::CONFIRMATION_LIFETIME;
use crate::tool::{Failure, FailureCode};

/// Works out whether the client can put a question to its user, and whether this request brings the answer.
pub fn elicitation<'a>(context: &Context<'_>, request: &Request<'_>, state: Option<&'a str>) -> Elicitation<'a> {
    if !request.version.is_modern() {
        let can_be_asked = request.version != Version::V2025_03_26
            && context.accepts_events
            && session_label::abilities_in(context.session).contains(Abilities::FORMS);
        return if can_be_asked { Elicitation::OnStream } else { Elicitation::Unsupported };
    }
    if !Abilities::declared_in(request.params.meta.capabilities).contains(Abilities::FORMS) {
        return Elicitation::Unsupported;
    }
    match request.params.input_responses.and_then(|responses| responses.get(results::CONFIRMATION)) {
        Some(answer) => of_action(answer.get_str("action").as_deref(), state.unwrap_or_default()),
        None => Elicitation::Supported,
    }
}

/// Asks on the call's stream, and waits. An error, a hang-up or a long silence counts as no answer.
pub async fn ask<'a>(question: &'a Question, events: &Events) -> Elicitation<'a> {
    // 2025-06-18 has no `mode`, and for 2025-11-25 a question without one is a form.
    let form = json!({"message": question.message, "requestedSchema": {"type": "object", "properties": {}}});
    let asking = events.ask(json!({"method": "elicitation/create", "params": form}));
    let Ok(Some(ClientAnswer::Result(result))) = tokio::time::timeout(CONFIRMATION_LIFETIME, asking).await else {
        return Elicitation::Dismissed;
    };
    let result: Value = serde_json::from_str(&result).unwrap_or_default();
    of_action(result["action"].as_str(), &question.state)
}

/// Says that the credential which a call came with did not outlast its question.
pub fn credential_ended() -> Failure {
    let message = "The credential of this call expired, or was revoked or replaced, while the user was asked. \
                   Nothing was sent.";
    let next_step = "Call the tool afresh with a valid credential, and the user is asked again.";
    Failure::new(FailureCode::ConfirmationRequired, message, next_step)
}

fn of_action<'a>(action: Option<&str>, state: &'a str) -> Elicitation<'a> {
    match action {
        Some("accept") => Elicitation::Accepted { state },
        Some("decline") => Elicitation::Declined,
        _ => Elicitation::Dismissed,
    }
}
