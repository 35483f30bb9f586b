//! The operations that show what callers have done and said: totals, the latest calls, and feedback on the docs.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde_json::{Value, json};

use super::problem::HandlerResult;
use super::reply::{milliseconds, timestamp};
use super::request::ManagementRequest;
use super::visibility;
use crate::call::{PastCall, Totals};
use crate::store::feedback::StoredFeedback;

const FEEDBACK_PAGE_SIZE: usize = 20;

/// Returns the totals of each API and the latest calls, as far as the caller may see them.
pub fn retrieve(request: &ManagementRequest) -> HandlerResult {
    let journal = &request.running()?.services.journal;

    // Totals sum up other people's calls too, so only an admin gets them.
    let mut totals = Vec::new();
    if request.is_admin() {
        let sorted: BTreeMap<_, _> = journal.totals().into_iter().collect();
        for (api, of_api) in &sorted {
            if includes_api(request, api) {
                totals.push(describe_totals(api, of_api));
            }
        }
    }
    let mut calls = Vec::new();
    for call in journal.recent() {
        if may_see_caller(request, &call.caller.id, call.caller.org.as_deref()) && includes_api(request, &call.api) {
            calls.push(describe_call(&call));
        }
    }
    Ok(json!({"at": timestamp(SystemTime::now()), "totals": totals, "calls": calls}))
}

/// Returns one page of the feedback that the caller may see, the latest first.
pub fn list_feedback(request: &ManagementRequest) -> HandlerResult {
    let store = request.store()?;
    let cursor = request.parse_parameter("cursor")?.unwrap_or(i64::MAX);
    let mut visible = Vec::new();
    for stored in store.feedback_before(cursor)? {
        let feedback = &stored.feedback;
        if may_see_caller(request, &feedback.caller, feedback.org.as_deref()) && includes_api(request, &feedback.api) {
            visible.push(stored);
        }
    }
    let has_more = visible.len() > FEEDBACK_PAGE_SIZE;
    visible.truncate(FEEDBACK_PAGE_SIZE);
    let next_cursor = if has_more { visible.last().map(|stored| stored.id) } else { None };
    let page: Vec<_> = visible.iter().map(describe_feedback).collect();
    Ok(json!({"next_cursor": next_cursor, "feedback": page}))
}

/// Returns whether the request's caller may see what the caller with this id and organisation did.
fn may_see_caller(request: &ManagementRequest, id: &str, org: Option<&str>) -> bool {
    if id == request.caller.id {
        return true;
    }
    match org {
        Some(_) => request.administers(org),
        // Callers without an organisation include the public, whom every admin answers for.
        None => request.is_admin(),
    }
}

/// Returns whether the request asks for the activity of `api`, and its caller may see that API.
fn includes_api(request: &ManagementRequest, api: &str) -> bool {
    let wanted = request.parameter("api");
    if !wanted.is_empty() && wanted != api {
        return false;
    }
    // What a built-in tool does on `/mcp` belongs to no API.
    api.is_empty() || visibility::visible_api(request, api).is_some()
}

fn describe_totals(api: &str, totals: &Totals) -> Value {
    json!({"api": api, "calls": totals.calls, "errors": totals.errors, "duration_ms": milliseconds(totals.duration)})
}

fn describe_call(call: &PastCall) -> Value {
    json!({
        "at": timestamp(call.at),
        "caller": call.caller.id,
        "api": call.api,
        "tool": call.tool,
        "outcome": call.outcome,
        "upstream_status": call.upstream_status,
        "duration_ms": milliseconds(call.duration),
    })
}

fn describe_feedback(stored: &StoredFeedback) -> Value {
    let feedback = &stored.feedback;
    json!({
        "id": stored.id,
        "at": timestamp(feedback.at),
        "api": feedback.api,
        "caller": feedback.caller,
        "page": feedback.page,
        "text": feedback.text,
    })
}
