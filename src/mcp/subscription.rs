//! What `subscriptions/listen` adds to the stream of changes that earlier revisions have.

use std::sync::Arc;

use serde_json::{Map, Value};
use tokio_util::task::AbortOnDropHandle;

use super::cancel::Registration;
use super::updates::Updates;
use crate::catalog::CatalogView;
use crate::json::Node;
use crate::protocol::SUBSCRIPTION_KEY;

/// One of the lists whose changes a client can hear of.
#[derive(Clone, Copy, PartialEq)]
pub enum List {
    Tools,
    Prompts,
    Resources,
}

pub struct Subscription {
    /// The request's id, as JSON text.
    id: String,
    pub lists: Vec<List>,
    /// The task that keeps each subscription to a resource, after its URI.
    pub watches: Vec<(String, AbortOnDropHandle<()>)>,
    pub updates: Arc<Updates>,
    pub is_acknowledged: bool,
    pub registration: Option<Registration>,
}

impl List {
    pub const ALL: [Self; 3] = [Self::Tools, Self::Prompts, Self::Resources];

    pub fn name(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources => "resources",
        }
    }

    /// Returns the key with which a client asks to hear of it.
    fn key(self) -> String {
        format!("{}ListChanged", self.name())
    }
}

impl Subscription {
    /// `wanted` is the request's `notifications`.
    pub fn new(id: Node<'_>, wanted: Node<'_>, view: CatalogView<'_>, registration: Option<Registration>) -> Self {
        let mut lists = Vec::new();
        for list in List::ALL {
            let is_served = list == List::Tools || view.offerings().next().is_some();
            if is_served && wanted.get(&list.key()).is_some_and(|flag| flag.raw() == "true") {
                lists.push(list);
            }
        }
        Self {
            id: id.raw().into(),
            lists,
            watches: Vec::new(),
            updates: Arc::default(),
            is_acknowledged: false,
            registration,
        }
    }

    /// Returns the first message, which says what the client will hear of.
    pub fn acknowledgement(&self) -> String {
        let mut honoured: Map<_, _> = self.lists.iter().map(|list| (list.key(), Value::Bool(true))).collect();
        if !self.watches.is_empty() {
            honoured.insert("resourceSubscriptions".into(), self.watches.iter().map(|(uri, _)| uri.as_str()).collect());
        }
        let params = format!(r#"{{{},"notifications":{}}}"#, self.meta(), Value::Object(honoured));
        format!(r#"{{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":{params}}}"#)
    }

    /// Returns the response to the request, which tells the client that the stream was meant to end.
    pub fn final_response(&self) -> String {
        format!(r#"{{"jsonrpc":"2.0","id":{},"result":{{"resultType":"complete",{}}}}}"#, self.id, self.meta())
    }

    /// Returns the `_meta` member that ties a message to this subscription.
    pub fn meta(&self) -> String {
        format!(r#""_meta":{{"{SUBSCRIPTION_KEY}":{}}}"#, self.id)
    }
}
