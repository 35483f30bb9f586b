//! Credentials to a [`Caller`], and what a caller may do.
//!
//! Everything fails closed: a credential that cannot be checked is never taken for none.

mod caller;
mod discovery;
mod issuer;
mod keys;
mod signing_keys;

use std::sync::Arc;

use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::config::{AccessConfig, Resolver};
use crate::diagnostic::Code;
use crate::net::Clients;
use crate::store::Revocations;
pub use caller::{Caller, CallerKind, Denial, EndpointKind, Token};
pub use issuer::{Issuer, Issuers};
pub use keys::{KEY_PREFIX, Key, Keys};

/// No issuer makes a token this long.
const MAX_CREDENTIAL: usize = 32 << 10;

pub type TokenHash = [u8; 32];

pub fn hash(credential: &str) -> TokenHash {
    Sha256::digest(credential).into()
}

/// Who may call a secured gateway.
pub struct Access {
    pub issuers: Vec<Arc<Issuer>>,
    pub keys: Keys,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AuthError {
    #[error("this endpoint needs an OAuth token or an API key, as `Authorization: Bearer`")]
    Missing,
    /// The text is fit for a header, and quotes nothing from the credential.
    #[error("{0}")]
    Invalid(&'static str),
    /// The cause is for the operator.
    #[error("the identity provider cannot be reached")]
    Unavailable(String),
}

/// The endpoint that a credential is presented at, which a token must have been issued for.
#[derive(Clone, Copy)]
pub struct Audience<'a> {
    pub base_url: &'a str,
    pub path: &'a str,
}

impl Audience<'_> {
    /// A scheme and a host mean the same in any case, and a path does not.
    fn is_named_by(self, audience: &str) -> bool {
        audience.trim_end_matches('/').split_at_checked(self.base_url.len()).is_some_and(|(base, path)| {
            let origin = self.base_url.match_indices('/').nth(2).map_or(base.len(), |(slash, _)| slash);
            base.eq_ignore_ascii_case(self.base_url)
                && base.ends_with(&self.base_url[origin..])
                && (path == self.path || path == "/mcp")
        })
    }
}

impl Access {
    /// `None` for a gateway that is open.
    pub fn resolve(
        config: &AccessConfig,
        weak_cache: &Issuers,
        clients: &Clients,
        resolver: &mut Resolver<'_>,
    ) -> Option<Self> {
        if config.issuers.is_empty() && config.keys.is_none() {
            return None;
        }
        if config.anonymous {
            let finding = Code::BadValue.says("`access.anonymous` has no effect beside issuers or keys").as_warning();
            resolver.report(
                finding.remedy("remove it; mark tools `public = true` for callers without a credential"),
                &["access", "anonymous"],
            );
        }
        let mut issuers = Vec::<Arc<Issuer>>::new();
        for (n, config) in config.issuers.iter().enumerate() {
            let key = ["access", "issuers", &n.to_string()];
            let Some(issuer) = Issuer::resolve(config, &key, weak_cache, clients, resolver) else { continue };
            if issuers.iter().any(|known| known.name() == issuer.name()) {
                resolver.check::<()>(Err("this issuer is listed twice"), &key);
            } else if issuer.takes_opaque_tokens() && issuers.iter().any(|known| known.takes_opaque_tokens()) {
                let why = "an opaque token does not say who issued it, so only one issuer may be shown them; set `introspection.opaque = false` on the others";
                resolver.check::<()>(Err(why), &key);
            }
            issuers.push(issuer);
        }
        Some(Self { issuers, keys: Keys::resolve(config.keys.as_deref().unwrap_or_default(), resolver) })
    }

    pub async fn authenticate(
        &self,
        credential: Option<&str>,
        audience: Audience<'_>,
        revocations: &Revocations,
    ) -> Result<Arc<Caller>, AuthError> {
        let credential = credential.ok_or(AuthError::Missing)?;
        if !(1..=MAX_CREDENTIAL).contains(&credential.len()) {
            return Err(AuthError::Invalid("expected one Authorization header, with Bearer and a token or an API key"));
        }
        let hash = hash(credential);
        if let Some(key) = self.keys.find(&hash) {
            return key.admit(revocations);
        }
        if credential.starts_with(KEY_PREFIX) {
            return Err(AuthError::Invalid("the API key is not known"));
        }
        let (issuer, caller) = match self.issuers.iter().find_map(|issuer| Some((issuer, issuer.recall(&hash)?))) {
            Some(known) => known,
            None => {
                let (issuer, is_jwt) = self.issuer_of(credential)?;
                (issuer, Box::pin(issuer.verify(credential, hash, is_jwt)).await?)
            }
        };
        issuer.check_audience(&caller, audience)?;
        Ok(caller)
    }

    /// Also says whether the token is a JWT. Nothing of it is believed yet.
    pub fn issuer_of(&self, token: &str) -> Result<(&Arc<Issuer>, bool), AuthError> {
        #[derive(Deserialize)]
        struct Unverified {
            iss: Option<String>,
        }
        let found = match jsonwebtoken::dangerous::insecure_decode_claims::<Unverified>(token) {
            Ok(claims) => self
                .issuers
                .iter()
                .find(|issuer| Some(issuer.name()) == claims.iss.as_deref())
                .map(|issuer| (issuer, true)),
            Err(_) => self.issuers.iter().find(|issuer| issuer.takes_opaque_tokens()).map(|issuer| (issuer, false)),
        };
        found.ok_or(AuthError::Invalid("the token is not from a known issuer"))
    }
}
