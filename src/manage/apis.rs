//! What is served, and what is wrong with it.

use serde_json::{Value, json};

use super::problem::Answer;
use super::request::ManagementRequest;
use super::{timestamp, tools};
use crate::catalog::{Entry, State};
use crate::diagnostic::{Diagnostic, Severity};

pub fn list(request: &ManagementRequest) -> Answer {
    let catalog = &request.catalog;
    let entries = catalog.entries.iter().filter(|(name, entry)| request.sees(name, entry));
    Ok(json!({
        "gateway": {
            "state": if catalog.is_gateway_stale() { State::Stale } else { State::Ready },
            "diagnostics": diagnostics(request, catalog.gateway_findings.iter().chain(&catalog.warnings)),
        },
        "apis": entries.map(|(name, entry)| summary(request, name, entry)).collect::<Value>(),
    }))
}

pub fn retrieve(request: &ManagementRequest) -> Answer {
    let (name, entry) = request.entry()?;
    let mut details = summary(request, name, entry);
    details["diagnostics"] = diagnostics(request, &*entry.findings);
    details["tools"] = tools::seen(request, entry).map(|tool| tools::summary(request, tool)).collect();
    Ok(details)
}

fn summary(request: &ManagementRequest, name: &str, entry: &Entry) -> Value {
    let api = entry.api.as_ref();
    let count = |severity| entry.findings.iter().filter(|finding| finding.severity == severity).count();
    json!({
        "name": name,
        "title": api.map(|api| &api.table.title),
        "state": entry.state(),
        "revision": api.map(|api| &api.revision),
        "loaded_at": api.map(|api| timestamp(api.loaded_at)),
        "tool_count": tools::seen(request, entry).count(),
        "errors": count(Severity::Error),
        "warnings": count(Severity::Warning),
    })
}

/// A message names files, variables and operations that are held back, so a member gets only its kind.
fn diagnostics<'a>(request: &ManagementRequest, findings: impl IntoIterator<Item = &'a Diagnostic>) -> Value {
    let shown = |finding: &Diagnostic| match request.is_admin() {
        true => json!(finding),
        false => json!({"severity": finding.severity, "code": finding.code}),
    };
    findings.into_iter().map(shown).collect()
}
