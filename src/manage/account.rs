//! The caller, as the gateway knows them.

use serde_json::{Value, json};

use super::problem::Answer;
use super::request::ManagementRequest;
use super::timestamp;
use crate::access::CallerKind;
use crate::catalog::Api;
use crate::config::Per;
use crate::quota::{Rule, Target};
use crate::store::Store;

pub async fn retrieve(request: &ManagementRequest) -> Answer {
    let (caller, gateway) = (&request.caller, &request.catalog.gateway);
    let kind = match caller.kind {
        CallerKind::Local => "local",
        CallerKind::Open { .. } => "open",
        CallerKind::Public => "public",
        CallerKind::Key { .. } => "key",
        CallerKind::Token(_) => "token",
    };
    let mut quotas = Vec::new();
    if let Ok(store) = request.store() {
        for rule in gateway.quotas.rules() {
            let counters = counted_apis(request, rule).into_iter().map(|api| quota(request, store, rule, api));
            quotas.extend(futures_util::future::join_all(counters.collect::<Vec<_>>()).await);
        }
    }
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
            "url": request.direct.as_ref().map(|direct| &direct.mcp_url).or(gateway.public_url.as_ref()),
            "authorization": gateway.authorization(),
            "edit_apis": gateway.management.edit_apis,
        },
    }))
}

/// One entry for each counter of the rule that the caller's calls can reach.
fn counted_apis<'a>(request: &'a ManagementRequest, rule: &Rule) -> Vec<Option<&'a Api>> {
    let mut covered = request.catalog.apis().iter().filter(|api| {
        let target = |tool| Target { api: &api.name, api_hash: api.hash, tool };
        api.table.tools.iter().any(|tool| request.may_run(tool) && rule.covers(target(&tool.name)))
    });
    match rule.config.per {
        Per::Api => covered.map(|api| Some(&**api)).collect(),
        _ if !rule.is_filtered() || covered.next().is_some() => vec![None],
        _ => Vec::new(),
    }
}

async fn quota(request: &ManagementRequest, store: &Store, rule: &Rule, api: Option<&Api>) -> Value {
    let charge = rule.charge(&request.caller, api.map_or(0, |api| api.hash));
    let spent = store.counters.spent(charge.key, store.shared()).await;
    json!({
        "per": rule.config.per,
        "api": api.map(|api| &api.name),
        "apis": rule.config.apis,
        "tools": rule.config.tools,
        "limit": charge.limit,
        "window_seconds": rule.config.window.as_secs_f64(),
        "remaining": u64::from(charge.limit).saturating_sub(spent),
    })
}
