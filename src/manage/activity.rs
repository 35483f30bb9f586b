//! What callers have done and said: totals, the latest calls, and feedback on the docs.

use std::collections::{BTreeMap, HashMap};
use std::time::SystemTime;

use serde_json::{Value, json};

use super::problem::Answer;
use super::request::ManagementRequest;
use super::{milliseconds, timestamp};
use crate::call::{PastCall, Totals};
use crate::store::feedback::Report;

const FEEDBACK_PAGE: usize = 20;

pub fn retrieve(request: &ManagementRequest) -> Answer {
    let journal = &request.running()?.services.journal;
    // Totals sum up other people's calls too.
    let totals = if request.is_admin() { journal.totals() } else { HashMap::new() };
    let totals: BTreeMap<_, _> = totals.into_iter().filter(|(api, _)| is_wanted(request, api)).collect();
    let total = |(api, Totals { calls, errors, duration })| json!({"api": api, "calls": calls, "errors": errors, "duration_ms": milliseconds(duration)});
    let is_shown = |call: &PastCall| {
        is_theirs(request, &call.caller.id, call.caller.org.as_deref()) && is_wanted(request, &call.api)
    };
    let call = |call: PastCall| {
        json!({
            "at": timestamp(call.at),
            "caller": call.caller.id,
            "api": call.api,
            "tool": call.tool,
            "outcome": call.outcome,
            "upstream_status": call.upstream_status,
            "duration_ms": milliseconds(call.duration),
        })
    };
    Ok(json!({
        "at": timestamp(SystemTime::now()),
        "totals": totals.into_iter().map(total).collect::<Value>(),
        "calls": journal.recent().into_iter().filter(is_shown).map(call).collect::<Value>(),
    }))
}

/// Callers without an organisation include the public, whom every admin answers for.
fn is_theirs(request: &ManagementRequest, caller: &str, org: Option<&str>) -> bool {
    caller == request.caller.id || request.administers(org) || (request.is_admin() && org.is_none())
}

pub fn feedback(request: &ManagementRequest) -> Answer {
    let mut reports = request.store()?.feedback_before(request.optional("cursor")?.unwrap_or(i64::MAX))?;
    reports.retain(|Report { feedback, .. }| {
        is_theirs(request, &feedback.caller, feedback.org.as_deref()) && is_wanted(request, &feedback.api)
    });
    let page = reports.iter().take(FEEDBACK_PAGE).map(|report| {
        let said = &report.feedback;
        json!({
            "id": report.id,
            "at": timestamp(report.at),
            "api": said.api,
            "caller": said.caller,
            "page": said.page,
            "text": said.text,
        })
    });
    let next_cursor = (reports.len() > FEEDBACK_PAGE).then(|| reports[FEEDBACK_PAGE - 1].id);
    Ok(json!({"next_cursor": next_cursor, "feedback": page.collect::<Value>()}))
}

/// What a built-in tool does on `/mcp` belongs to no API.
fn is_wanted(request: &ManagementRequest, api: &str) -> bool {
    ["", api].contains(&request.text("api")) && (api.is_empty() || request.entry_named(api).is_some())
}
