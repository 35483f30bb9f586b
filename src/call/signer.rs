//! Signs what the gateway hands to a client and must later recognise, so that nothing is kept and any replica can.

use aws_lc_rs::hmac;
use secrecy::ExposeSecret;

use super::context::Call;
use crate::catalog::ListedTool;

/// What a signature is for. One that was made for one purpose is worth nothing for another.
#[derive(Clone, Copy)]
pub enum Purpose {
    Approval,
    NextLink,
}

/// An unfinished signature.
pub struct Signer(hmac::Context);

impl Signer {
    /// Begins a signature that covers the caller and the tool.
    ///
    /// The key comes from the API's own files, which replicas share, so an edit to them ends every signature.
    pub fn new(purpose: Purpose, call: &Call<'_>, listed: ListedTool<'_>) -> Self {
        let signing_key = call.view.catalog.gateway.signing_key.as_ref().map_or("", |key| key.expose_secret());
        let mut signer = Self::with_key(&[&listed.api.source_hash[..], signing_key.as_bytes()].concat());
        signer.add(&[purpose as u8]);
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
