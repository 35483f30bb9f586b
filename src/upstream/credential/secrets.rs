//! The configured secrets that must be taken out of every reply.

use crate::config::BaseUrl;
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

    /// Adds what may be a key in the path or the query of a base URL.
    pub fn add_base_url(&mut self, base_url: &BaseUrl) {
        for secret in base_url.secrets() {
            self.add(&secret);
        }
    }

    pub fn redactors(&self) -> &[Redactor] {
        &self.0
    }

    fn add_exactly(&mut self, secret: &str) {
        if let Some(redactor) = Redactor::new(secret) {
            self.0.push(redactor);
        }
    }
}
