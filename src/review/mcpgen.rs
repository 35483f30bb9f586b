//! Converts the `mcp.config.json` of mcpgen to a draft. Whatever has no counterpart becomes a warning.

use std::collections::{HashMap, HashSet};

use serde_json::{Value as Json, json};
use toml::Value;

use super::auth::AuthTable;
use super::draft::{ConfigDraft, DraftBuilder, DraftError, DraftOptions};
use super::toml_text::{KeyValues, variable_reference};
use crate::config::Risk;
use crate::text;
use crate::tool::{Tool, ToolTable, names};

/// Why a file cannot be converted.
#[derive(Debug, thiserror::Error)]
pub enum McpgenError {
    #[error("it is not JSON: {0}")]
    NotJson(serde_json::Error),
    #[error(
        "it is not a config of mcpgen: that has `tools`, and \"1.0\" as `schemaVersion`; nor is it a client's, which has `mcpServers` or `servers`"
    )]
    NotMcpgen,
    #[error("`upstreamAuthentication` has the unknown type {0}")]
    UnknownAuthType(Box<Json>),
    #[error(transparent)]
    Draft(#[from] DraftError),
}

/// One key of `upstreamAuthentication`, with its counterpart in `auth`.
struct AuthKey {
    mcpgen: &'static str,
    toolgate: &'static str,
    /// For a secret, the ending of the variable that takes the place of a literal value.
    secret_variable: Option<&'static str>,
}

impl AuthKey {
    const fn plain(mcpgen: &'static str, toolgate: &'static str) -> Self {
        Self { mcpgen, toolgate, secret_variable: None }
    }

    const fn secret(mcpgen: &'static str, toolgate: &'static str, variable: &'static str) -> Self {
        Self { mcpgen, toolgate, secret_variable: Some(variable) }
    }
}

const API_KEY_KEYS: &[AuthKey] =
    &[AuthKey::plain("in", "in"), AuthKey::plain("name", "name"), AuthKey::secret("value", "value", "API_KEY")];
const BEARER_KEYS: &[AuthKey] = &[AuthKey::secret("token", "token", "TOKEN")];
const BASIC_KEYS: &[AuthKey] =
    &[AuthKey::plain("username", "username"), AuthKey::secret("password", "password", "PASSWORD")];
const OAUTH_KEYS: &[AuthKey] = &[
    AuthKey::plain("tokenUrl", "token_url"),
    AuthKey::plain("clientId", "client_id"),
    AuthKey::secret("clientSecret", "client_secret", "CLIENT_SECRET"),
    AuthKey::plain("audience", "audience"),
    AuthKey::plain("scopes", "scopes"),
];

/// Converts the text of a config of mcpgen. `table` holds every operation of the spec that it was made from.
pub fn convert_mcpgen(json: &str, table: &ToolTable, options: &DraftOptions) -> Result<ConfigDraft, McpgenError> {
    let config = parse(json)?;
    let mut converter = Converter {
        draft: DraftBuilder::new(table, options)?,
        taken_names: table.tools.iter().map(|tool| tool.name.clone()).collect(),
    };
    let known =
        ["$schema", "schemaVersion", "project", "api", "mcpAccess", "upstreamAuthentication", "tools", "generation"];
    converter.warn_of_unknown_keys(&config, "", &known);
    converter.warn_of_unknown_keys(&config["project"], "project.", &["name"]);
    converter.warn_of_unknown_keys(&config["api"], "api.", &["baseUrl"]);
    converter.draft.base_url = to_setting(&config["api"]["baseUrl"]);
    converter.convert_access(&config["mcpAccess"]);
    converter.convert_auth(&config["upstreamAuthentication"])?;
    converter.convert_package(&config["generation"]);
    converter.convert_tools(&config["tools"], table);
    Ok(converter.draft.finish(table, options)?)
}

/// Returns as much of its OpenAPI spec as a config of mcpgen tells. The config is converted by that where the
/// spec itself is not at hand.
pub fn spec_of_mcpgen(json: &str) -> Result<Json, McpgenError> {
    let config = parse(json)?;
    let mut spec = json!({"openapi": "3.1.0", "info": {"title": config["project"]["name"]}, "paths": {}});
    for (_, given) in members(&config["tools"]) {
        let source = &given["sourceOperation"];
        let Some(method) = source["method"].as_str() else { continue };
        let Some(path) = source["path"].as_str() else { continue };
        let mut parameters = Vec::new();
        for (name, _) in members(&given["bindings"]) {
            let location = if path.contains(&format!("{{{name}}}")) { "path" } else { "query" };
            parameters.push(json!({"name": name, "in": location}));
        }
        spec["paths"][path][method.to_ascii_lowercase()] =
            json!({"operationId": source["operationId"], "parameters": parameters});
    }
    Ok(spec)
}

fn parse(json: &str) -> Result<Json, McpgenError> {
    let config: Json = serde_json::from_str(json).map_err(McpgenError::NotJson)?;
    if config["schemaVersion"] != "1.0" || !config["tools"].is_object() {
        return Err(McpgenError::NotMcpgen);
    }
    Ok(config)
}

/// A draft that is being filled from the sections of a config of mcpgen.
///
/// In its methods, `prefix` is the path of the JSON object that is being converted, such as `tools.search.`.
struct Converter {
    draft: DraftBuilder,
    /// The names that tools have, as generated or as given so far.
    taken_names: HashSet<String>,
}

impl Converter {
    fn convert_access(&mut self, access: &Json) {
        if access["mode"] != "oauth2" {
            return;
        }
        let resource = setting_or_ellipsis(&access["resource"]);
        let issuer = setting_or_ellipsis(&access["issuer"]);
        let audiences = match to_setting(&access["audience"]) {
            Some(audience) => format!(", audiences = [{audience}]"),
            None => String::new(),
        };
        let advice = format!(
            "callers are not checked until gateway.toml has `public_url = {resource}` and \
             `access.issuers = [{{ issuer = {issuer}{audiences} }}]`"
        );
        self.warn_of_loss("mcpAccess", &advice);
        self.warn_of_unknown_keys(access, "mcpAccess.", &["mode", "issuer", "resource", "audience", "requiredScopes"]);
        if let Some(scopes) = to_setting(&access["requiredScopes"]) {
            let both = ["read", "write"].map(|kind| (kind.to_owned(), scopes.clone()));
            self.draft.settings.push(("scopes", Value::Table(both.into_iter().collect())));
        }
    }

    fn convert_auth(&mut self, auth: &Json) -> Result<(), McpgenError> {
        if auth.is_null() {
            return Ok(());
        }
        let (auth_type, keys) = match auth["type"].as_str() {
            Some("apiKey") => ("api_key", API_KEY_KEYS),
            Some("bearer") => ("bearer", BEARER_KEYS),
            Some("basic") => ("basic", BASIC_KEYS),
            Some("oauth2ClientCredentials") => ("client_credentials", OAUTH_KEYS),
            Some("oauth2TokenExchange") => ("token_exchange", OAUTH_KEYS),
            _ => return Err(McpgenError::UnknownAuthType(auth["type"].clone().into())),
        };
        let mut settings: KeyValues = vec![("type", auth_type.into())];
        for key in keys {
            let Some(mut value) = to_setting(&auth[key.mcpgen]) else { continue };
            let is_literal = !value.is_table();
            if is_literal && let Some(variable) = key.secret_variable {
                value = self.draft.variables.reference(variable);
                let advice = format!("a secret is never a literal, so it is read from {value}");
                self.warn_of_loss(&format!("upstreamAuthentication.{}", key.mcpgen), &advice);
            }
            settings.push((key.toolgate, value));
        }
        let known: Vec<_> = keys.iter().map(|key| key.mcpgen).chain(["type"]).collect();
        self.warn_of_unknown_keys(auth, "upstreamAuthentication.", &known);
        self.draft.auth =
            AuthTable { comment: "From `upstreamAuthentication`.".into(), settings, ..AuthTable::default() };
        Ok(())
    }

    /// Fills in what the draft's options leave open about the package.
    fn convert_package(&mut self, generation: &Json) {
        let package = &mut self.draft.package;
        if package.name.is_none() {
            package.name = generation["packageName"].as_str().map(str::to_owned);
        }
        if package.bin.is_none() {
            package.bin = generation["binName"].as_str().map(str::to_owned);
        }
        if package.transport.is_none() {
            package.transport = serde_json::from_value(generation["transports"][0].clone()).ok();
        }
        if !generation["transports"][1].is_null() {
            let advice = "a package has one default transport, and --transport picks the other";
            self.warn_of_loss("generation.transports", advice);
        }
        self.warn_of_unknown_keys(generation, "generation.", &["packageName", "binName", "transports"]);
    }

    fn convert_tools(&mut self, tools: &Json, table: &ToolTable) {
        let by_route: HashMap<_, _> = table.tools.iter().map(|tool| (tool.route.to_string(), &**tool)).collect();
        for (key, given) in members(tools) {
            let source = &given["sourceOperation"];
            let method = source["method"].as_str().unwrap_or_default().to_ascii_uppercase();
            let route = format!("{method} {}", source["path"].as_str().unwrap_or_default());
            match by_route.get(&route) {
                None => self.warn_of_loss(&format!("tools.{key}"), &format!("the spec has no {route}")),
                Some(tool) if self.draft.tool_settings.contains_key(&tool.name) => {
                    self.warn_of_loss(&format!("tools.{key}"), &format!("{route} already has a tool"));
                }
                Some(tool) => self.convert_tool(&format!("tools.{key}."), given, tool),
            }
        }
    }

    fn convert_tool(&mut self, prefix: &str, given: &Json, tool: &Tool) {
        let known = ["enabled", "name", "description", "risk", "sourceOperation", "bindings"];
        self.warn_of_unknown_keys(given, prefix, &known);
        if given["enabled"] == true {
            self.draft.enabled.insert(tool.name.clone());
        }
        let mut settings = KeyValues::new();
        if let Some(name) = self.convert_name(prefix, &given["name"], tool) {
            settings.push(("name", name.into()));
        }
        if let Some(description) = given["description"].as_str()
            && description != tool.summary
            && description != tool.shown_description()
        {
            settings.push(("description", description.into()));
        }
        if let Some(risk) = self.convert_risk(prefix, &given["risk"], tool) {
            settings.push(("risk", risk.name().into()));
        }
        let bindings = self.convert_bindings(prefix, &given["bindings"], tool);
        if !bindings.is_empty() {
            settings.push(("bind", bindings.into()));
        }
        self.draft.tool_settings.insert(tool.name.clone(), settings);
    }

    /// Returns the name to set, if the given one differs from the tool's and can be used.
    fn convert_name<'j>(&mut self, prefix: &str, given: &'j Json, tool: &Tool) -> Option<&'j str> {
        let name = given.as_str()?;
        if name == tool.name {
            return None;
        }
        if names::is_valid(name) && self.taken_names.insert(name.into()) {
            return Some(name);
        }
        self.warn_of_loss(&format!("{prefix}name"), &format!("`{name}` is taken or invalid; it is `{}`", tool.name));
        None
    }

    /// Returns the risk to set, if the given one is higher than the tool's. A lower one is only warned of.
    fn convert_risk(&mut self, prefix: &str, given: &Json, tool: &Tool) -> Option<Risk> {
        let own_name = tool.risk.name();
        let risk = match given.as_str() {
            Some("READ_ONLY") => Risk::Read,
            Some("WRITE") => Risk::Write,
            Some("DESTRUCTIVE") => Risk::Destructive,
            _ => {
                let advice = format!("it counts as {own_name}; limit the tool with `roles`");
                self.warn_of_loss(&format!("{prefix}risk"), &advice);
                return None;
            }
        };
        if risk > tool.risk {
            return Some(risk);
        }
        if risk < tool.risk {
            let advice = format!("it looks {own_name}; set `risk = \"{}\"` if it is not", risk.name());
            self.warn_of_loss(&format!("{prefix}risk"), &advice);
        }
        None
    }

    /// Returns the tool's `bind` table.
    fn convert_bindings(&mut self, prefix: &str, bindings: &Json, tool: &Tool) -> toml::Table {
        let arguments = arguments_by_words(tool);
        let mut bind = toml::Table::new();
        for (name, binding) in members(bindings) {
            let path = format!("{prefix}bindings.{name}");
            let Some(argument) = arguments.get(&text::words(name)) else {
                self.warn_of_loss(&path, "the tool has no such argument; a header can go under [headers]");
                continue;
            };
            if let Some(value) = to_setting(binding) {
                bind.insert(name.clone(), value);
            } else if binding["inputName"] != *argument {
                self.warn_of_loss(&path, &format!("the argument is named `{argument}`"));
            }
        }
        bind
    }

    fn warn_of_unknown_keys(&mut self, object: &Json, prefix: &str, known: &[&str]) {
        for (key, _) in members(object) {
            if !known.contains(&key.as_str()) {
                self.warn_of_loss(&format!("{prefix}{key}"), "it has no counterpart");
            }
        }
    }

    fn warn_of_loss(&mut self, path: &str, advice: &str) {
        self.draft.warnings.push(format!("`{path}` does not carry over: {advice}"));
    }
}

/// Returns the names of a tool's arguments and of its body's fields, by their words, so that `user_id` finds
/// `userId`. An argument wins over a field with the same words.
fn arguments_by_words(tool: &Tool) -> HashMap<Vec<String>, String> {
    let inputs = tool.inputs();
    let mut arguments = HashMap::new();
    for body in inputs.values().filter(|input| input.is_body()) {
        for field in body.fields().into_keys() {
            arguments.insert(text::words(field), format!("body.{field}"));
        }
    }
    for name in inputs.keys() {
        arguments.insert(text::words(name), (*name).to_owned());
    }
    arguments
}

/// Returns the members of an object. Any other value has none.
fn members(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flatten()
}

/// Converts a plain value, or a binding to anything but a tool's input, to the value of a setting.
fn to_setting(given: &Json) -> Option<Value> {
    match given {
        Json::Null => None,
        Json::String(text) => Some(text.as_str().into()),
        Json::Bool(_) | Json::Number(_) => Some(given.to_string().into()),
        Json::Array(items) => Some(Value::Array(items.iter().filter_map(to_setting).collect())),
        Json::Object(_) => match given["source"].as_str()? {
            "environment" | "secret" => given["name"].as_str().map(variable_reference),
            "static" => to_setting(&given["value"]),
            _ => None,
        },
    }
}

fn setting_or_ellipsis(given: &Json) -> String {
    match to_setting(given) {
        Some(value) => value.to_string(),
        None => "…".into(),
    }
}
