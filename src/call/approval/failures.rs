//! What the agent is told of a call that a second person has not approved.

use crate::store::approvals::{Approval, MAX_OPEN_PER_PERSON};
use crate::store::sql;
use crate::tool::{CallRule, Failure, FailureCode};

/// Says that the call waits, and for whom.
pub fn waiting(approval: &Approval, url: Option<String>) -> Failure {
    let mut message = String::new();
    for rule in approval.waiting_rules() {
        let roles = rule.approvers.join("` or `");
        message += &format!("By the rule `{}`, a second person with the role `{roles}` must approve this. ", rule.name);
        if let Some(explanation) = &rule.message {
            message += &format!("{explanation} ");
        }
    }
    message += "Nothing was sent.";
    let next_step = format!(
        "Tell the user that the request {} waits for approval. Once it is approved, make the same call again before {}, \
         and it runs once. Other arguments would be a new request.",
        approval.id,
        humantime::format_rfc3339_seconds(approval.expires_at)
    );
    let mut failure = Failure::new(FailureCode::ApprovalRequired, message, next_step);
    failure.rule = approval.waiting_rules().next().map(|rule| rule.name.clone());
    failure.approval = Some(approval.id.clone());
    failure.url = url;
    failure
}

pub fn rejected(approval: &Approval) -> Failure {
    let cause = if approval.details.is_withdrawn {
        "The caller has withdrawn the request for this call."
    } else {
        "An approver has rejected this call."
    };
    let mut message = format!("{cause} Nothing was sent.");
    if let Some(reason) = &approval.details.reason {
        message += &format!(" The reason is: {reason}");
    }
    let mut failure = Failure::new(FailureCode::Denied, message, "Tell the user. Do not repeat the call.");
    failure.rule = approval.details.rules.first().map(|rule| rule.name.clone());
    failure.approval = Some(approval.id.clone());
    failure.cause = Some(cause);
    failure
}

/// Says why nobody could approve the call, so that no request is made. `why` is a whole sentence.
pub fn impossible(rule: &CallRule, why: &'static str, next_step: &str) -> Failure {
    let mut message = format!("By the rule `{}`, a second person must approve this. ", rule.config.name);
    if let Some(explanation) = &rule.config.message {
        message += &format!("{explanation} ");
    }
    let mut failure = Failure::new(FailureCode::Denied, format!("{message}{why} Nothing was sent."), next_step);
    failure.rule = Some(rule.config.name.clone());
    failure.cause = Some(why);
    failure
}

pub fn too_large(rule: &CallRule, max_bytes: usize) -> Failure {
    let next_step = format!("Make a call whose request has at most {} KiB of text.", max_bytes >> 10);
    impossible(rule, "The request is too large to be shown whole to an approver.", &next_step)
}

pub fn too_many() -> Failure {
    let message = format!(
        "This call needs approval, and you already have {MAX_OPEN_PER_PERSON} open requests for that. Nothing was sent."
    );
    Failure::new(FailureCode::Overloaded, message, "Wait until earlier requests have run, been rejected or expired.")
}

/// Says that the approval was there a moment ago, and is no more.
pub fn overtaken() -> Failure {
    let message = "The approval of this call changed while the call was on its way. Nothing was sent.";
    Failure::new(FailureCode::Unavailable, message, "Make the same call again.")
}

pub fn store_down(error: &sql::Error) -> Failure {
    let (cause, next_step) = match error {
        sql::Error::NoStateDirectory | sql::Error::CannotCreate(_) | sql::Error::NoSealingKey => {
            ("has no state directory in which to keep the request", "Tell the user. The operator must give it one.")
        }
        _ => ("cannot reach its records just now", "Try again later."),
    };
    let message = format!("This call needs a second person's approval, and the gateway {cause}. Nothing was sent.");
    Failure::new(FailureCode::Unavailable, message, next_step)
}
