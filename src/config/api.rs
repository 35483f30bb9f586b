//! `<api>.toml`: which spec describes an API, how to reach it, and which operations become tools.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::auth::Auth;
use super::graphql::GraphqlConfig;
use super::setting::Setting;
use crate::diagnostic::{Code, Diagnostic};

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ApiConfig {
    /// A path, a URL, or `builtin:management`.
    pub spec: Option<Setting>,
    pub overlays: Vec<PathBuf>,
    /// How often a spec that came from a URL is fetched again.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub refresh: Duration,
    pub base_url: Option<Setting>,
    pub server_variables: BTreeMap<String, String>,
    pub expose: Expose,
    pub exclude: Vec<String>,
    pub mode: Mode,
    pub schemas: SchemaStyle,
    /// Markdown files or folders, or the URL of an `llms.txt`.
    pub guides: Vec<String>,
    pub docs: Docs,
    pub scopes: Scopes,
    /// A caller needs one of them, if there are any.
    pub roles: Vec<String>,
    /// A caller must belong to one of them, if there are any.
    pub orgs: Vec<String>,
    /// For the destructive tools.
    pub confirm: Confirm,
    pub paging: PagingConfig,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub timeout: Duration,
    /// Speak HTTP/2 without negotiating it, which is the only way over plain `http`.
    pub http2: bool,
    pub results: Results,
    pub graphql: GraphqlConfig,
    pub package: Package,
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
            mode: Mode::Auto,
            schemas: SchemaStyle::Portable,
            guides: Vec::new(),
            docs: Docs::default(),
            scopes: Scopes::default(),
            roles: Vec::new(),
            orgs: Vec::new(),
            confirm: Confirm::Argument,
            paging: PagingConfig::default(),
            timeout: Duration::from_secs(30),
            http2: false,
            results: Results::default(),
            graphql: GraphqlConfig::default(),
            package: Package::default(),
            tls: ClientTls::default(),
            auth: None,
            headers: BTreeMap::new(),
            bind: BTreeMap::new(),
            tools: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Expose {
    None,
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    Read,
    Write,
    Destructive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SchemaStyle {
    /// What every client and model API accepts.
    Portable,
    /// Everything that the spec says, as JSON Schema 2020-12.
    Faithful,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Results {
    pub structured: bool,
    pub max_chars: usize,
    /// Kept, unless a call names its own `fields`.
    pub fields: Vec<String>,
    /// Never shown, whatever a call asks for.
    pub remove: Vec<String>,
    /// Reply headers to show beside the usual ones.
    pub headers: Vec<String>,
}

impl Default for Results {
    fn default() -> Self {
        Self { structured: false, max_chars: 32_000, fields: Vec::new(), remove: Vec::new(), headers: Vec::new() }
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ClientTls {
    /// Authorities to trust beside the system's.
    pub ca: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Compact once a direct listing would be too long.
    Auto,
    /// Each operation is listed as a tool.
    Direct,
    /// `search_docs`, `read_docs` and `execute` are listed in their place.
    Compact,
}

/// Who must agree before a call is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Confirm {
    None,
    /// The agent, with `confirm: true`, or else the person.
    Argument,
    Person,
}

impl<'de> Deserialize<'de> for Confirm {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Setting::deserialize(deserializer).ok().as_ref().and_then(Setting::as_literal) {
            Some("none" | "false") => Ok(Self::None),
            Some("argument" | "true") => Ok(Self::Argument),
            Some("person") => Ok(Self::Person),
            _ => Err(de::Error::custom(r#"expected "argument", "person" or "none""#)),
        }
    }
}

/// In place of `<api>:read` and `<api>:write`.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scopes {
    pub read: Option<Vec<String>>,
    pub write: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Docs {
    /// Whether the guides, and feedback, are open on the public endpoint.
    pub public: bool,
    /// Whether agents may leave feedback.
    pub feedback: bool,
}

/// What `toolgate generate` builds.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Package {
    /// The npm package's.
    pub name: Option<String>,
    /// The command that it installs.
    pub bin: Option<String>,
    pub transport: Option<TransportName>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum TransportName {
    Stdio,
    Http,
}

/// Query parameters, by their names in the spec, where they are not detected.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PagingConfig {
    pub cursor: Option<String>,
    pub page: Option<String>,
    pub offset: Option<String>,
    pub size: Option<String>,
    /// The dotted path in a reply of the next cursor, page or URL.
    pub next: Option<String>,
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

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolRule {
    pub enabled: Option<bool>,
    pub name: Option<String>,
    pub description: Option<String>,
    pub risk: Option<Risk>,
    /// All are needed, in place of the API's.
    pub scopes: Option<Vec<String>>,
    /// One is needed, in place of the API's.
    pub roles: Option<Vec<String>>,
    pub public: bool,
    pub confirm: Option<Confirm>,
    /// In place of `results.fields`.
    pub fields: Option<Vec<String>>,
    /// Beside `results.remove`.
    pub remove: Vec<String>,
    pub paging: Option<PagingConfig>,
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

    /// Returns a tool's own bindings, and then those of the API that they do not replace.
    pub fn bindings<'a>(&'a self, rule: &'a ToolRule) -> Vec<(&'a String, &'a Binding)> {
        let inherited = self.bind.iter().filter(|(name, _)| !rule.bind.contains_key(*name));
        rule.bind.iter().chain(inherited).collect()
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
