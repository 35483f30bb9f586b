//! API keys. Only their hashes are known here, and a key has too many random bits to be guessed from one.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::SystemTime;

use super::{AuthError, Caller, CallerKind, TokenHash};
use crate::config::{KeyConfig, Resolver};
use crate::store::Revocations;

pub const KEY_PREFIX: &str = "ak_";

pub struct Keys(HashMap<TokenHash, Key>);

pub struct Key {
    pub config: KeyConfig,
    pub hash: TokenHash,
    caller: Arc<Caller>,
}

impl Keys {
    pub fn resolve(configs: &[KeyConfig], resolver: &mut Resolver<'_>) -> Self {
        let (mut keys, mut ids) = (HashMap::new(), HashSet::new());
        for (n, config) in configs.iter().enumerate() {
            let n = n.to_string();
            let at = |key| ["access", "keys", &n, key];
            if config.id.is_empty() || !ids.insert(&config.id) {
                resolver.check::<()>(Err("each key needs an id of its own"), &at("id"));
            }
            let Some(hex) = resolver.value(&config.sha256, &at("sha256")) else { continue };
            let hash = crate::text::from_hex(hex.trim())
                .ok_or("expected the key's SHA-256 as 64 hex digits; `toolgate keys create` makes one");
            let Some(hash) = resolver.check(hash, &at("sha256")) else { continue };
            if keys.insert(hash, Key::new(config, hash)).is_some() {
                resolver.check::<()>(Err("another key has the same hash"), &at("sha256"));
            }
        }
        Self(keys)
    }

    pub fn find(&self, hash: &TokenHash) -> Option<&Key> {
        self.0.get(hash)
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = &Key> {
        self.0.values()
    }
}

impl Key {
    fn new(config: &KeyConfig, hash: TokenHash) -> Self {
        let caller = Caller {
            subject: Some(config.owner.as_ref().unwrap_or(&config.id).clone()),
            org: config.org.clone(),
            roles: config.roles.clone(),
            scopes: config.scopes.iter().cloned().collect(),
            expires: config.expires.map(|moment| moment.0),
            ..Caller::new(format!("key:{}", config.id), CallerKind::Key { id: config.id.clone(), hash })
        };
        Self { config: config.clone(), hash, caller: caller.into() }
    }

    pub fn admit(&self, revocations: &Revocations) -> Result<Arc<Caller>, AuthError> {
        if self.config.revoked || revocations.holds(&self.hash) {
            Err(AuthError::Invalid("the API key has been revoked"))
        } else if self.caller.expires.is_some_and(|expires| expires <= SystemTime::now()) {
            Err(AuthError::Invalid("the API key has expired"))
        } else {
            Ok(self.caller.clone())
        }
    }
}
