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
use crate::config::{ApiConfig, ApiSettings, Resolver, SettingValue, secret_literals};
pub use context::AuthContext;
pub use error::CredentialError;
use headers::ConfiguredHeaders;
pub use kind::CredentialKind;
pub use presented::Presented;
pub use token_cache::TokenCaches;

/// A shorter bound value, such as a region or a number, also occurs in ordinary data, which redacting it would damage.
/// It is redacted only if its name is that of a credential.
const MIN_BOUND_SECRET: usize = 12;

/// All that config adds to the requests of one API. The default adds nothing.
#[derive(Default)]
pub struct Credential {
    headers: ConfiguredHeaders,
    kind: CredentialKind,
}

/// As much of a credential as config gives. An incomplete one can fetch the API's spec, and never makes a call.
pub struct ResolvedCredential {
    credential: Credential,
    is_complete: bool,
}

impl ResolvedCredential {
    /// Converts `[headers]` and `[auth]`. A part that is wrong is reported, and left out.
    pub fn new(
        config: &ApiConfig,
        settings: Option<&ApiSettings>,
        context: &AuthContext<'_>,
        resolver: &mut Resolver<'_>,
    ) -> Self {
        let mut headers = ConfiguredHeaders::resolve(&config.headers, resolver);
        for secret in secrets_outside_auth(settings, context) {
            headers.secrets.add(&secret);
        }
        let mut is_complete = headers.list.len() == config.headers.len();
        let mut kind = CredentialKind::None;
        if let Some(auth) = &config.auth {
            match CredentialKind::resolve(auth, &["auth"], context, resolver) {
                Some(resolved) => kind = resolved,
                None => {
                    is_complete = false;
                    kind = CredentialKind::of_key_holders_only(auth, context, resolver);
                }
            }
        }
        Self { credential: Credential { headers, kind }, is_complete }
    }

    /// Returns the credential to fetch the spec with. `print-tools` and `diff` need no more than the spec does.
    pub fn for_spec(&self) -> &Credential {
        &self.credential
    }

    /// Returns the credential for calls, unless a part of it is missing.
    pub fn complete(self) -> Option<Credential> {
        if self.is_complete { Some(self.credential) } else { None }
    }
}

impl Credential {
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

/// Lists the secrets in the base URL's query and under `bind`.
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
        let is_long_secret = matches!(value, SettingValue::Secret(_)) && value.expose().len() >= MIN_BOUND_SECRET;
        if is_long_secret || secret_literals::is_redacted(name, value.expose()) {
            secrets.push(value.expose().to_owned());
        }
    }
    secrets
}
