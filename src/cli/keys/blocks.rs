//! The `[[access.keys]]` blocks in the text of gateway.toml.

use std::path::Path;

use toml_edit::{DocumentMut, Item, Table, TableLike, value};

use crate::access::KEY_PREFIX;
use crate::cli::error::Error;
use crate::cli::sources;
use crate::config::{GatewayConfig, Source};
use crate::diagnostic::nearest;

/// A file with mistakes is not edited, because the gateway would not take the edit up.
pub fn read(file: &Path, text: &str) -> Result<GatewayConfig, Error> {
    sources::parse_config(&Source::new(file.display().to_string(), text))
}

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

/// The block stays, so that revoking the last key leaves the gateway secured.
pub fn revoke(file: &Path, text: &str, id: &str) -> Result<String, Error> {
    let keys = read(file, text)?.access.keys.unwrap_or_default();
    if keys.iter().all(|key| key.id != id) {
        let hint = nearest(id, keys.iter().map(|key| &*key.id)).map(|near| format!("; did you mean `{near}`?"));
        return Err(Error::Failed(match id.starts_with(KEY_PREFIX) {
            true => "give the key's id, not the key; `toolgate keys list` shows the ids".into(),
            false => format!("{} has no key `{id}`{}", file.display(), hint.unwrap_or_default()),
        }));
    }
    let mut document = document(text)?;
    for (n, _) in keys.iter().enumerate().filter(|(_, key)| key.id == id && !key.revoked) {
        document["access"]["keys"][n].as_table_like_mut().into_iter().for_each(mark_revoked);
    }
    Ok(document.to_string())
}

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
