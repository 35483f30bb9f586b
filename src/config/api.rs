//! `<api>.toml`: which spec describes an API, how to reach it, and which operations become tools.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, de};

use super::{Resolver, Secret, Setting};
use crate::diagnostic::{Code, Diagnostic};

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApiConfig {
    /// A path, a URL, or `builtin:management`.
    pub spec: Option<Setting>,
    pub overlays: Vec<PathBuf>,
    /// How often a spec that came from a URL is fetched again.
    #[serde(with = "humantime_serde")]
    pub refresh: Duration,
    pub base_url: Option<Setting>,
    pub server_variables: BTreeMap<String, String>,
    pub expose: Expose,
    pub exclude: Vec<String>,
    pub schemas: SchemaStyle,
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    /// Speak HTTP/2 without negotiating it, which is the only way over plain `http`.
    pub http2: bool,
    pub results: Results,
    pub tls: ClientTls,
    pub auth: Option<Auth>,
    pub headers: BTreeMap<String, Setting>,
    pub bind: BTreeMap<String, Binding>,
    /// Keyed by the generated name.
    pub tools: BTreeMap<String, ToolRule>,
}

impl Default for ApiConfig {
    fn default() -> Self {
        Self {
            spec: None,
            overlays: Vec::new(),
            refresh: Duration::from_secs(60),
            base_url: None,
            server_variables: BTreeMap::new(),
            expose: Expose::None,
            exclude: Vec::new(),
            schemas: SchemaStyle::Portable,
            timeout: Duration::from_secs(30),
            http2: false,
            results: Results::default(),
            tls: ClientTls::default(),
            auth: None,
            headers: BTreeMap::new(),
            bind: BTreeMap::new(),
            tools: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Expose {
    None,
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    Read,
    Write,
    Destructive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SchemaStyle {
    /// What every client and model API accepts.
    Portable,
    /// Everything that the spec says, as JSON Schema 2020-12.
    Faithful,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Results {
    pub structured: bool,
    pub max_chars: usize,
    /// Reply headers to show beside the usual ones.
    pub headers: Vec<String>,
}

impl Default for Results {
    fn default() -> Self {
        Self { structured: false, max_chars: 32_000, headers: Vec::new() }
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClientTls {
    /// Authorities to trust beside the system's.
    pub ca: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Auth {
    Bearer {
        token: Secret,
    },
    ApiKey {
        #[serde(rename = "in")]
        location: KeyLocation,
        name: String,
        value: Secret,
    },
    Basic {
        username: Setting,
        /// Some APIs take a key as the user name, and no password.
        password: Option<Secret>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyLocation {
    Header,
    Query,
    Cookie,
}

/// The value that an operator pins a parameter or body field to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Binding {
    Value(Setting),
    Claim { claim: String },
}

impl<'de> Deserialize<'de> for Binding {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = toml::Value::deserialize(deserializer)?;
        let claim = value.as_table().filter(|table| table.len() == 1).and_then(|table| table.get("claim")?.as_str());
        claim
            .map(|claim| Self::Claim { claim: claim.into() })
            .or_else(|| Setting::from_toml(&value).map(Self::Value))
            .ok_or_else(|| {
                de::Error::custom(r#"expected a value, { env = "NAME" }, { file = "path" } or { claim = "name" }"#)
            })
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolRule {
    pub enabled: Option<bool>,
    pub name: Option<String>,
    pub description: Option<String>,
    pub risk: Option<Risk>,
    /// For an operation that lives on another server than the rest.
    pub base_url: Option<Setting>,
    /// Path parameters whose values may span several segments.
    pub allow_slashes: Vec<String>,
    pub bind: BTreeMap<String, Binding>,
}

impl ApiConfig {
    /// Whether requests carry something that only the configured origin may see.
    pub fn sends_secrets(&self) -> bool {
        self.auth.is_some() || self.tls.key.is_some() || !self.headers.values().all(Setting::is_literal)
    }

    /// Replaces the references that tools are compiled from by their values.
    pub fn resolve_for_tools(&mut self, resolver: &mut Resolver<'_>) {
        let mut resolve = |setting: &mut Setting, code, key: &[&str]| {
            if let Some(value) = resolver.value_or(code, setting, key) {
                *setting = Setting::Literal(value);
            }
        };
        let per_tool =
            self.tools.iter_mut().map(|(name, rule)| (vec!["tools", name], &mut rule.base_url, &mut rule.bind));
        for (table, base_url, bindings) in
            [(Vec::new(), &mut self.base_url, &mut self.bind)].into_iter().chain(per_tool)
        {
            if let Some(base_url) = base_url {
                resolve(base_url, Code::BaseUrl, &[&table[..], &["base_url"]].concat());
            }
            for (name, binding) in bindings {
                if let Binding::Value(value) = binding {
                    resolve(value, Code::Unresolved, &[&table[..], &["bind", name]].concat());
                }
            }
        }
    }
}

/// An API's name becomes a path segment, a prefix of tool names and a part of scopes.
pub fn check_api_name(name: &str) -> Result<(), Diagnostic> {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    match name {
        "readonly" | "public" => {
            Err(Code::BadApiName.says(format!("`{name}` is reserved, because `/mcp/{name}` is an endpoint")))
        }
        _ if !is_plain => Err(Code::BadApiName.says(format!("`{name}` cannot name an API"))),
        _ => Ok(()),
    }
}
