//! Decides which operations become tools, from `exclude`, `enabled` and `expose`.

use std::collections::HashSet;

use super::describer::{Candidate, Describer, Reporter};
use super::held_back::{self, Cause, HeldBack};
use super::route::Route;
use crate::config::{ApiConfig, Binding, Expose, Risk};
use crate::diagnostic::{Code, Diagnostic};
use crate::spec::schema::Schemas;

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
    /// `expose` covers the operation, but it must be enabled by name.
    HeldBack(Cause),
}

pub struct Selector<'a, D> {
    pub describer: &'a D,
    pub config: &'a ApiConfig,
    pub schemas: &'a Schemas,
}

impl<D: Describer> Selector<'_, D> {
    /// Removes the candidates that are not enabled. Those that were held back are reported and returned.
    pub fn keep_enabled(
        &self,
        candidates: &mut Vec<Candidate<'_, D::Operation>>,
        reporter: &mut Reporter<'_>,
    ) -> Vec<HeldBack> {
        let mut held_back = Vec::new();
        let pins = self.config.pins();
        // An MCP server may have only resources or prompts, or may not have been asked for its tools.
        let may_have_none = self.config.mcp.is_some() && candidates.is_empty();
        candidates.retain(|candidate| match self.decide(candidate, &pins, reporter) {
            Decision::Enabled => true,
            Decision::Disabled => false,
            Decision::HeldBack(cause) => {
                held_back.push(HeldBack { name: candidate.name.clone(), route: candidate.info.route.clone(), cause });
                false
            }
        });
        held_back.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        for (finding, key) in held_back::findings(&held_back) {
            reporter.report(finding, &[key]);
        }
        if candidates.is_empty() && !may_have_none {
            reporter.report(self.no_tools(), &["expose"]);
        }
        held_back
    }

    fn no_tools(&self) -> Diagnostic {
        if self.config.expose == Expose::Read && self.describer.may_change_unseen() {
            let message = "no tool counts as a read, because `readOnlyHint` is believed only in a reviewed listing";
            let remedy = "run `toolgate init --update` to write a `spec`, or enable tools by name";
            return Code::NoTools.says(message).remedy(remedy);
        }
        let finding = Code::NoTools.says("no operation is enabled, so this API has no tools");
        if self.config.roles.of(Risk::Read).is_none() {
            return finding.remedy("give `roles` a list for `read`, since a risk that has none is open to nobody");
        }
        finding
    }

    /// Returns the routes of the operations that are more than harmless reads, or that config turns off on purpose.
    pub fn barred_unless_enabled(&self, candidates: &[Candidate<'_, D::Operation>]) -> HashSet<Route> {
        let mut routes = HashSet::new();
        for candidate in candidates {
            let is_harmless = candidate.judgement.risk == Risk::Read && candidate.judgement.concern.is_none();
            if !is_harmless
                || self.config.roles.of(Risk::Read).is_none()
                || candidate.rule.enabled == Some(false)
                || self.is_named_in_exclude(candidate)
            {
                routes.insert(candidate.info.route.clone());
            }
        }
        routes
    }

    fn is_named_in_exclude(&self, candidate: &Candidate<'_, D::Operation>) -> bool {
        self.config
            .exclude
            .iter()
            .any(|pattern| candidate.is_matched_by(pattern) || self.describer.is_other_spelling(pattern, candidate))
    }

    fn decide(
        &self,
        candidate: &Candidate<'_, D::Operation>,
        pins: &[(&str, &Binding)],
        reporter: &mut Reporter<'_>,
    ) -> Decision {
        if self.is_excluded(candidate, reporter) || self.describer.is_withheld(&candidate.operation) {
            return Decision::Disabled;
        }
        // A binding that matches nothing is only a warning for such an API, but its tool must not be served.
        if self.describer.may_change_unseen() && self.lacks_own_binding(candidate) {
            return Decision::Disabled;
        }
        if candidate.rule.roles.is_none() && self.config.roles.of(candidate.judgement.risk).is_none() {
            report_if_enabled_for_nobody(candidate, reporter);
            return Decision::Disabled;
        }
        match candidate.rule.enabled {
            Some(true) => return Decision::Enabled,
            Some(false) => return Decision::Disabled,
            None => {}
        }
        let is_covered = match self.config.expose {
            Expose::None => false,
            Expose::Read => candidate.judgement.looks_like_read,
            Expose::Write => true,
        };
        if !is_covered && !candidate.is_enabled_by_pattern {
            return Decision::Disabled;
        }
        if let Some(concern) = &candidate.judgement.concern {
            return Decision::HeldBack(Cause::Concern(concern.clone()));
        }
        if let Some(reason) = self.describer.reason_to_hold_back(&candidate.operation) {
            return Decision::HeldBack(Cause::Backend(reason));
        }
        // The tool's own bindings have been checked, so this is one of a pattern's.
        if let Some(name) = candidate.rule.bind.keys().find(|name| self.lacks_input(candidate, name)) {
            return Decision::HeldBack(Cause::Unpinned(format!("for lacking `{name}`, which a pattern binds")));
        }
        match self.lacking_pin(&candidate.operation, pins) {
            Some(reason) => Decision::HeldBack(Cause::Unpinned(reason)),
            None => Decision::Enabled,
        }
    }

    /// Returns whether `exclude` matches the operation, and reports it where that may surprise the operator.
    fn is_excluded(&self, candidate: &Candidate<'_, D::Operation>, reporter: &mut Reporter<'_>) -> bool {
        let name = &candidate.name;
        let field = self.describer.excluded_field(&candidate.operation);
        if field.is_none() && !self.is_named_in_exclude(candidate) {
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

    fn lacks_own_binding(&self, candidate: &Candidate<'_, D::Operation>) -> bool {
        let Some(own_entry) = self.config.tools.get(&candidate.name) else { return false };
        own_entry.bind.keys().any(|name| !self.describer.has_input(&candidate.operation, name, self.schemas))
    }

    fn lacks_input(&self, candidate: &Candidate<'_, D::Operation>, name: &str) -> bool {
        !self.describer.has_input(&candidate.operation, name, self.schemas)
            && !self.describer.takes_as_credential(name, &candidate.rule.bind[name])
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

fn report_if_enabled_for_nobody<O>(candidate: &Candidate<'_, O>, reporter: &mut Reporter<'_>) {
    if candidate.rule.enabled != Some(true) {
        return;
    }
    let name = &candidate.name;
    let risk = candidate.judgement.risk.name();
    let finding = Code::BadValue.says(format!("`{name}` is enabled, but `roles` opens `{risk}` to nobody"));
    let remedy = format!("add `{risk} = [...]` to `roles`, or give the tool `roles` of its own");
    reporter.report(finding.as_warning().remedy(remedy), &["tools", name, "enabled"]);
}
