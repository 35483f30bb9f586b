//! The operations that `expose` would cover and does not enable, and how the operator is told of them.

use std::collections::BTreeMap;

use super::policy::{Concern, ConcernKind, Evidence};
use super::route::Route;
use crate::diagnostic::{Code, Diagnostic};
use crate::text;

/// An operation that is served only if config enables it by name.
pub struct HeldBack {
    /// The name under which config can have a rule for it.
    pub name: String,
    pub route: Route,
    pub cause: Cause,
}

pub enum Cause {
    /// The spec shows that the operation is dangerous.
    Concern(Concern),
    /// The backend has a reason of its own, which follows the words "held back".
    Backend(&'static str),
    /// The API's bindings do not confine it, for a reason that follows the words "held back".
    Unpinned(String),
}

impl HeldBack {
    /// Returns the words that follow "held back".
    pub fn reason(&self) -> &str {
        match &self.cause {
            Cause::Concern(concern) => concern.kind.reason(),
            Cause::Backend(reason) => reason,
            Cause::Unpinned(reason) => reason,
        }
    }

    pub fn evidence(&self) -> Option<&Evidence> {
        match &self.cause {
            Cause::Concern(concern) => Some(&concern.evidence),
            Cause::Backend(_) | Cause::Unpinned(_) => None,
        }
    }

    /// Returns the lines of config that enable the operation.
    pub fn enabling_toml(&self) -> String {
        format!("[tools.{}]\nenabled = true", self.name)
    }

    /// Returns the remedy, where there is more to say than the usual one does.
    fn remedy(&self) -> Option<String> {
        let enabling = format!("to serve one, name it, as in `[tools.{}]` with `enabled = true`", self.name);
        let remedy = match &self.cause {
            Cause::Concern(Concern { kind: ConcernKind::ReturnsSecret, evidence })
                if !evidence.subject().is_empty() =>
            {
                let path = toml::Value::from(evidence.subject());
                format!("{enabling}; or hide the secret there with `remove = [{path}]`, and `expose` serves the rest")
            }
            Cause::Concern(Concern { kind: ConcernKind::HiddenWrite, .. }) => {
                format!("{enabling}; if it only reads, set `risk = \"read\"` there")
            }
            Cause::Concern(Concern { kind: ConcernKind::Doubtful, .. }) => {
                format!("{enabling}; if it is an ordinary write, set `risk = \"write\"` there")
            }
            Cause::Unpinned(_) => format!("{enabling}; if a bound name pins no tenant, list it in `optional_bindings`"),
            Cause::Concern(_) | Cause::Backend(_) => return None,
        };
        Some(remedy)
    }
}

/// Returns one finding for each reason, with the config key that it is about.
pub fn findings(held_back: &[HeldBack]) -> Vec<(Diagnostic, &'static str)> {
    let mut by_reason = BTreeMap::<&str, Vec<&HeldBack>>::new();
    for operation in held_back {
        by_reason.entry(operation.reason()).or_default().push(operation);
    }
    let mut findings = Vec::new();
    for (reason, operations) in by_reason {
        let mut entries = Vec::with_capacity(operations.len());
        for operation in &operations {
            entries.push(match operation.evidence() {
                Some(evidence) => format!("{} ({evidence})", operation.name),
                None => operation.name.clone(),
            });
        }
        let count = text::count(operations.len(), "operation");
        let mut finding = Code::HeldBack.says(format!("{count} held back {reason}: {}", entries.join(", ")));
        let first = operations[0];
        let key = if matches!(first.cause, Cause::Unpinned(_)) { "bind" } else { "expose" };
        if let Some(remedy) = first.remedy() {
            finding = finding.remedy(remedy);
        }
        findings.push((finding, key));
    }
    findings
}
