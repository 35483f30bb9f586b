//! What a caller needs in order to run a tool.

use std::sync::Arc;

use crate::config::{ApiConfig, Risk, ToolRule};

#[derive(Clone, Debug)]
pub struct AccessRule {
    /// All of them.
    pub scopes: Arc<[String]>,
    /// Any one of them, if there are any.
    pub roles: Arc<[String]>,
    /// Any one of them, if there are any.
    pub orgs: Arc<[String]>,
    pub is_read: bool,
    pub is_public: bool,
    pub identity: Identity,
}

/// Whom the upstream sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity {
    Gateway,
    /// The caller, whose token is exchanged.
    Caller,
    /// The same, and a credential of their own for those who hold a key.
    CallerOrKeys,
}

/// An API's permits before any tool's own rule.
pub struct AccessRules {
    pub read: AccessRule,
    write: AccessRule,
}

impl AccessRules {
    pub fn new(api: &str, config: &ApiConfig) -> Self {
        let identity = match config.auth.as_ref().and_then(|auth| auth.exchange()) {
            None => Identity::Gateway,
            Some(exchange) if exchange.keys.is_some() => Identity::CallerOrKeys,
            Some(_) => Identity::Caller,
        };
        let access_rule = |given: &Option<Vec<String>>, kind| AccessRule {
            scopes: given.clone().unwrap_or_else(|| vec![format!("{api}:{kind}")]).into(),
            roles: config.roles.clone().into(),
            orgs: config.orgs.clone().into(),
            is_read: kind == "read",
            is_public: false,
            identity,
        };
        Self { read: access_rule(&config.scopes.read, "read"), write: access_rule(&config.scopes.write, "write") }
    }

    pub fn of(&self, risk: Risk, rule: &ToolRule) -> AccessRule {
        let usual = if risk == Risk::Read { &self.read } else { &self.write };
        let own = |given: &Option<Vec<String>>, usual: &Arc<[String]>| {
            given.clone().map_or_else(|| usual.clone(), Into::into)
        };
        AccessRule { scopes: own(&rule.scopes, &usual.scopes), roles: own(&rule.roles, &usual.roles), ..usual.clone() }
    }
}

impl AccessRule {
    /// Why a tool with this permit cannot be given to callers whom nobody knows.
    pub fn bar_to_public(&self, risk: Risk, uses_claims: bool) -> Option<&'static str> {
        if risk == Risk::Destructive {
            Some("it is destructive")
        } else if self.identity != Identity::Gateway || uses_claims {
            Some("it uses the caller's identity")
        } else if !self.roles.is_empty() || !self.orgs.is_empty() {
            Some("it is limited to roles or organisations")
        } else {
            None
        }
    }
}
