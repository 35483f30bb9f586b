//! Checks that each rule of a config matches something in the spec.
//!
//! A rule that matches nothing is an error, so that none stops applying in silence when a spec changes.

use std::collections::HashSet;

use super::describer::{Candidate, Describer, Reporter};
use super::names;
use super::result::DescribedResults;
use crate::config::{ApiConfig, Binding, Risk, ToolRule, is_pattern};
use crate::diagnostic::{Code, Diagnostic};
use crate::spec::schema::Schemas;

/// A suggestion costs a comparison with every name, and a spec that shrinks can leave hundreds of rules unmatched.
const MAX_SUGGESTIONS: usize = 20;

pub struct RuleChecker<'a, D: Describer> {
    pub describer: &'a D,
    pub config: &'a ApiConfig,
    pub schemas: &'a Schemas,
    pub candidates: &'a [Candidate<'a, D::Operation>],
}

impl<D: Describer> RuleChecker<'_, D> {
    pub fn check(&self, reporter: &mut Reporter<'_>) {
        self.check_operation_names(reporter);
        let every_candidate: Vec<_> = self.candidates.iter().collect();
        for (name, binding) in &self.config.bind {
            self.check_binding(name, binding, &every_candidate, &["bind", name], reporter);
        }
        self.check_optional_bindings(reporter);
        self.check_hidden_paths(&self.config.results.remove, &every_candidate, &["results", "remove"], reporter);
        let unrenamed = self.candidates.iter().filter(|candidate| candidate.rule.name.is_none());
        let mut taken_names = unrenamed.map(|candidate| candidate.name.as_str()).collect();
        let has_names =
            |entry: &ToolRule| !(entry.bind.is_empty() && entry.allow_slashes.is_empty() && entry.remove.is_empty());
        for (key, entry) in self.config.tools.iter().filter(|(_, entry)| has_names(entry)) {
            let matching: Vec<_> =
                every_candidate.iter().copied().filter(|candidate| candidate.is_matched_by(key)).collect();
            if !matching.is_empty() {
                self.check_entry(key, entry, &matching, reporter);
            }
        }
        for candidate in self.candidates {
            if let Some(new_name) = &candidate.rule.name
                && let Err(finding) = take_name(new_name, &mut taken_names)
            {
                reporter.report(finding, &["tools", &candidate.name, "name"]);
            }
        }
    }

    /// Checks the keys of `[tools]` and the entries of `exclude`.
    fn check_operation_names(&self, reporter: &mut Reporter<'_>) {
        let known: HashSet<_> = self.candidates.iter().map(|candidate| candidate.name.as_str()).collect();
        let is_matched = |key: &str| self.candidates.iter().any(|candidate| candidate.is_matched_by(key));
        let mut unmatched_count = 0;
        let mut unmatched = |name: &str| {
            let finding = Code::RuleUnmatched.says(format!("no operation is named `{name}`"));
            unmatched_count += 1;
            if unmatched_count > MAX_SUGGESTIONS {
                return finding;
            }
            finding.suggest(name, known.iter().copied())
        };
        for name in self.config.tools.keys() {
            if !known.contains(name.as_str()) && !is_matched(name) {
                let finding = self.misspelt_rule(name).unwrap_or_else(|| unmatched(name));
                reporter.report(finding, &["tools", name]);
            }
        }
        for (index, pattern) in self.config.exclude.iter().enumerate() {
            if self.describer.is_field_pattern(pattern) || is_matched(pattern) {
                continue;
            }
            if self.candidates.iter().any(|candidate| self.describer.is_other_spelling(pattern, candidate)) {
                continue;
            }
            let mut finding = unmatched(pattern);
            if pattern.contains('*') {
                finding = finding.as_warning();
            }
            reporter.report(finding, &["exclude", &index.to_string()]);
        }
    }

    /// Returns the error for a key of `[tools]` that spells a tool's name in another way. Unlike a name that is gone,
    /// it is never tolerated, because the tool would be served without its rules.
    fn misspelt_rule(&self, key: &str) -> Option<Diagnostic> {
        if is_pattern(key) {
            return None;
        }
        for candidate in self.candidates {
            let is_held_back = candidate.rule.enabled != Some(true)
                && self.describer.reason_to_hold_back(&candidate.operation).is_some();
            if !is_held_back && self.describer.is_other_spelling(key, candidate) {
                let name = &candidate.name;
                let finding = Code::BadValue.says(format!("the rules for `{key}` must stand under the name `{name}`"));
                return Some(finding.remedy(format!("write `[tools.{name}]`")));
            }
        }
        None
    }

    fn check_binding(
        &self,
        name: &str,
        binding: &Binding,
        candidates: &[&Candidate<'_, D::Operation>],
        key: &[&str],
        reporter: &mut Reporter<'_>,
    ) {
        if self.describer.takes_as_credential(name, binding) {
            return;
        }
        if candidates.iter().any(|candidate| self.describer.has_input(&candidate.operation, name, self.schemas)) {
            return;
        }
        let known = candidates.iter().flat_map(|candidate| self.describer.parameter_names(&candidate.operation));
        let finding = Code::BindUnmatched.says(format!("no parameter or body field is named `{name}`"));
        reporter.report(finding.suggest(name, known), key);
    }

    fn check_optional_bindings(&self, reporter: &mut Reporter<'_>) {
        for (index, name) in self.config.optional_bindings.iter().enumerate() {
            if !self.config.bind.contains_key(name) {
                let finding = Code::BindUnmatched.says(format!("`[bind]` has no `{name}`"));
                let known = self.config.bind.keys().map(String::as_str);
                reporter.report(finding.suggest(name, known), &["optional_bindings", &index.to_string()]);
            }
        }
    }

    fn check_hidden_paths(
        &self,
        paths: &[String],
        candidates: &[&Candidate<'_, D::Operation>],
        key: &[&str],
        reporter: &mut Reporter<'_>,
    ) {
        if paths.is_empty() {
            return;
        }
        let results = DescribedResults {
            schemas: self.schemas,
            roots: candidates.iter().filter_map(|candidate| candidate.info.returns).collect(),
            has_undescribed: candidates
                .iter()
                .any(|candidate| candidate.judgement.risk == Risk::Read && candidate.info.returns.is_none()),
            is_selective: self.describer.is_selective(),
        };
        for (index, path) in paths.iter().enumerate() {
            if let Err(finding) = results.check(path) {
                reporter.report(finding, &[key, &[&index.to_string()]].concat());
            }
        }
    }

    /// Checks the names within an entry of `[tools]`. Each must be known to one of the operations that its key matches.
    fn check_entry(
        &self,
        key: &str,
        entry: &ToolRule,
        matching: &[&Candidate<'_, D::Operation>],
        reporter: &mut Reporter<'_>,
    ) {
        for (name, binding) in &entry.bind {
            self.check_binding(name, binding, matching, &["tools", key, "bind", name], reporter);
        }
        for parameter in &entry.allow_slashes {
            let known: Vec<_> = matching
                .iter()
                .flat_map(|candidate| self.describer.path_parameter_names(&candidate.operation))
                .collect();
            if !known.contains(&parameter.as_str()) {
                let finding = Code::BindUnmatched.says(format!("`{key}` has no path parameter `{parameter}`"));
                reporter.report(finding.suggest(parameter, known), &["tools", key, "allow_slashes"]);
            }
        }
        self.check_hidden_paths(&entry.remove, matching, &["tools", key, "remove"], reporter);
    }
}

/// Adds the name that a rule gives its tool to those that are taken, if it is valid and still free.
fn take_name<'a>(name: &'a str, taken: &mut HashSet<&'a str>) -> Result<(), Diagnostic> {
    if !names::is_valid(name) {
        let finding = Code::BadValue.says(format!("`{name}` cannot name a tool"));
        return Err(finding.remedy("use up to 64 letters, digits and `_`, and not the name of a built-in tool"));
    }
    if !taken.insert(name) {
        return Err(Code::NameClash.says(format!("two tools are named `{name}`")));
    }
    Ok(())
}
