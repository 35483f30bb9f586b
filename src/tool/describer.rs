//! What a backend must say of its operations for them to become tools.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::access_rule::AccessRules;
use super::call_rule::CallRule;
use super::policy::{Facts, Judgement};
use super::result::PagingFacts;
use super::route::{Destination, Route};
use super::signature::Signature;
use crate::config::{Binding, Source, ToolNames, ToolRule};
use crate::diagnostic::Diagnostic;
use crate::spec::schema::{SchemaId, Schemas};

/// A backend's side of building a tool table. Naming, exposure, access and result rules are the same for every
/// backend, and are not its concern.
pub trait Describer {
    /// One operation, as the backend's spec reader gives it.
    type Operation;
    /// What the backend keeps of an operation in order to encode its calls.
    type Plan;

    /// Takes out of the operation what every protocol has.
    fn take_info(&self, operation: &mut Self::Operation) -> OperationInfo;

    /// Returns what the operation's risk is judged from.
    fn facts<'o>(&self, operation: &'o Self::Operation) -> Facts<'o>;

    /// Returns whether a binding of this name would set one of the operation's inputs.
    fn has_input(&self, operation: &Self::Operation, name: &str, schemas: &Schemas) -> bool;

    /// Returns whether every request can carry this binding as a credential, although no operation declares it.
    fn takes_as_credential(&self, _name: &str, _binding: &Binding) -> bool {
        false
    }

    /// Returns the names to suggest when a binding matches nothing.
    fn parameter_names<'o>(&self, operation: &'o Self::Operation) -> Vec<&'o str>;

    /// Divides the inputs of an enabled operation between the agent and the operator, and plans its calls.
    /// `rule_key` is the name under which config has `rule`.
    fn plan(
        &mut self,
        operation: Self::Operation,
        rule_key: &str,
        rule: &ToolRule,
        schemas: &mut Schemas,
        reporter: &mut Reporter<'_>,
    ) -> (ToolParts, Self::Plan);

    /// Notes that no call may end up at this operation. It is called before any operation is planned.
    fn bar(&mut self, _route: &Route) {}

    /// Returns the names that `allow_slashes` may give.
    fn path_parameter_names<'o>(&self, _operation: &'o Self::Operation) -> Vec<&'o str> {
        Vec::new()
    }

    /// Returns whether an entry of `exclude` names fields of results, and so need not match a tool.
    fn is_field_pattern(&self, _pattern: &str) -> bool {
        false
    }

    /// Returns whether a name or a pattern in config means this operation, though it does not match its generated name.
    fn is_other_spelling(&self, _written: &str, _candidate: &Candidate<'_, Self::Operation>) -> bool {
        false
    }

    /// Returns an excluded field that the operation cannot do without.
    fn excluded_field(&self, _operation: &Self::Operation) -> Option<ExcludedField> {
        None
    }

    /// Returns the backend's own reason why `expose` must not enable the operation, as the end of a sentence.
    fn reason_to_hold_back(&self, _operation: &Self::Operation) -> Option<&'static str> {
        None
    }

    /// Returns whether an operation's description counts towards its risk, as its name does.
    fn judges_by_description(&self) -> bool {
        true
    }

    /// Returns whether the operation must not be served, whatever config says of it.
    fn is_withheld(&self, _operation: &Self::Operation) -> bool {
        false
    }

    /// Returns whether the operations change without anyone editing a file, so that config may name one that is gone.
    fn may_change_unseen(&self) -> bool {
        false
    }

    /// Returns whether callers choose the shape of a result, and not just what is kept of it.
    fn is_selective(&self) -> bool {
        false
    }

    /// Shows the backend every operation, before those that are not enabled are dropped.
    fn before_selection(&mut self, _all: &[Candidate<'_, Self::Operation>]) {}

    /// Shows the backend the operations that become tools, before any of them is planned.
    fn after_selection(
        &mut self,
        _served: &[Candidate<'_, Self::Operation>],
        _access_rules: &AccessRules,
        _schemas: &mut Schemas,
        _reporter: &mut Reporter<'_>,
    ) {
    }

    /// Returns the fields that the backend keeps out of every result.
    fn hidden_fields(&self) -> BTreeSet<String> {
        BTreeSet::new()
    }
}

/// What is known of an operation before config is applied to it.
pub struct OperationInfo {
    /// The tool's name is made of these words.
    pub name_words: Vec<String>,
    pub route: Route,
    pub summary: String,
    pub description: String,
    pub is_deprecated: bool,
    /// The schema of the result is shown in the docs, and never enforced.
    pub returns: Option<SchemaId>,
}

/// The parts of a tool that come out of planning its calls.
pub struct ToolParts {
    /// The signature has the API's arguments only. The gateway's own are added to it later.
    pub signature: Signature,
    /// Each pair is the API's name for a parameter, and the other name that it has as an argument.
    pub renamed_parameters: Vec<(String, String)>,
    /// These names under `bind` set a list or an object.
    pub bound_collections: Vec<String>,
    pub paging: PagingFacts,
    /// This describes the `fields` argument, where it does more than trim the result.
    pub fields_description: Option<&'static str>,
    pub is_idempotent: bool,
    /// The protocol says that a call may replace what is there, whatever the operation is named.
    pub may_overwrite: bool,
    pub destination: Option<Arc<Destination>>,
    pub path_pattern: Option<Box<str>>,
    pub document: Option<Box<str>>,
    /// This is the entry that the tool has in its own server's listing, without its name and its description.
    pub own_entry: Option<serde_json::Map<String, serde_json::Value>>,
}

/// A field that `exclude` names, and that an operation is or selects.
pub struct ExcludedField {
    pub name: String,
    /// An operator who wrote the operation is told that it is not served.
    pub is_in_written_operation: bool,
}

/// Collects the findings of a build, each placed at its key in the config file.
pub struct Reporter<'a> {
    pub source: &'a Source,
    pub findings: &'a mut Vec<Diagnostic>,
}

impl Reporter<'_> {
    pub fn report(&mut self, finding: Diagnostic, key: &[&str]) {
        self.findings.push(self.source.locate(finding, key));
    }
}

/// An operation with the name and the rule that it would have as a tool.
pub struct Candidate<'a, O> {
    pub operation: O,
    pub info: OperationInfo,
    /// This is the generated name, which is the key of the rule. The rule may give the tool another.
    pub name: String,
    /// This is the name before it was shortened or given a suffix, if it was.
    pub whole_name: Option<Box<str>>,
    /// This is the tool's own entry, with what the patterns that match it add.
    pub rule: &'a ToolRule,
    pub judgement: Judgement,
    /// A pattern enables it as `expose` would, which is less than its own `enabled = true` does.
    pub is_enabled_by_pattern: bool,
    /// These are the `[[rules]]` that cover it.
    pub call_rules: Vec<Arc<CallRule>>,
}

impl<O> Candidate<'_, O> {
    /// Returns the name that the operation has as a tool.
    pub fn served_name(&self) -> &str {
        self.rule.name.as_ref().unwrap_or(&self.name)
    }

    /// Returns whether a name or a pattern in config means this operation.
    pub fn is_matched_by(&self, key: &str) -> bool {
        ToolNames { generated: &self.name, whole: self.whole_name.as_deref() }.are_matched_by(key)
    }
}
