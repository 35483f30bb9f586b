//! The `access` table of gateway.toml.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use toml::value::{Datetime, Offset};

use super::setting::{Secret, Setting};

/// The credentials that callers may present.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AccessConfig {
    /// Whether a gateway without credentials may listen beyond loopback.
    pub anonymous: bool,
    pub issuers: Vec<IssuerConfig>,
    /// The API keys. Even an empty list secures the gateway.
    pub keys: Option<Vec<KeyConfig>>,
}

/// An authorization server whose tokens are accepted.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IssuerConfig {
    /// The issuer's name, exactly as its tokens have it in `iss`.
    pub issuer: Setting,
    /// The accepted values of `aud`. The default is the endpoint's URL, or `<public_url>/mcp`.
    #[serde(default)]
    pub audiences: Vec<String>,
    pub org_claim: Option<String>,
    /// The claim that has the caller's roles, by default `roles`. Dots lead into nested objects.
    pub roles_claim: Option<String>,
    /// The text that is put before each of its roles and organisations, such as `partner:`. Issuers without one share
    /// their names.
    pub prefix: Option<String>,
    /// The text that is put before each scope that is advertised, for issuers that want them fully qualified.
    #[serde(default)]
    pub scope_prefix: String,
    /// Further scopes that clients are told to ask for, such as one that makes the issuer add a claim.
    #[serde(default)]
    pub extra_scopes: Vec<String>,
    /// The scopes that each role gives to a token which has neither `scope` nor `scp`.
    #[serde(default)]
    pub role_scopes: BTreeMap<String, Vec<String>>,
    /// The URL of the issuer's signing keys, in place of discovery.
    pub jwks_url: Option<Setting>,
    /// A file of certificate authorities to trust beside the system's.
    pub ca: Option<PathBuf>,
    pub introspection: Option<IntrospectionConfig>,
}

/// How the gateway asks an issuer whether a token is valid.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IntrospectionConfig {
    pub client_id: Setting,
    pub client_secret: Secret,
    /// The URL of the introspection endpoint, in place of discovery.
    pub url: Option<Setting>,
    /// Whether tokens that are not JWTs go to this issuer. By default they do.
    pub opaque: Option<bool>,
    /// Whether its JWTs are introspected too.
    #[serde(default)]
    pub jwts: bool,
    /// How long an answer is believed. The default is 30 seconds.
    #[serde(default, with = "humantime_serde")]
    #[schemars(with = "String")]
    pub cache: Option<Duration>,
}

/// An API key, of which only the hash is written down.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyConfig {
    pub id: String,
    /// The SHA-256 hash of the whole key, in hex.
    pub sha256: Setting,
    #[serde(default)]
    pub scopes: Vec<String>,
    pub org: Option<String>,
    #[serde(default)]
    pub roles: Vec<String>,
    /// What a token would have as claims, for bindings and rules.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub claims: BTreeMap<String, toml::Value>,
    /// The subject who answers for the key, and may revoke it.
    pub owner: Option<String>,
    /// The issuer at which `owner` is a subject. The default is the first that has no prefix.
    pub owner_issuer: Option<String>,
    pub expires: Option<Moment>,
    #[serde(default)]
    pub revoked: bool,
}

/// A TOML date or date-time, quoted or not. Without an offset it is UTC; a date is its first instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment(pub SystemTime);

/// The error for text that is not a [`Moment`].
#[derive(Debug, thiserror::Error)]
#[error("expected a date or time, such as 2030-01-31 or 2030-01-31T12:00:00Z")]
pub struct InvalidMoment;

impl std::str::FromStr for Moment {
    type Err = InvalidMoment;

    fn from_str(text: &str) -> Result<Self, InvalidMoment> {
        let given: Datetime = text.parse().map_err(|_| InvalidMoment)?;
        let date = given.date.ok_or(InvalidMoment)?;
        let time = match given.time {
            Some(time) => format!("{:02}:{:02}:{:02}", time.hour, time.minute, time.second.unwrap_or(0)),
            None => "00:00:00".to_owned(),
        };
        let fraction = Duration::from_nanos(given.time.and_then(|time| time.nanosecond).unwrap_or(0).into());
        let local = humantime::parse_rfc3339(&format!("{date}T{time}Z")).map_err(|_| InvalidMoment)? + fraction;
        let Some(Offset::Custom { minutes }) = given.offset else { return Ok(Self(local)) };
        let offset = Duration::from_mins(minutes.unsigned_abs().into());
        let utc = if minutes < 0 { local.checked_add(offset) } else { local.checked_sub(offset) };
        utc.map(Self).ok_or(InvalidMoment)
    }
}

impl<'de> Deserialize<'de> for Moment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = toml::Value::deserialize(deserializer)?;
        match Setting::from_toml(&value) {
            Some(Setting::Literal(text)) => text.parse().map_err(de::Error::custom),
            _ => Err(de::Error::custom(InvalidMoment)),
        }
    }
}

impl Serialize for Moment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&humantime::format_rfc3339_seconds(self.0))
    }
}
