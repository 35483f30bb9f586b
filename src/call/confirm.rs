//! Holds a destructive call back until the agent, or the person behind it, has agreed to it.
//!
//! A person is asked through the client, which comes back with the answer and with the state that it was given.
//! That state is signed, so nothing is kept here and any replica can check it.

use std::time::{Duration, SystemTime};

use aws_lc_rs::{constant_time, hmac};
use secrecy::ExposeSecret;

use super::context::{Call, Elicitation};
use super::outcome::{Question, Stop};
use super::resolve::Resolved;
use crate::backend::Guarded;
use crate::config::Confirm;
use crate::text;
use crate::tool::{CheckedArguments, Failure, FailureCode};

const APPROVAL_LIFETIME: Duration = Duration::from_mins(5);

/// Lets the call go on if it needs no confirmation, or has the kind that its tool needs.
pub fn confirm(
    call: &Call<'_>,
    resolved: &Resolved<'_>,
    arguments: &CheckedArguments<'_>,
    message: &Guarded<'_>,
) -> Result<(), Stop> {
    let Resolved { name, tool, .. } = *resolved;
    if tool.confirm == Confirm::None {
        return Ok(());
    }
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();

    // A person's answer counts for more than the agent's word.
    match call.elicitation {
        Elicitation::Accepted { state } => {
            if !Approval::of(call, resolved, message).accepts(state, now) {
                let next_step = "Call the tool afresh, and the user is asked again.";
                return Err(refusal("The approval has expired, or is for another call.", next_step));
            }
            return Ok(());
        }
        Elicitation::Declined => {
            return Err(refusal(&format!("The user declined `{name}`."), "Do not try again unless the user asks."));
        }
        Elicitation::Dismissed => {
            let next_step = "Ask the user whether they want this. If they do, call the tool afresh.";
            return Err(refusal(&format!("The question about `{name}` was closed without an answer."), next_step));
        }
        Elicitation::Supported | Elicitation::Unsupported => {}
    }
    let has_agent_confirmed = arguments.is_confirmed() || resolved.is_confirmed_by_execute();
    if tool.confirm == Confirm::Argument && has_agent_confirmed {
        return Ok(());
    }

    let preview = message.preview();
    if matches!(call.elicitation, Elicitation::Supported) {
        return Err(Stop::AskPerson(Question {
            message: format!("Allow `{name}`? It will send this request:\n\n{preview}"),
            state: Approval::of(call, resolved, message).state_until(now + APPROVAL_LIFETIME),
        }));
    }
    if tool.confirm == Confirm::Person {
        return Err(refusal(
            &format!("`{name}` needs a person's approval, which this client cannot ask for. It would send:\n{preview}"),
            "Tell the user. `confirm` does not help here; a client that supports elicitation does.",
        ));
    }
    Err(refusal(
        &format!("`{name}` needs confirmation. It would send:\n{preview}"),
        &format!("If the user wants this, call again with `{}: true`.", tool.confirm_argument()),
    ))
}

fn refusal(message: &str, next_step: &str) -> Stop {
    Failure::new(FailureCode::ConfirmationRequired, format!("{message}\nNothing was sent."), next_step).into()
}

/// An unfinished signature that covers the caller, the tool and the message. Its expiry is added last.
struct Approval(hmac::Context);

impl Approval {
    /// The key comes from the API's own files, which replicas share, so an edit to them also ends an approval.
    fn of(call: &Call<'_>, resolved: &Resolved<'_>, message: &Guarded<'_>) -> Self {
        let api = resolved.listed.expect("only the tools of an API need confirmation").api;
        let signing_key = call.view.catalog.gateway.signing_key.as_ref().map_or("", |key| key.expose_secret());
        let key = [&api.source_hash[..], signing_key.as_bytes()].concat();
        let mut signer = hmac::Context::with_key(&hmac::Key::new(hmac::HMAC_SHA256, &key));
        // Each part comes after its length, so that no two lists of parts sign alike.
        let mut sign = |part: &[u8]| {
            signer.update(&(part.len() as u64).to_le_bytes());
            signer.update(part);
        };
        sign(call.view.caller.id.as_bytes());
        sign(api.name.as_bytes());
        sign(resolved.tool.name.as_bytes());
        message.for_each_part(&mut sign);
        Self(signer)
    }

    /// Returns the state that proves this approval until `expires`, which counts from the Unix epoch.
    fn state_until(mut self, expires: Duration) -> String {
        self.0.update(&expires.as_secs().to_le_bytes());
        format!("{}.{}", expires.as_secs(), text::hex(self.0.sign().as_ref()))
    }

    fn accepts(self, state: &str, now: Duration) -> bool {
        let Some((seconds, _)) = state.split_once('.') else { return false };
        let Ok(expires) = seconds.parse().map(Duration::from_secs) else { return false };
        if expires <= now {
            return false;
        }
        constant_time::verify_slices_are_equal(self.state_until(expires).as_bytes(), state.as_bytes()).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_approval_holds_until_it_expires() {
        let approval = || Approval(hmac::Context::with_key(&hmac::Key::new(hmac::HMAC_SHA256, b"key")));
        let state = approval().state_until(Duration::from_secs(1000));
        assert!(approval().accepts(&state, Duration::from_secs(999)));
        assert!(!approval().accepts(&state, Duration::from_secs(1000)));
    }
}
