//! Finds how the `[[rules]]` of the tools that two versions share have changed.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::Serialize;

use super::wording::sorted_names;
use crate::config::{OneOf, Otherwise, RuleConfig};
use crate::expression;
use crate::tool::{AppliedRule, Tool};

/// One change to a rule, with the tools for which it holds.
#[derive(Debug, Serialize)]
pub struct RuleChange {
    pub rule: String,
    pub detail: String,
    pub tools: Vec<String>,
}

/// Gathers the changes tool by tool. The maps have the tools under the name of a rule and what became of it.
#[derive(Default)]
pub struct RuleComparer {
    loosened: IndexMap<(String, String), Vec<String>>,
    others: IndexMap<(String, String), Vec<String>>,
    /// Each pair of rules is compared once, by their names.
    known_loosenings: HashMap<(String, String), Vec<String>>,
}

impl RuleComparer {
    /// Compares the rules of two versions of a tool, and returns whether any lets more through.
    pub fn compare(&mut self, old: &Tool, new: &Tool) -> bool {
        let mut has_loosened = false;
        for before in old.rules.iter() {
            let after = new.rules.iter().find(|after| is_same_rule(before, after));
            let details = match after {
                Some(after) => self.loosenings(before, after),
                None => vec!["it no longer covers these".into()],
            };
            let name = &before.rule.config.name;
            if details.is_empty() && after.is_some_and(|after| after.rule.config != before.rule.config) {
                let key = (name.clone(), "it has changed, and lets no more calls of these through".into());
                self.others.entry(key).or_default().push(new.name.clone());
            }
            for detail in details {
                has_loosened = true;
                self.loosened.entry((name.clone(), detail)).or_default().push(new.name.clone());
            }
        }
        for after in new.rules.iter() {
            if !old.rules.iter().any(|before| is_same_rule(before, after)) {
                let key = (after.rule.config.name.clone(), "it now covers these".into());
                self.others.entry(key).or_default().push(new.name.clone());
            }
        }
        has_loosened
    }

    fn loosenings(&mut self, before: &AppliedRule, after: &AppliedRule) -> Vec<String> {
        let old = &before.rule.config;
        let new = &after.rule.config;
        let known = self.known_loosenings.entry((old.name.clone(), new.name.clone()));
        let mut details = known.or_insert_with(|| loosenings(old, new)).clone();
        if after.fits() && !before.fits() {
            details.push("it no longer withholds these".into());
        }
        if new.otherwise == Some(Otherwise::Confirm) && after.confirm < before.confirm {
            details.push("the agent can now confirm, where it took a person".into());
        }
        details
    }

    /// Returns the changes that let more through or may, and then all the others.
    pub fn finish(self) -> (Vec<RuleChange>, Vec<RuleChange>) {
        let list = |changes: IndexMap<_, _>| {
            changes.into_iter().map(|((rule, detail), tools)| RuleChange { rule, detail, tools }).collect()
        };
        (list(self.loosened), list(self.others))
    }
}

/// A rule is known by its name, or by all else if only that has changed.
fn is_same_rule(before: &AppliedRule, after: &AppliedRule) -> bool {
    let old = &before.rule.config;
    let new = &after.rule.config;
    old.name == new.name || *old == RuleConfig { name: old.name.clone(), ..new.clone() }
}

fn loosenings(old: &RuleConfig, new: &RuleConfig) -> Vec<String> {
    let mut details = Vec::new();
    match (&old.roles, &new.roles) {
        (None, Some(roles)) => details.push(format!("it now covers only the roles {}", sorted_names(roles))),
        (Some(old), Some(new)) => note_extra(&mut details, "it no longer covers the roles", old, new),
        (_, None) => {}
    }
    note_extra(&mut details, "it now exempts the roles", &new.except_roles, &old.except_roles);
    let has_condition = |rule: &RuleConfig| rule.one_of.is_some() || rule.require.is_some();
    if has_condition(new) && has_condition(old) {
        note_loosened_conditions(&mut details, old, new);
    } else if has_condition(new) {
        details.push("calls that meet its new condition now pass".into());
    }

    match (old.otherwise.unwrap_or_default(), new.otherwise.unwrap_or_default()) {
        (Otherwise::Deny, Otherwise::Approve) => details.push("what it denied can now be approved".into()),
        (Otherwise::Deny | Otherwise::Approve, Otherwise::Confirm) => {
            details.push("what it held back now only needs confirming".into());
        }
        (Otherwise::Approve, Otherwise::Approve) => {
            note_extra(&mut details, "approvals may now come from the roles", &new.approvers, &old.approvers);
        }
        _ => {}
    }
    details
}

fn note_loosened_conditions(details: &mut Vec<String>, old: &RuleConfig, new: &RuleConfig) {
    note_extra(details, "it no longer checks", &old.arguments, &new.arguments);
    match (&old.one_of, &new.one_of) {
        (Some(OneOf::Values(old)), Some(OneOf::Values(new))) => note_extra(details, "it now also allows", new, old),
        (Some(old), Some(new)) if old != new => {
            details.push(format!("it allows {} in place of {}", describe(new), describe(old)));
        }
        _ => {}
    }
    match (&old.require, &new.require) {
        (Some(old), None) => details.push(format!("it no longer requires `{old}`")),
        (Some(old), Some(new)) if !expression::implies(new, old) => {
            details.push(format!("it requires `{new}` in place of `{old}`, which may let more through"));
        }
        _ => {}
    }
}

/// Adds a detail that lists those of `names` which are not among `others`, if there are any.
fn note_extra(details: &mut Vec<String>, introduction: &str, names: &[String], others: &[String]) {
    let extra: Vec<_> = names.iter().filter(|name| !others.contains(name)).cloned().collect();
    if !extra.is_empty() {
        details.push(format!("{introduction} {}", sorted_names(&extra)));
    }
}

fn describe(one_of: &OneOf) -> String {
    match one_of {
        OneOf::Values(values) => sorted_names(values),
        OneOf::Claim { claim } => format!("the values of the claim `{claim}`"),
    }
}
