//! The `mcp` table of an API's config, as it is written.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::setting::Setting;

/// How to reach an MCP server: at a `url`, or by starting a `command`.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table with a `url` or a `command`")]
pub struct McpConfig {
    /// The server's endpoint, for Streamable HTTP or for the older HTTP+SSE.
    pub url: Option<Setting>,
    /// The program that serves on stdio, and its arguments. No shell reads them.
    #[serde(deserialize_with = "words")]
    pub command: Vec<Setting>,
    /// The command's variables. Of the gateway's own, it gets only `PATH` and `HOME`.
    pub env: BTreeMap<String, Setting>,
    /// The command's working directory, which is by default that of the config.
    pub cwd: Option<PathBuf>,
    pub sessions: Sessions,
    /// How many sessions may be open with this server.
    pub max_sessions: usize,
    /// How long a session that nothing uses stays open.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub idle_timeout: Duration,
    /// Whether resources and prompts are served. By default they are, unless the API has bindings.
    pub resources: Option<bool>,
}

impl Default for McpConfig {
    fn default() -> Self {
        Self {
            url: None,
            command: Vec::new(),
            env: BTreeMap::new(),
            cwd: None,
            sessions: Sessions::Caller,
            max_sessions: 1000,
            idle_timeout: Duration::from_mins(15),
            resources: None,
        }
    }
}

/// Reads `command`, and says what to write in place of a line for a shell.
fn words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Setting>, D::Error> {
    let value = toml::Value::deserialize(deserializer)?;
    let words = value.as_array().and_then(|words| words.iter().map(Setting::from_toml).collect());
    words.ok_or_else(|| {
        de::Error::custom(r#"expected a list of the program and its arguments, as in ["npx", "-y", "name"]"#)
    })
}

/// Who shares a session with the server, or a child process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Sessions {
    /// Each caller has their own.
    Caller,
    /// All callers share one, and so see what the others leave in it.
    Shared,
    /// Each call has its own.
    Call,
}
