//! Records each request to change something, whether or not it did.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::problem::HandlerResult;
use crate::access::Caller;
use crate::store::approvals::Approval;
use crate::store::audit::{Field, Kind, Record, Trail};

/// What a request has changed.
#[derive(Default)]
pub struct Change<'a> {
    pub api: Option<&'a str>,
    /// The revision that the API now has.
    pub revision: Option<&'a str>,
}

/// Makes the one record of a request.
pub struct ChangeRecorder {
    operation_id: &'static str,
    /// The method, and the path that the request came with.
    route: String,
    started: Instant,
    has_changed: AtomicBool,
}

impl ChangeRecorder {
    pub fn new(operation_id: &'static str, route: String) -> Self {
        Self { operation_id, route, started: Instant::now(), has_changed: AtomicBool::new(false) }
    }

    /// Records a change as soon as it is made, since the rest of the request may take long or fail.
    pub fn record_change(&self, change: &Change<'_>, caller: &Caller, trail: &Trail) {
        let mut record = self.new_record(caller, "ok");
        record.set_if_given(Field::Api, change.api);
        record.set_if_given(Field::Revision, change.revision);
        self.add_change(record, trail);
    }

    /// Records that the caller has approved or rejected a call.
    pub fn record_decision(&self, approval: &Approval, caller: &Caller, trail: &Trail) {
        let mut record = self.new_record(caller, "ok");
        record.set(Field::Api, &approval.details.api);
        record.set(Field::Rule, &approval.rule_names());
        record.set(Field::ApprovalId, &approval.id);
        self.add_change(record, trail);
    }

    fn add_change(&self, record: Record, trail: &Trail) {
        self.has_changed.store(true, Ordering::Relaxed);
        if trail.is_on() {
            trail.add_always(record);
        }
    }

    /// Records how a request about `api` ended, unless it has changed something.
    pub fn record_end(&self, result: &HandlerResult, api: &str, caller: &Caller, trail: &Trail) {
        if !trail.is_on() || self.has_changed.load(Ordering::Relaxed) {
            return;
        }
        let mut record = match result {
            Ok(_) => self.new_record(caller, "unchanged"),
            Err(problem) => {
                let mut record = self.new_record(caller, &problem.code().to_ascii_lowercase());
                record.set(Field::Cause, problem.cause());
                record
            }
        };
        record.set(Field::Api, api);
        trail.add(record, Some(caller.allowance()));
    }

    fn new_record(&self, caller: &Caller, outcome: &str) -> Record {
        let mut record = caller.audit_record(Kind::Change, outcome, self.started.elapsed());
        record.set(Field::Tool, self.operation_id);
        record.set(Field::Route, &self.route);
        record
    }
}
