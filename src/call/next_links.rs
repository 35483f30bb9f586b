//! Hands the query of a next link to the agent as a token, and takes it back.
//!
//! The token is encrypted under a signature of the caller, the tool and the arguments. So the agent can neither read
//! nor change a parameter in it, and it opens for no other call.

use super::context::Call;
use super::resolve::Resolved;
use super::signer::{Purpose, SealingKey, Signer};
use crate::backend::{Outbound, Preview, Viewer};
use crate::store::Store;
use crate::tool::{CheckedArguments, Failure, Issue, LinkQuery, NextLinks};

/// The next links of one call.
pub struct CallLinks<'a> {
    pub call: &'a Call<'a>,
    pub resolved: &'a Resolved<'a>,
    pub arguments: &'a CheckedArguments<'a>,
    pub store: &'a Store,
}

impl CallLinks<'_> {
    /// Makes the message ask for the page that the call's token stands for, if the call has one.
    pub fn follow(&self, outbound: &mut Outbound<'_>) -> Result<(), Failure> {
        if let Some(query) = self.followed_query()? {
            outbound.follow_link(&query, &self.judged_names());
        }
        Ok(())
    }

    /// Returns the call's message as the viewer may see it.
    pub fn preview(&self, viewer: Viewer) -> Result<Preview<'_>, Failure> {
        let caller = &**self.call.view.caller;
        let mut preview = self.resolved.backend().preview(viewer, self.arguments, caller)?;
        if let Some(query) = self.followed_query()? {
            preview.follow_link(&query, &self.judged_names());
        }
        Ok(preview)
    }

    fn followed_query(&self) -> Result<Option<String>, Failure> {
        let Some(token) = self.arguments.continuation() else { return Ok(None) };
        let Some(query) = self.key().and_then(|key| key.open(&token)) else {
            let name = self.arguments.continuation_argument().unwrap_or_default();
            let problem =
                "it was given to another caller, for other arguments, or before a restart or a change of settings";
            let expected = "the arguments exactly as the last result gave them, or none of this name to start again";
            return Err(Issue::new(name, problem, expected).into());
        };
        Ok(Some(query))
    }

    fn judged_names(&self) -> Vec<&str> {
        self.resolved.tool.rules.judged_names(&self.call.view.caller.roles)
    }

    fn key(&self) -> Option<SealingKey> {
        let mut signer = Signer::new(Purpose::NextLink(self.store), self.call, self.resolved.listed?);
        for (name, value) in self.arguments.sent_to_api() {
            signer.add_argument(name, value);
        }
        signer.into_sealing_key()
    }
}

impl NextLinks for CallLinks<'_> {
    fn query_of(&self, url: &str) -> Option<LinkQuery> {
        // Few replies have a link, so the request is encoded again for those rather than kept for all.
        let caller = &**self.call.view.caller;
        let max_body_bytes = self.call.view.catalog.gateway.limits.request_bytes;
        self.resolved.backend().encode(self.arguments, caller, max_body_bytes).ok()?.link_query(url)
    }

    fn seal(&self, query: &str) -> Option<String> {
        self.key()?.seal(query)
    }

    fn sign(&self, text: &str) -> Option<Vec<u8>> {
        let mut signer = Signer::new(Purpose::NextLink(self.store), self.call, self.resolved.listed?);
        // Arguments are signed as a name and a value, so this single part never gives the key of a token.
        signer.add(text.as_bytes());
        Some(signer.sign().as_ref().to_vec())
    }
}
