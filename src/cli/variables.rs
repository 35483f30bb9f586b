//! An API's config as plain TOML, and the variables that it refers to.

use std::collections::BTreeMap;

use toml::{Table, Value};

use super::error::Error;
use super::sources;
use crate::config::{ApiConfig, Source};
use crate::source::Pair;
use crate::upstream::login;

pub struct Variable {
    /// The dotted key that refers to it.
    pub setting: String,
    pub is_secret: bool,
    pub is_required: bool,
}

/// A lone spec has the config that serves its reads.
pub fn read_config(pair: &Pair) -> Result<(Source, ApiConfig, Table), Error> {
    let (name, text) = match &pair.config {
        Some(file) => (file.display().to_string(), sources::read_text(file)?),
        None => (String::new(), "expose = \"read\"".into()),
    };
    let (table, source) = (text.parse().unwrap_or_default(), Source::new(name, text));
    sources::parse_config(&source).map(|config| (source, config, table))
}

/// Calls `visit` with each `{ env = … }` and `{ file = … }`, and the keys that lead to it.
pub fn each_reference(table: &mut Table, way: &[&str], visit: &mut dyn FnMut(&[&str], &mut Table)) {
    // In these, `env` or `file` is a name of the API's own.
    let is_map = matches!(way, [] | ["headers" | "bind" | "server_variables" | "tools"] | ["tools", _, "bind"]);
    if !is_map && table.len() == 1 && ["env", "file"].iter().any(|key| table.get(*key).is_some_and(Value::is_str)) {
        return visit(way, table);
    }
    for (key, value) in table {
        if let Value::Table(inner) = value {
            each_reference(inner, &[way, &[key]].concat(), visit);
        }
    }
}

pub fn of(api: &str, config: &Table) -> BTreeMap<String, Variable> {
    let auth = config.get("auth");
    let is_login = auth.and_then(|auth| auth.get("type")?.as_str()) == Some("login");
    let mut variables = BTreeMap::new();
    if is_login && auth.and_then(|auth| auth.get("token")).is_none() {
        let variable = Variable { setting: "auth.token".into(), is_secret: true, is_required: false };
        variables.insert(login::default_variable(api), variable);
    }
    each_reference(&mut config.clone(), &[], &mut |way, reference| {
        let is_address = way.last().is_some_and(|key| key.ends_with("_url") || *key == "client_id");
        let variable = Variable {
            setting: way.join("."),
            is_secret: matches!(way, ["auth" | "headers", ..]) && !is_address,
            is_required: !(is_login && way == ["auth", "token"]),
        };
        variables.extend(reference.get("env").and_then(Value::as_str).map(|name| (name.to_owned(), variable)));
    });
    variables
}
