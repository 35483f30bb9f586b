//! What a transport tells the methods about a message.

use std::sync::Arc;

use super::framing::Framing;
use crate::access::{Audience, Caller, EndpointKind};
use crate::catalog::{Catalog, CatalogView};
use crate::telemetry::trace::Trace;

/// The circumstances of a message: who sent it, to which endpoint, and over what.
#[derive(Clone)]
pub struct Context<'a> {
    pub catalog: &'a Arc<Catalog>,
    /// The name of the API, or `None` where all APIs are served together.
    pub api: Option<&'a str>,
    pub endpoint_kind: EndpointKind,
    pub caller: &'a Arc<Caller>,
    /// The credential that made the caller known, and where it was presented. A stream of changes
    /// checks it again for as long as it is open.
    pub credential: Option<(&'a str, Audience<'a>)>,
    pub framing: Framing<'a>,
    /// Whether the client can take other messages, such as a call's progress, before the response.
    pub accepts_events: bool,
    /// The session label, which scopes request ids for cancellation. It gives no authority.
    pub session: Option<&'a str>,
    /// The trace that the transport received. One in `_meta` is nearer to the call, and wins.
    pub trace: Option<Trace>,
}

impl<'a> Context<'a> {
    /// Returns the part of the catalog that this caller sees at this endpoint.
    pub(super) fn view(&self) -> CatalogView<'a> {
        CatalogView::new(self.catalog, self.api, self.caller, self.endpoint_kind)
    }
}
