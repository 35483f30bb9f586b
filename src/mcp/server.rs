//! The state that the handlers of all methods share.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::cancel::{Cancellations, Registration, RequestKey};
use super::client_states::ClientStates;
use super::context::Context;
use super::open_questions::OpenQuestions;
use super::watch::Watcher;
use crate::budget::Account;
use crate::call::Services;
use crate::catalog::CatalogHandle;
use crate::json::Node;

/// The state that the handlers of all methods share.
pub struct Server {
    pub catalog_handle: Arc<CatalogHandle>,
    pub services: Arc<Services>,
    /// The token that is cancelled when the process stops taking work. That ends every stream of changes.
    pub closing: CancellationToken,
    cancellations: Arc<Cancellations>,
    pub(super) client_states: ClientStates,
    pub(super) open_questions: Arc<OpenQuestions>,
    pub(super) watcher: Arc<Watcher>,
}

impl Server {
    pub fn new(catalog_handle: Arc<CatalogHandle>, services: Arc<Services>) -> Arc<Self> {
        Arc::new(Self {
            watcher: Watcher::new(catalog_handle.clone(), services.clone()),
            catalog_handle,
            services,
            closing: CancellationToken::new(),
            cancellations: Arc::default(),
            client_states: ClientStates::default(),
            open_questions: Arc::default(),
        })
    }

    /// Returns the account that a request is charged to.
    pub fn account(&self, context: &Context<'_>) -> Account<'_> {
        self.services.account(context.caller, &context.catalog.gateway.limits)
    }

    /// Lets the client cancel the request `id` for as long as the result lives. That takes a session label.
    pub(super) fn register(&self, context: &Context<'_>, id: Node<'_>) -> Option<Registration> {
        let key = request_key(context, id)?;
        Some(self.cancellations.register(&key))
    }

    /// Cancels the client's request `id`, if that is in flight.
    pub(super) fn cancel(&self, context: &Context<'_>, id: Node<'_>) {
        if let Some(key) = request_key(context, id) {
            self.cancellations.cancel(&key);
        }
    }
}

fn request_key<'a>(context: &Context<'a>, id: Node<'a>) -> Option<RequestKey<'a>> {
    Some(RequestKey { caller: &context.caller.id, session: context.session?, id: id.raw() })
}
