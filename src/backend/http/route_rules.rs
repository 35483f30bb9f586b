//! What config asks of one operation's calls, which a redirect to that operation must not get round.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::config::{ApiConfig, Binding, Risk, Roles};
use crate::spec::Operation;
use crate::tool::{CallRule, Candidate};

/// The rules that one operation has beyond those of its API.
pub struct RouteRules {
    risk: Risk,
    /// These judge arguments, which a redirect does not have.
    call_rules: Box<[Arc<CallRule>]>,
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
        Self { risk: Risk::Read, call_rules: Box::default(), own: None }
    }
}

impl RouteRules {
    pub fn new(candidate: &Candidate<'_, Operation>, config: &ApiConfig) -> Self {
        let rule = candidate.rule;
        let risk = candidate.judgement.risk;
        let mut roles = rule.roles.clone();
        if matches!(config.roles, Roles::ByRisk(_)) {
            roles = config.roles.of_tool(risk, rule.roles.as_deref()).map(<[_]>::to_vec);
        }
        let own = OwnRules { scopes: rule.scopes.clone(), roles, remove: rule.remove.clone(), bind: rule.bind.clone() };
        let call_rules = candidate.call_rules.as_slice().into();
        Self { risk, call_rules, own: if own == OwnRules::default() { None } else { Some(Box::new(own)) } }
    }

    /// Returns whether a call that is held to these rules is thereby held to those of `target` too.
    pub fn cover(&self, target: &Self, caller_roles: &[String]) -> bool {
        if target.risk > self.risk || target.call_rules.iter().any(|rule| rule.covers_caller(caller_roles)) {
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
