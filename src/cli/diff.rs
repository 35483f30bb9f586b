//! `toolgate diff` compares the tools and the settings of two sets of configs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::json;
use toml::{Table, Value};

use super::error::Error;
use super::normalised_configs::NormalisedConfigs;
use super::output;
use super::session::Session;
use super::sources::Dotenv;
use crate::config::GATEWAY_FILE;
use crate::review::Diff;
use crate::source::{Layout, Pair};
use crate::tool::Selection;

/// The keys of an API whose changes show in the tools themselves if they matter to an agent.
const API_KEYS_SHOWN_BY_TOOLS: [&str; 11] =
    ["spec", "overlays", "expose", "exclude", "mode", "scopes", "roles", "orgs", "confirm", "package", "refresh"];
/// The keys of a tool's rule whose changes show in the tool itself.
const RULE_KEYS_SHOWN_BY_TOOLS: [&str; 8] =
    ["enabled", "name", "description", "risk", "scopes", "roles", "public", "confirm"];

/// Say what a change of configs and specs lets an agent do
#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolgate diff deployed/config config --exit-code")]
pub struct Arguments {
    /// A directory of API configs, or one config
    old: PathBuf,
    /// The same, after the change
    new: PathBuf,
    /// Exit with 1 if anything differs
    #[arg(long)]
    exit_code: bool,
    /// Print the differences as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    dotenv: Dotenv,
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let environment = arguments.dotenv.environment()?;
    let old = Session::local(layout(&arguments.old, &arguments.new), environment.clone(), Selection::Enabled)?;
    let new = Session::local(layout(&arguments.new, &arguments.new), environment, Selection::Enabled)?;
    let diffs = tool_diffs(&old, &new)?;
    let settings = other_settings(&NormalisedConfigs::read(&old.layout)?, &NormalisedConfigs::read(&new.layout)?);
    let has_changed = !diffs.is_empty() || !settings.is_empty();

    if arguments.json {
        output::json(&json!({"changed": has_changed, "apis": diffs, "settings": settings}))?;
    } else if has_changed {
        output::data(describe(&diffs, &settings).as_bytes())?;
    } else {
        output::data(b"no change")?;
    }
    if has_changed && arguments.exit_code { Err(Error::Reported) } else { Ok(()) }
}

/// Returns the layout of one side, at `path`. `new_path` is that of the newer side.
fn layout(path: &Path, new_path: &Path) -> Layout {
    if !path.is_file() {
        return Layout::Directory(path.into());
    }
    let mut pair = Pair::new(Some(path.into()), None, None);
    // Two lone configs are versions of one API, whatever their files are called.
    if new_path.is_file() {
        pair.name = Pair::new(Some(new_path.into()), None, None).name;
    }
    Layout::Single(pair)
}

/// Returns how the tools differ, for each API in which they do.
fn tool_diffs<'a>(old: &'a Session, new: &'a Session) -> Result<BTreeMap<&'a str, Diff>, Error> {
    let old_tables = old.tables()?;
    let new_tables = new.tables()?;
    let apis: BTreeSet<_> = old_tables.keys().chain(new_tables.keys()).copied().collect();
    let mut diffs = BTreeMap::new();
    for api in apis {
        let diff = Diff::between(old_tables.get(api).copied(), new_tables.get(api).copied());
        if !diff.is_empty() {
            diffs.insert(api, diff);
        }
    }
    Ok(diffs)
}

fn describe(diffs: &BTreeMap<&str, Diff>, settings: &BTreeMap<String, Vec<String>>) -> String {
    let mut paragraphs = Vec::new();
    for (api, diff) in diffs {
        paragraphs.push(format!("{api}\n  {}", diff.to_string().replace('\n', "\n  ")));
    }
    for (file, keys) in settings {
        paragraphs.push(format!("{file} also changes {}", keys.join(", ")));
    }
    paragraphs.join("\n\n")
}

/// Returns, for each file on both sides, the keys that changed and that no tool shows, such as `access` or `bind`.
fn other_settings(old: &NormalisedConfigs, new: &NormalisedConfigs) -> BTreeMap<String, Vec<String>> {
    let mut changes = BTreeMap::new();
    changes.insert(GATEWAY_FILE.to_owned(), changed_keys(&[], &old.gateway, &new.gateway, true));
    for (api, old_config) in &old.apis {
        if let Some(new_config) = new.apis.get(api) {
            let are_tools_fixed = !follows_live_listing(old_config) && !follows_live_listing(new_config);
            changes.insert(format!("{api}.toml"), changed_keys(&[], old_config, new_config, are_tools_fixed));
        }
    }
    changes.retain(|_, keys| !keys.is_empty());
    changes
}

/// Such a config also applies to tools that are not known here, so the tools do not show all that it changes.
fn follows_live_listing(config: &Table) -> bool {
    config.contains_key("mcp") && !config.contains_key("spec")
}

/// Returns the dotted keys that differ between two tables, which stand at `path` in their configs.
fn changed_keys(path: &[&str], old: &Table, new: &Table, are_tools_fixed: bool) -> Vec<String> {
    let shown_by_tools: &[_] = match path {
        _ if !are_tools_fixed => &[],
        [] => &API_KEYS_SHOWN_BY_TOOLS,
        ["tools", _] => &RULE_KEYS_SHOWN_BY_TOOLS,
        _ => &[],
    };
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).map(String::as_str).collect();
    let empty = Table::new();
    let mut changed = Vec::new();
    for key in keys {
        let old_value = old.get(key);
        let new_value = new.get(key);
        if shown_by_tools.contains(&key) || old_value == new_value {
            continue;
        }
        let path = [path, &[key]].concat();
        // A tool that gains an entry gains its empty lists too.
        if path[0] == "tools" && is_missing_or_empty_list(old_value) && is_missing_or_empty_list(new_value) {
            continue;
        }
        // A table that one side lacks is compared with an empty one.
        if let Some(old_table) = old_value.map_or(Some(&empty), Value::as_table)
            && let Some(new_table) = new_value.map_or(Some(&empty), Value::as_table)
        {
            changed.extend(changed_keys(&path, old_table, new_table, are_tools_fixed));
        } else {
            changed.push(path.join("."));
        }
    }
    changed
}

fn is_missing_or_empty_list(value: Option<&Value>) -> bool {
    value.is_none_or(|value| value.as_array().is_some_and(Vec::is_empty))
}
