//! What config asks of one operation's calls, which a redirect to that operation must not get round.

use std::collections::BTreeMap;

use crate::config::{ApiConfig, Binding, Risk, Roles};
use crate::spec::Operation;
use crate::tool::Candidate;

/// The rules that one operation has beyond those of its API.
pub struct RouteRules {
    risk: Risk,
    /// One of `[[rules]]` covers it. That judges arguments, which a redirect does not have.
    has_call_rules: bool,
    /// Most operations have none of these.
    own: Option<Box<OwnRules>>,
}

#[derive(Default, PartialEq)]
struct OwnRules {
    scopes: Option<Vec<String>>,
    roles: Option<Vec<String>>,
    remove: Vec<String>,
    bind: BTreeMap<String, Binding>,
}

impl Default for RouteRules {
    fn default() -> Self {
        Self { risk: Risk::Read, has_call_rules: false, own: None }
    }
}

impl RouteRules {
    pub fn new(candidate: &Candidate<'_, Operation>, config: &ApiConfig) -> Self {
        let Candidate { rule, has_call_rules, .. } = *candidate;
        let risk = candidate.judgement.risk;
        let mut roles = rule.roles.clone();
        if matches!(config.roles, Roles::ByRisk(_)) {
            roles = config.roles.of_tool(risk, rule.roles.as_deref()).map(<[_]>::to_vec);
        }
        let own = OwnRules { scopes: rule.scopes.clone(), roles, remove: rule.remove.clone(), bind: rule.bind.clone() };
        Self { risk, has_call_rules, own: if own == OwnRules::default() { None } else { Some(Box::new(own)) } }
    }

    /// Returns whether a call that is held to these rules is thereby held to those of `target` too.
    pub fn cover(&self, target: &Self) -> bool {
        if target.risk > self.risk || target.has_call_rules {
            return false;
        }
        let Some(theirs) = &target.own else { return true };
        let none = OwnRules::default();
        let ours = self.own.as_deref().unwrap_or(&none);
        let needed_scopes = theirs.scopes.as_deref().unwrap_or_default();
        let has_scopes = needed_scopes.iter().all(|scope| ours.scopes.iter().flatten().any(|held| held == scope));
        let has_role = match (theirs.roles.as_deref(), ours.roles.as_deref()) {
            (None | Some([]), _) => true,
            (Some(_), None | Some([])) => false,
            (Some(allowed), Some(possible)) => possible.iter().all(|role| allowed.contains(role)),
        };
        let removes_as_much = theirs.remove.iter().all(|path| ours.remove.contains(path));
        let binds_alike = theirs.bind.iter().all(|(name, binding)| ours.bind.get(name) == Some(binding));
        has_scopes && has_role && removes_as_much && binds_alike
    }
}
