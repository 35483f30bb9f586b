//! Checks that the gateway has what the rules that ask for a second person need.

use std::collections::BTreeMap;

use super::api::{Api, ApiEntry, ApprovingRule};
use super::gateway::Gateway;
use crate::diagnostic::{Code, Diagnostic};

/// Takes each API out of service whose approvals the gateway's replicas could not share.
///
/// This is judged for each catalog, and not once for each pair, because a reload can add or remove `sealing_keys`.
pub fn withhold_apis(gateway: &Gateway, entries: &mut BTreeMap<String, ApiEntry>, warnings: &mut Vec<Diagnostic>) {
    let Some(lack) = lack_of_store(gateway) else { return };
    for (name, entry) in entries {
        let Some(rule) = entry.api.as_ref().and_then(|api| api.approving_rules.first()) else { continue };
        let mut error = Code::ApprovalStore.says(format!("the rule `{}` asks for approval, {lack}", rule.config.name));
        error.place.clone_from(&rule.place);
        warnings.push(Code::ApprovalStore.says(format!("`{name}` is not served: {}", error.message)).as_warning());
        entry.findings = [error].into_iter().chain(entry.findings.iter().cloned()).collect();
        entry.api = None;
    }
}

fn lack_of_store(gateway: &Gateway) -> Option<&'static str> {
    let servers = &gateway.store.servers;
    if servers.postgres.is_none() && servers.redis.is_some() {
        return Some("which replicas cannot share through Redis alone");
    }
    if servers.postgres.is_some() && gateway.store.sealing_keys.0.is_empty() {
        return Some("and PostgreSQL keeps a request only under `sealing_keys`");
    }
    None
}

/// Warns of each rule whose calls nobody can approve.
pub fn check_approvers(gateway: &Gateway, api: &Api, warnings: &mut Vec<Diagnostic>) {
    for rule in &api.approving_rules {
        if let Some(reason) = why_nobody_approves(gateway, rule) {
            let message = format!("nobody can approve for the rule `{}` of `{}`: {reason}", rule.config.name, api.name);
            warnings.push(Code::NoApprover.says(message));
        }
    }
}

fn why_nobody_approves(gateway: &Gateway, rule: &ApprovingRule) -> Option<&'static str> {
    let Some(access) = &gateway.access else {
        return Some("on stdio, or without `access`, the gateway cannot tell one person from another");
    };
    if gateway.listeners.admin.is_none() {
        return Some("there is no `admin_listen`");
    }
    let has_key =
        access.keys.iter().any(|key| key.config.roles.iter().any(|role| rule.config.approvers.contains(role)));
    if access.issuers.is_empty() && !has_key {
        return Some("no key has one of its roles, and no issuer is configured");
    }
    None
}
