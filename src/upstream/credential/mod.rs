//! What config adds to every request of an API: its `[headers]`, and the credential of its `[auth]`.
//!
//! A new kind of credential is a variant of `config::Auth` and of `CredentialKind`, in `kind.rs`. rustc then
//! names each `match` that must learn of it. One that reaches a request in a new way is also a variant
//! of `Proof`, in `presented.rs`.

mod bearer_token;
mod context;
mod error;
mod headers;
mod kind;
pub mod login;
mod presented;
mod secrets;
mod static_credential;
mod token_cache;
mod token_source;

use crate::access::Caller;
use crate::config::{ApiConfig, ApiSettings, Resolver, secret_literals};
pub use context::AuthContext;
pub use error::CredentialError;
use headers::ConfiguredHeaders;
pub use kind::CredentialKind;
pub use presented::Presented;
pub use token_cache::TokenCaches;

/// All that config adds to the requests of one API. The default adds nothing.
#[derive(Default)]
pub struct Credential {
    headers: ConfiguredHeaders,
    kind: CredentialKind,
}

impl Credential {
    /// Converts `[headers]` and `[auth]`. If any part of them is wrong, it reports that and gives no credential.
    pub fn resolve(
        config: &ApiConfig,
        settings: Option<&ApiSettings>,
        context: &AuthContext<'_>,
        resolver: &mut Resolver<'_>,
    ) -> Option<Self> {
        let headers = ConfiguredHeaders::resolve(&config.headers, resolver);
        let kind = match &config.auth {
            Some(auth) => CredentialKind::resolve(auth, &["auth"], context, resolver)?,
            None => CredentialKind::None,
        };
        let mut headers = headers?;
        for secret in secrets_outside_auth(settings, context) {
            headers.secrets.add(&secret);
        }
        Some(Self { headers, kind })
    }

    /// Returns the converted form of `[auth]`.
    pub fn kind(&self) -> &CredentialKind {
        &self.kind
    }

    /// Returns the credential as it is for `caller`, and gets a token for that if one is needed.
    pub async fn present(&self, caller: &Caller) -> Result<Presented<'_>, CredentialError> {
        let proof = self.kind.for_caller(caller).proof(caller).await?;
        Ok(Presented::new(&self.headers, proof))
    }

    /// Returns the credential for the gateway's own requests, such as the one for a spec.
    pub async fn present_own(&self) -> Result<Presented<'_>, CredentialError> {
        let proof = self.kind.for_gateway().proof(&Caller::local()).await?;
        Ok(Presented::new(&self.headers, proof))
    }

    /// Returns the credential as it may be shown, with `[redacted]` for each secret. It asks for no token.
    pub fn present_masked(&self) -> Presented<'_> {
        Presented::masked(&self.headers, self.kind.masked_proof())
    }
}

/// Lists the values whose names suggest a secret, in the base URL's query and under `bind`.
///
/// A path can hold a credential only through `bind`, and a base URL may come with one in its query.
fn secrets_outside_auth(settings: Option<&ApiSettings>, context: &AuthContext<'_>) -> Vec<String> {
    let mut secrets = Vec::new();
    if let Some(query) = context.base_url.and_then(|url| url.query.as_deref()) {
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            if secret_literals::is_redacted_in_query(&name, &value) {
                secrets.push(value.into_owned());
            }
        }
    }
    for (name, value) in settings.map(ApiSettings::fixed_values).unwrap_or_default() {
        if secret_literals::is_redacted(name, value.expose()) {
            secrets.push(value.expose().to_owned());
        }
    }
    secrets
}
