//! What gateway.toml says about the store.

use super::sealing::SealingKeys;
use super::sql::PostgresSettings;
use crate::config::AuditConfig;

/// The servers that replicas share. Only a restart changes them. Their URLs may hold passwords, so this has no `Debug`.
#[derive(Clone, Default)]
pub struct Servers {
    pub redis: Option<redis::Client>,
    pub postgres: Option<PostgresSettings>,
    /// A hash of the URLs and the authorities, by which a reload notices that they have changed.
    pub hash: u64,
}

/// All the settings of the store.
#[derive(Clone, Default)]
pub struct StoreSettings {
    pub servers: Servers,
    /// The keys that config names, if any.
    pub sealing_keys: SealingKeys,
    pub audit: AuditConfig,
}
