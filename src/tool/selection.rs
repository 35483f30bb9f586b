//! Decides which operations become tools, from `exclude`, `enabled` and `expose`.

use std::collections::BTreeMap;

use super::describer::{Candidate, Describer, Reporter};
use super::policy;
use crate::config::{ApiConfig, Binding, Risk};
use crate::diagnostic::{Code, Diagnostic};
use crate::spec::schema::Schemas;
use crate::text;

const UNPINNED_REMEDY: &str = "to serve one, add `[tools.<name>]` with `enabled = true`; if a bound name pins no \
                               tenant, list it in `optional_bindings`";

/// Which operations a table is built from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    Enabled,
    /// Every operation is taken as if it were enabled, for commands that show what could be.
    All,
}

enum Decision {
    Enabled,
    Disabled,
    /// `expose` covers the operation's risk, but for this reason it must be enabled by name.
    HeldBack(String),
    /// `expose` covers the operation's risk, but for this reason the API's bindings do not confine it.
    Unpinned(String),
}

pub struct Selector<'a, D> {
    pub describer: &'a D,
    pub config: &'a ApiConfig,
    pub schemas: &'a Schemas,
}

impl<D: Describer> Selector<'_, D> {
    /// Removes the candidates that are not enabled, and reports those that were held back.
    pub fn keep_enabled(&self, candidates: &mut Vec<Candidate<'_, D::Operation>>, reporter: &mut Reporter<'_>) {
        let mut held_back = BTreeMap::<String, Vec<String>>::new();
        let mut unpinned = BTreeMap::<String, Vec<String>>::new();
        let pins = self.config.pins();
        candidates.retain(|candidate| match self.decide(candidate, &pins, reporter) {
            Decision::Enabled => true,
            Decision::Disabled => false,
            Decision::HeldBack(reason) => {
                held_back.entry(reason).or_default().push(candidate.name.clone());
                false
            }
            Decision::Unpinned(reason) => {
                unpinned.entry(reason).or_default().push(candidate.name.clone());
                false
            }
        });
        for (reason, names) in held_back {
            reporter.report(held_back_finding(&reason, names), &["expose"]);
        }
        for (reason, names) in unpinned {
            reporter.report(held_back_finding(&reason, names).remedy(UNPINNED_REMEDY), &["bind"]);
        }
        if candidates.is_empty() {
            reporter.report(Code::NoTools.says("no operation is enabled, so this API has no tools"), &["expose"]);
        }
    }

    fn decide(
        &self,
        candidate: &Candidate<'_, D::Operation>,
        pins: &[(&str, &Binding)],
        reporter: &mut Reporter<'_>,
    ) -> Decision {
        if self.is_excluded(candidate, reporter) {
            return Decision::Disabled;
        }
        match candidate.rule.enabled {
            Some(true) => return Decision::Enabled,
            Some(false) => return Decision::Disabled,
            None => {}
        }
        if !policy::is_exposed(self.config.expose, candidate.risk) {
            return Decision::Disabled;
        }
        if let Some(reason) = self.reason_to_hold_back(candidate) {
            return Decision::HeldBack(reason);
        }
        match self.lacking_pin(&candidate.operation, pins) {
            Some(reason) => Decision::Unpinned(reason),
            None => Decision::Enabled,
        }
    }

    /// Returns whether `exclude` matches the operation, and reports it where that may surprise the operator.
    fn is_excluded(&self, candidate: &Candidate<'_, D::Operation>, reporter: &mut Reporter<'_>) -> bool {
        let name = &candidate.name;
        let field = self.describer.excluded_field(&candidate.operation);
        let is_named = self.config.exclude.iter().any(|pattern| text::matches_glob(pattern, name));
        if field.is_none() && !is_named {
            return false;
        }
        if let Some(field) = field
            && field.is_in_written_operation
        {
            let message = format!("`{name}` is not served, because it selects `{}`", field.name);
            let remedy = "take the field out of the operation, or out of `exclude`";
            reporter.report(Code::OperationSkipped.says(message).remedy(remedy), &["exclude"]);
        } else if candidate.rule.enabled == Some(true) {
            let finding = Code::BadValue.says(format!("`{name}` is enabled, but `exclude` matches it and wins"));
            reporter.report(finding.as_warning().remedy("remove one of the two"), &["tools", name, "enabled"]);
        }
        true
    }

    fn reason_to_hold_back(&self, candidate: &Candidate<'_, D::Operation>) -> Option<String> {
        if candidate.risk == Risk::Destructive {
            return Some("as destructive".into());
        }
        if let Some(word) = candidate.info.sensitive_word {
            return Some(format!("for the sensitive word `{word}`"));
        }
        self.describer.reason_to_hold_back(&candidate.operation).map(Into::into)
    }

    /// Says which pin an operation lacks. It needs every name that is bound to a claim, and one pin of any kind,
    /// because a spec may call a tenant `org` in one place and `owner` in another.
    fn lacking_pin(&self, operation: &D::Operation, pins: &[(&str, &Binding)]) -> Option<String> {
        let mut lacking = Vec::new();
        for (name, binding) in pins {
            if self.describer.has_input(operation, name, self.schemas) {
                continue;
            }
            if matches!(binding, Binding::Claim { .. }) {
                return Some(format!("for lacking `{name}`, which is bound to a claim"));
            }
            lacking.push(*name);
        }
        if pins.is_empty() || lacking.len() < pins.len() {
            return None;
        }
        Some(format!("for lacking `{}`, which `bind` pins", lacking.join("` and `")))
    }
}

fn held_back_finding(reason: &str, mut names: Vec<String>) -> Diagnostic {
    names.sort_unstable();
    let count = text::count(names.len(), "operation");
    Code::HeldBack.says(format!("{count} held back {reason}: {}", names.join(", ")))
}
