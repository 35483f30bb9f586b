//! The warnings about files that are each fine alone, but do not fit together.

use std::sync::Arc;

use super::api::Api;
use super::gateway::Gateway;
use crate::diagnostic::{Code, Diagnostic};
use crate::quota::{QuotaRule, QuotaTarget};
use crate::tool::Identity;

/// Returns the warning for two APIs that have a tool with the same prefixed name.
pub fn name_clash(first: &Api, second: &Api, prefixed_name: &str) -> Diagnostic {
    Code::PrefixClash.says(format!(
        "`{}` and `{}` both have a tool named `{prefixed_name}` on /mcp, so neither is served there",
        first.name, second.name
    ))
}

/// Warns of each quota whose filter matches no tool.
pub fn check_quotas(gateway: &Gateway, apis: &[Arc<Api>], warnings: &mut Vec<Diagnostic>) {
    for rule in gateway.quotas.rules() {
        if rule.is_filtered() && !apis.iter().any(|api| covers_any_tool(rule, api)) {
            warnings.push(Code::QuotaUnmatched.says(format!(
                "the quota for apis {:?} and tools {:?} matches no tool",
                rule.config.apis, rule.config.tools
            )));
        }
    }
}

/// Warns if an API asks of its callers what no credential of this gateway can give.
pub fn check_callable(gateway: &Gateway, api: &Api, warnings: &mut Vec<Diagnostic>) {
    // What is checked here is the same for every tool of an API.
    let Some(tool) = api.table.tools.first() else { return };
    let reason = if tool.access_rule.identity == Identity::Caller && !has_issuer(gateway) {
        "it exchanges callers' tokens, and no issuer is configured"
    } else if !tool.access_rule.orgs.is_empty() && !knows_orgs(gateway) {
        "it is limited to `orgs`, and no issuer has an `org_claim` and no key an `org`"
    } else {
        return;
    };
    warnings.push(Code::OutOfReach.says(format!("nobody can call `{}` over HTTP: {reason}", api.name)));
}

fn covers_any_tool(rule: &QuotaRule, api: &Api) -> bool {
    api.table.tools.iter().any(|tool| rule.covers(QuotaTarget { api: &api.name, api_hash: api.hash, tool: &tool.name }))
}

fn has_issuer(gateway: &Gateway) -> bool {
    gateway.access.as_ref().is_some_and(|access| !access.issuers.is_empty())
}

/// Returns whether any caller of the gateway can have an organisation.
fn knows_orgs(gateway: &Gateway) -> bool {
    let Some(access) = &gateway.access else { return false };
    access.issuers.iter().any(|issuer| issuer.config.org_claim.is_some())
        || access.keys.iter().any(|key| key.config.org.is_some())
}
