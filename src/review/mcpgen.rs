//! The `mcp.config.json` of mcpgen as a draft. Whatever has no counterpart becomes a warning.

use std::collections::{HashMap, HashSet};

use serde_json::{Value as Json, json};
use toml::Value;

use super::draft::{Draft, DraftOptions, Entries, Sheet, reference};
use super::risk_name;
use crate::config::{Risk, TransportName};
use crate::text;
use crate::tool::{Tool, ToolTable};

/// `table` holds every operation of the spec that `json` was made from.
pub fn convert(json: &str, table: &ToolTable, options: &DraftOptions) -> Result<Draft, String> {
    let config = parse(json)?;
    let mut converter = Converter {
        sheet: Sheet::new(table, options)?,
        names: table.tools.iter().map(|tool| tool.name.clone()).collect(),
    };
    let known =
        ["$schema", "schemaVersion", "project", "api", "mcpAccess", "upstreamAuthentication", "tools", "generation"];
    converter.report_others(&config, "", &known);
    converter.report_others(&config["project"], "project.", &["name"]);
    converter.report_others(&config["api"], "api.", &["baseUrl"]);
    converter.sheet.base_url = setting(&config["api"]["baseUrl"]);
    converter.access(&config["mcpAccess"]);
    converter.auth(&config["upstreamAuthentication"])?;
    converter.package(&config["generation"]);

    let by_route: HashMap<_, _> = table.tools.iter().map(|tool| (tool.route.to_string(), &**tool)).collect();
    for (key, given) in members(&config["tools"]) {
        let part = |key| given["sourceOperation"][key].as_str().unwrap_or_default();
        let route = format!("{} {}", part("method").to_ascii_uppercase(), part("path"));
        match by_route.get(route.as_str()) {
            Some(tool) if !converter.sheet.rules.contains_key(&tool.name) => converter.tool(key, given, tool),
            Some(_) => converter.lose(&format!("tools.{key}"), &format!("{route} already has a tool")),
            None => converter.lose(&format!("tools.{key}"), &format!("the spec has no {route}")),
        }
    }
    converter.sheet.write(table, options)
}

/// As much of its spec as `json` tells, to convert it by where the spec itself is not at hand.
pub fn outline(json: &str) -> Result<Json, String> {
    let config = parse(json)?;
    let mut spec = json!({"openapi": "3.1.0", "info": {"title": config["project"]["name"]}, "paths": {}});
    for (_, given) in members(&config["tools"]) {
        let source = &given["sourceOperation"];
        let Some((method, path)) = source["method"].as_str().zip(source["path"].as_str()) else { continue };
        let location = |name| if path.contains(&format!("{{{name}}}")) { "path" } else { "query" };
        let parameters = members(&given["bindings"]).map(|(name, _)| json!({"name": name, "in": location(name)}));
        spec["paths"][path][method.to_ascii_lowercase()] =
            json!({"operationId": source["operationId"], "parameters": Vec::from_iter(parameters)});
    }
    Ok(spec)
}

fn parse(json: &str) -> Result<Json, String> {
    let config: Json = serde_json::from_str(json).map_err(|error| format!("it is not JSON: {error}"))?;
    if config["schemaVersion"] != "1.0" || !config["tools"].is_object() {
        return Err("it is not a config of mcpgen: that has `tools`, and \"1.0\" as `schemaVersion`".into());
    }
    Ok(config)
}

struct Converter {
    sheet: Sheet,
    /// Of tools, as generated or as given so far.
    names: HashSet<String>,
}

impl Converter {
    fn access(&mut self, access: &Json) {
        if access["mode"] != "oauth2" {
            return;
        }
        let shown = |key| setting(&access[key]).map_or_else(|| "…".into(), |value| value.to_string());
        let audiences = setting(&access["audience"]).map(|audience| format!(", audiences = [{audience}]"));
        let (resource, issuer, audiences) = (shown("resource"), shown("issuer"), audiences.unwrap_or_default());
        let advice = format!(
            "callers are not checked until gateway.toml has `public_url = {resource}` and \
             `access.issuers = [{{ issuer = {issuer}{audiences} }}]`"
        );
        self.lose("mcpAccess", &advice);
        self.report_others(access, "mcpAccess.", &["mode", "issuer", "resource", "audience", "requiredScopes"]);
        if let Some(scopes) = setting(&access["requiredScopes"]) {
            let both = ["read", "write"].map(|kind| (kind.to_owned(), scopes.clone()));
            self.sheet.settings.push(("scopes", Value::Table(both.into_iter().collect())));
        }
    }

    fn auth(&mut self, auth: &Json) -> Result<(), String> {
        const OAUTH: &[(&str, &str)] = &[
            ("tokenUrl", "token_url"),
            ("clientId", "client_id"),
            ("clientSecret", "client_secret"),
            ("audience", "audience"),
            ("scopes", "scopes"),
        ];
        let (kind, keys): (_, &[_]) = match auth["type"].as_str() {
            None if auth.is_null() => return Ok(()),
            Some("apiKey") => ("api_key", &[("in", "in"), ("name", "name"), ("value", "value")]),
            Some("bearer") => ("bearer", &[("token", "token")]),
            Some("basic") => ("basic", &[("username", "username"), ("password", "password")]),
            Some("oauth2ClientCredentials") => ("client_credentials", OAUTH),
            Some("oauth2TokenExchange") => ("token_exchange", OAUTH),
            _ => return Err(format!("`upstreamAuthentication` has the unknown type {}", auth["type"])),
        };
        let mut entries: Entries = vec![("type", kind.into())];
        for &(theirs, ours) in keys {
            let Some(mut value) = setting(&auth[theirs]) else { continue };
            if ["value", "token", "password", "client_secret"].contains(&ours) && !value.is_table() {
                value =
                    self.sheet.variable(&if ours == "value" { "API_KEY".into() } else { ours.to_ascii_uppercase() });
                let advice = format!("a secret is never a literal, so it is read from {value}");
                self.lose(&format!("upstreamAuthentication.{theirs}"), &advice);
            }
            entries.push((ours, value));
        }
        let known: Vec<_> = keys.iter().map(|(theirs, _)| *theirs).chain(["type"]).collect();
        self.report_others(auth, "upstreamAuthentication.", &known);
        (self.sheet.auth, self.sheet.auth_comment) = (entries, "From `upstreamAuthentication`.".into());
        Ok(())
    }

    /// What the wishes say of the package wins.
    fn package(&mut self, generation: &Json) {
        let (package, text_at) = (&mut self.sheet.package, |key| generation[key].as_str().map(str::to_owned));
        package.name = package.name.take().or_else(|| text_at("packageName"));
        package.bin = package.bin.take().or_else(|| text_at("binName"));
        let first: Option<TransportName> = serde_json::from_value(generation["transports"][0].clone()).ok();
        package.transport = package.transport.or(first);
        if !generation["transports"][1].is_null() {
            self.lose("generation.transports", "a package has one default transport, and --transport picks the other");
        }
        self.report_others(generation, "generation.", &["packageName", "binName", "transports"]);
    }

    fn tool(&mut self, key: &str, given: &Json, tool: &Tool) {
        let (at, mut rule) = (format!("tools.{key}."), Entries::new());
        self.report_others(given, &at, &["enabled", "name", "description", "risk", "sourceOperation", "bindings"]);
        self.sheet.enabled.extend((given["enabled"] == true).then(|| tool.name.clone()));
        match given["name"].as_str().filter(|name| *name != tool.name) {
            Some(name) if Tool::can_be_named(name) && self.names.insert(name.into()) => {
                rule.push(("name", name.into()))
            }
            Some(name) => {
                self.lose(&format!("{at}name"), &format!("`{name}` is taken or invalid; it is `{}`", tool.name))
            }
            None => {}
        }
        let is_own = |text: &&str| *text != tool.summary && *text != tool.shown_description();
        rule.extend(given["description"].as_str().filter(is_own).map(|text| ("description", text.into())));
        let risk = match given["risk"].as_str() {
            Some("READ_ONLY") => Risk::Read,
            Some("WRITE") => Risk::Write,
            Some("DESTRUCTIVE") => Risk::Destructive,
            _ => {
                let advice = format!("it counts as {}; limit the tool with `roles`", risk_name(tool.risk));
                self.lose(&format!("{at}risk"), &advice);
                tool.risk
            }
        };
        if risk < tool.risk {
            let (ours, theirs) = (risk_name(tool.risk), risk_name(risk));
            self.lose(&format!("{at}risk"), &format!("it looks {ours}; set `risk = \"{theirs}\"` if it is not"));
        }
        rule.extend((risk > tool.risk).then(|| ("risk", risk_name(risk).into())));
        let bound = self.bindings(&at, &given["bindings"], tool);
        rule.extend((!bound.is_empty()).then(|| ("bind", bound.into())));
        self.sheet.rules.insert(tool.name.clone(), rule);
    }

    fn bindings(&mut self, at: &str, bindings: &Json, tool: &Tool) -> toml::Table {
        let inputs = tool.inputs();
        let fields = inputs.values().filter(|input| input.is_body()).flat_map(|body| body.fields().into_keys());
        let mut arguments: HashMap<_, _> = fields.map(|field| (text::words(field), format!("body.{field}"))).collect();
        arguments.extend(inputs.keys().map(|name| (text::words(name), (*name).to_owned())));

        let mut bound = toml::Table::new();
        for (name, binding) in members(bindings) {
            let at = format!("{at}bindings.{name}");
            match (arguments.get(&text::words(name)), setting(binding)) {
                (None, _) => self.lose(&at, "the tool has no such argument; a header can go under [headers]"),
                (Some(_), Some(value)) => _ = bound.insert(name.clone(), value),
                (Some(ours), None) if binding["inputName"] == *ours => {}
                (Some(ours), None) => self.lose(&at, &format!("the argument is named `{ours}`")),
            }
        }
        bound
    }

    fn report_others(&mut self, object: &Json, at: &str, known: &[&str]) {
        for (key, _) in members(object).filter(|(key, _)| !known.contains(&key.as_str())) {
            self.lose(&format!("{at}{key}"), "it has no counterpart");
        }
    }

    fn lose(&mut self, what: &str, advice: &str) {
        self.sheet.warnings.push(format!("`{what}` does not carry over: {advice}"));
    }
}

fn members(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flatten()
}

/// A plain value, or a binding to anything but a tool's input.
fn setting(given: &Json) -> Option<Value> {
    match given {
        Json::Null => None,
        Json::String(text) => Some(text.as_str().into()),
        Json::Bool(_) | Json::Number(_) => Some(given.to_string().into()),
        Json::Array(items) => Some(Value::Array(items.iter().filter_map(setting).collect())),
        Json::Object(_) => match given["source"].as_str()? {
            "environment" | "secret" => given["name"].as_str().map(reference),
            "static" => setting(&given["value"]),
            _ => None,
        },
    }
}
