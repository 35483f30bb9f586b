//! Gathers which of a rule's fields the tools that it covers have, and reports those that are lacking.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::compile::{Mistake, about, field_names, top_name};
use super::fit::{Presence, ToolInputs};
use crate::diagnostic::{self, Code, Diagnostic};
use crate::expression::{Reference, Root, Usage};
use crate::tool::call_rule::CallRule;
use crate::tool::model::Tool;
use crate::{field_path, text};

/// What has been learnt of one rule's fields while a table is built.
pub struct FieldReport {
    rule: Arc<CallRule>,
    /// These are the generated names of the covered operations that are enabled.
    enabled: HashSet<String>,
    /// Each of the rule's watched names is here with the covered operations that have such an input, enabled or not.
    operations_with: BTreeMap<String, Vec<String>>,
    /// No enabled tool has had these entries of `arguments` so far.
    unknown_arguments: Vec<String>,
    /// No enabled tool has had these paths of `require` so far. Each is here with the most that any had of it.
    unknown_references: Vec<(Reference, Presence)>,
    /// The paths that the tools do have, to suggest in place of an unknown one.
    known_paths: BTreeSet<String>,
    /// The names of the tools that the rule cannot judge, by what they lack.
    unfit_tools: BTreeMap<String, BTreeSet<String>>,
}

impl FieldReport {
    pub fn new(rule: Arc<CallRule>) -> Self {
        let of_arguments = rule.references().iter().filter(|reference| reference.root == Root::Args);
        Self {
            enabled: HashSet::new(),
            operations_with: BTreeMap::new(),
            unknown_arguments: rule.config.arguments.clone(),
            unknown_references: of_arguments.map(|reference| (reference.clone(), Presence::Absent)).collect(),
            known_paths: BTreeSet::new(),
            unfit_tools: BTreeMap::new(),
            rule,
        }
    }

    /// Notes that a covered operation has an input of one of the rule's watched names.
    pub fn note_input(&mut self, operation: &str, name: &str) {
        self.operations_with.entry(name.into()).or_default().push(operation.into());
    }

    /// Notes the inputs of a covered operation that is enabled.
    pub fn note_enabled(&mut self, operation: &str, inputs: &ToolInputs<'_>) {
        self.enabled.insert(operation.into());
        self.unknown_arguments.retain(|name| inputs.places_of(name).is_empty());
        self.unknown_references.retain_mut(|(reference, best)| {
            *best = inputs.presence_of(reference).max(*best);
            *best < Presence::Bound
        });
        if !self.unknown_arguments.is_empty() || !self.unknown_references.is_empty() {
            self.known_paths.extend(inputs.top_paths());
        }
    }

    pub fn note_unfit(&mut self, tool: &Tool, lacking: &str) {
        // It is no news that a tool is withheld from roles which may not run it.
        let tool_roles = &tool.access_rule.roles;
        if tool_roles.is_empty() || self.rule.config.roles.is_none() || self.rule.covers_caller(tool_roles) {
            self.unfit_tools.entry(lacking.into()).or_default().insert(tool.name.clone());
        }
    }

    /// Returns an error for each field that no tool has, or else a warning of the tools that lack one.
    pub fn findings(&self) -> Vec<Mistake> {
        if self.enabled.is_empty() {
            // An error here would keep in force the older config, which serves more.
            let finding = about(&self.rule.config, Code::RuleCoversNothing, "covers only tools that are not enabled");
            return vec![("name", finding.as_warning().remedy("enable one, or remove the rule"))];
        }
        let mut errors = Vec::new();
        for name in &self.unknown_arguments {
            if !self.is_only_on_disabled(&Vec::from_iter(field_path::steps(name))) {
                let known = self.known_paths.iter().map(|path| path.strip_prefix("body.").unwrap_or(path));
                let finding = self.unknown(name).remedy("correct the name, or take it out of `arguments`");
                errors.push(("arguments", finding.suggest(name, known)));
            }
        }
        for (reference, best) in &self.unknown_references {
            if let (Presence::OfOtherType, Usage::ValueOf(kind)) = (best, &reference.usage) {
                let predicate =
                    format!("takes `{reference}` for a {kind}, which it is in no tool that the rule covers");
                let remedy = "compare it with a value of its own type, or convert it with `double`, `int` or `string`";
                errors.push(("require", about(&self.rule.config, Code::RuleField, &predicate).remedy(remedy)));
            } else if !self.is_only_on_disabled(&Vec::from_iter(field_names(reference))) {
                errors.push(("require", self.unknown_reference(reference)));
            }
        }
        errors.dedup();
        if errors.is_empty() { self.warnings() } else { errors }
    }

    fn unknown(&self, path: &str) -> Diagnostic {
        about(&self.rule.config, Code::RuleField, &format!("names `{path}`, which no tool that it covers has"))
    }

    fn unknown_reference(&self, reference: &Reference) -> Diagnostic {
        let finding = self.unknown(&reference.to_string());
        let mut known = self.known_paths.iter().map(String::as_str);
        let misspelt = diagnostic::nearest(&Vec::from_iter(field_names(reference)).join("."), known.clone());
        let misplaced = known.find(|path| field_path::steps(path).last() == field_names(reference).last());
        match misplaced.or(misspelt) {
            Some(path) => finding.remedy(format!("did you mean `args.{path}`?")),
            None => finding,
        }
    }

    /// Returns whether a path names an input of some operations that the rule covers, none of which is enabled.
    /// That is no mistake, since turning a tool off must not get a config rejected.
    fn is_only_on_disabled(&self, steps: &[&str]) -> bool {
        let name = top_name(steps.iter().copied());
        let Some(operations) = self.operations_with.get(&name) else { return false };
        steps.last() == Some(&name.as_str()) && !operations.iter().any(|operation| self.enabled.contains(operation))
    }

    fn warnings(&self) -> Vec<Mistake> {
        let config = &self.rule.config;
        let key = if config.arguments.is_empty() { "require" } else { "arguments" };
        let from_whom = if self.rule.covers_every_caller() { "" } else { " from the callers that it covers" };
        let mut warnings = Vec::new();
        for (lacking, tools) in &self.unfit_tools {
            let count = text::count(tools.len(), "tool");
            let names = Vec::from_iter(tools.iter().map(String::as_str)).join(", ");
            let predicate = format!("withholds {count}{from_whom}, for lacking {lacking}: {names}");
            warnings.push((key, about(config, Code::RuleWithholds, &predicate)));
        }
        warnings
    }
}
