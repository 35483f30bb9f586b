//! Converts what gateway.toml says about the store.

use bytes::Bytes;
use secrecy::ExposeSecret;
use url::Url;

use crate::config::{GatewayConfig, Resolver, Setting, StoreConfig};
use crate::diagnostic::Code;
use crate::store::sealing::{MIN_KEY_BYTES, SealingKey, SealingKeys};
use crate::store::sql::PostgresSettings;
use crate::store::{Servers, StoreSettings};
use crate::text;

const REDIS: &[&str] = &["store", "redis"];
const POSTGRES: &[&str] = &["store", "postgres"];

/// Converts `store`, `sealing_keys` and `audit`, and reports their mistakes.
pub fn resolve(config: &GatewayConfig, resolver: &mut Resolver<'_>) -> StoreSettings {
    config.audit.check(resolver);
    StoreSettings {
        servers: resolve_servers(&config.store, resolver),
        sealing_keys: resolve_sealing_keys(config, resolver),
        audit: config.audit,
    }
}

pub fn resolve_servers(config: &StoreConfig, resolver: &mut Resolver<'_>) -> Servers {
    let ca = config.ca.as_ref().and_then(|file| resolver.file(file, &["store", "ca"]));
    let mut servers = Servers::default();
    let mut urls = [String::new(), String::new()];
    if let Some(setting) = &config.postgres
        && let Some(url) = resolver.value(&setting.0, POSTGRES)
    {
        servers.postgres = resolver.check(PostgresSettings::parse(&url, ca.as_deref()), POSTGRES);
        if servers.postgres.as_ref().is_some_and(PostgresSettings::has_password) {
            refuse_if_literal(&setting.0, POSTGRES, resolver);
        }
        urls[0] = url;
    }
    if let Some(setting) = &config.redis
        && let Some(url) = resolver.value(&setting.0, REDIS)
    {
        if Url::parse(&url).is_ok_and(|url| url.password().is_some()) {
            refuse_if_literal(&setting.0, REDIS, resolver);
        }
        // Beside PostgreSQL, the authorities may be meant only for that.
        let is_for_postgres = config.postgres.is_some() && !url.starts_with("rediss:");
        servers.redis = redis_client(&url, if is_for_postgres { None } else { ca.clone() }, resolver);
        urls[1] = url;
    }
    servers.hash = text::short_hash(&[&urls[0], &urls[1], &String::from_utf8_lossy(&ca.unwrap_or_default())]);
    servers
}

fn refuse_if_literal(setting: &Setting, key: &[&str], resolver: &mut Resolver<'_>) {
    if setting.is_literal() {
        let message = format!("`{}` holds a password, and so cannot be a literal", key.join("."));
        resolver.report(Code::LiteralSecret.says(message), key);
    }
}

fn redis_client(url: &str, ca: Option<Bytes>, resolver: &mut Resolver<'_>) -> Option<redis::Client> {
    let client = match ca {
        Some(ca) => {
            let certificates = redis::TlsCertificates { client_tls: None, root_cert: Some(ca.into()) };
            redis::Client::build_with_tls(url, certificates)
        }
        None => redis::Client::open(url),
    };
    // The library's error is not shown, because it may quote the URL.
    if client.is_err() {
        resolver.reject("expected a URL such as \"redis://host:6379\", or \"rediss://host:6379\" with `ca`", REDIS);
    }
    client.ok()
}

pub fn resolve_sealing_keys(config: &GatewayConfig, resolver: &mut Resolver<'_>) -> SealingKeys {
    let mut keys = Vec::new();
    for (index, setting) in config.sealing_keys.iter().enumerate() {
        let key = ["sealing_keys", &index.to_string()];
        let Some(text) = resolver.secret(setting, &key) else { continue };
        if text.expose_secret().len() < MIN_KEY_BYTES {
            let why = format!("a key needs {MIN_KEY_BYTES} characters or more; `openssl rand -hex 32` makes one");
            resolver.reject(why, &key);
        }
        keys.push(SealingKey::derive(text.expose_secret()));
    }
    SealingKeys(keys)
}
