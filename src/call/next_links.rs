//! Hands the query of a next link to the agent as a token, and takes it back.
//!
//! The token is encrypted under a signature of the caller, the tool and the arguments. So the agent can neither read
//! nor change a parameter in it, and it opens for no other call.

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::context::Call;
use super::resolve::Resolved;
use super::signer::{Purpose, Signer};
use crate::backend::Outbound;
use crate::json;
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
        let Some(token) = self.arguments.continuation() else { return Ok(()) };
        let Some(query) = self.open(&token) else {
            let name = self.arguments.continuation_argument().unwrap_or_default();
            let problem =
                "it was given to another caller, for other arguments, or before a restart or a change of settings";
            let expected = "the arguments exactly as the last result gave them, or none of this name to start again";
            return Err(Issue::new(name, problem, expected).into());
        };
        outbound.follow_link(&query);
        Ok(())
    }

    fn open(&self, token: &str) -> Option<String> {
        let mut sealed = URL_SAFE_NO_PAD.decode(token).ok()?;
        let query = self.key()?.open_in_place(nonce(), Aad::empty(), &mut sealed).ok()?;
        String::from_utf8(query.to_vec()).ok()
    }

    fn key(&self) -> Option<LessSafeKey> {
        let mut signer = Signer::new(Purpose::NextLink(self.store), self.call, self.resolved.listed?);
        for (name, value) in self.arguments.sent_to_api() {
            // A client may write an object's members in another order.
            let mut value = value.to_value();
            value.sort_all_objects();
            signer.add(name.as_bytes());
            signer.add(json::to_string(&value).as_bytes());
        }
        Some(LessSafeKey::new(UnboundKey::new(&AES_256_GCM_SIV, signer.sign().as_ref()).ok()?))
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
        let mut sealed = query.as_bytes().to_vec();
        self.key()?.seal_in_place_append_tag(nonce(), Aad::empty(), &mut sealed).ok()?;
        Some(URL_SAFE_NO_PAD.encode(sealed))
    }
}

/// GCM-SIV is safe with a fixed nonce (RFC 8452). It then shows only that two tokens are for the same link, which is
/// how a link that leads back to its own page is noticed.
fn nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; NONCE_LEN])
}
