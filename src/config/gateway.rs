//! `gateway.toml`: what applies to the whole process.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Setting;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct GatewayConfig {
    pub listen: Option<Setting>,
    pub admin_listen: Option<Setting>,
    pub public_url: Option<Setting>,
    /// Further names that requests may give as `Host`.
    pub allowed_hosts: Vec<String>,
    /// Web origins whose pages may call the gateway.
    pub allowed_origins: Vec<String>,
    pub access: AccessConfig,
    pub limits: Limits,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct AccessConfig {
    /// Lets a gateway without credentials listen beyond loopback.
    pub anonymous: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub request_bytes: usize,
    pub nesting: usize,
    pub batch: usize,
    pub reply_bytes: usize,
    pub spec_bytes: usize,
    #[serde(with = "humantime_serde")]
    pub header_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub body_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub idle_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub drain_delay: Duration,
    #[serde(with = "humantime_serde")]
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
