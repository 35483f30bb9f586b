//! Records each request to change something, whether or not it did.

use std::time::Duration;

use super::operations::ManagementOperation;
use super::problem::HandlerResult;
use super::request::{Change, ManagementRequest};
use crate::store::audit::{Field, Kind};

/// Adds the record of a request. `path` is the one that it came with.
pub fn record(
    operation: &ManagementOperation,
    path: &str,
    request: &ManagementRequest,
    result: &HandlerResult,
    duration: Duration,
) {
    let Ok(store) = request.store() else { return };
    if !store.trail.is_on() {
        return;
    }
    let change = request.change.get();
    let outcome = match (result, change) {
        (Ok(_), Some(_)) => "ok".into(),
        (Ok(_), None) => "unchanged".into(),
        (Err(problem), _) => problem.code().to_ascii_lowercase(),
    };
    let mut record = request.caller.audit_record(Kind::Change, &outcome, duration);
    record.set(Field::Tool, operation.id);
    record.set(Field::Route, &format!("{} {path}", operation.method));
    if let Err(problem) = result {
        record.set(Field::Cause, problem.cause());
    }
    match change {
        Some(Change { api, revision }) => {
            record.set_if_given(Field::Api, api.as_ref());
            record.set_if_given(Field::Revision, revision.as_ref());
            store.trail.add_always(record);
        }
        None => {
            record.set(Field::Api, request.parameter("name"));
            store.trail.add(record, Some(request.caller.allowance()));
        }
    }
}
