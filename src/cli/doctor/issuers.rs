//! Checks one issuer: its metadata, its signing keys and its introspection endpoint.

use super::checklist::Checklist;
use crate::access::{self, AuthError, Issuer, TokenFormat};
use crate::text;

/// No issuer knows this token, so a sound introspection endpoint says that it is not active.
const UNKNOWN_TOKEN: &str = "toolgate-doctor";

/// Checks all that the gateway needs of `issuer`. If discovery fails, the rest is not tried.
pub async fn check(issuer: &Issuer, checklist: &mut Checklist) {
    if let Some(field) = field_to_discover(issuer) {
        let check = checklist.check("discovery", issuer.name());
        match issuer.discover(field).await {
            Ok(url) => check.ok(format!("`{field}` is {url}")),
            Err(error) => return check.failed(error, "`access.issuers.issuer`"),
        }
    }
    check_signing_keys(issuer, checklist).await;
    if issuer.config.introspection.is_some() {
        check_introspection(issuer, checklist).await;
    }
}

/// Returns the field of the issuer's metadata that the gateway cannot do without, if there is one.
fn field_to_discover(issuer: &Issuer) -> Option<&'static str> {
    let config = &issuer.config;
    if config.introspection.as_ref().is_some_and(|introspection| introspection.url.is_none()) {
        Some("introspection_endpoint")
    } else if config.jwks_url.is_none() && !issuer.takes_opaque_tokens() {
        Some("jwks_uri")
    } else {
        None
    }
}

async fn check_signing_keys(issuer: &Issuer, checklist: &mut Checklist) {
    let check = checklist.check("keys", issuer.name());
    let refreshed = issuer.signing_keys.refresh().await;
    let cause = match (refreshed, issuer.signing_keys.count()) {
        (Err(error), _) => error.to_string(),
        (Ok(()), 0) => "its key set has no RSA, EC or Ed25519 signing key".to_owned(),
        (Ok(()), count) => return check.ok(text::count(count, "signing key")),
    };
    if issuer.config.jwks_url.is_some() {
        check.failed(cause, "`access.issuers.jwks_url`");
    } else if issuer.takes_opaque_tokens() {
        check.skipped(format!("only opaque tokens will work: {cause}"));
    } else {
        check.failed(cause, "`access.issuers.issuer`");
    }
}

async fn check_introspection(issuer: &Issuer, checklist: &mut Checklist) {
    let check = checklist.check("introspection", issuer.name());
    match issuer.verify(UNKNOWN_TOKEN, access::hash(UNKNOWN_TOKEN), TokenFormat::Opaque).await {
        Err(AuthError::Unavailable(cause)) => {
            check.failed(cause, "`access.issuers.introspection`: `url`, `client_id` and `client_secret`");
        }
        _ => check.ok("it accepts the gateway as a client"),
    }
}
