//! A client that waits to hear when its list of tools changes.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use tokio::sync::watch;

use super::cancel::{Registration, unless_cancelled};
use super::{Context, Server};
use crate::catalog::Surface;

const LIST_CHANGED: &str = r#"{"jsonrpc":"2.0","method":"notifications/tools/list_changed""#;

pub struct Listener {
    server: Arc<Server>,
    changes: watch::Receiver<()>,
    api: Option<String>,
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

impl Listener {
    pub(super) fn new(server: &Arc<Server>, context: &Context<'_>, subscription: Option<Subscription>) -> Self {
        let mut changes = server.hub.subscribe();
        // The catalog may have changed since this request loaded it.
        changes.mark_changed();
        let digest = digest(context.surface());
        Self {
            server: server.clone(),
            changes,
            api: context.api.map(Into::into),
            digest,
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
            let cancellation = self.subscription.as_ref().and_then(|subscription| subscription.cancellation.as_ref());
            let changed = self.server.closing.run_until_cancelled(self.changes.changed());
            if !matches!(unless_cancelled(cancellation, changed).await?, Some(Ok(()))) {
                return self.end();
            }
            let digest = digest(Surface::new(&self.server.hub.current(), self.api.as_deref()));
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

impl Subscription {
    fn meta(&self) -> String {
        format!(r#""_meta":{{"io.modelcontextprotocol/subscriptionId":{}}}"#, self.id)
    }
}

fn digest(surface: Surface<'_>) -> u64 {
    let mut hasher = DefaultHasher::new();
    surface.tools().for_each(|listed| (listed.name, listed.tool.definition().digest).hash(&mut hasher));
    hasher.finish()
}
