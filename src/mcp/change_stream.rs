//! A client that waits to hear when its list of tools changes.
//!
//! Its credential is checked again whenever the rules change or its trust runs out, and the stream
//! ends when that fails.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use secrecy::{ExposeSecret, SecretString};
use tokio::sync::watch;

use super::cancel::{Registration, unless_cancelled};
use super::{Context, Server};
use crate::access::{Audience, Caller, EndpointKind};
use crate::call::Listing;
use crate::catalog::{Catalog, CatalogView};

/// However briefly an answer is trusted, a stream asks no more often than this.
const MIN_RECHECK: Duration = Duration::from_millis(250);
const LIST_CHANGED: &str = r#"{"jsonrpc":"2.0","method":"notifications/tools/list_changed""#;

pub struct ChangeStream {
    server: Arc<Server>,
    changes: watch::Receiver<()>,
    revocations: watch::Receiver<()>,
    api: Option<String>,
    endpoint_kind: EndpointKind,
    caller: Arc<Caller>,
    /// The credential, and the base URL and path that it was presented at.
    credential: Option<(SecretString, String, String)>,
    /// Set from a change until it has been looked at, so that no cancelled wait loses one.
    must_look: bool,
    /// Of the list as the client last could have seen it.
    digest: u64,
    subscription: Option<Subscription>,
    has_ended: bool,
}

/// What `subscriptions/listen` adds to the stream of earlier revisions.
pub(super) struct Subscription {
    /// The request's id, as JSON.
    pub id: String,
    pub wants_tools: bool,
    pub is_acknowledged: bool,
    pub cancellation: Option<Registration>,
}

impl ChangeStream {
    pub(super) fn new(server: &Arc<Server>, context: &Context<'_>, subscription: Option<Subscription>) -> Self {
        metrics::gauge!("toolgate_open_streams").increment(1);
        Self {
            server: server.clone(),
            changes: server.catalog_handle.subscribe(),
            revocations: server.services.store.revocations.subscribe(),
            api: context.api.map(Into::into),
            endpoint_kind: context.endpoint_kind,
            caller: context.caller.clone(),
            credential: context
                .credential
                .map(|(credential, at)| (credential.into(), at.base_url.into(), at.path.into())),
            // The catalog may have changed since this request loaded it.
            must_look: true,
            digest: digest(context.view()),
            subscription,
            has_ended: false,
        }
    }

    /// The next message for the client, or `None` once the stream is over. Safe to cancel.
    pub async fn next(&mut self) -> Option<String> {
        if let Some(subscription) = self.subscription.as_mut().filter(|subscription| !subscription.is_acknowledged) {
            subscription.is_acknowledged = true;
            let honoured = if subscription.wants_tools { r#"{"toolsListChanged":true}"# } else { "{}" };
            let params = format!(r#"{{{},"notifications":{honoured}}}"#, subscription.meta());
            return Some(format!(
                r#"{{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":{params}}}"#
            ));
        }
        while !self.has_ended {
            if !self.must_look {
                self.wait().await?;
                self.must_look = true;
            }
            let catalog = self.server.catalog_handle.current();
            if self.server.closing.is_cancelled() || !Box::pin(self.is_still_admitted(&catalog)).await {
                return self.end();
            }
            self.must_look = false;
            let digest = digest(CatalogView::new(&catalog, self.api.as_deref(), &self.caller, self.endpoint_kind));
            match &self.subscription {
                _ if std::mem::replace(&mut self.digest, digest) == digest => {}
                None => return Some(format!("{LIST_CHANGED}}}")),
                Some(subscription) if subscription.wants_tools => {
                    return Some(format!(r#"{LIST_CHANGED},"params":{{{}}}}}"#, subscription.meta()));
                }
                Some(_) => {}
            }
        }
        None
    }

    /// Returns when there is a reason to look again, and `None` if the client has cancelled.
    async fn wait(&mut self) -> Option<()> {
        let trusted_for = self
            .caller
            .trusted_until()
            .map(|until| until.duration_since(SystemTime::now()).unwrap_or_default().max(MIN_RECHECK));
        let reason = async {
            tokio::select! {
                _ = self.changes.changed() => {}
                _ = self.revocations.changed() => {}
                () = self.server.closing.cancelled() => {}
                () = tokio::time::sleep(trusted_for.unwrap_or(Duration::MAX)) => {}
            }
        };
        unless_cancelled(self.subscription.as_ref().and_then(|subscription| subscription.cancellation.as_ref()), reason)
            .await
    }

    async fn is_still_admitted(&mut self, catalog: &Catalog) -> bool {
        let Some(access) = catalog.gateway.access.as_ref().filter(|_| self.endpoint_kind != EndpointKind::Public)
        else {
            return true;
        };
        // A stream that opened before the gateway was secured has no credential.
        let Some((credential, base_url, path)) = &self.credential else { return false };
        let revocations = &self.server.services.store.revocations;
        let caller =
            access.authenticate(Some(credential.expose_secret()), Audience { base_url, path }, revocations).await;
        caller.map(|caller| self.caller = caller).is_ok()
    }

    /// A subscription ends with the response to its request, so that the client knows it was meant.
    fn end(&mut self) -> Option<String> {
        self.has_ended = true;
        let subscription = self.subscription.as_ref()?;
        Some(format!(
            r#"{{"jsonrpc":"2.0","id":{},"result":{{"resultType":"complete",{}}}}}"#,
            subscription.id,
            subscription.meta()
        ))
    }
}

impl Drop for ChangeStream {
    fn drop(&mut self) {
        metrics::gauge!("toolgate_open_streams").decrement(1);
    }
}

impl Subscription {
    fn meta(&self) -> String {
        format!(r#""_meta":{{"io.modelcontextprotocol/subscriptionId":{}}}"#, self.id)
    }
}

fn digest(view: CatalogView<'_>) -> u64 {
    let mut hasher = DefaultHasher::new();
    Listing::of(view).entries(view).for_each(|(name, definition)| (name, definition.digest).hash(&mut hasher));
    hasher.finish()
}
