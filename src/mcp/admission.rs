//! Keeps a client's credential, so that what outlasts its request can check it again.

use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};

use super::context::Context;
use crate::access::{Audience, Caller, EndpointKind};
use crate::catalog::Catalog;
use crate::store::Revocations;

/// How a client came to be admitted.
pub struct Admission {
    pub endpoint_kind: EndpointKind,
    pub caller: Arc<Caller>,
    credential: Option<PresentedCredential>,
}

/// A credential, and the base URL and path that it was presented at.
struct PresentedCredential {
    secret: SecretString,
    base_url: String,
    path: String,
}

impl Admission {
    pub fn of(context: &Context<'_>) -> Self {
        let credential = context.credential.map(|(secret, audience)| PresentedCredential {
            secret: secret.into(),
            base_url: audience.base_url.into(),
            path: audience.path.into(),
        });
        Self { endpoint_kind: context.endpoint_kind, caller: context.caller.clone(), credential }
    }

    /// Authenticates the client again, and takes over what its credential now says of it. Returns whether it is admitted.
    pub async fn renew(&mut self, catalog: &Catalog, revocations: &Revocations) -> bool {
        if self.endpoint_kind == EndpointKind::Public {
            return true;
        }
        let Some(access) = &catalog.gateway.access else { return true };
        // A client that came before the gateway was secured has no credential.
        let Some(credential) = &self.credential else { return false };
        let audience = Audience { base_url: &credential.base_url, path: &credential.path };
        match access.authenticate(Some(credential.secret.expose_secret()), audience, revocations).await {
            Ok(caller) => {
                self.caller = caller;
                true
            }
            Err(_) => false,
        }
    }
}
