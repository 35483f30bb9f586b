//! The connection to Redis, converted from the `store` table of gateway.toml.

use url::Url;

use crate::config::{GatewayConfig, Resolver};
use crate::diagnostic::Code;
use crate::text;

const KEY: &[&str] = &["store", "redis"];

/// How to reach Redis. Its URL may hold a password, so this type has neither `Debug` nor `Serialize`.
#[derive(Clone)]
pub struct RedisSettings {
    pub client: redis::Client,
    /// A hash of the URL and the authorities, by which a reload notices that they have changed.
    hash: u64,
}

impl RedisSettings {
    /// Converts the `store` table, and reports its mistakes. Returns `None` if it names no usable Redis.
    pub(super) fn resolve(config: &GatewayConfig, resolver: &mut Resolver<'_>) -> Option<Self> {
        let setting = &config.store.redis.as_ref()?.0;
        let url = resolver.value(setting, KEY)?;
        if setting.is_literal() && Url::parse(&url).is_ok_and(|url| url.password().is_some()) {
            let message = "`store.redis` holds a password, and so cannot be a literal";
            resolver.report(Code::LiteralSecret.says(message), KEY);
        }
        let ca = config.store.ca.as_ref().and_then(|file| resolver.file(file, &["store", "ca"]));
        let hash = text::short_hash(&[&url, &String::from_utf8_lossy(ca.as_deref().unwrap_or_default())]);
        let client = match ca {
            Some(ca) => {
                let certificates = redis::TlsCertificates { client_tls: None, root_cert: Some(ca.into()) };
                redis::Client::build_with_tls(url, certificates)
            }
            None => redis::Client::open(url),
        };
        // The library's error is not shown, because it may quote the URL.
        let Ok(client) = client else {
            resolver.reject("expected a URL such as \"redis://host:6379\", or \"rediss://host:6379\" with `ca`", KEY);
            return None;
        };
        Some(Self { client, hash })
    }
}

impl PartialEq for RedisSettings {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
    }
}
