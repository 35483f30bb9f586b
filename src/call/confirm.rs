//! Holds a destructive call back until the agent, or the person behind it, has agreed to it.
//!
//! A person is asked through the client, which comes back with the answer and with the state that it was given.
//! That state is signed, and names a confirmation that the store lets one call use.

use std::time::{Duration, SystemTime};

use aws_lc_rs::constant_time;

use super::context::{Call, Elicitation};
use super::next_links::CallLinks;
use super::outcome::{Question, Stop};
use super::resolve::Resolved;
use super::signer::{Purpose, Signer};
use crate::backend::{Guarded, Viewer};
use crate::config::Confirm;
use crate::store::{CONFIRMATION_LIFETIME, ConfirmationError, ConfirmationId, Store};
use crate::text;
use crate::tool::{CallRule, Failure, FailureCode, Verdict};

/// Lets the call go on if it needs no confirmation, or has the kind that its tool needs.
///
/// If that is a person's, it returns the id, which must be given to [`use_confirmation`] before the call is sent.
pub async fn confirm(
    links: &CallLinks<'_>,
    verdict: &Verdict<'_>,
    message: &Guarded<'_>,
) -> Result<Option<ConfirmationId>, Stop> {
    let CallLinks { call, resolved, arguments, store } = *links;
    let Resolved { name, tool, .. } = *resolved;
    // A person's no holds even if the rules have changed since they were asked.
    let is_refused = matches!(call.elicitation, Elicitation::Declined | Elicitation::Dismissed);
    if verdict.confirm == Confirm::None && !is_refused {
        return Ok(None);
    }
    let rule = verdict.confirming_rule;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();

    // A person's answer counts for more than the agent's word.
    match call.elicitation {
        Elicitation::Accepted { state } => {
            let Some(id) = StateSigner::of(call, resolved, message).verify(state, now) else {
                let next_step = "Call the tool afresh, and the user is asked again.";
                return Err(refusal("The confirmation has expired, or is for another call.", next_step, rule));
            };
            // A replay is refused here already, so that it spends no quota.
            store.check_confirmation(id).await.map_err(unusable_confirmation)?;
            return Ok(Some(id));
        }
        Elicitation::Declined => {
            return Err(refusal(
                &format!("The user declined `{name}`."),
                "Do not try again unless the user asks.",
                rule,
            ));
        }
        Elicitation::Dismissed => {
            let next_step = "Ask the user whether they want this. If they do, call the tool afresh.";
            return Err(refusal(
                &format!("The question about `{name}` was closed without an answer."),
                next_step,
                rule,
            ));
        }
        Elicitation::Supported | Elicitation::OnStream | Elicitation::Unsupported => {}
    }
    let has_agent_confirmed = arguments.is_confirmed() || resolved.is_confirmed_by_execute();
    if verdict.confirm == Confirm::Argument && has_agent_confirmed {
        return Ok(None);
    }

    let preview = links.preview(Viewer::Caller)?.short();
    let reason = rule.map(reason_of).unwrap_or_default();
    let asks_person = match call.elicitation {
        Elicitation::Supported => true,
        Elicitation::OnStream => verdict.confirm == Confirm::Person,
        _ => false,
    };
    if asks_person {
        let id = store.open_confirmation().await.map_err(unusable_confirmation)?;
        return Err(Stop::AskPerson(Question {
            message: format!("{reason}Allow `{name}`? It will send this request:\n\n{preview}"),
            state: StateSigner::of(call, resolved, message).state(id, (now + CONFIRMATION_LIFETIME).as_secs()),
        }));
    }
    if verdict.confirm == Confirm::Person {
        return Err(refusal_with_preview(
            &format!(
                "{reason}`{name}` needs a person's confirmation, which this client cannot ask for. It would send:\n{preview}"
            ),
            "Tell the user. `confirm` does not help here; a client that supports elicitation does.",
            rule,
        ));
    }
    Err(refusal_with_preview(
        &format!("{reason}`{name}` needs confirmation. It would send:\n{preview}"),
        &format!("If the user wants this, call again with `{}: true`.", tool.confirm_argument()),
        rule,
    ))
}

/// Returns the sentences that say which rule asks for confirmation, with a space after them.
fn reason_of(rule: &CallRule) -> String {
    let name = &rule.config.name;
    match &rule.config.message {
        Some(message) => format!("The rule `{name}` holds this call back: {message} "),
        None => format!("The rule `{name}` holds this call back. "),
    }
}

/// Uses up the confirmation of a call that has been admitted. One that a limit refused can still be tried again.
pub async fn use_confirmation(confirmation: Option<ConfirmationId>, store: &Store) -> Result<(), Stop> {
    let Some(id) = confirmation else { return Ok(()) };
    store.use_confirmation(id).await.map_err(unusable_confirmation)
}

pub fn unusable_confirmation(error: ConfirmationError) -> Stop {
    match error {
        ConfirmationError::NotOpen => refusal(
            "The confirmation has been used, or was asked for before a restart or on a replica that shares no store.",
            "Check whether an earlier call took effect. If none did, call the tool afresh, and the user is asked again.",
            None,
        ),
        ConfirmationError::RedisDown => store_down("The shared store (Redis)"),
        ConfirmationError::PostgresDown => store_down("The store of records (PostgreSQL)"),
    }
}

fn store_down(store: &str) -> Stop {
    let message =
        format!("{store} is down, and without it no confirmation can be asked for or used. Nothing was sent.");
    Failure::new(FailureCode::Unavailable, message, "Try again later.").into()
}

fn refusal(message: &str, next_step: &str, rule: Option<&CallRule>) -> Stop {
    confirmation_required(message, next_step, rule).into()
}

/// Makes a refusal whose message shows the request, which the audit record must not hold.
fn refusal_with_preview(message: &str, next_step: &str, rule: Option<&CallRule>) -> Stop {
    let mut failure = confirmation_required(message, next_step, rule);
    failure.cause = Some("The call had not been confirmed.");
    failure.into()
}

fn confirmation_required(message: &str, next_step: &str, rule: Option<&CallRule>) -> Failure {
    let mut failure =
        Failure::new(FailureCode::ConfirmationRequired, format!("{message}\nNothing was sent."), next_step);
    failure.rule = rule.map(|rule| rule.config.name.clone());
    failure
}

/// An unfinished signature that covers the caller, the tool and the message. The confirmation's expiry and id come last.
struct StateSigner(Signer);

impl StateSigner {
    fn of(call: &Call<'_>, resolved: &Resolved<'_>, message: &Guarded<'_>) -> Self {
        let listed = resolved.listed.expect("only the tools of an API need confirmation");
        let mut signer = Signer::new(Purpose::Confirmation, call, listed);
        message.for_each_part(&mut |part| signer.add(part));
        Self(signer)
    }

    /// Returns the state that proves the confirmation `id` until `expires`, which is in Unix seconds.
    fn state(mut self, id: ConfirmationId, expires: u64) -> String {
        let fields = format!("{expires}.{}.{}", id.process, id.number);
        self.0.add(fields.as_bytes());
        format!("{fields}.{}", text::hex(self.0.sign().as_ref()))
    }

    /// Returns the id in a state that is spelled exactly as it was made for this call, and has not expired.
    fn verify(self, state: &str, now: Duration) -> Option<ConfirmationId> {
        let mut fields = state.split('.');
        let expires = fields.next()?.parse().ok()?;
        let process = fields.next()?.parse().ok()?;
        let number = fields.next()?.parse().ok()?;
        if expires <= now.as_secs() {
            return None;
        }
        let id = ConfirmationId { process, number };
        constant_time::verify_slices_are_equal(self.state(id, expires).as_bytes(), state.as_bytes()).ok()?;
        Some(id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_confirmation_holds_until_it_expires() {
        let signer = || StateSigner(Signer::with_key(b"key"));
        let state = signer().state(ConfirmationId { process: 1, number: 2 }, 1000);
        assert!(signer().verify(&state, Duration::from_secs(999)).is_some());
        assert!(signer().verify(&state, Duration::from_secs(1000)).is_none());
    }
}
