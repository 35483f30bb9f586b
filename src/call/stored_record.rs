//! Gathers what the audit trail keeps of a call, while the call takes its steps.

use std::time::Duration;

use super::agreed::Grant;
use super::cause::{cause_of, rule_of};
use super::context::Call;
use super::outcome::{Outcome, OutcomeKind, Stop};
use crate::backend::Outbound;
use crate::catalog::Api;
use crate::store::audit::{Field, Kind, Record, Ticket, Trail};
use crate::telemetry::trace::Trace;
use crate::tool::{CheckedArguments, Claims, Tool};

/// The parts of a call's record that only the trail needs.
pub struct StoredCall<'a> {
    trail: &'a Trail,
    trace_id: Option<String>,
    route: Option<String>,
    arguments: Option<String>,
    /// The operation that `execute` was given, if there is none of that name.
    pub unknown_operation: Option<String>,
    /// Who confirmed a call that needed it.
    pub confirmation: Option<&'static str>,
    cause: Option<String>,
    rule: Option<String>,
    /// The approval that the call waits for, or that has been rejected.
    approval_id: Option<String>,
    stage: Stage,
}

/// How far a call has come, which decides how surely its record is kept.
enum Stage {
    /// No quota has counted the call, so its record comes out of its caller's allowance.
    NotAdmitted,
    Admitted,
    SentWrite(Ticket),
}

/// The parts of the record that the audit line has too.
pub struct Facts<'a> {
    pub call: &'a Call<'a>,
    pub api: Option<&'a Api>,
    pub tool: &'a str,
    pub outcome: OutcomeKind,
    pub upstream_status: Option<u16>,
    pub grant: Option<Box<Grant>>,
    pub duration: Duration,
}

impl<'a> StoredCall<'a> {
    pub fn new(trail: &'a Trail, trace: Option<&Trace>) -> Self {
        Self {
            trail,
            trace_id: trace.map(Trace::id),
            route: None,
            arguments: None,
            unknown_operation: None,
            confirmation: None,
            cause: None,
            rule: None,
            approval_id: None,
            stage: Stage::NotAdmitted,
        }
    }

    /// Notes what the call acts on, and the arguments that config names.
    pub fn note_message(
        &mut self,
        tool: &Tool,
        api: Option<&Api>,
        arguments: &CheckedArguments<'_>,
        message: &Outbound<'_>,
        caller: &dyn Claims,
    ) {
        let offerings = api.and_then(|api| api.table.offerings.as_deref());
        self.route = message.route(tool, offerings, arguments, caller);
        if let Some(fields) = &tool.audit_fields {
            self.arguments = fields.values(arguments, Field::Arguments.max_bytes());
        }
    }

    pub fn note_sending(&mut self, is_write: bool, facts: &Facts<'_>) {
        self.stage =
            if is_write { Stage::SentWrite(self.trail.begin_write(self.record(facts))) } else { Stage::Admitted };
    }

    pub fn note_outcome(&mut self, outcome: &Outcome) {
        self.cause = match &self.unknown_operation {
            Some(name) => Some(format!("The caller has no operation `{name}`.")),
            None => cause_of(outcome),
        };
        self.rule = rule_of(outcome);
        if let Err(Stop::Failed(failure)) = outcome {
            self.approval_id.clone_from(&failure.approval);
        }
    }

    /// Hands the final record to the trail.
    pub fn store(self, facts: &Facts<'_>) {
        let mut record = self.record(facts);
        if matches!(self.stage, Stage::SentWrite(_)) && facts.outcome == OutcomeKind::Cancelled {
            record.set(Field::Cause, "The call ended before the API answered, so the write may have been made.");
        }
        match self.stage {
            Stage::NotAdmitted => self.trail.add(record, Some(facts.call.view.caller.allowance())),
            Stage::Admitted => self.trail.add(record, None),
            Stage::SentWrite(ticket) => self.trail.end_write(ticket, record),
        }
    }

    fn record(&self, facts: &Facts<'_>) -> Record {
        let call = facts.call;
        let mut record = call.view.caller.audit_record(Kind::Call, facts.outcome.label(), facts.duration);
        record.upstream_status = facts.upstream_status;
        if let Some(api) = facts.api {
            record.set(Field::Api, &api.name);
            record.set(Field::Revision, &api.revision);
        }
        record.set(Field::Tool, facts.tool);
        record.set(Field::RequestId, call.request_id);
        record.set_if_given(Field::Client, call.client_name);
        record.set_if_given(Field::Session, call.session);
        record.set_if_given(Field::TraceId, self.trace_id.as_ref());
        record.set_if_given(Field::Route, self.route.as_ref());
        record.set_if_given(Field::Arguments, self.arguments.as_ref());
        record.set_if_given(Field::Approval, self.confirmation);
        record.set_if_given(Field::Cause, self.cause.as_ref());
        record.set_if_given(Field::Rule, self.rule.as_ref());
        record.set_if_given(Field::ApprovalId, self.approval_id.as_ref());
        if let Some(grant) = &facts.grant {
            record.set(Field::Rule, &grant.rules);
            record.set(Field::ApprovalId, &grant.id);
            record.set(Field::ApprovedBy, &grant.approved_by);
        }
        record
    }
}
