//! Signs what the gateway hands to a client and must later recognise, so that it need not be kept.

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use secrecy::ExposeSecret;

use super::context::Call;
use crate::catalog::ListedTool;
use crate::json::Node;
use crate::store::Store;

/// What a signature is for. One that was made for one purpose is worth nothing for another.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Confirmation,
    NextLink(&'a Store),
    Question(&'a Store),
}

/// An unfinished signature.
pub struct Signer(hmac::Context);

impl Signer {
    /// Begins a signature that covers the caller and the tool.
    ///
    /// The API's own files are part of the key, so an edit to them ends every confirmation and link.
    pub fn new(purpose: Purpose<'_>, call: &Call<'_>, listed: ListedTool<'_>) -> Self {
        let secret = match (&call.view.catalog.gateway.signing_key, purpose) {
            (Some(signing_key), _) => signing_key.expose_secret().as_bytes().to_vec(),
            (None, Purpose::NextLink(store) | Purpose::Question(store)) => store.link_secret.bytes(),
            // A confirmation must also be open in the store, and only the client, which is trusted to ask, can bring one.
            (None, Purpose::Confirmation) => Vec::new(),
        };
        // A server may well change its listing while one of its questions is open.
        let files = if matches!(purpose, Purpose::Question(_)) { &[][..] } else { &listed.api.source_hash };
        let mut signer = Self::with_key(&[files, &secret].concat());
        signer.add(match purpose {
            Purpose::Confirmation => b"approval",
            Purpose::NextLink(_) => b"next link",
            Purpose::Question(_) => b"question",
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

    /// Adds an argument in a way that does not depend on the order in which a client writes an object's members.
    pub fn add_argument(&mut self, name: &str, value: Node<'_>) {
        self.add(name.as_bytes());
        self.add_value(value);
    }

    fn add_value(&mut self, value: Node<'_>) {
        self.0.update(&[value.kind() as u8]);
        if !value.is_container() {
            self.add(value.text().as_bytes());
            return;
        }
        self.add(&value.size().to_le_bytes());
        let mut members: Vec<_> = value.members().collect();
        members.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        for (key, member) in members {
            self.add_argument(&key, member);
        }
        for item in value.items() {
            self.add_value(item);
        }
    }

    pub fn into_sealing_key(self) -> Option<SealingKey> {
        Some(SealingKey(LessSafeKey::new(UnboundKey::new(&AES_256_GCM_SIV, self.sign().as_ref()).ok()?)))
    }
}

/// Encrypts a text so that a client can neither read nor change it, and so that it opens only under the same signature.
pub struct SealingKey(LessSafeKey);

impl SealingKey {
    pub fn seal(&self, text: &str) -> Option<String> {
        let mut sealed = text.as_bytes().to_vec();
        self.0.seal_in_place_append_tag(nonce(), Aad::empty(), &mut sealed).ok()?;
        Some(URL_SAFE_NO_PAD.encode(sealed))
    }

    pub fn open(&self, token: &str) -> Option<String> {
        let mut sealed = URL_SAFE_NO_PAD.decode(token).ok()?;
        let text = self.0.open_in_place(nonce(), Aad::empty(), &mut sealed).ok()?;
        String::from_utf8(text.to_vec()).ok()
    }
}

/// GCM-SIV is safe with a fixed nonce (RFC 8452). It then shows only that two tokens are for the same link, which is
/// how a link that leads back to its own page is noticed.
fn nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; NONCE_LEN])
}
