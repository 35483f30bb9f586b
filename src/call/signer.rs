//! Signs what the gateway hands to a client and must later recognise, so that it need not be kept.

use aws_lc_rs::hmac;
use secrecy::ExposeSecret;

use super::context::Call;
use crate::catalog::ListedTool;
use crate::store::Store;

/// What a signature is for. One that was made for one purpose is worth nothing for another.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Approval,
    NextLink(&'a Store),
}

/// An unfinished signature.
pub struct Signer(hmac::Context);

impl Signer {
    /// Begins a signature that covers the caller and the tool.
    ///
    /// The API's own files are part of the key, so an edit to them ends every signature.
    pub fn new(purpose: Purpose<'_>, call: &Call<'_>, listed: ListedTool<'_>) -> Self {
        let secret = match (&call.view.catalog.gateway.signing_key, purpose) {
            (Some(signing_key), _) => signing_key.expose_secret().as_bytes().to_vec(),
            (None, Purpose::NextLink(store)) => store.link_secret.bytes(),
            // An approval must also be open in the store, and only the client, which is trusted to ask, can bring one.
            (None, Purpose::Approval) => Vec::new(),
        };
        let mut signer = Self::with_key(&[&listed.api.source_hash[..], &secret].concat());
        signer.add(match purpose {
            Purpose::Approval => b"approval",
            Purpose::NextLink(_) => b"next link",
        });
        signer.add(call.view.caller.id.as_bytes());
        signer.add(listed.api.name.as_bytes());
        signer.add(listed.tool.name.as_bytes());
        signer
    }

    pub fn with_key(key: &[u8]) -> Self {
        Self(hmac::Context::with_key(&hmac::Key::new(hmac::HMAC_SHA256, key)))
    }

    /// Each part comes after its length, so that no two lists of parts sign alike.
    pub fn add(&mut self, part: &[u8]) {
        self.0.update(&(part.len() as u64).to_le_bytes());
        self.0.update(part);
    }

    pub fn sign(self) -> hmac::Tag {
        self.0.sign()
    }
}
