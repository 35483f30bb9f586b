//! The operations that show which APIs are served, and what is wrong with them.

use serde_json::{Value, json};

use super::problem::HandlerResult;
use super::reply::timestamp;
use super::request::ManagementRequest;
use super::{tools, visibility};
use crate::catalog::{ApiEntry, ApiState};
use crate::diagnostic::{Diagnostic, Severity};

/// Returns the state of gateway.toml, and a summary of each API that the caller may see.
pub fn list(request: &ManagementRequest) -> HandlerResult {
    let catalog = &request.catalog;
    let state = if catalog.is_gateway_stale() { ApiState::Stale } else { ApiState::Ready };
    let findings = catalog.gateway_findings.iter().chain(&catalog.warnings);
    let diagnostics: Vec<_> = findings.map(|finding| describe_finding(request, finding)).collect();
    let mut apis = Vec::new();
    for (name, entry) in &catalog.entries {
        if visibility::may_see(request, name, entry) {
            apis.push(summary(request, name, entry));
        }
    }
    Ok(json!({"gateway": {"state": state, "diagnostics": diagnostics}, "apis": apis}))
}

/// Returns one API with its findings and its tools.
pub fn retrieve(request: &ManagementRequest) -> HandlerResult {
    let (name, entry) = visibility::requested_api(request)?;
    let visible_tools = visibility::visible_tools(request, entry);
    let mut details = summary(request, name, entry);
    details["diagnostics"] = entry.findings.iter().map(|finding| describe_finding(request, finding)).collect();
    details["tools"] = visible_tools.iter().map(|tool| tools::summary(request, tool)).collect();
    Ok(details)
}

fn summary(request: &ManagementRequest, name: &str, entry: &ApiEntry) -> Value {
    let api = entry.api.as_ref();
    let count = |severity| entry.findings.iter().filter(|finding| finding.severity == severity).count();
    json!({
        "name": name,
        "title": api.map(|api| &api.table.title),
        "state": entry.state(),
        "revision": api.map(|api| &api.revision),
        "loaded_at": api.map(|api| timestamp(api.loaded_at)),
        "tool_count": visibility::visible_tools(request, entry).len(),
        "errors": count(Severity::Error),
        "warnings": count(Severity::Warning),
    })
}

/// Describes a finding. Its message names files, variables and operations that are held back, so a caller who is not
/// an admin gets only its kind.
fn describe_finding(request: &ManagementRequest, finding: &Diagnostic) -> Value {
    if request.is_admin() { json!(finding) } else { json!({"severity": finding.severity, "code": finding.code}) }
}
