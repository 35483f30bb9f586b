//! Prints approvals for a person. An agent wrote much of their text, and none of it may act on the terminal.

use std::borrow::Cow;

use serde_json::Value;

use crate::text::{self, printable};

/// A line of a listing has this much of the request's first line.
const MAX_START_BYTES: usize = 80;

/// Returns one line for a listing.
pub fn line(approval: &Value) -> String {
    let start = approval["request"].as_str().and_then(|request| request.lines().next()).unwrap_or_default();
    let turn = if approval["may_approve"] == true { "waits for you" } else { "waits for others" };
    format!(
        "{}  {}  {}/{}  {}  {turn} until {}",
        field(&approval["id"]),
        field(&approval["caller"]),
        field(&approval["api"]),
        field(&approval["tool"]),
        printable(&text::shorten(start, MAX_START_BYTES)),
        field(&approval["expires_at"])
    )
}

/// Returns all that is known of an approval.
pub fn details(approval: &Value) -> String {
    let mut lines = Vec::new();
    // Each line of the request has a mark, so that none can pass for one of the facts below it.
    if let Some(request) = approval["request"].as_str() {
        for line in request.split('\n') {
            lines.push(format!("| {}", printable(line)));
        }
        lines.push(String::new());
    }
    let facts = [
        ("Request", "id"),
        ("State", "state"),
        ("Caller", "caller"),
        ("Person", "person"),
        ("API", "api"),
        ("Tool", "tool"),
        ("Goes to", "destination"),
        ("Expires", "expires_at"),
        ("Rejected by", "rejected_by"),
        ("Reason", "reason"),
    ];
    for (label, key) in facts {
        if !approval[key].is_null() {
            lines.push(format!("{label:<12} {}", field(&approval[key])));
        }
    }
    for rule in approval["rules"].as_array().into_iter().flatten() {
        lines.push(format!("{:<12} {}", "Rule", describe_rule(rule)));
    }
    lines.join("\n")
}

fn describe_rule(rule: &Value) -> String {
    let name = field(&rule["name"]);
    let described = if rule["approved_by"].is_null() {
        let roles: Vec<_> = rule["approvers"].as_array().into_iter().flatten().map(field).collect();
        format!("{name}: needs the role {}.", roles.join(" or "))
    } else {
        format!("{name}: approved by {}.", field(&rule["approved_by"]))
    };
    format!("{described} {}", field(&rule["message"])).trim_end().into()
}

fn field(value: &Value) -> Cow<'_, str> {
    printable(value.as_str().unwrap_or_default())
}
