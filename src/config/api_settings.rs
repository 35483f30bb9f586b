//! An API's config with its references looked up and its values checked.
//!
//! [`ApiConfig`] stays as it was written, and is enough to describe the tools. The values that calls need are
//! converted here, once. A value that cannot be converted is reported, and nothing stands in for it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};

use super::api::{ApiConfig, Binding};
use super::base_url::{BaseUrl, BaseUrlError};
use super::resolver::Resolver;
use super::risk::Risk;
use super::roles::Roles;
use super::setting::Setting;
use super::tool_patterns::is_pattern;
use super::url_keys::UrlKeys;
use super::web_origin::WebOrigin;
use crate::diagnostic::{self, Code};

const SHORTEST_WAIT: Duration = Duration::from_millis(1);
const LONGEST_WAIT: Duration = Duration::from_hours(24 * 366);
const MIN_RESULT_CHARS: usize = 100;

/// The value of a setting. One that came from a variable or a file is a secret, which `Debug` does not show.
#[derive(Clone, Debug)]
pub enum SettingValue {
    Plain(String),
    Secret(SecretString),
}

/// What an input is bound to.
#[derive(Clone, Debug)]
pub enum BoundValue {
    Fixed(SettingValue),
    /// The input takes the value of the caller's claim of this name.
    Claim(String),
}

/// The values of the inputs that the operator sets, by their names in `bind`.
pub type BoundValues = BTreeMap<String, BoundValue>;

/// What calling an API needs from its config, beside its addresses and its credential.
pub struct ApiSettings {
    pub timeout: Duration,
    pub refresh: Duration,
    pub redirect_origins: Arc<[WebOrigin]>,
    bound_values: Arc<BoundValues>,
    /// Each binding of an entry of `[tools]` is here once, with its name and its value.
    tool_bound_values: Vec<(String, Binding, BoundValue)>,
}

/// The base URLs of a config that are known.
///
/// They are apart from [`ApiSettings`] so that `diff` can compare addresses where a secret is not at hand.
#[derive(Default)]
pub struct BaseUrls {
    pub api: Option<Arc<BaseUrl>>,
    /// The API's URL exactly as it was given, for fetching its spec and naming its circuit breaker.
    pub api_text: Option<SettingValue>,
    /// These are keyed by the tool's rule. An invalid one is a mistake only if its tool is enabled.
    pub tools: BTreeMap<String, Result<Arc<BaseUrl>, BaseUrlError>>,
    /// The keys in a `spec` URL from a variable or a file. An address that the spec gives may repeat them.
    pub spec_keys: UrlKeys,
}

impl SettingValue {
    fn resolve(setting: &Setting, code: Code, key: &[&str], resolver: &mut Resolver<'_>) -> Option<Self> {
        let text = resolver.value_or(code, setting, key)?;
        if setting.is_literal() { Some(Self::Plain(text)) } else { Some(Self::Secret(text.into())) }
    }

    fn to_base_url(&self) -> Result<Arc<BaseUrl>, BaseUrlError> {
        let mut url = BaseUrl::parse(self.expose())?;
        url.is_secret = matches!(self, Self::Secret(_));
        Ok(Arc::new(url))
    }

    /// Returns the text, to send it or to look for it. It must not be logged or shown.
    pub fn expose(&self) -> &str {
        match self {
            Self::Plain(text) => text,
            Self::Secret(secret) => secret.expose_secret(),
        }
    }
}

impl ApiSettings {
    /// Reports every mistake, and gives settings only if there is none.
    pub fn resolve(config: &ApiConfig, resolver: &mut Resolver<'_>) -> Option<Self> {
        let earlier_findings = resolver.findings.len();
        let bound_values = resolve_bindings(&config.bind, &[], resolver);
        let mut tool_bound_values: Vec<(String, Binding, BoundValue)> = Vec::new();
        for (key, rule) in &config.tools {
            for (name, value) in resolve_bindings(&rule.bind, &["tools", key], resolver) {
                let binding = &rule.bind[&name];
                if !tool_bound_values.iter().any(|(known, written, _)| *known == name && written == binding) {
                    tool_bound_values.push((name, binding.clone(), value));
                }
            }
        }
        check_limits(config, resolver);
        check_scopes(config, resolver);
        check_roles(config, resolver);
        config.check_tool_patterns(resolver);
        if diagnostic::has_errors(&resolver.findings[earlier_findings..]) {
            return None;
        }
        Some(Self {
            timeout: config.timeout,
            refresh: config.refresh,
            redirect_origins: config.redirect_origins.as_slice().into(),
            bound_values: Arc::new(bound_values),
            tool_bound_values,
        })
    }

    /// Returns the values for a tool that has these bindings beside the API's.
    pub fn bound_values(&self, own_bindings: &BTreeMap<String, Binding>) -> Arc<BoundValues> {
        let mut values = self.bound_values.clone();
        for (name, binding, value) in &self.tool_bound_values {
            if own_bindings.get(name) == Some(binding) {
                Arc::make_mut(&mut values).insert(name.clone(), value.clone());
            }
        }
        values
    }

    /// Returns the name and value of every binding that is not to a claim, whichever tool has it.
    pub fn fixed_values(&self) -> Vec<(&str, &SettingValue)> {
        let mut fixed: Vec<(&str, &SettingValue)> = Vec::new();
        let of_tools = self.tool_bound_values.iter().map(|(name, _, value)| (name, value));
        for (name, value) in self.bound_values.iter().chain(of_tools) {
            let BoundValue::Fixed(value) = value else { continue };
            if !fixed.iter().any(|(known, seen)| known == name && seen.expose() == value.expose()) {
                fixed.push((name, value));
            }
        }
        fixed
    }
}

impl BaseUrls {
    /// Reports each URL that is missing, and the API's own if it is invalid.
    pub fn resolve(config: &ApiConfig, resolver: &mut Resolver<'_>) -> Self {
        let mut urls = Self::default();
        if let Some((setting, key)) = config.address() {
            urls.api_text = SettingValue::resolve(setting, Code::BaseUrl, key, resolver);
            urls.api = urls.api_text.as_ref().and_then(|text| parse_base_url(text, key, resolver));
        }
        for (name, rule) in &config.tools {
            let Some(setting) = &rule.base_url else { continue };
            let key = ["tools", name, "base_url"];
            if let Some(text) = SettingValue::resolve(setting, Code::BaseUrl, &key, resolver) {
                urls.tools.insert(name.clone(), text.to_base_url());
            }
        }
        urls
    }
}

fn parse_base_url(text: &SettingValue, key: &[&str], resolver: &mut Resolver<'_>) -> Option<Arc<BaseUrl>> {
    match text.to_base_url() {
        Ok(url) => Some(url),
        Err(error) if key == ["mcp", "url"] => {
            resolver.reject(format!("it {error}"), key);
            None
        }
        Err(error) => {
            resolver.report(error.finding(), key);
            None
        }
    }
}

/// Looks up the values of one `bind` table. `table` is the key of the table that holds it.
fn resolve_bindings(bind: &BTreeMap<String, Binding>, table: &[&str], resolver: &mut Resolver<'_>) -> BoundValues {
    let mut values = BoundValues::new();
    for (name, binding) in bind {
        match binding {
            Binding::Claim { claim } => {
                values.insert(name.clone(), BoundValue::Claim(claim.clone()));
            }
            Binding::Value(setting) => {
                let key = [table, &["bind", name]].concat();
                if let Some(value) = SettingValue::resolve(setting, Code::Unresolved, &key, resolver) {
                    values.insert(name.clone(), BoundValue::Fixed(value));
                }
            }
        }
    }
    values
}

fn check_limits(config: &ApiConfig, resolver: &mut Resolver<'_>) {
    for (key, wait) in [("timeout", config.timeout), ("refresh", config.refresh)] {
        if !(SHORTEST_WAIT..LONGEST_WAIT).contains(&wait) {
            resolver.reject("must be between a millisecond and a year", &[key]);
        }
    }
    if config.results.max_chars < MIN_RESULT_CHARS {
        resolver.reject(format!("must be at least {MIN_RESULT_CHARS}"), &["results", "max_chars"]);
    }
}

/// An empty list and `"*"` each mean one thing in a plain list of roles, and another among roles by risk.
fn check_roles(config: &ApiConfig, resolver: &mut Resolver<'_>) {
    let is_by_risk = matches!(config.roles, Roles::ByRisk(_));
    let mut lists: Vec<(&[String], Vec<&str>)> = Vec::new();
    for risk in Risk::ALL {
        lists.push((config.roles.of(risk).unwrap_or_default(), vec!["roles"]));
    }
    lists.dedup();
    for (name, rule) in &config.tools {
        let Some(roles) = &rule.roles else { continue };
        let key = vec!["tools", name, "roles"];
        if roles.is_empty() && (is_by_risk || is_pattern(name)) {
            let reason = r#"an empty list could mean everyone or nobody; write `enabled = false`, or ["*"] beside roles by risk"#;
            resolver.reject(reason, &key);
        }
        lists.push((config.roles.of_tool(Risk::Read, Some(roles)).unwrap_or_default(), key));
    }
    for (roles, key) in lists {
        if let Some(role) = roles.iter().find(|role| role.contains('*')) {
            let finding =
                Code::BadValue.says(format!("`{role}` is no pattern here, and matches only a role of that name"));
            resolver.report(finding.as_warning().remedy("name each role"), &key);
        }
    }
}

fn check_scopes(config: &ApiConfig, resolver: &mut Resolver<'_>) {
    for (name, rule) in &config.tools {
        check_scope_list(rule.scopes.as_deref(), &["tools", name, "scopes"], resolver);
    }
    check_scope_list(config.scopes.read.as_deref(), &["scopes"], resolver);
    check_scope_list(config.scopes.write.as_deref(), &["scopes"], resolver);
}

/// Scopes go into a header between quotes, with spaces between them.
fn check_scope_list(scopes: Option<&[String]>, key: &[&str], resolver: &mut Resolver<'_>) {
    let is_allowed = |byte: u8| byte.is_ascii_graphic() && byte != b'"' && byte != b'\\';
    let is_scope = |scope: &String| !scope.is_empty() && scope.bytes().all(is_allowed);
    if !scopes.unwrap_or_default().iter().all(is_scope) {
        resolver.reject("a scope has no spaces, quotes or backslashes", key);
    }
}
