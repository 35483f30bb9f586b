//! Finds the environment variables that an API's config refers to, which whoever runs the API must set.

use std::collections::BTreeMap;

use toml::{Table, Value};

use crate::config::secret_literals::{self, Suspicion};
use crate::upstream::login;

/// What a config uses an environment variable for.
pub struct Variable {
    /// The dotted key that refers to the variable.
    pub setting: String,
    pub is_secret: bool,
    pub is_required: bool,
}

/// Returns the variables of a config as it was written, by their names.
pub fn in_config(api: &str, config: &Table) -> BTreeMap<String, Variable> {
    let auth = config.get("auth");
    let is_login = auth.and_then(|auth| auth.get("type")?.as_str()) == Some("login");
    let mut variables = BTreeMap::new();
    if is_login && auth.and_then(|auth| auth.get("token")).is_none() {
        let variable = Variable { setting: "auth.token".into(), is_secret: true, is_required: false };
        variables.insert(login::default_variable(api), variable);
    }
    each_reference(&mut config.clone(), &[], &mut |path, reference| {
        let Some(name) = reference.get("env").and_then(Value::as_str) else { return };
        let is_public = path.last().is_some_and(|key| key.ends_with("_url") || *key == "client_id");
        let variable = Variable {
            setting: path.join("."),
            is_secret: is_credential(path) && !is_public,
            is_required: !(is_login && path == ["auth", "token"]),
        };
        variables.insert(name.to_owned(), variable);
    });
    variables
}

/// Returns whether the setting at this path carries a credential.
fn is_credential(path: &[&str]) -> bool {
    match path {
        ["auth" | "extra_credentials" | "headers", ..] => true,
        ["bind", name] | ["tools", _, "bind", name] => secret_literals::judge(name, "") == Suspicion::Likely,
        _ => false,
    }
}

/// Calls `visit` with the key path and the table of each `{ env = … }` and `{ file = … }` in `table`,
/// which stands at `path` in its config.
pub(super) fn each_reference(table: &mut Table, path: &[&str], visit: &mut dyn FnMut(&[&str], &mut Table)) {
    // In these tables, a key `env` or `file` is a name of the API's own.
    let has_free_keys = matches!(
        path,
        [] | ["headers" | "bind" | "server_variables" | "tools"] | ["tools", _, "bind"] | ["mcp", "env"]
    );
    let has_reference_key = ["env", "file"].iter().any(|key| table.get(*key).is_some_and(Value::is_str));
    if !has_free_keys && table.len() == 1 && has_reference_key {
        visit(path, table);
        return;
    }
    for (key, value) in table {
        let path = [path, &[key]].concat();
        match value {
            Value::Table(inner) => each_reference(inner, &path, visit),
            Value::Array(items) => {
                for item in items.iter_mut().filter_map(Value::as_table_mut) {
                    each_reference(item, &path, visit);
                }
            }
            _ => {}
        }
    }
}
