//! The `access` and `quotas` tables of gateway.toml.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Secret, Setting};

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AccessConfig {
    /// Lets a gateway without credentials listen beyond loopback.
    pub anonymous: bool,
    pub issuers: Vec<IssuerConfig>,
    /// Even an empty list secures the gateway.
    pub keys: Option<Vec<KeyConfig>>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IssuerConfig {
    /// Exactly as its tokens have it in `iss`.
    pub issuer: Setting,
    /// By default the endpoint's URL, or `<public_url>/mcp`.
    #[serde(default)]
    pub audiences: Vec<String>,
    pub org_claim: Option<String>,
    /// Dots lead into nested objects. By default `roles`.
    pub roles_claim: Option<String>,
    /// Put before each scope that is advertised, for issuers that want them fully qualified.
    #[serde(default)]
    pub scope_prefix: String,
    /// In place of discovery.
    pub jwks_url: Option<Setting>,
    /// Authorities to trust beside the system's.
    pub ca: Option<PathBuf>,
    pub introspection: Option<IntrospectionConfig>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IntrospectionConfig {
    pub client_id: Setting,
    pub client_secret: Secret,
    /// In place of discovery.
    pub url: Option<Setting>,
    /// Whether tokens that are not JWTs go to this issuer. By default they do.
    pub opaque: Option<bool>,
    /// Whether its JWTs are introspected too.
    #[serde(default)]
    pub jwts: bool,
    /// How long an answer is believed. By default 30 seconds.
    #[serde(default, with = "humantime_serde")]
    #[schemars(with = "String")]
    pub cache: Option<Duration>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyConfig {
    pub id: String,
    /// Of the whole key, in hex.
    pub sha256: Setting,
    #[serde(default)]
    pub scopes: Vec<String>,
    pub org: Option<String>,
    #[serde(default)]
    pub roles: Vec<String>,
    /// The subject who answers for the key, and may revoke it.
    pub owner: Option<String>,
    pub expires: Option<Moment>,
    #[serde(default)]
    pub revoked: bool,
}

/// A TOML date or date-time, quoted or not. Without an offset it is UTC; a date is its first instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment(pub SystemTime);

impl std::str::FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let given: toml::value::Datetime = text.parse().ok()?;
            let (hour, minute, second) =
                given.time.map_or((0, 0, 0), |time| (time.hour, time.minute, time.second.unwrap_or(0)));
            let local =
                humantime::parse_rfc3339(&format!("{}T{hour:02}:{minute:02}:{second:02}Z", given.date?)).ok()?;
            let minutes = if let Some(toml::value::Offset::Custom { minutes }) = given.offset { minutes } else { 0 };
            let offset = Duration::from_mins(minutes.unsigned_abs().into());
            if minutes < 0 { local.checked_add(offset) } else { local.checked_sub(offset) }
        };
        parse().map(Self).ok_or("expected a date or time, such as 2030-01-31 or 2030-01-31T12:00:00Z")
    }
}

impl<'de> Deserialize<'de> for Moment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Setting::from_toml(&toml::Value::deserialize(deserializer)?);
        value.as_ref().and_then(Setting::as_literal).unwrap_or_default().parse().map_err(de::Error::custom)
    }
}

impl Serialize for Moment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&humantime::format_rfc3339_seconds(self.0))
    }
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QuotaConfig {
    pub per: Per,
    pub limit: u32,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub window: Duration,
    /// Count only calls to these APIs. `*` matches any run of characters.
    #[serde(default)]
    pub apis: Vec<String>,
    /// Count only calls to these tools.
    #[serde(default)]
    pub tools: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Per {
    Caller,
    Org,
    Api,
}
