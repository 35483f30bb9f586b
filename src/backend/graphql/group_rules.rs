//! Makes what config says of a group of queries hold for the queries in it, which are tools of their own.

use std::collections::HashSet;

use crate::config::{ApiConfig, ToolRule};
use crate::spec::graphql::{GraphqlOperation, Group};
use crate::tool::Candidate;
use crate::{field_path, text};

/// What is known of the groups of one schema, each by the name that it has or would have as a tool.
#[derive(Default)]
pub struct GroupRules {
    all: HashSet<String>,
    /// These tools are held back, or config narrows what they give or to whom.
    restricted: HashSet<String>,
    /// The keys in the paths of `results.remove`.
    hidden_keys: HashSet<String>,
}

impl GroupRules {
    pub fn new(operations: &[GraphqlOperation], config: &ApiConfig) -> Self {
        let mut rules = Self::default();
        rules.all.extend(operations.iter().flat_map(group_names));
        for path in &config.results.remove {
            rules.hidden_keys.extend(field_path::steps(&field_path::to_dotted(path)).map(str::to_owned));
        }
        rules
    }

    /// Records the groups that are tools themselves, and that not every reader gets whole.
    pub fn add_restrictions(&mut self, candidates: &[Candidate<'_, GraphqlOperation>]) {
        for Candidate { info, rule, judgement, call_rules, .. } in candidates {
            if is_restricting(rule) || judgement.concern.is_some() || !call_rules.is_empty() {
                self.restricted.insert(info.name_words.join("_"));
            }
        }
    }

    /// Returns whether an entry of `exclude` matches a group.
    pub fn matches(&self, pattern: &str) -> bool {
        self.all.iter().any(|name| text::matches_glob(pattern, name))
    }

    /// Returns why `expose` must not enable a query in a group, as the end of a sentence.
    pub fn reason_to_hold_back(&self, operation: &GraphqlOperation) -> Option<&'static str> {
        if group_names(operation).iter().any(|name| self.restricted.contains(name)) {
            return Some("for being within a query that is held back or has rules of its own");
        }
        // The tool's result starts below these fields, so a path through one of them would not match in it.
        let is_hidden = |name: &str| self.hidden_keys.iter().any(|key| field_path::is_same_name(key, name));
        if operation.path().skip(1).any(is_hidden) {
            return Some("for being on a path of `results.remove`");
        }
        None
    }
}

/// Returns the name of a group on the way to the operation that an entry of `exclude` matches.
pub fn excluded_group(operation: &GraphqlOperation, config: &ApiConfig) -> Option<String> {
    let is_excluded = |name: &String| config.exclude.iter().any(|pattern| text::matches_glob(pattern, name));
    group_names(operation).into_iter().find(is_excluded)
}

/// Returns the names of the groups on the way to an operation, such as `query_shop` and `query_shop_reports`.
fn group_names(operation: &GraphqlOperation) -> Vec<String> {
    let mut names = Vec::new();
    let mut words = vec![operation.keyword().to_owned()];
    for Group { field, .. } in operation.groups() {
        words.extend(text::words(&field.name));
        names.push(words.join("_"));
    }
    names
}

fn is_restricting(rule: &ToolRule) -> bool {
    rule.enabled == Some(false)
        || rule.roles.is_some()
        || rule.scopes.is_some()
        || rule.risk.is_some()
        || rule.confirm.is_some()
        || rule.base_url.is_some()
        || !rule.remove.is_empty()
        || !rule.bind.is_empty()
}
