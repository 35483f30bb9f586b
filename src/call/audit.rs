//! The record of one call: its audit line, its metrics and its span.
//!
//! It is written when it is dropped, so a call that is refused or cancelled is recorded too.

use std::io::Write;
use std::time::{Instant, SystemTime};

use tracing::Level;

use super::{Call, Journal, Outcome, PastCall};
use crate::catalog::ListedTool;
use crate::json;
use crate::telemetry::trace::Trace;
use crate::telemetry::{log, meters};
use crate::text::shorten;

pub struct Record<'a> {
    call: &'a Call<'a>,
    journal: &'a Journal,
    /// Known once the name has been looked up. `execute` counts as the operation that it runs.
    pub listed: Option<ListedTool<'a>>,
    pub built_in: Option<&'static str>,
    pub trace: Option<Trace>,
    pub upstream_status: Option<u16>,
    outcome: &'static str,
    started: Instant,
}

impl<'a> Record<'a> {
    pub fn begin(call: &'a Call<'a>, journal: &'a Journal) -> Self {
        let is_exported = call.view.catalog.gateway.exporter.is_some();
        let trace = if is_exported { Some(Trace::with_span(call.trace.clone())) } else { call.trace.clone() };
        Self {
            call,
            journal,
            listed: None,
            built_in: None,
            trace,
            upstream_status: None,
            outcome: "cancelled",
            started: Instant::now(),
        }
    }

    pub fn end(&mut self, outcome: &Outcome) {
        self.outcome = match outcome {
            Outcome::Done(_) => "ok",
            Outcome::Failed(failure) => failure.code.label(),
            Outcome::AskPerson(_) => "approval_requested",
            Outcome::LacksScope(_) => "insufficient_scope",
            Outcome::Unknown(_) => "unknown_tool",
        };
        if matches!(self.outcome, "rate_limited" | "overloaded" | "insufficient_scope") {
            meters::count_refusal(self.outcome);
        }
    }

    /// Written by hand, because the general formatter would cost several times as much.
    fn write_line(&self, fields: &[(&str, Option<&str>)], milliseconds: f64) {
        let mut line = Vec::with_capacity(512);
        _ = write!(
            line,
            r#"{{"timestamp":"{}","level":"INFO","message":"tool call""#,
            humantime::format_rfc3339_micros(SystemTime::now())
        );
        for (name, value) in fields {
            line.extend([",\"", name, "\":"].iter().flat_map(|piece| piece.as_bytes()));
            match value {
                Some(text) => json::write_string(&mut line, text),
                None => line.extend(b"null"),
            }
        }
        line.extend(br#","upstream_status":"#);
        json::write(&mut line, &self.upstream_status);
        line.extend(br#","duration_ms":"#);
        json::write(&mut line, &milliseconds);
        for (name, value) in [
            ("trace_id", self.trace.as_ref().map(Trace::id)),
            ("session", self.call.session.map(|label| clip(label).into())),
        ] {
            value.inspect(|value| _ = write!(line, r#","{name}":{}"#, json::quote(value)));
        }
        self.arguments().inspect(|arguments| _ = write!(line, r#","arguments":{arguments}"#));
        line.extend(b"}\n");
        log::append(&line);
    }

    /// As JSON, if config asks for them.
    fn arguments(&self) -> Option<String> {
        let text = self.call.arguments.filter(|_| self.call.view.catalog.gateway.audit_arguments)?.compact();
        Some(if text.len() <= MAX_ARGUMENTS { text.into() } else { json::quote(&shorten(&text, MAX_ARGUMENTS)) })
    }
}

const MAX_ARGUMENTS: usize = 8192;

/// What a caller chose must not be able to flood the log.
fn clip(text: &str) -> &str {
    &text[..text.floor_char_boundary(128)]
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        let (duration, view, outcome) = (self.started.elapsed(), self.call.view, self.outcome);
        let api = self.listed.map(|listed| listed.api).or(view.only_api());
        let (api_name, known_tool) =
            (api.map(|api| api.name.as_str()), self.listed.map(|listed| listed.tool.name.as_str()).or(self.built_in));
        let unlisted = meters::ToolMeters::default();
        let meters = self.listed.map_or(&unlisted, |listed| listed.meters());
        meters.record(api_name.unwrap_or_default(), known_tool.unwrap_or_default(), outcome, duration);

        let (caller, tool) = (view.caller, known_tool.unwrap_or_else(|| clip(self.call.name)));
        if view.catalog.gateway.listeners.admin.is_some() {
            let (api, tool) = (api_name.unwrap_or_default().into(), known_tool.unwrap_or_default().into());
            self.journal.add(PastCall {
                at: SystemTime::now(),
                caller: caller.clone(),
                api,
                tool,
                outcome,
                upstream_status: self.upstream_status,
                duration,
            });
        }
        if tracing::enabled!(target: "audit", Level::INFO) {
            let (org, revision, request_id) =
                (caller.org.as_deref(), api.map(|api| api.revision.as_str()), clip(self.call.request_id));
            let duration_ms = duration.as_micros() as f64 / 1000.0;
            if log::is_text() {
                tracing::info!(target: "audit", caller = caller.id, org, api = api_name, tool, outcome, status = self.upstream_status, duration_ms, revision, request_id, arguments = self.arguments(), "tool call");
            } else {
                let named = [
                    ("caller", Some(&*caller.id)),
                    ("org", org),
                    ("api", api_name),
                    ("tool", Some(tool)),
                    ("revision", revision),
                    ("outcome", Some(outcome)),
                    ("request_id", Some(request_id)),
                ];
                self.write_line(&named, duration_ms);
            }
        }
        if let (Some(exporter), Some(trace)) = (&view.catalog.gateway.exporter, &self.trace) {
            let tool = known_tool.unwrap_or_default();
            let attributes = [
                ("mcp.method.name", "tools/call"),
                ("gen_ai.tool.name", tool),
                ("toolgate.api", api_name.unwrap_or_default()),
                ("toolgate.outcome", outcome),
            ];
            exporter.record(
                trace,
                known_tool.map_or_else(|| "tools/call".into(), |tool| format!("tools/call {tool}")),
                duration,
                (outcome != "ok").then_some(outcome),
                attributes,
            );
        }
    }
}
