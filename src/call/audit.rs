//! The record of one call: its audit line, its entries in the trail and the journal, its metrics and its span.
//!
//! The record is written when it is dropped, so a call that is refused or cancelled is recorded too.

use std::io::Write;
use std::time::{Duration, Instant, SystemTime};

use tracing::Level;

use super::agreed::Grant;
use super::context::{Call, CallMode};
use super::journal::{Journal, PastCall};
use super::outcome::{Outcome, OutcomeKind};
use super::stored_record::{Facts, StoredCall};
use crate::backend::Execute;
use crate::catalog::{Api, ListedTool};
use crate::store::audit::Trail;
use crate::telemetry::meters::ToolMeters;
use crate::telemetry::trace::Trace;
use crate::telemetry::{log, meters};
use crate::{json, text};

const MAX_ARGUMENT_BYTES: usize = 8192;
/// Text that a caller chose is clipped to this, so that it cannot flood the log.
const MAX_CHOSEN_BYTES: usize = 128;

pub struct AuditRecord<'a> {
    call: &'a Call<'a>,
    journal: &'a Journal,
    /// This is `None` if the call is not stored.
    pub stored: Option<StoredCall<'a>>,
    /// This is set once the name has been resolved. A call of `execute` counts as the operation that it runs.
    pub listed: Option<ListedTool<'a>>,
    pub built_in: Option<&'static str>,
    /// Whether the caller must not learn that the tool exists, not even from their own records.
    is_hidden: bool,
    /// This is the caller's trace, with a span of the gateway's own if spans are exported.
    pub trace: Option<Trace>,
    pub upstream_status: Option<u16>,
    /// The second person's approval under which the call is sent.
    pub grant: Option<Box<Grant>>,
    outcome: OutcomeKind,
    started: Instant,
}

impl<'a> AuditRecord<'a> {
    pub fn begin(call: &'a Call<'a>, journal: &'a Journal, trail: &'a Trail) -> Self {
        let trace = match &call.view.catalog.gateway.exporter {
            Some(exporter) => Some(exporter.begin(call.trace.clone())),
            None => call.trace.clone(),
        };
        Self {
            call,
            journal,
            stored: if trail.is_on() && call.mode == CallMode::Send {
                Some(StoredCall::new(trail, trace.as_ref()))
            } else {
                None
            },
            listed: None,
            built_in: None,
            is_hidden: false,
            trace,
            upstream_status: None,
            grant: None,
            outcome: OutcomeKind::Cancelled,
            started: Instant::now(),
        }
    }

    pub fn end(&mut self, outcome: &Outcome) {
        self.outcome = OutcomeKind::of(outcome);
        if let Some(stored) = &mut self.stored {
            stored.note_outcome(outcome);
        }
    }

    /// Notes that the call names a tool which does not exist for its caller.
    pub fn note_unknown(&mut self, name: &str) {
        self.is_hidden = true;
        if let Some(stored) = &mut self.stored
            && self.built_in == Some(Execute::NAME)
        {
            stored.unknown_operation = Some(clip(name).into());
        }
    }

    /// Notes that the call has been admitted, and is about to be sent.
    pub fn note_sending(&mut self, is_write: bool) {
        let facts = self.facts(Duration::ZERO);
        if let Some(stored) = &mut self.stored {
            stored.note_sending(is_write, &facts);
        }
    }

    fn facts(&self, duration: Duration) -> Facts<'a> {
        let (api, tool) = self.as_known_to_caller();
        Facts {
            call: self.call,
            api,
            tool: tool.unwrap_or(self.call.name),
            outcome: self.outcome,
            upstream_status: self.upstream_status,
            grant: self.grant.clone(),
            duration,
        }
    }

    /// Returns the API and the tool for the records that the caller can read.
    fn as_known_to_caller(&self) -> (Option<&'a Api>, Option<&'a str>) {
        if self.is_hidden { (self.call.view.only_api(), self.built_in) } else { (self.api(), self.known_tool()) }
    }

    fn api(&self) -> Option<&'a Api> {
        self.listed.map(|listed| listed.api).or(self.call.view.only_api())
    }

    fn api_name(&self) -> Option<&'a str> {
        Some(&self.api()?.name)
    }

    /// Returns the tool's name, unless the caller made it up. Only such names may become labels.
    fn known_tool(&self) -> Option<&'a str> {
        self.listed.map(|listed| listed.tool.name.as_str()).or(self.built_in)
    }

    fn record_metrics(&self, duration: Duration) {
        let outcome = self.outcome.label();
        if self.outcome.is_refusal() {
            meters::count_refusal(outcome);
        }
        let unlisted = ToolMeters::default();
        let tool_meters = self.listed.map_or(&unlisted, ListedTool::meters);
        let api = self.api_name().unwrap_or_default();
        let tool = self.known_tool().unwrap_or_default();
        if self.outcome == OutcomeKind::Ok {
            tool_meters.record_success(api, tool, duration);
        } else {
            tool_meters.record_failure(api, tool, outcome, duration);
        }
    }

    fn add_to_journal(&self, duration: Duration) {
        let (api, tool) = self.as_known_to_caller();
        self.journal.add(PastCall {
            at: SystemTime::now(),
            caller: self.call.view.caller.clone(),
            api: api.map_or("", |api| &api.name).into(),
            tool: tool.unwrap_or_default().into(),
            outcome: self.outcome,
            upstream_status: self.upstream_status,
            duration,
        });
    }

    fn log(&self, duration: Duration) {
        let caller = self.call.view.caller;
        let org = caller.org.as_deref();
        let api = self.api_name();
        let tool = self.known_tool().unwrap_or_else(|| clip(self.call.name));
        let revision = self.api().map(|api| api.revision.as_str());
        let outcome = self.outcome.label();
        let request_id = clip(self.call.request_id);
        let duration_ms = duration.as_micros() as f64 / 1000.0;
        if log::is_text() {
            tracing::info!(
                target: "audit",
                caller = caller.id,
                org,
                api,
                tool,
                outcome,
                status = self.upstream_status,
                duration_ms,
                revision,
                request_id,
                rule = self.grant.as_ref().map(|grant| &grant.rules),
                approval_id = self.grant.as_ref().map(|grant| &grant.id),
                approved_by = self.grant.as_ref().map(|grant| &grant.approved_by),
                arguments = self.arguments(),
                "tool call"
            );
            return;
        }
        let fields = [
            ("caller", Some(&*caller.id)),
            ("org", org),
            ("api", api),
            ("tool", Some(tool)),
            ("revision", revision),
            ("outcome", Some(outcome)),
            ("request_id", Some(request_id)),
        ];
        self.write_json_line(&fields, duration_ms);
    }

    /// Writes the line by hand, because the general formatter would cost several times as much.
    fn write_json_line(&self, fields: &[(&str, Option<&str>)], duration_ms: f64) {
        let mut line = Vec::with_capacity(512);
        let timestamp = humantime::format_rfc3339_micros(SystemTime::now());
        _ = write!(line, r#"{{"timestamp":"{timestamp}","level":"INFO","message":"tool call""#);
        for (name, value) in fields {
            write_key(&mut line, name);
            match value {
                Some(text) => json::write_string(&mut line, text),
                None => line.extend(b"null"),
            }
        }
        write_key(&mut line, "upstream_status");
        json::write(&mut line, &self.upstream_status);
        write_key(&mut line, "duration_ms");
        json::write(&mut line, &duration_ms);
        if let Some(trace) = &self.trace {
            write_key(&mut line, "trace_id");
            json::write_string(&mut line, &trace.id());
        }
        if let Some(session) = self.call.session {
            write_key(&mut line, "session");
            json::write_string(&mut line, clip(session));
        }
        if let Some(grant) = &self.grant {
            for (name, text) in
                [("rule", &grant.rules), ("approval_id", &grant.id), ("approved_by", &grant.approved_by)]
            {
                write_key(&mut line, name);
                json::write_string(&mut line, text);
            }
        }
        if let Some(arguments) = self.arguments() {
            write_key(&mut line, "arguments");
            line.extend(arguments.as_bytes());
        }
        line.extend(b"}\n");
        log::append(&line);
    }

    /// Returns the arguments as JSON, if config asks for them. Long ones become a string that holds their start.
    fn arguments(&self) -> Option<String> {
        if !self.call.view.catalog.gateway.audit_arguments {
            return None;
        }
        let json = self.call.arguments?.compact();
        if json.len() <= MAX_ARGUMENT_BYTES {
            return Some(json.into());
        }
        Some(json::quote(&text::shorten(&json, MAX_ARGUMENT_BYTES)))
    }

    fn export_span(&self, duration: Duration) {
        let Some(exporter) = &self.call.view.catalog.gateway.exporter else { return };
        let Some(trace) = &self.trace else { return };
        let (method, tool) = match self.call.unlisted {
            Some(request) => (request.name, None),
            None => ("tools/call", self.known_tool()),
        };
        let name = match tool {
            Some(tool) => format!("{method} {tool}"),
            None => method.into(),
        };
        let outcome = self.outcome.label();
        let error = if self.outcome == OutcomeKind::Ok { None } else { Some(outcome) };
        let attributes = [
            ("mcp.method.name", method),
            ("gen_ai.tool.name", tool.unwrap_or_default()),
            ("toolgate.api", self.api_name().unwrap_or_default()),
            ("toolgate.outcome", outcome),
        ];
        exporter.record(trace, name, duration, error, attributes);
    }
}

impl Drop for AuditRecord<'_> {
    fn drop(&mut self) {
        if self.call.mode != CallMode::Send {
            return;
        }
        let duration = self.started.elapsed();
        self.record_metrics(duration);
        // Only the console reads the journal, and it is served on the admin listener.
        if self.call.view.catalog.gateway.listeners.admin.is_some() {
            self.add_to_journal(duration);
        }
        if tracing::enabled!(target: "audit", Level::INFO) {
            self.log(duration);
        }
        self.export_span(duration);
        if let Some(stored) = self.stored.take() {
            stored.store(&self.facts(duration));
        }
    }
}

fn write_key(line: &mut Vec<u8>, name: &str) {
    line.extend_from_slice(b",\"");
    line.extend_from_slice(name.as_bytes());
    line.extend_from_slice(b"\":");
}

fn clip(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_CHOSEN_BYTES)]
}
