//! Matches an API's rules with its operations while its table is built, and reports those that do not fit.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::compile::{self, about, field_names, top_name};
use super::fit::{OtherInputs, Presence, ToolInputs};
use crate::config::{ApiConfig, Confirm, Otherwise, RuleConfig};
use crate::diagnostic::{Code, Diagnostic};
use crate::expression::{Reference, Root, Usage};
use crate::spec::schema::Schemas;
use crate::tool::call_rule::{AppliedRule, CallRule, CallRules};
use crate::tool::describer::{Candidate, Describer, Reporter};
use crate::tool::model::Tool;
use crate::{field_path, text};

/// The rules of one API, with what has been learnt of each.
pub struct RuleSet<'a> {
    config: &'a ApiConfig,
    entries: Vec<Entry>,
}

struct Entry {
    /// This is the rule's position in the file.
    position: usize,
    rule: Arc<CallRule>,
    /// These are the generated names of the operations that it covers, served or not.
    covered: HashSet<String>,
    /// Each of its watched names is here with the covered operations that have such an input.
    operations_with: BTreeMap<String, Vec<String>>,
    /// These are the generated names of the covered operations that are enabled.
    enabled: HashSet<String>,
    /// These say, for each of `arguments` and each reference, how near the best of those is to having it.
    found_arguments: Vec<bool>,
    found_references: Vec<Presence>,
    /// A name that matches nothing is compared with these.
    known_paths: BTreeSet<String>,
    /// These are the tools that cannot be judged, by what they lack.
    unfit: BTreeMap<String, Vec<String>>,
}

impl<'a> RuleSet<'a> {
    pub fn compile(api: &str, config: &'a ApiConfig, reporter: &mut Reporter<'_>) -> Self {
        let mut entries = Vec::new();
        for (position, rule) in config.rules.iter().enumerate() {
            match compile::compile(api, rule, &config.rules[..position]) {
                Ok(rule) => entries.push(Entry::new(position, rule)),
                Err(mistakes) => {
                    for (key, finding) in mistakes {
                        reporter.report(finding, &["rules", &position.to_string(), key]);
                    }
                }
            }
        }
        Self { config, entries }
    }

    /// Finds the operations that each rule covers, and marks them.
    pub fn cover<D: Describer>(
        &mut self,
        describer: &D,
        candidates: &mut [Candidate<'_, D::Operation>],
        schemas: &Schemas,
        reporter: &mut Reporter<'_>,
    ) {
        for entry in &mut self.entries {
            let rule = entry.rule.clone();
            let has_wrong_name = entry.check_tool_names(describer, candidates, reporter);
            for candidate in candidates.iter_mut() {
                if !covers(&rule.config, describer, candidate) {
                    continue;
                }
                candidate.has_call_rules = true;
                entry.covered.insert(candidate.name.clone());
                for name in &rule.watched_names {
                    if describer.has_input(&candidate.operation, name, schemas) {
                        entry.operations_with.entry(name.clone()).or_default().push(candidate.name.clone());
                    }
                }
            }
            if entry.covered.is_empty() && !has_wrong_name {
                let key = if rule.config.tools.is_some() { "tools" } else { "risk" };
                entry.report(about(&rule.config, Code::RuleCoversNothing, "covers no operation"), key, reporter);
            }
        }
    }

    /// Returns whether any rule may ask for a call of this operation to be confirmed.
    pub fn may_ask_to_confirm(&self, operation: &str) -> bool {
        self.entries
            .iter()
            .any(|entry| entry.rule.otherwise() == Otherwise::Confirm && entry.covered.contains(operation))
    }

    /// Returns who must agree when a rule asks for a call of a tool to be confirmed. `usual` is the tool's own setting.
    fn confirmation_for(&self, usual: Confirm) -> Confirm {
        usual.max(self.config.confirm).max(Confirm::Argument)
    }

    /// Returns the rules of the tool that an operation has become.
    pub fn apply(&mut self, operation: &str, tool: &Tool, others: &OtherInputs) -> CallRules {
        let confirm = self.confirmation_for(tool.confirm);
        let mut applied = Vec::new();
        for entry in self.entries.iter_mut().filter(|entry| entry.covered.contains(operation)) {
            let inputs = ToolInputs::new(tool, others);
            entry.enabled.insert(operation.into());
            entry.note_found(&inputs);
            let fit = inputs.fit(&entry.rule);
            if let Err(lacking) = &fit {
                entry.unfit.entry(lacking.clone()).or_default().push(tool.name.clone());
            }
            applied.push(AppliedRule { rule: entry.rule.clone(), fit, confirm });
        }
        CallRules(applied.into())
    }

    /// Reports the fields that no tool has, and the tools that lack a field.
    pub fn finish(self, reporter: &mut Reporter<'_>) {
        for entry in self.entries.iter().filter(|entry| !entry.covered.is_empty()) {
            if entry.enabled.is_empty() {
                // An error here would keep in force the older config, which serves more.
                let finding =
                    about(&entry.rule.config, Code::RuleCoversNothing, "covers only tools that are not enabled");
                entry.report(finding.as_warning().remedy("enable one, or remove the rule"), "name", reporter);
            } else if !entry.report_unknown_fields(reporter) {
                entry.report_unfit_tools(reporter);
            }
        }
    }
}

impl Entry {
    fn new(position: usize, rule: CallRule) -> Self {
        let reference_count = rule.expression.as_ref().map_or(0, |expression| expression.references.len());
        Self {
            position,
            covered: HashSet::new(),
            operations_with: BTreeMap::new(),
            enabled: HashSet::new(),
            found_arguments: vec![false; rule.config.arguments.len()],
            found_references: vec![Presence::Absent; reference_count],
            known_paths: BTreeSet::new(),
            unfit: BTreeMap::new(),
            rule: Arc::new(rule),
        }
    }

    fn report(&self, finding: Diagnostic, key: &str, reporter: &mut Reporter<'_>) {
        reporter.report(finding, &["rules", &self.position.to_string(), key]);
    }

    /// Reports each name of a tool that matches nothing, and returns whether any is an error.
    fn check_tool_names<D: Describer>(
        &self,
        describer: &D,
        candidates: &[Candidate<'_, D::Operation>],
        reporter: &mut Reporter<'_>,
    ) -> bool {
        let config = &self.rule.config;
        let mut has_error = false;
        for (key, names) in
            [("tools", config.tools.as_deref().unwrap_or_default()), ("except_tools", &config.except_tools)]
        {
            for name in names {
                if candidates.iter().any(|candidate| is_named(name, describer, candidate)) {
                    continue;
                }
                let finding =
                    about(config, Code::RuleCoversNothing, &format!("names `{name}`, which matches no operation"))
                        .suggest(name, candidates.iter().map(|candidate| candidate.name.as_str()));
                // A mistake in `except_tools` only makes the rule cover more.
                has_error |= key == "tools";
                self.report(if key == "tools" { finding } else { finding.as_warning() }, key, reporter);
            }
        }
        has_error
    }

    fn references(&self) -> &[Reference] {
        self.rule.expression.as_ref().map_or(&[], |expression| &expression.references)
    }

    fn note_found(&mut self, inputs: &ToolInputs<'_>) {
        let rule = self.rule.clone();
        let mut lacks_any = false;
        for (found, name) in self.found_arguments.iter_mut().zip(&rule.config.arguments) {
            *found = *found || !inputs.places_of(name).is_empty();
            lacks_any |= !*found;
        }
        let references = rule.expression.iter().flat_map(|expression| &expression.references);
        for (found, reference) in self.found_references.iter_mut().zip(references) {
            if reference.root == Root::Args && *found != Presence::Declared {
                *found = inputs.presence_of(reference).max(*found);
                lacks_any |= *found == Presence::Absent;
            }
        }
        if lacks_any {
            self.known_paths.extend(inputs.top_paths());
        }
    }

    /// Returns whether there is such a field.
    fn report_unknown_fields(&self, reporter: &mut Reporter<'_>) -> bool {
        let config = &self.rule.config;
        let mut findings = Vec::new();
        for (name, found) in config.arguments.iter().zip(&self.found_arguments) {
            if !found && !self.is_only_on_disabled(&Vec::from_iter(field_path::steps(name))) {
                let finding =
                    about(config, Code::RuleField, &format!("names `{name}`, which no tool that it covers has"));
                let known = self.known_paths.iter().map(|path| path.strip_prefix("body.").unwrap_or(path));
                findings.push(("arguments", finding.suggest(name, known)));
            }
        }
        for (reference, found) in self.references().iter().zip(&self.found_references) {
            if let Some(finding) = self.finding_about(reference, *found) {
                findings.push(("require", finding));
            }
        }
        findings.dedup();
        let has_any = !findings.is_empty();
        for (key, finding) in findings {
            self.report(finding, key, reporter);
        }
        has_any
    }

    fn finding_about(&self, reference: &Reference, found: Presence) -> Option<Diagnostic> {
        let config = &self.rule.config;
        if let (Presence::OfOtherType, Usage::ValueOf(kind)) = (found, reference.usage) {
            let predicate = format!("takes `{reference}` for a {kind}, which it is in no tool that the rule covers");
            let remedy = "compare it with a value of its own type, or convert it with `double`, `int` or `string`";
            return Some(about(config, Code::RuleField, &predicate).remedy(remedy));
        }
        let is_unknown = reference.root == Root::Args && found == Presence::Absent;
        if !is_unknown || self.is_only_on_disabled(&Vec::from_iter(field_names(reference))) {
            return None;
        }
        let finding = about(config, Code::RuleField, &format!("names `{reference}`, which no tool that it covers has"));
        let written = field_names(reference).collect::<Vec<_>>().join(".");
        let last_name = field_names(reference).last();
        let elsewhere = self.known_paths.iter().find(|path| field_path::steps(path).last() == last_name);
        let nearest = elsewhere
            .map(String::as_str)
            .or(crate::diagnostic::nearest(&written, self.known_paths.iter().map(String::as_str)));
        Some(match nearest {
            Some(path) => finding.remedy(format!("did you mean `args.{path}`?")),
            None => finding,
        })
    }

    /// Returns whether a path names an input of some operations that the rule covers, none of which is enabled.
    /// That is no mistake, since turning a tool off must never get a config rejected.
    fn is_only_on_disabled(&self, steps: &[&str]) -> bool {
        let name = top_name(steps.iter().copied());
        let Some(operations) = self.operations_with.get(&name) else { return false };
        steps.last() == Some(&name.as_str()) && !operations.iter().any(|operation| self.enabled.contains(operation))
    }

    fn report_unfit_tools(&self, reporter: &mut Reporter<'_>) {
        let config = &self.rule.config;
        let key = if config.arguments.is_empty() { "require" } else { "arguments" };
        let from_whom = if self.rule.covers_every_caller() { "" } else { " from the callers that it covers" };
        for (lacking, tools) in &self.unfit {
            let mut tools = tools.clone();
            tools.sort_unstable();
            let count = text::count(tools.len(), "tool");
            let predicate = format!("withholds {count}{from_whom}, for lacking {lacking}: {}", tools.join(", "));
            self.report(about(config, Code::RuleWithholds, &predicate), key, reporter);
        }
    }
}

fn covers<D: Describer>(config: &RuleConfig, describer: &D, candidate: &Candidate<'_, D::Operation>) -> bool {
    let is_among = |names: &[String]| names.iter().any(|name| is_named(name, describer, candidate));
    // An exception takes only the exact spellings, lest a new tool get it by having a similar name.
    let is_excepted = config.except_tools.iter().any(|name| has_name(name, candidate));
    config.risk.as_ref().is_none_or(|risks| risks.contains(&candidate.judgement.risk))
        && config.tools.as_deref().is_none_or(is_among)
        && !is_excepted
}

fn is_named<D: Describer>(pattern: &str, describer: &D, candidate: &Candidate<'_, D::Operation>) -> bool {
    has_name(pattern, candidate) || describer.is_other_spelling(pattern, candidate)
}

/// Returns whether a pattern matches an operation's generated name, or the name that config gives it.
fn has_name<O>(pattern: &str, candidate: &Candidate<'_, O>) -> bool {
    text::matches_glob(pattern, &candidate.name)
        || candidate.rule.name.as_ref().is_some_and(|name| text::matches_glob(pattern, name))
}
