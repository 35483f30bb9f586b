//! `toolgate keys list`.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::{Value, json};

use super::blocks;
use crate::cli::error::Error;
use crate::cli::rewrite::Text;
use crate::cli::{output, sources};
use crate::config::{Environment, GATEWAY_FILE, KeyConfig, Setting};
use crate::store::Revocations;
use crate::text;

const COLUMNS: [&str; 7] = ["id", "status", "scopes", "org", "roles", "owner", "expires"];

pub fn run(directory: &Path, state: Option<PathBuf>, environment: &Environment, as_json: bool) -> Result<(), Error> {
    let file = directory.join(GATEWAY_FILE);
    let keys = blocks::read(&file, &Text::read(&file)?.content)?.access.keys.unwrap_or_default();
    let revocations = sources::state_directory(state, environment, directory).map(|state| Revocations::open(&state));
    let revocations = revocations.transpose().map_err(Error::Failed)?.unwrap_or_default();
    let row = |key: &KeyConfig| {
        let KeyConfig { id, scopes, org, roles, owner, expires, .. } = key;
        let status = status(key, hash(&key.sha256, directory, environment), &revocations);
        json!({"id": id, "status": status, "scopes": scopes, "org": org, "roles": roles, "owner": owner, "expires": expires})
    };
    let rows: Vec<_> = keys.iter().map(row).collect();
    if rows.is_empty() && !as_json {
        eprintln!("{} has no keys. `toolgate keys create` adds one.", file.display());
        return Ok(());
    }
    Ok(output::summary(as_json, &json!({"keys": rows}), &table(&rows))?)
}

fn hash(setting: &Setting, directory: &Path, environment: &Environment) -> Option<[u8; 32]> {
    let hex = match setting {
        Setting::Literal(hex) => hex.clone(),
        Setting::Env { env } => environment.get(env)?,
        Setting::File { file } => std::fs::read_to_string(directory.join(file)).ok()?,
    };
    text::from_hex(hex.trim())
}

fn status(key: &KeyConfig, hash: Option<[u8; 32]>, revocations: &Revocations) -> &'static str {
    match hash {
        _ if key.revoked => "revoked",
        Some(hash) if revocations.holds(&hash) => "revoked",
        _ if key.expires.is_some_and(|end| end.0 <= SystemTime::now()) => "expired",
        Some(_) => "active",
        None => "unresolved",
    }
}

fn table(rows: &[Value]) -> String {
    let cell = |value: &Value| match value {
        Value::String(text) => text.clone(),
        Value::Array(items) if !items.is_empty() => {
            items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(",")
        }
        _ => "-".into(),
    };
    let mut lines = vec![COLUMNS.map(str::to_uppercase)];
    lines.extend(rows.iter().map(|row| COLUMNS.map(|column| cell(&row[column]))));
    let widths: [usize; COLUMNS.len()] =
        std::array::from_fn(|n| lines.iter().map(|line| line[n].chars().count()).max().unwrap_or_default());
    let padded = |line: &[String; COLUMNS.len()]| {
        let cells: Vec<_> = line.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };
    lines.iter().map(padded).collect::<Vec<_>>().join("\n")
}
