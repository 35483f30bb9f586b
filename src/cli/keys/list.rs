//! `toolgate keys list` prints the keys in gateway.toml, and whether each still works.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::{Value, json};

use super::blocks;
use crate::cli::error::Error;
use crate::cli::output;
use crate::cli::records::GatewayPlace;
use crate::cli::rewrite::TextFile;
use crate::config::{Environment, GATEWAY_FILE, KeyConfig, Setting};
use crate::store::Revocations;
use crate::text;

const COLUMNS: [&str; 7] = ["id", "status", "scopes", "org", "roles", "owner", "expires"];

pub fn run(directory: &Path, state: Option<PathBuf>, environment: &Environment, as_json: bool) -> Result<(), Error> {
    let file = directory.join(GATEWAY_FILE);
    let keys = blocks::read(&file, &TextFile::read(&file)?.content)?.access.keys.unwrap_or_default();
    let revocations = GatewayPlace::new(environment.clone(), directory, Some(file.clone()), state).revocations();
    if let Some(error) = revocations.file_error() {
        eprintln!("warning: a key that is shown as active may be revoked: {error}");
    }
    let mut rows = Vec::new();
    for key in &keys {
        let status = status(key, resolve_hash(&key.sha256, directory, environment), &revocations);
        rows.push(json!({
            "id": key.id, "status": status, "scopes": key.scopes, "org": key.org, "roles": key.roles,
            "owner": key.owner, "expires": key.expires,
        }));
    }
    if rows.is_empty() && !as_json {
        eprintln!("{} has no keys. `toolgate keys create` adds one.", file.display());
        return Ok(());
    }
    Ok(output::summary(as_json, &json!({"keys": rows}), &table(&rows))?)
}

/// Returns a key's hash, unless it is malformed, or in a variable or a file that is missing here.
fn resolve_hash(setting: &Setting, directory: &Path, environment: &Environment) -> Option<[u8; 32]> {
    let hex = match setting {
        Setting::Literal(hex) => hex.clone(),
        Setting::Env { env } => environment.get(env)?,
        Setting::File { file } => std::fs::read_to_string(directory.join(file)).ok()?,
    };
    text::from_hex(hex.trim())
}

fn status(key: &KeyConfig, hash: Option<[u8; 32]>, revocations: &Revocations) -> &'static str {
    if key.revoked || hash.is_some_and(|hash| revocations.contains(&hash)) {
        return "revoked";
    }
    if key.expires.is_some_and(|end| end.0 <= SystemTime::now()) {
        return "expired";
    }
    if hash.is_some() { "active" } else { "unresolved" }
}

/// Writes the rows in aligned columns, below a heading.
fn table(rows: &[Value]) -> String {
    let mut cells = vec![COLUMNS.map(str::to_uppercase)];
    for row in rows {
        cells.push(COLUMNS.map(|column| cell(&row[column])));
    }
    let widths: [usize; COLUMNS.len()] =
        std::array::from_fn(|column| cells.iter().map(|row| row[column].chars().count()).max().unwrap_or_default());
    let mut lines = Vec::new();
    for row in &cells {
        let padded: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        lines.push(padded.join("  ").trim_end().to_owned());
    }
    lines.join("\n")
}

fn cell(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) if !items.is_empty() => {
            items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(",")
        }
        _ => "-".into(),
    }
}
