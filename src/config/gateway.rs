//! `gateway.toml`: what applies to the whole process.

use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AccessConfig, ManagementConfig, QuotaConfig, Secret, Setting};

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GatewayConfig {
    pub listen: Option<Setting>,
    pub admin_listen: Option<Setting>,
    pub public_url: Option<Setting>,
    /// Further names that requests may give as `Host`.
    pub allowed_hosts: Vec<String>,
    /// Web origins whose pages may call the gateway.
    pub allowed_origins: Vec<String>,
    /// Addresses or networks whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<String>,
    /// Mixed into the key that signs approvals.
    pub signing_key: Option<Secret>,
    pub tls: Option<ServerTls>,
    pub store: StoreConfig,
    pub telemetry: TelemetryConfig,
    pub management: ManagementConfig,
    pub limits: Limits,
    pub access: AccessConfig,
    pub quotas: Vec<QuotaConfig>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServerTls {
    pub cert: PathBuf,
    pub key: PathBuf,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StoreConfig {
    /// A `redis://` or `rediss://` URL, for replicas that share quotas and revocations.
    pub redis: Option<Setting>,
    /// Authorities to trust for it, in place of the system's.
    pub ca: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TelemetryConfig {
    /// The base URL of an OTLP/HTTP collector.
    pub otlp_endpoint: Option<Setting>,
    /// Whether audit lines hold the calls' arguments.
    pub audit_arguments: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub request_bytes: usize,
    pub nesting: usize,
    pub batch: usize,
    pub reply_bytes: usize,
    pub spec_bytes: usize,
    /// In flight at once.
    pub calls_per_caller: usize,
    pub calls_per_api: usize,
    /// Whether a call beyond a quota gets HTTP 429 in place of 200. Some clients end their session on it.
    pub http_429: bool,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub header_timeout: Duration,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub body_timeout: Duration,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub idle_timeout: Duration,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub drain_delay: Duration,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub drain_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        const MIB: usize = 1 << 20;
        Self {
            request_bytes: 16 * MIB,
            nesting: 128,
            batch: 100,
            reply_bytes: 32 * MIB,
            spec_bytes: 128 * MIB,
            calls_per_caller: 256,
            calls_per_api: 1024,
            http_429: false,
            header_timeout: Duration::from_secs(10),
            body_timeout: Duration::from_secs(30),
            idle_timeout: Duration::from_secs(120),
            drain_delay: Duration::ZERO,
            drain_timeout: Duration::from_secs(30),
        }
    }
}

impl Limits {
    /// The limits that are set to what cannot work, each with the reason.
    pub fn faults(&self) -> impl Iterator<Item = (&'static str, String)> {
        const GIB: usize = 1 << 30;
        let sizes = [
            ("request_bytes", self.request_bytes, GIB),
            ("nesting", self.nesting, crate::json::MAX_DEPTH),
            ("batch", self.batch, 10_000),
            ("reply_bytes", self.reply_bytes, GIB),
            ("spec_bytes", self.spec_bytes, GIB),
            ("calls_per_caller", self.calls_per_caller, GIB),
            ("calls_per_api", self.calls_per_api, GIB),
        ];
        let waits = [
            ("header_timeout", self.header_timeout),
            ("body_timeout", self.body_timeout),
            ("idle_timeout", self.idle_timeout),
        ];
        let sizes = sizes.into_iter().filter(|(_, size, most)| !(1..=*most).contains(size));
        let waits = waits.into_iter().filter(|(_, wait)| wait.is_zero());
        let sizes = sizes.map(|(key, _, most)| (key, format!("must be between 1 and {most}")));
        sizes.chain(waits.map(|(key, _)| (key, "must be longer than zero".to_owned())))
    }
}
