//! The steps of one tool call. Every way of calling a tool comes through here.

mod audit;
mod built_in;
mod confirm;
mod docs;
mod journal;

use std::sync::Arc;

use crate::access::Denial;
use crate::catalog::{CatalogView, ListedTool};
use crate::diagnostic::nearest;
use crate::json::Node;
use crate::quota::{InFlight, Target};
use crate::store::Store;
use crate::telemetry::trace::Trace;
use crate::tool::{Failure, FailureCode, ToolResult};
use audit::Record;
pub use built_in::{BuiltIn, Listing};
pub use confirm::{Elicitation, Question};
pub use journal::{Journal, PastCall, Totals};

/// What calls share, and what outlasts every catalog.
pub struct Services {
    pub store: Arc<Store>,
    pub journal: Journal,
    in_flight: InFlight,
}

pub struct Call<'a> {
    /// With the caller, and the door that it came to.
    pub view: CatalogView<'a>,
    pub name: &'a str,
    pub arguments: Option<Node<'a>>,
    pub elicitation: Elicitation<'a>,
    pub trace: Option<Trace>,
    /// For the audit line.
    pub request_id: &'a str,
    pub session: Option<&'a str>,
}

pub enum Outcome {
    Done(ToolResult),
    Failed(Failure),
    AskPerson(Question),
    /// With every scope that the call needs.
    LacksScope(Arc<[String]>),
    /// With the nearest name that the caller may use.
    Unknown(Option<String>),
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl<'a> Call<'a> {
    /// A call that comes with no trace, and with nobody to ask.
    pub fn new(view: CatalogView<'a>, name: &'a str, arguments: Option<Node<'a>>) -> Self {
        Self {
            view,
            name,
            arguments,
            elicitation: Elicitation::Unsupported,
            trace: None,
            request_id: "",
            session: None,
        }
    }
}

impl Services {
    pub fn new(store: Arc<Store>) -> Arc<Self> {
        Arc::new(Self { store, journal: Journal::default(), in_flight: InFlight::default() })
    }

    /// Dropping the future cancels the upstream request.
    pub async fn call<'a>(&'a self, call: &'a Call<'a>) -> Outcome {
        let mut record = Record::begin(call, &self.journal);
        let outcome = match (call.view.find(call.name), BuiltIn::named(call.name)) {
            (Some(listed), _) => self.run(call, listed, call.arguments, false, &mut record).await,
            (None, Some(built_in)) => Box::pin(self.run_built_in(call, built_in, &mut record)).await,
            (None, None) => Err(unknown(call.view, call.name)),
        };
        let outcome = outcome.map_or_else(|other| other, Outcome::Done);
        record.end(&outcome);
        outcome
    }

    async fn run<'a>(
        &self,
        call: &Call<'a>,
        listed: ListedTool<'a>,
        arguments: Option<Node<'_>>,
        is_confirmed: bool,
        record: &mut Record<'a>,
    ) -> Result<ToolResult, Outcome> {
        let (ListedTool { api, tool, .. }, CatalogView { catalog, caller, .. }) = (listed, call.view);
        let gateway = &*catalog.gateway;
        record.listed = Some(listed);

        authorize(call.view, listed)?;
        let mut prepared = tool.prepare(arguments, &**caller)?;
        prepared.is_confirmed |= is_confirmed;
        confirm::check(call, listed, &prepared)?;
        let _seat = self.in_flight.enter(caller.hash, api.hash, &gateway.limits)?;
        gateway
            .quotas
            .spend(&self.store, caller, Target { api: &api.name, api_hash: api.hash, tool: &tool.name })
            .await?;
        record.trace.iter().for_each(|trace| trace.add_to(&mut prepared.request.headers));
        let reply = api.upstream.send(prepared.request, tool.risk, caller, gateway.limits.reply_bytes).await?;
        record.upstream_status = Some(reply.status.as_u16());
        Ok(tool.result(&reply, &prepared.options)?)
    }
}

fn authorize(view: CatalogView<'_>, listed: ListedTool<'_>) -> Result<(), Outcome> {
    view.caller.may(&listed.tool.access_rule, view.endpoint_kind).map_err(|denial| match denial {
        Denial::Hidden => unknown(view, listed.name),
        Denial::Scope => Outcome::LacksScope(listed.tool.access_rule.scopes.clone()),
        Denial::NoToken => {
            let message = "This API is called with the caller's own identity, which needs an OAuth token to exchange. Nothing was sent.";
            Failure::new(FailureCode::TokenRequired, message, "Sign in with OAuth, or ask the operator to set `auth.keys` for API keys.").into()
        }
    })
}

fn unknown(view: CatalogView<'_>, name: &str) -> Outcome {
    /// Comparing spellings is dear, so among very many tools only the best matches of a search are tried.
    const COMPARED: usize = 2000;
    let names: Vec<_> = view.tools().take(COMPARED + 1).map(|listed| listed.name).collect();
    let names =
        if names.len() > COMPARED { view.search(name, 50).iter().map(|listed| listed.name).collect() } else { names };
    Outcome::Unknown(nearest(name, names).map(Into::into))
}
