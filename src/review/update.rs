//! Brings a config that a person keeps in line with a newer spec, and leaves the rest of its text alone.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::draft::{Draft, write_tool};
use crate::config::ApiConfig;
use crate::text::count;
use crate::tool::ToolTable;

const NOT_TOML: &str = "the config is not valid TOML";
const USE_TABLES: &str = "write `tools` as [tools.<name>] tables";

pub struct Update<'a> {
    pub config: &'a ApiConfig,
    /// Every operation of the newer spec, as if enabled.
    pub table: &'a ToolTable,
    /// These tools get no entry, because a disabled one would withdraw them.
    pub served: HashSet<&'a str>,
    /// The names in `config` that no operation has any more.
    pub vanished: BTreeSet<&'a str>,
    /// How the config is to name the newer spec, if that is another file.
    pub spec: Option<&'a str>,
}

impl Update<'_> {
    /// `toml` is the text of the config.
    pub fn apply(&self, toml: &str) -> Result<Draft, String> {
        let (gone, rules): (Vec<_>, Vec<_>) =
            self.config.tools.iter().partition(|(key, _)| self.vanished.contains(key.as_str()));
        let gone: Vec<_> = gone.into_iter().map(|(key, _)| key.as_str()).collect();
        let ruled: HashSet<_> = rules.into_iter().map(|(key, rule)| rule.name.as_ref().unwrap_or(key)).collect();
        let unruled = self.table.tools.iter().filter(|tool| !ruled.contains(&tool.name));
        let (kept, new): (Vec<_>, Vec<_>) = unruled.partition(|tool| self.served.contains(tool.name.as_str()));

        if let (Some(lost), false) = (gone.first(), kept.is_empty()) {
            return Err(format!(
                "the spec no longer has `{lost}`; if it was renamed, `expose` would serve it without its rules, so rename or remove its entry first"
            ));
        }
        let mut text = comment_out(toml, &gone)?;
        if let Some(spec) = self.spec {
            text = with_spec(&text, spec)?;
        }
        if !new.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        new.iter().for_each(|tool| write_tool(&mut text, tool, false, &[]));
        // The file's own line ends are kept, which the editor of TOML does not do.
        if toml.contains("\r\n") {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        let warnings = self.warnings(&gone, kept.len());
        let draft = Draft { toml: text, operations: new.len(), warnings, ..Draft::default() };
        draft.checked().map_err(|why| format!("{why}; {USE_TABLES}"))
    }

    fn warnings(&self, gone: &[&str], served_without_entry: usize) -> Vec<String> {
        let commented = gone.iter().map(|key| format!("the spec no longer has `{key}`, so its entry is commented out"));
        let excluded = self.config.exclude.iter().filter(|name| self.vanished.contains(name.as_str()));
        let excluded = excluded.map(|name| {
            format!("the spec no longer has `{name}`: take it out of `exclude`, or the config will not load")
        });
        let served = (served_without_entry > 0).then(|| {
            let operations = count(served_without_entry, "operation");
            format!("`expose` already serves {operations} with no entry, and that stays so")
        });
        commented.chain(excluded).chain(served).collect()
    }
}

/// Makes a comment of each line that belongs to the entry of one of these tools.
fn comment_out(toml: &str, names: &[&str]) -> Result<String, String> {
    let document = DeTable::parse(toml).map_err(|_| NOT_TOML)?;
    let Some(tools) = document.get_ref().get("tools").filter(|_| !names.is_empty()) else { return Ok(toml.into()) };
    if toml[tools.span()].starts_with('{') {
        return Err(format!("the entry of `{}` cannot be commented out; {USE_TABLES}", names[0]));
    }
    let entries = tools.get_ref().as_table().into_iter().flatten();
    let mut is_gone = vec![false; toml.len()];
    for span in entries.filter(|(key, _)| names.contains(&&**key.get_ref())).flat_map(spans) {
        is_gone[span].fill(true);
    }
    let mut text = String::new();
    let mut start = 0;
    for line in toml.split_inclusive('\n') {
        let mark = if is_gone[start..][..line.len()].contains(&true) { "# " } else { "" };
        text.extend([mark, line]);
        start += line.len();
    }
    Ok(text)
}

/// Where a key, its value and all below it are written.
fn spans((key, value): (&Spanned<DeString<'_>>, &Spanned<DeValue<'_>>)) -> Vec<Range<usize>> {
    let below = value.get_ref().as_table().into_iter().flatten().flat_map(spans);
    below.chain([key.span(), value.span()]).collect()
}

fn with_spec(toml: &str, spec: &str) -> Result<String, String> {
    let mut document: toml_edit::DocumentMut = toml.parse().map_err(|_| NOT_TOML)?;
    let mut value = toml_edit::Value::from(spec);
    if let Some(old) = document.get("spec").and_then(toml_edit::Item::as_value) {
        *value.decor_mut() = old.decor().clone();
    }
    document["spec"] = value.into();
    Ok(document.to_string())
}
