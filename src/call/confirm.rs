//! Nothing destructive is sent until the agent, or the person behind it, has said so.
//!
//! A person is asked through the client, which comes back with the answer and with the state that
//! it was given. That state is signed, so nothing is kept here and any replica can check it.

use std::time::{Duration, SystemTime};

use aws_lc_rs::{constant_time, hmac};

use super::{Call, Outcome};
use crate::catalog::ListedTool;
use crate::config::Confirm;
use crate::text;
use crate::tool::{Failure, FailureCode, Prepared};

const APPROVAL_LIFE: Duration = Duration::from_mins(5);

/// What a client can do about asking its user.
#[derive(Clone, Copy)]
pub enum Elicitation<'a> {
    Unsupported,
    Supported,
    Answered { approves: bool, state: &'a str },
}

pub struct Question {
    pub message: String,
    pub state: String,
}

pub fn check(call: &Call<'_>, listed: ListedTool<'_>, prepared: &Prepared) -> Result<(), Outcome> {
    let (needed, name) = (listed.tool.confirm, listed.name);
    let would = || listed.tool.preview(&prepared.request);
    let refuse = |message: String, next_step: &str| {
        Err(Failure::new(FailureCode::ConfirmationRequired, message + "\nNothing was sent.", next_step).into())
    };
    let approval = || Approval::of(call, listed, prepared);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    match call.elicitation {
        _ if needed == Confirm::None => Ok(()),
        Elicitation::Answered { approves: false, .. } => {
            refuse(format!("The user declined `{name}`."), "Do not try again unless the user asks.")
        }
        Elicitation::Answered { state, .. } if approval().accepts(state, now) => Ok(()),
        Elicitation::Answered { .. } => refuse(
            "The approval has expired, or is for another call.".into(),
            "Call the tool afresh, and the user is asked again.",
        ),
        _ if needed == Confirm::Argument && prepared.is_confirmed => Ok(()),
        Elicitation::Supported => {
            let message = format!("Allow `{name}`? It will send this request:\n\n{}", would());
            Err(Outcome::AskPerson(Question { message, state: approval().state_until(now + APPROVAL_LIFE) }))
        }
        Elicitation::Unsupported if needed == Confirm::Person => refuse(
            format!(
                "`{name}` needs a person's approval, which this client cannot ask for. It would send:\n{}",
                would()
            ),
            "Tell the user. `confirm` does not help here; a client that supports elicitation does.",
        ),
        Elicitation::Unsupported => refuse(
            format!("`{name}` needs confirmation. It would send:\n{}", would()),
            &format!("If the user wants this, call again with `{}: true`.", listed.tool.confirm_argument()),
        ),
    }
}

/// A signature in the making, which so far covers the caller, the tool and the request itself.
struct Approval(hmac::Context);

impl Approval {
    /// The key comes from the API's own files, which replicas share, so an edit to them also ends an approval.
    fn of(call: &Call<'_>, listed: ListedTool<'_>, prepared: &Prepared) -> Self {
        let key = [&listed.api.source_hash[..], &call.view.catalog.gateway.signing_key].concat();
        let mut signer = hmac::Context::with_key(&hmac::Key::new(hmac::HMAC_SHA256, &key));
        let request = &prepared.request;
        let about =
            [&call.view.caller.id, &listed.api.name, &listed.tool.name, request.method.as_str(), &request.target];
        let headers = request.headers.iter().flat_map(|(name, value)| [name.as_str().as_bytes(), value.as_bytes()]);
        for part in about.into_iter().map(str::as_bytes).chain(headers).chain([&*request.body]) {
            signer.update(&(part.len() as u64).to_le_bytes());
            signer.update(part);
        }
        Self(signer)
    }

    /// Times count from the Unix epoch.
    fn state_until(mut self, expires: Duration) -> String {
        self.0.update(&expires.as_secs().to_le_bytes());
        format!("{}.{}", expires.as_secs(), text::hex(self.0.sign().as_ref()))
    }

    fn accepts(self, state: &str, now: Duration) -> bool {
        let expires = state.split('.').next().and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs);
        expires.filter(|expires| *expires > now).is_some_and(|expires| {
            constant_time::verify_slices_are_equal(self.state_until(expires).as_bytes(), state.as_bytes()).is_ok()
        })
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
