//! The operation that tells callers what the gateway knows of them.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::problem::HandlerResult;
use super::reply::timestamp;
use super::request::ManagementRequest;
use crate::access::CallerKind;
use crate::catalog::Api;
use crate::config::Per;
use crate::quota::{QuotaRule, QuotaTarget};
use crate::store::Store;
use crate::text::matches_glob;

/// Returns the caller's identity, what is left of their quotas, and some facts about the gateway.
pub async fn retrieve(request: &ManagementRequest) -> HandlerResult {
    let caller = &request.caller;
    let gateway = &request.catalog.gateway;
    let kind = match caller.kind {
        CallerKind::Local => "local",
        CallerKind::Open { .. } => "open",
        CallerKind::Public => "public",
        CallerKind::Key { .. } => "key",
        CallerKind::Token(_) => "token",
    };
    let url = match &request.via_admin_listener {
        Some(listener) => Some(&listener.mcp_url),
        None => gateway.public_url.as_ref(),
    };
    let quotas = describe_quotas(request).await;
    Ok(json!({
        "id": caller.id,
        "kind": kind,
        "subject": caller.subject,
        "org": caller.org,
        "roles": caller.roles,
        "scopes": caller.scopes,
        "is_admin": request.is_admin(),
        "expires_at": caller.expires.map(timestamp),
        "quotas": quotas,
        "gateway": {
            "version": env!("CARGO_PKG_VERSION"),
            "url": url,
            "authorization": gateway.authorization(),
            "edit_apis": gateway.management.edit_apis,
        },
    }))
}

/// Describes each counter that the caller's calls can reach. Only a running gateway has counters.
async fn describe_quotas(request: &ManagementRequest) -> Vec<Value> {
    let Ok(store) = request.store() else { return Vec::new() };
    let mut quotas = Vec::new();
    for rule in request.catalog.gateway.quotas.of_caller(&request.caller) {
        let apis = covered_apis(request, rule);
        if rule.config.per == Per::Api {
            let counters: Vec<_> = apis.iter().map(|api| describe_counter(request, store, rule, Some(api))).collect();
            quotas.extend(join_all(counters).await);
        } else if !rule.filters_calls() || !apis.is_empty() {
            quotas.push(describe_counter(request, store, rule, None).await);
        }
    }
    quotas
}

/// Returns the APIs in which the caller may run a tool that `rule` counts.
fn covered_apis<'a>(request: &'a ManagementRequest, rule: &QuotaRule) -> Vec<&'a Api> {
    let mut covered = Vec::new();
    for api in request.catalog.apis() {
        let is_covered = api.table.tools.iter().any(|tool| {
            request.may_run(tool) && rule.covers(QuotaTarget { api: &api.name, api_hash: api.hash, tool: &tool.name })
        });
        if is_covered {
            covered.push(&**api);
        }
    }
    covered
}

/// Describes one counter of `rule`. `api` is given for a rule that counts each API apart.
async fn describe_counter(request: &ManagementRequest, store: &Store, rule: &QuotaRule, api: Option<&Api>) -> Value {
    let charge = rule.charge(&request.caller, api.map_or(0, |api| api.hash));
    let spent = store.spent(charge.key).await;
    let key_ids = match &request.caller.kind {
        CallerKind::Key { id, .. } => std::slice::from_ref(id),
        _ => &[],
    };
    json!({
        "per": rule.config.per,
        "api": api.map(|api| &api.name),
        "apis": rule.config.apis,
        "tools": rule.config.tools,
        "roles": patterns_that_match(&rule.config.roles, &request.caller.roles),
        "keys": patterns_that_match(&rule.config.keys, key_ids),
        "limit": charge.limit,
        "window_seconds": rule.config.window.as_secs_f64(),
        "remaining": u64::from(charge.limit).saturating_sub(spent),
    })
}

/// Callers are told why a quota applies to them, and not who else it names.
fn patterns_that_match<'a>(patterns: &'a [String], names: &[String]) -> Vec<&'a String> {
    patterns.iter().filter(|pattern| names.iter().any(|name| matches_glob(pattern, name))).collect()
}
