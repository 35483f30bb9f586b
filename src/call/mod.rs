//! The steps of one tool call. Every way of calling a tool comes through [`steps::run`].

mod audit;
mod cause;
mod confirm;
mod context;
mod docs;
mod journal;
mod listing;
mod next_links;
mod outcome;
mod parked;
mod questions;
mod resolve;
mod signer;
mod steps;
mod stored_record;
mod suggest;

use std::sync::Arc;

use crate::access::Caller;
use crate::budget::{Account, Budget};
use crate::config::Limits;
use crate::quota::InFlight;
use crate::store::Store;
use crate::tool::{Failure, FailureCode};
use audit::AuditRecord;
pub use context::{Call, CallMode, Elicitation};
pub use journal::{Journal, PastCall, Totals};
pub use listing::Listing;
pub use outcome::{Absence, Outcome, OutcomeKind, Question, Stop};
use parked::ParkedCalls;

/// What all calls share, and what outlasts every catalog.
pub struct Services {
    pub store: Arc<Store>,
    pub journal: Journal,
    in_flight: InFlight,
    parked: ParkedCalls,
    budget: Arc<Budget>,
}

impl Services {
    pub fn new(store: Arc<Store>) -> Arc<Self> {
        Self::with_budget(store, Arc::default())
    }

    /// Makes services whose calls share a budget with the sessions of MCP servers.
    pub fn with_budget(store: Arc<Store>, budget: Arc<Budget>) -> Arc<Self> {
        let journal = Journal::default();
        Arc::new(Self { store, journal, in_flight: InFlight::default(), parked: ParkedCalls::default(), budget })
    }

    /// Returns the account that this caller's requests are charged to.
    pub fn account(&self, caller: &Caller, limits: &Limits) -> Account<'_> {
        self.budget.account(caller.payer(), limits.budget_bytes())
    }

    /// Records a request that names no prompt or resource of its caller's, and so cannot take the steps of a call.
    pub fn record_unknown_offering(&self, call: &Call<'_>) {
        let mut record = AuditRecord::begin(call, &self.journal, &self.store.trail);
        let mut failure = Failure::new(FailureCode::InvalidArguments, "", "");
        failure.cause = Some("The caller has no such prompt or resource.");
        record.end(&Err(failure.into()));
    }

    /// Runs a call and records it. Dropping the future cancels the call, which is recorded too.
    pub async fn call<'a>(&'a self, call: &'a Call<'a>) -> Outcome {
        let mut record = AuditRecord::begin(call, &self.journal, &self.store.trail);
        let account = self.account(call.view.caller, &call.view.catalog.gateway.limits).holding(call.held_bytes);
        let outcome = steps::run(call, &self.store, &self.in_flight, &self.parked, account, &mut record).await;
        record.end(&outcome);
        outcome
    }
}
