//! The operations that list and revoke API keys. Only someone who can write gateway.toml can make a key.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::change_record::Change;
use super::problem::{HandlerResult, Problem};
use super::reply::timestamp;
use super::request::ManagementRequest;
use crate::access::{CallerKind, Key};
use crate::store::{RevocationOutcome, RevocationReach, Store};

/// Returns the keys that the caller may see, in the order of their ids.
pub fn list(request: &ManagementRequest) -> HandlerResult {
    let store = request.store()?;
    let mut keys = visible_keys(request);
    keys.sort_unstable_by_key(|key| &key.config.id);
    let summaries: Vec<_> = keys.iter().map(|key| summary(key, store)).collect();
    Ok(json!({"keys": summaries}))
}

/// Revokes a key. A caller may revoke every key that they may see.
pub async fn revoke(request: &ManagementRequest) -> HandlerResult {
    let store = request.store()?;
    let id = request.parameter("id");
    let Some(key) = visible_keys(request).into_iter().find(|key| key.config.id == id) else {
        return Err(Problem::no_such("key", id));
    };
    if !store.revocations.contains(&key.hash) {
        request.record_change(&Change::default());
    }
    let RevocationOutcome { saved, reach } = store.revoke(key.hash).await;
    let is_shared = (store.shared().is_some() || store.database.is_shared()) && reach == RevocationReach::Everywhere;
    tracing::info!(target: "audit", caller = request.caller.id, key = id, saved = saved.is_ok(), shared = is_shared, "key revoked");
    if let Err(error) = saved {
        let meanwhile =
            if is_shared { "The shared store has it" } else { "A restart before then would bring the key back" };
        return Err(Problem::internal(format!(
            "the key is refused, but its revocation is not on disk: {error}. It is saved as soon as it can be. {meanwhile}"
        )));
    }
    if reach == RevocationReach::OnlyHere && store.database.is_shared() {
        return Err(Problem::unavailable(
            "PostgreSQL cannot be written, so only this replica refuses the key so far. The others hear of it when \
             PostgreSQL is back, if this replica or its state directory lasts until then",
        ));
    }
    let mut details = summary(key, store);
    details["reach"] = json!(if reach == RevocationReach::Everywhere { "everywhere" } else { "local" });
    if reach == RevocationReach::OnlyHere {
        let note = "The shared store is down, so the revocation is only local so far. \
            The other replicas hear of it when the store is back.";
        details["note"] = json!(note);
    }
    Ok(details)
}

fn visible_keys(request: &ManagementRequest) -> Vec<&Key> {
    let Some(access) = &request.catalog.gateway.access else { return Vec::new() };
    access.keys.iter().filter(|key| may_see_key(request, key)).collect()
}

/// Returns whether `key` is the caller's own, belongs to the person behind the caller, or is of an organisation
/// that the caller administers.
fn may_see_key(request: &ManagementRequest, key: &Key) -> bool {
    if let CallerKind::Key { hash, .. } = &request.caller.kind
        && *hash == key.hash
    {
        return true;
    }
    if key.is_owned_by(&request.caller) && (key.config.org.is_none() || key.config.org == request.caller.org) {
        return true;
    }
    request.administers(key.config.org.as_deref())
}

fn summary(key: &Key, store: &Store) -> Value {
    let config = &key.config;
    let expires = config.expires.map(|moment| moment.0);
    let state = if config.revoked || store.revocations.contains(&key.hash) {
        "revoked"
    } else if expires.is_some_and(|expires| expires <= SystemTime::now()) {
        "expired"
    } else {
        "active"
    };
    json!({
        "id": config.id,
        "state": state,
        "owner": config.owner,
        "org": config.org,
        "roles": config.roles,
        "scopes": config.scopes,
        "expires_at": expires.map(timestamp),
    })
}
