//! The stream on which a client hears that its list of tools has changed.
//!
//! The client's credential is checked again whenever the rules change or its trust runs out, and the
//! stream ends when that fails.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use secrecy::{ExposeSecret, SecretString};
use tokio::sync::watch;

use super::cancel::{Registration, unless_cancelled};
use super::context::Context;
use super::server::Server;
use crate::access::{Audience, Caller, EndpointKind};
use crate::call::Listing;
use crate::catalog::{Catalog, CatalogView};
use crate::json::Node;

/// However briefly a credential is trusted, a stream checks it no more often than this.
const MIN_RECHECK: Duration = Duration::from_millis(250);
/// The notification of a change, without its closing brace.
const LIST_CHANGED: &str = r#"{"jsonrpc":"2.0","method":"notifications/tools/list_changed""#;

/// One client's stream of changes.
pub struct ChangeStream {
    server: Arc<Server>,
    catalog_changes: watch::Receiver<()>,
    revocations: watch::Receiver<()>,
    api: Option<String>,
    endpoint_kind: EndpointKind,
    caller: Arc<Caller>,
    credential: Option<PresentedCredential>,
    /// This is set from a change until it has been checked, so that no dropped wait loses one.
    needs_check: bool,
    /// The digest of the list of tools as the client last could have seen it.
    digest: u64,
    subscription: Option<Subscription>,
    has_ended: bool,
}

/// The credential that opened a stream, and the base URL and path that it was presented at.
struct PresentedCredential {
    secret: SecretString,
    base_url: String,
    path: String,
}

/// What `subscriptions/listen` adds to the stream of earlier revisions.
pub struct Subscription {
    /// The request's id, as JSON text.
    id: String,
    wants_tools: bool,
    is_acknowledged: bool,
    registration: Option<Registration>,
}

impl ChangeStream {
    pub(super) fn new(server: &Arc<Server>, context: &Context<'_>, subscription: Option<Subscription>) -> Self {
        metrics::gauge!("toolgate_open_streams").increment(1);
        let credential = context.credential.map(|(secret, audience)| PresentedCredential {
            secret: secret.into(),
            base_url: audience.base_url.into(),
            path: audience.path.into(),
        });
        Self {
            server: server.clone(),
            catalog_changes: server.catalog_handle.subscribe(),
            revocations: server.services.store.revocations.subscribe(),
            api: context.api.map(Into::into),
            endpoint_kind: context.endpoint_kind,
            caller: context.caller.clone(),
            credential,
            // The catalog may have changed since this request loaded it.
            needs_check: true,
            digest: digest(context.view()),
            subscription,
            has_ended: false,
        }
    }

    /// Returns the next message, or `None` once the stream is over. Dropping the future loses no message.
    pub(super) async fn next(&mut self) -> Option<String> {
        if let Some(subscription) = &mut self.subscription
            && !subscription.is_acknowledged
        {
            subscription.is_acknowledged = true;
            return Some(subscription.acknowledgement());
        }
        while !self.has_ended {
            if !self.needs_check {
                self.wait_for_change().await?;
                self.needs_check = true;
            }
            let catalog = self.server.catalog_handle.current();
            // The future is boxed, so that an idle stream does not hold the room that authentication needs.
            if self.server.closing.is_cancelled() || !Box::pin(self.is_still_admitted(&catalog)).await {
                self.has_ended = true;
                return self.subscription.as_ref().map(Subscription::final_response);
            }
            self.needs_check = false;
            if let Some(notification) = self.notice_change(&catalog) {
                return Some(notification);
            }
        }
        None
    }

    /// Returns when there is a reason to check again, and gives `None` if the client has cancelled.
    async fn wait_for_change(&mut self) -> Option<()> {
        let trusted_for = match self.caller.trusted_until() {
            Some(until) => until.duration_since(SystemTime::now()).unwrap_or_default().max(MIN_RECHECK),
            None => Duration::MAX,
        };
        let change = async {
            tokio::select! {
                _ = self.catalog_changes.changed() => {}
                _ = self.revocations.changed() => {}
                () = self.server.closing.cancelled() => {}
                () = tokio::time::sleep(trusted_for) => {}
            }
        };
        let registration = self.subscription.as_ref().and_then(|subscription| subscription.registration.as_ref());
        unless_cancelled(registration, change).await
    }

    /// Authenticates the client again, and takes over what its credential now says of it.
    async fn is_still_admitted(&mut self, catalog: &Catalog) -> bool {
        if self.endpoint_kind == EndpointKind::Public {
            return true;
        }
        let Some(access) = &catalog.gateway.access else { return true };
        // A stream that opened before the gateway was secured has no credential.
        let Some(credential) = &self.credential else { return false };
        let audience = Audience { base_url: &credential.base_url, path: &credential.path };
        let revocations = &self.server.services.store.revocations;
        match access.authenticate(Some(credential.secret.expose_secret()), audience, revocations).await {
            Ok(caller) => {
                self.caller = caller;
                true
            }
            Err(_) => false,
        }
    }

    /// Records the client's list of tools in `catalog`. Returns a notification if that has changed, and the
    /// client wants to know.
    fn notice_change(&mut self, catalog: &Catalog) -> Option<String> {
        let digest = digest(CatalogView::new(catalog, self.api.as_deref(), &self.caller, self.endpoint_kind));
        if digest == self.digest {
            return None;
        }
        self.digest = digest;
        match &self.subscription {
            None => Some(format!("{LIST_CHANGED}}}")),
            Some(subscription) if subscription.wants_tools => {
                Some(format!(r#"{LIST_CHANGED},"params":{{{}}}}}"#, subscription.meta()))
            }
            Some(_) => None,
        }
    }
}

impl Drop for ChangeStream {
    fn drop(&mut self) {
        metrics::gauge!("toolgate_open_streams").decrement(1);
    }
}

impl Subscription {
    pub fn new(id: Node<'_>, wants_tools: bool, registration: Option<Registration>) -> Self {
        Self { id: id.raw().into(), wants_tools, is_acknowledged: false, registration }
    }

    /// Returns the first message, which says what the client will hear of.
    fn acknowledgement(&self) -> String {
        let honoured = if self.wants_tools { r#"{"toolsListChanged":true}"# } else { "{}" };
        let params = format!(r#"{{{},"notifications":{honoured}}}"#, self.meta());
        format!(r#"{{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":{params}}}"#)
    }

    /// Returns the response to the request, which tells the client that the stream was meant to end.
    fn final_response(&self) -> String {
        format!(r#"{{"jsonrpc":"2.0","id":{},"result":{{"resultType":"complete",{}}}}}"#, self.id, self.meta())
    }

    /// Returns the `_meta` member that ties a message to this subscription.
    fn meta(&self) -> String {
        format!(r#""_meta":{{"io.modelcontextprotocol/subscriptionId":{}}}"#, self.id)
    }
}

/// Returns a number that changes when the list of tools in `view` does.
fn digest(view: CatalogView<'_>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for (name, definition) in Listing::of(view).entries(view) {
        name.hash(&mut hasher);
        definition.digest.hash(&mut hasher);
    }
    hasher.finish()
}
