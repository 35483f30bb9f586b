//! A caller who is only supposed, so that a command can show what they would get. Nothing is ever sent for one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::{Map, Value};

use super::caller::Caller;
use super::claim_reader::ClaimReader;
use super::error::InvalidCredential;
use super::keys::Key;
use super::namespace::Namespaces;
use crate::config::{AccessConfig, IssuerConfig, Resolver, Setting};

/// This stands for the issuer of supposed claims on a gateway that has none.
const NO_ISSUER: &str = "https://issuer.invalid";

/// Whom to suppose.
#[derive(Clone)]
pub enum Supposition {
    /// The caller holds the API key with this id.
    Key(String),
    /// The caller holds a token with these claims.
    Claims(Map<String, Value>),
}

#[derive(Debug, thiserror::Error)]
pub enum SupposeError {
    #[error("gateway.toml has no key `{0}`")]
    NoSuchKey(String),
    #[error("`iss` is none of the issuers in gateway.toml")]
    UnknownIssuer,
    #[error("gateway.toml has several issuers, so the claims need `iss`")]
    SeveralIssuers,
    #[error("a token with these claims is refused: {0}")]
    Refused(#[from] InvalidCredential),
}

impl Supposition {
    /// Returns the caller that the gateway would make of such a credential.
    pub fn caller(&self, config: &AccessConfig, resolver: &mut Resolver<'_>) -> Result<Caller, SupposeError> {
        match self {
            Self::Key(id) => {
                let key = config.keys.iter().flatten().find(|key| key.id == *id);
                let key = key.ok_or_else(|| SupposeError::NoSuchKey(id.clone()))?;
                Ok(Key::caller_of(key, [0; 32], &Namespaces::resolve(&config.issuers, resolver)))
            }
            Self::Claims(claims) if config.issuers.is_empty() => {
                let mut claims = claims.clone();
                claims.remove("iss");
                holder_of_token(claims, &[usual_issuer()], resolver)
            }
            Self::Claims(claims) => holder_of_token(claims.clone(), &config.issuers, resolver),
        }
    }
}

fn holder_of_token(
    mut claims: Map<String, Value>,
    issuers: &[IssuerConfig],
    resolver: &mut Resolver<'_>,
) -> Result<Caller, SupposeError> {
    let namespaces = Namespaces::resolve(issuers, resolver);
    let index = match claims.get("iss") {
        None if issuers.len() > 1 => return Err(SupposeError::SeveralIssuers),
        None => 0,
        Some(named) => (0..issuers.len())
            .find(|index| namespaces.get(*index).is_some_and(|namespace| *named == namespace.issuer))
            .ok_or(SupposeError::UnknownIssuer)?,
    };
    let namespace = Arc::new(namespaces.get(index).ok_or(SupposeError::UnknownIssuer)?.clone());
    if !claims.contains_key("client_id") {
        claims.entry("sub").or_insert_with(|| "someone".into());
    }
    // The claims may be copied from a token that has long expired.
    claims.remove("exp");
    let reader = ClaimReader { config: &issuers[index], namespace: &namespace };
    Ok(reader.caller(claims.into(), "", [0; 32], SystemTime::now())?)
}

/// Returns an issuer that has roles in `roles`, and the organisation in `org`.
fn usual_issuer() -> IssuerConfig {
    IssuerConfig {
        issuer: Setting::Literal(NO_ISSUER.into()),
        org_claim: Some("org".into()),
        audiences: Vec::new(),
        roles_claim: None,
        prefix: None,
        scope_prefix: String::new(),
        extra_scopes: Vec::new(),
        role_scopes: BTreeMap::new(),
        jwks_url: None,
        ca: None,
        introspection: None,
    }
}
