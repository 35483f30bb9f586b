//! Adds a server to the TOML settings of Codex, and keeps their comments and order.

use serde_json::{Value, json};
use toml_edit::{Array, DocumentMut, Item, Table};

use super::edit_error::EditError;

const SECTION: &str = "mcp_servers";

/// Returns `text` with `entry` as the server `name`.
pub fn with_entry(text: &str, name: &str, entry: &Value, may_replace: bool) -> Result<String, EditError> {
    let mut document: DocumentMut = text.parse().map_err(|error| EditError::InvalidToml(Box::new(error)))?;
    let settings: toml::Table = text.parse().unwrap_or_default();
    if let Some(old) = settings.get(SECTION).and_then(|servers| servers.get(name)) {
        if json!(old) == *entry {
            return Ok(text.into());
        }
        if !may_replace {
            return Err(EditError::NameTaken);
        }
    }
    // A section that is new gets no heading of its own.
    let mut new_section = Table::new();
    new_section.set_implicit(true);
    let servers = document.entry(SECTION).or_insert(Item::Table(new_section));
    let table = to_table(entry);
    let item = if servers.is_value() { toml_edit::value(table.into_inline_table()) } else { Item::Table(table) };
    servers.as_table_like_mut().ok_or(EditError::SectionNotATable(SECTION))?.insert(name, item);
    Ok(document.to_string())
}

/// Converts an entry, whose values are all strings or lists of strings.
fn to_table(entry: &Value) -> Table {
    let mut table = Table::new();
    let Some(members) = entry.as_object() else { return table };
    for (key, value) in members {
        let item = match value.as_array() {
            Some(items) => toml_edit::value(Array::from_iter(items.iter().filter_map(Value::as_str))),
            None => toml_edit::value(value.as_str().unwrap_or_default()),
        };
        table.insert(key, item);
    }
    table
}
