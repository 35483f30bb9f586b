//! Keeps a client's credential, so that what outlasts its request can check it again.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use secrecy::{ExposeSecret, SecretString};

use super::context::Context;
use super::server::Server;
use crate::access::{Audience, Caller, EndpointKind};
use crate::catalog::Catalog;
use crate::store::Revocations;

/// However briefly a credential is trusted, a stream checks it no more often than this.
const MIN_RECHECK: Duration = Duration::from_millis(250);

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
        let Some(caller) = self.authenticate(catalog, revocations).await else { return false };
        self.caller = caller;
        true
    }

    /// Returns once the credential no longer admits the client.
    pub async fn wait_for_end(&self, server: &Server) {
        let revocations = &server.services.store.revocations;
        let mut catalog_changes = server.catalog_handle.subscribe();
        let mut revocation_changes = revocations.subscribe();
        while let Some(caller) = self.authenticate(&server.catalog_handle.current(), revocations).await {
            tokio::select! {
                Ok(()) = catalog_changes.changed() => {}
                Ok(()) = revocation_changes.changed() => {}
                () = tokio::time::sleep(time_to_next_check(&caller)) => {}
            }
        }
    }

    async fn authenticate(&self, catalog: &Catalog, revocations: &Revocations) -> Option<Arc<Caller>> {
        if self.endpoint_kind == EndpointKind::Public {
            return Some(self.caller.clone());
        }
        let Some(access) = &catalog.gateway.access else { return Some(self.caller.clone()) };
        // A client that came before the gateway was secured has no credential.
        let credential = self.credential.as_ref()?;
        let audience = Audience { base_url: &credential.base_url, path: &credential.path };
        access.authenticate(Some(credential.secret.expose_secret()), audience, revocations).await.ok()
    }
}

/// Returns for how long a caller's credential is trusted, if nothing changes.
pub fn time_to_next_check(caller: &Caller) -> Duration {
    match caller.trusted_until() {
        Some(until) => until.duration_since(SystemTime::now()).unwrap_or_default().max(MIN_RECHECK),
        None => Duration::MAX,
    }
}
