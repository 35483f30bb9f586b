//! The configured secrets that must be taken out of every reply.

use bytes::Bytes;
use http::HeaderMap;

use crate::net::Redactor;

/// The longest first word of a value that is taken for a scheme, such as `Token`.
const MAX_SCHEME_LENGTH: usize = 12;
/// The shortest rest of such a value that is taken for a secret by itself.
const MIN_REST_LENGTH: usize = 8;

/// A list of secrets to mask in replies.
#[derive(Default)]
pub struct KnownSecrets(Vec<Redactor>);

impl KnownSecrets {
    /// Adds a secret. Of `Token abc` an API is likely to echo only the `abc`, so that part is added too.
    pub fn add(&mut self, secret: &str) {
        self.add_exactly(secret);
        if let Some((scheme, rest)) = secret.split_once(' ')
            && scheme.len() <= MAX_SCHEME_LENGTH
            && rest.len() >= MIN_REST_LENGTH
            && !rest.contains(' ')
        {
            self.add_exactly(rest);
        }
    }

    /// Adds a secret that is masked only where it is a whole word.
    pub fn add_word(&mut self, secret: &str) {
        if let Some(redactor) = Redactor::of_whole_word(secret) {
            self.0.push(redactor);
        }
    }

    /// Masks each of the secrets in a reply.
    pub fn redact(&self, headers: &mut HeaderMap, body: &mut Bytes) {
        for redactor in &self.0 {
            redactor.redact_reply(headers, body);
        }
    }

    fn add_exactly(&mut self, secret: &str) {
        if let Some(redactor) = Redactor::new(secret) {
            self.0.push(redactor);
        }
    }
}
