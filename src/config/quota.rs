//! The `quotas` of gateway.toml.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A limit on the number of calls within a window of time.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QuotaConfig {
    pub per: Per,
    pub limit: u32,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub window: Duration,
    /// The APIs whose calls are counted, by default all. `*` matches any run of characters.
    #[serde(default)]
    pub apis: Vec<String>,
    /// The tools whose calls are counted, by default all.
    #[serde(default)]
    pub tools: Vec<String>,
    /// The calls of those who have one of these roles are counted, by default everyone's.
    #[serde(default)]
    pub roles: Vec<String>,
    /// The ids of the API keys whose calls are counted. By default, it does not matter how a caller is known.
    #[serde(default)]
    pub keys: Vec<String>,
}

/// What a quota keeps a separate count for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Per {
    Caller,
    Org,
    Api,
}
