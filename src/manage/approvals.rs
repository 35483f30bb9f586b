//! The operations that show the calls which wait for a second person, and that approve or reject them.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::problem::{HandlerResult, Problem};
use super::reply::timestamp;
use super::request::ManagementRequest;
use crate::access::{Caller, CallerKind};
use crate::catalog::Catalog;
use crate::store::approvals::{Approval, ApprovalState, Decided, StoredRule};

const MAX_REASON_BYTES: usize = 1000;

/// The body of a request to approve. It takes no member, lest one such as `"approve": false` be overlooked.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Approving {}

/// The body of a request to reject.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rejecting {
    reason: Option<String>,
}

/// What a caller is to one approval.
#[derive(Clone, Copy, PartialEq)]
enum Relation {
    Requester,
    /// The caller has the requester's name, and so counts as the same person.
    Namesake,
    Approver,
    /// The caller is of the same organisation, and has none of the roles.
    Colleague,
    Outsider,
}

/// Returns a page of the waiting approvals that the caller has asked for or may approve, the oldest first.
pub async fn list(request: &ManagementRequest) -> HandlerResult {
    let cursor = request.parse_parameter("cursor")?.unwrap_or(0);
    let caller = request.caller.clone();
    let catalog = request.catalog.clone();
    let is_wanted = move |approval: &Approval| {
        matches!(relation(&caller, approval), Relation::Requester | Relation::Approver) && is_usable(approval, &catalog)
    };
    let approvals = request.store()?.approvals();
    let page = approvals.waiting(request.caller.person_hash, request.caller.org.clone(), cursor, is_wanted).await?;
    let described: Vec<_> =
        page.approvals.iter().map(|(approval, preview)| describe(request, approval, preview.as_deref())).collect();
    Ok(json!({"approvals": described, "next_cursor": page.next_cursor}))
}

/// Returns one approval, whatever has become of it.
pub async fn retrieve(request: &ManagementRequest) -> HandlerResult {
    let (approval, preview) = requested_approval(request).await?;
    Ok(describe(request, &approval, preview.as_deref()))
}

/// Approves for each rule that names one of the caller's roles.
pub async fn approve(request: &ManagementRequest) -> HandlerResult {
    let (approval, preview) = approval_to_decide(request).await?;
    if relation(&request.caller, &approval) != Relation::Approver {
        return Err(Problem::forbidden("this call is your own, or that of your key, so someone else must approve it"));
    }
    let Approving {} = request.json_or_default()?;
    if approval.is_open() && !is_usable(&approval, &request.catalog) {
        return Err(Problem::conflict(
            "its rules, its API's settings or the sealing keys have changed, so the call must be made again",
        ));
    }
    if approval.is_open() && preview.is_none() {
        return Err(Problem::conflict("its request cannot be read, so nobody can see what would be sent"));
    }
    let caller = &request.caller;
    let decided = request.store()?.approvals().approve(&approval.id, &caller.id, &caller.roles).await?;
    let approval = record_decision(request, decided, "approval given")?;
    if !approval.is_open() {
        return Err(too_late(&approval));
    }
    Ok(describe(request, &approval, preview.as_deref()))
}

/// Rejects a call, or withdraws the caller's own. The agent is given the reason when it makes the call again.
pub async fn reject(request: &ManagementRequest) -> HandlerResult {
    let (approval, _) = approval_to_decide(request).await?;
    let Rejecting { reason } = request.json_or_default()?;
    if reason.as_ref().is_some_and(|reason| reason.len() > MAX_REASON_BYTES) {
        return Err(Problem::bad_request(format!("`reason` may have {MAX_REASON_BYTES} bytes")));
    }
    let reason = reason.filter(|reason| !reason.trim().is_empty());
    let is_own = relation(&request.caller, &approval) == Relation::Requester;
    let decided = request.store()?.approvals().reject(&approval.id, &request.caller.id, reason, is_own).await?;
    let approval = record_decision(request, decided, if is_own { "approval withdrawn" } else { "approval rejected" })?;
    if approval.state != ApprovalState::Rejected {
        return Err(too_late(&approval));
    }
    Ok(describe(request, &approval, None))
}

/// Returns the approval that the path names, with its preview, if the caller may see it.
async fn requested_approval(request: &ManagementRequest) -> Result<(Approval, Option<String>), Problem> {
    let id = request.parameter("id");
    let Some((approval, preview)) = request.store()?.approvals().get(id).await? else {
        return Err(Problem::no_such("approval", id));
    };
    match relation(&request.caller, &approval) {
        Relation::Requester | Relation::Approver => Ok((approval, preview)),
        Relation::Namesake => Err(Problem::forbidden(
            "you have the same name as the caller, and so count as the caller; give each key its `owner`",
        )),
        Relation::Colleague => {
            let roles: BTreeSet<_> = approval.details.rules.iter().flat_map(|rule| &rule.approvers).collect();
            let roles: Vec<_> = roles.into_iter().map(String::as_str).collect();
            Err(Problem::forbidden(format!("this request is for someone with the role `{}`", roles.join("` or `"))))
        }
        Relation::Outsider => Err(Problem::no_such("approval", id)),
    }
}

/// Returns the approval that the path names, if the caller may see it and is a person on the admin listener.
async fn approval_to_decide(request: &ManagementRequest) -> Result<(Approval, Option<String>), Problem> {
    if request.via_admin_listener.is_none() {
        return Err(Problem::forbidden("no tool can approve or reject a call; a person does so on the admin listener"));
    }
    if request.caller.is_anonymous() {
        return Err(Problem::forbidden("an approver needs a key or a token, and this gateway has no `access`"));
    }
    requested_approval(request).await
}

fn relation(caller: &Caller, approval: &Approval) -> Relation {
    if !matches!(caller.kind, CallerKind::Key { .. } | CallerKind::Token(_)) {
        return Relation::Outsider;
    }
    // Someone who is in several organisations must not pass for someone who is in none.
    if caller.org != approval.org || caller.token().is_some_and(|token| token.has_unclear_org) {
        return Relation::Outsider;
    }
    if caller.person() == approval.person || caller.id == approval.details.caller {
        return Relation::Requester;
    }
    // A key without an owner has its id as its subject, and is most likely held by the person of that name.
    if caller.qualified_subject.is_some() && caller.qualified_subject == approval.details.subject {
        return Relation::Namesake;
    }
    if approval.details.rules.iter().any(|rule| rule.is_for_any_of(&caller.roles)) {
        return Relation::Approver;
    }
    Relation::Colleague
}

/// Returns whether a call could still use an open approval.
fn is_usable(approval: &Approval, catalog: &Catalog) -> bool {
    catalog.api(&approval.details.api).is_some_and(|api| api.can_use(approval))
}

/// Adds a decision that has changed something to the audit trail and the log, and returns the approval.
fn record_decision(request: &ManagementRequest, decided: Option<Decided>, event: &str) -> Result<Approval, Problem> {
    let Some(Decided { approval, has_changed }) = decided else {
        return Err(Problem::no_such("approval", request.parameter("id")));
    };
    if has_changed {
        let details = &approval.details;
        request.recorder.record_decision(&approval, &request.caller, &request.store()?.trail);
        tracing::info!(
            target: "audit",
            caller = request.caller.id,
            approval_id = approval.id,
            requested_by = details.caller,
            api = details.api,
            tool = details.tool,
            "{event}"
        );
    }
    Ok(approval)
}

fn too_late(approval: &Approval) -> Problem {
    Problem::conflict(match approval.state {
        ApprovalState::Used => "the call has already been sent",
        ApprovalState::Rejected => "the call has been rejected",
        _ => "the request has expired, so the call must be made again",
    })
}

fn describe(request: &ManagementRequest, approval: &Approval, preview: Option<&str>) -> Value {
    let details = &approval.details;
    let is_outdated = approval.is_open() && !is_usable(approval, &request.catalog);
    let state = if is_outdated { ApprovalState::Expired } else { approval.state };
    let preview = if is_outdated { None } else { preview };
    let may_approve = state == ApprovalState::Waiting
        && relation(&request.caller, approval) == Relation::Approver
        && approval.waiting_rules().any(|rule| rule.is_for_any_of(&request.caller.roles));
    let rules: Vec<_> = details.rules.iter().map(describe_rule).collect();
    json!({
        "id": approval.id,
        "state": state,
        "api": details.api,
        "tool": details.tool,
        "caller": details.caller,
        "person": approval.person,
        "org": approval.org,
        "created_at": timestamp(approval.created_at),
        "expires_at": timestamp(approval.expires_at),
        "rules": rules,
        "destination": details.destination,
        "request": preview,
        "may_approve": may_approve,
        "rejected_by": details.rejected.as_ref().map(|decision| &decision.by),
        "reason": details.reason,
    })
}

fn describe_rule(rule: &StoredRule) -> Value {
    json!({
        "name": rule.name,
        "approvers": rule.approvers,
        "message": rule.message,
        "approved_by": rule.approved.as_ref().map(|decision| &decision.by),
        "approved_at": rule.approved.as_ref().map(|decision| timestamp(decision.at)),
    })
}
