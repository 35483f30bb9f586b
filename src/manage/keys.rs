//! API keys can be seen and revoked here. Only someone who can write gateway.toml can make one.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::problem::Answer;
use super::request::ManagementRequest;
use super::{Problem, timestamp};
use crate::access::{CallerKind, Key};
use crate::store::{Reach, Store};

pub fn list(request: &ManagementRequest) -> Answer {
    let (store, mut keys) = (request.store()?, seen(request).collect::<Vec<_>>());
    keys.sort_unstable_by_key(|key| &key.config.id);
    Ok(json!({"keys": keys.into_iter().map(|key| summary(key, store)).collect::<Value>()}))
}

pub async fn revoke(request: &ManagementRequest) -> Answer {
    let (store, id) = (request.store()?, request.text("id"));
    let key = seen(request).find(|key| key.config.id == id).ok_or_else(|| Problem::no_such("key", id))?;
    let outcome = store.revoke(key.hash).await;
    tracing::info!(target: "audit", caller = request.caller.id, key = id, saved = outcome.is_ok(), "key revoked");
    let reach = outcome.map_err(|error| {
        Problem::internal(format!("the key is refused for now, but a restart would bring it back: {error}; try again"))
    })?;
    let mut report = summary(key, store);
    report["reach"] = if reach == Reach::Everywhere { "everywhere" } else { "local" }.into();
    if reach == Reach::OnlyHere {
        report["note"] = "The shared store is down, so the revocation is only local so far. \
            The other replicas hear of it when the store is back."
            .into();
    }
    Ok(report)
}

fn seen(request: &ManagementRequest) -> impl Iterator<Item = &Key> {
    let keys = || request.catalog.gateway.access.iter().flat_map(|access| access.keys.iter());
    let (own_hash, person) = match &request.caller.kind {
        // A key without an owner has its id for a subject, which must not pass for someone's name.
        CallerKind::Key { hash, .. } => {
            (Some(hash), keys().find(|key| key.hash == *hash).and_then(|key| key.config.owner.as_ref()))
        }
        _ => (None, request.caller.subject.as_ref()),
    };
    keys().filter(move |Key { config, hash, .. }| {
        let is_owner = person.is_some() && config.owner.as_ref() == person;
        own_hash == Some(hash)
            || (is_owner && (config.org.is_none() || config.org == request.caller.org))
            || request.administers(config.org.as_deref())
    })
}

fn summary(key: &Key, store: &Store) -> Value {
    let (config, expires) = (&key.config, key.config.expires.map(|moment| moment.0));
    let state = if config.revoked || store.revocations.holds(&key.hash) {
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
