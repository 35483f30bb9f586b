//! Reads and edits the `[[access.keys]]` blocks in the text of gateway.toml.

use std::path::Path;

use toml_edit::{DocumentMut, Item, Table, TableLike, value};

use crate::access::KEY_PREFIX;
use crate::cli::config_files;
use crate::cli::error::Error;
use crate::config::{GatewayConfig, Source};
use crate::diagnostic::nearest;
use crate::source;

/// Parses the text of gateway.toml, and fails with all of its mistakes.
pub fn read(file: &Path, text: &str) -> Result<GatewayConfig, Error> {
    config_files::parse_config(&Source::new(file.display().to_string(), text))
}

/// Returns the text with one more key, written in the form that the file already uses.
pub fn add(text: &str, block: Table) -> Result<String, Error> {
    let mut document = document(text)?;
    let is_inline = document
        .get("access")
        .is_some_and(|access| access.is_value() || access.get("keys").is_some_and(Item::is_value));
    if !is_inline {
        // toml_edit would put a new table above the comments that end the file.
        let gap = if text.is_empty() || text.ends_with("\n\n") { "" } else { "\n" };
        let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        return Ok(format!("{text}{line_end}{gap}[[access.keys]]\n{block}"));
    }
    if let Some(keys) = document["access"]["keys"].or_insert(value(toml_edit::Array::new())).as_array_mut() {
        keys.push(block.into_inline_table());
    }
    Ok(document.to_string())
}

/// Returns the text with a key marked as revoked. The block stays, so that revoking the last key
/// leaves the gateway secured. Mistakes elsewhere do not matter, since a gateway heeds the mark all the same.
pub fn revoke(file: &Path, text: &str, id: &str) -> Result<String, Error> {
    let mut known_ids = Vec::new();
    if let Ok(mut document) = document(text) {
        for block in key_blocks(&mut document) {
            let Some(known_id) = block.get("id").and_then(Item::as_str).map(String::from) else { continue };
            if known_id == id {
                mark_revoked(block);
            }
            known_ids.push(known_id);
        }
        if known_ids.iter().any(|known_id| known_id == id) {
            return Ok(document.to_string());
        }
    }
    source::mark_revoked(text, id).ok_or_else(|| unknown_key(file, id, &known_ids))
}

fn key_blocks(document: &mut DocumentMut) -> Vec<&mut dyn TableLike> {
    let access = document.as_table_mut().get_mut("access").and_then(Item::as_table_like_mut);
    let mut blocks = Vec::<&mut dyn TableLike>::new();
    match access.and_then(|access| access.get_mut("keys")) {
        Some(Item::ArrayOfTables(tables)) => {
            for table in tables.iter_mut() {
                blocks.push(table);
            }
        }
        Some(Item::Value(toml_edit::Value::Array(items))) => {
            for table in items.iter_mut().filter_map(toml_edit::Value::as_inline_table_mut) {
                blocks.push(table);
            }
        }
        _ => {}
    }
    blocks
}

fn unknown_key(file: &Path, id: &str, known_ids: &[String]) -> Error {
    // A key that was given in place of its id is a secret, and is not repeated.
    if id.starts_with(KEY_PREFIX) {
        return Error::Failed("give the key's id, not the key; `toolgate keys list` shows the ids".into());
    }
    let hint = nearest(id, known_ids.iter().map(String::as_str)).map(|near| format!("; did you mean `{near}`?"));
    Error::Failed(format!("{} has no key `{id}`{}", file.display(), hint.unwrap_or_default()))
}

/// Sets `revoked = true`, and keeps any comment on an earlier value.
fn mark_revoked(block: &mut dyn TableLike) {
    let mut mark = toml_edit::Value::from(true);
    if let Some(old) = block.get("revoked").and_then(Item::as_value) {
        *mark.decor_mut() = old.decor().clone();
    }
    *block.entry("revoked").or_insert(Item::None) = Item::Value(mark);
}

fn document(text: &str) -> Result<DocumentMut, Error> {
    text.parse().map_err(|error: toml_edit::TomlError| Error::Failed(error.message().into()))
}
