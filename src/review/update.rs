//! Brings a config that a person keeps in line with a newer spec, and leaves the rest of its text alone.

use std::collections::{BTreeSet, HashSet};

use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::draft::{ConfigDraft, DraftError};
use super::toml_text::write_tool;
use crate::config::ApiConfig;
use crate::text::count;
use crate::tool::{Tool, ToolTable};

const USE_TABLES: &str = "write `tools` as [tools.<name>] tables";

/// A config, and what a newer spec means for it.
pub struct ConfigUpdate<'a> {
    pub config: &'a ApiConfig,
    /// Every operation of the newer spec, as if it were enabled.
    pub table: &'a ToolTable,
    /// The tools that the config serves. They get no new table, because a disabled one would withdraw them.
    pub served: HashSet<&'a str>,
    /// The names in `config` that no operation has any more.
    pub vanished: BTreeSet<&'a str>,
    /// How the config is to name the newer spec, if that is another file.
    pub spec: Option<&'a str>,
}

/// Why a config cannot be updated.
#[derive(Debug, thiserror::Error)]
pub enum UpdateError {
    #[error("the config is not valid TOML")]
    NotToml,
    #[error(
        "the spec no longer has `{tool}`; if it was renamed, `expose` would serve it without its rules, \
         so rename or remove its entry first"
    )]
    PossiblyRenamed { tool: String },
    #[error("the entry of `{tool}` cannot be commented out; {USE_TABLES}")]
    InlineTools { tool: String },
    #[error("{0}; {USE_TABLES}")]
    Invalid(DraftError),
}

impl<'a> ConfigUpdate<'a> {
    /// Updates `toml`, which is the text of the config. It comments out the tables of vanished tools, and adds a
    /// disabled one for each new tool.
    pub fn apply(&self, toml: &str) -> Result<ConfigDraft, UpdateError> {
        let keys = self.config.tools.keys().map(String::as_str);
        let vanished_keys: Vec<_> = keys.filter(|key| self.vanished.contains(key)).collect();
        let (served_tools, new_tools): (Vec<_>, Vec<_>) =
            self.tools_without_table().into_iter().partition(|tool| self.served.contains(tool.name.as_str()));
        if let Some(tool) = vanished_keys.first()
            && !served_tools.is_empty()
        {
            return Err(UpdateError::PossiblyRenamed { tool: (*tool).to_owned() });
        }

        let mut text = comment_out(toml, &vanished_keys)?;
        if let Some(spec) = self.spec {
            text = with_spec(&text, spec)?;
        }
        if !new_tools.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        for tool in &new_tools {
            write_tool(&mut text, tool, false, &[]);
        }
        // The file's own line ends are kept, which the editor of TOML does not do.
        if toml.contains("\r\n") {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }

        let warnings = self.warnings(&vanished_keys, served_tools.len());
        let draft = ConfigDraft { toml: text, operations: new_tools.len(), warnings, ..ConfigDraft::default() };
        draft.check().map_err(UpdateError::Invalid)?;
        Ok(draft)
    }

    /// Returns the tools of the newer spec that have no `[tools.<name>]` table in the config.
    fn tools_without_table(&self) -> Vec<&'a Tool> {
        let mut configured = HashSet::new();
        for (key, settings) in &self.config.tools {
            if !self.vanished.contains(key.as_str()) {
                configured.insert(settings.name.as_ref().unwrap_or(key));
            }
        }
        self.table.tools.iter().map(|tool| &**tool).filter(|tool| !configured.contains(&tool.name)).collect()
    }

    fn warnings(&self, vanished_keys: &[&str], served_without_table: usize) -> Vec<String> {
        let mut warnings = Vec::new();
        for key in vanished_keys {
            warnings.push(format!("the spec no longer has `{key}`, so its entry is commented out"));
        }
        for name in &self.config.exclude {
            if self.vanished.contains(name.as_str()) {
                let advice = "take it out of `exclude`, or the config will not load";
                warnings.push(format!("the spec no longer has `{name}`: {advice}"));
            }
        }
        if served_without_table > 0 {
            let operations = count(served_without_table, "operation");
            warnings.push(format!("the config already serves {operations} with no entry, and that stays so"));
        }
        warnings
    }
}

/// Makes a comment of each line that belongs to the table of one of these tools.
fn comment_out(toml: &str, names: &[&str]) -> Result<String, UpdateError> {
    let document = DeTable::parse(toml).map_err(|_| UpdateError::NotToml)?;
    let Some(first_name) = names.first() else { return Ok(toml.into()) };
    let Some(tools) = document.get_ref().get("tools") else { return Ok(toml.into()) };
    if toml[tools.span()].starts_with('{') {
        return Err(UpdateError::InlineTools { tool: (*first_name).to_owned() });
    }

    let mut marked_bytes = vec![false; toml.len()];
    if let Some(tools) = tools.get_ref().as_table() {
        for (key, value) in tools {
            if names.contains(&&**key.get_ref()) {
                mark_bytes(key, value, &mut marked_bytes);
            }
        }
    }
    Ok(comment_out_marked(toml, &marked_bytes))
}

/// Returns a config with its `spec` commented out, so that every other key keeps its line.
pub fn without_spec(toml: &str) -> Result<String, UpdateError> {
    let document = DeTable::parse(toml).map_err(|_| UpdateError::NotToml)?;
    let mut marked_bytes = vec![false; toml.len()];
    if let Some((key, value)) = document.get_ref().get_key_value("spec") {
        mark_bytes(key, value, &mut marked_bytes);
    }
    Ok(comment_out_marked(toml, &marked_bytes))
}

/// Makes a comment of each line that has a marked byte.
fn comment_out_marked(toml: &str, marked_bytes: &[bool]) -> String {
    let mut text = String::new();
    let mut start = 0;
    for line in toml.split_inclusive('\n') {
        let end = start + line.len();
        if marked_bytes[start..end].contains(&true) {
            text.push_str("# ");
        }
        text.push_str(line);
        start = end;
    }
    text
}

/// Marks the bytes in which a key, its value and all below it are written.
fn mark_bytes(key: &Spanned<DeString<'_>>, value: &Spanned<DeValue<'_>>, marked_bytes: &mut [bool]) {
    marked_bytes[key.span()].fill(true);
    marked_bytes[value.span()].fill(true);
    if let Some(table) = value.get_ref().as_table() {
        for (key, value) in table {
            mark_bytes(key, value, marked_bytes);
        }
    }
}

/// Sets `spec`, and keeps the spaces and the comment around its value.
fn with_spec(toml: &str, spec: &str) -> Result<String, UpdateError> {
    let mut document: toml_edit::DocumentMut = toml.parse().map_err(|_| UpdateError::NotToml)?;
    let mut value = toml_edit::Value::from(spec);
    if let Some(old) = document.get("spec").and_then(toml_edit::Item::as_value) {
        *value.decor_mut() = old.decor().clone();
    }
    document["spec"] = value.into();
    Ok(document.to_string())
}
