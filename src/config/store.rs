//! The tables `store` and `audit` of gateway.toml.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use url::Url;

use super::resolver::Resolver;
use super::secret_literals;
use super::setting::Setting;
use crate::diagnostic::Code;

/// A smaller bound would hold next to nothing, and is most likely meant in another unit.
const MIN_AUDIT_BYTES: usize = 10_000;

/// The servers that replicas share.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StoreConfig {
    /// A `postgres://` URL, for replicas that share their records.
    #[schemars(with = "Option<Setting>")]
    pub postgres: Option<StoreUrl>,
    /// A `redis://` or `rediss://` URL, for replicas that share their quotas.
    #[schemars(with = "Option<Setting>")]
    pub redis: Option<StoreUrl>,
    /// A file of certificate authorities to trust for these servers, in place of the system's.
    pub ca: Option<PathBuf>,
}

/// The URL of a server. Unlike a secret it may be a literal, so a password in it is masked wherever it is shown.
#[derive(Clone, Deserialize)]
#[serde(transparent)]
pub struct StoreUrl(pub Setting);

/// The bounds of the stored audit trail.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a table such as `{ keep = \"30d\" }`, where \"0s\" stores no records"
)]
pub struct AuditConfig {
    /// How long a record is kept: by default 30 days, or longer if that was once set. With "0s", none is stored.
    #[serde(with = "humantime_serde", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub keep: Option<Duration>,
    /// About how much room the trail may take: by default 1 GB, or more if that was once set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_bytes: Option<i64>,
    /// The memory for records that cannot be stored yet. While it is full, writes are refused.
    pub queue_bytes: usize,
}

impl StoreUrl {
    fn masked(&self) -> Setting {
        let Setting::Literal(text) = &self.0 else { return self.0.clone() };
        // Nothing tells where the password is in a text that is no URL.
        let Ok(mut url) = Url::parse(text) else { return Setting::Literal("redacted".into()) };
        if !secret_literals::url_may_hold_secret(&url) {
            return self.0.clone();
        }
        secret_literals::mask_url(&mut url);
        Setting::Literal(url.into())
    }
}

impl fmt::Debug for StoreUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StoreUrl").field(&self.masked()).finish()
    }
}

impl Serialize for StoreUrl {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.masked().serialize(serializer)
    }
}

impl Default for AuditConfig {
    fn default() -> Self {
        Self { keep: None, max_bytes: None, queue_bytes: 32 << 20 }
    }
}

impl AuditConfig {
    pub fn is_on(&self) -> bool {
        self.keep != Some(Duration::ZERO)
    }

    /// Reports each bound that cannot work.
    pub fn check(&self, resolver: &mut Resolver<'_>) {
        let why = format!("must be at least {MIN_AUDIT_BYTES}; to store no records, set `keep = \"0s\"`");
        if self.max_bytes.is_some_and(|max_bytes| max_bytes < MIN_AUDIT_BYTES as i64) {
            resolver.reject(&why, &["audit", "max_bytes"]);
        }
        if self.keep.is_some_and(|keep| (Duration::from_mins(1)..Duration::from_hours(1)).contains(&keep)) {
            let finding = Code::BadValue.says("`audit.keep` is less than an hour, since `m` stands for minutes");
            resolver.report(finding.remedy("write months as in \"6months\"").as_warning(), &["audit", "keep"]);
        }
        if self.queue_bytes < MIN_AUDIT_BYTES {
            resolver.reject(&why, &["audit", "queue_bytes"]);
        }
    }
}
