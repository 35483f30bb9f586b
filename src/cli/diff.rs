//! `toolgate diff`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::json;
use toml::{Table, Value};

use super::error::Error;
use super::output;
use super::print_config::Configs;
use super::sources::{Dotenv, Session};
use crate::config::GATEWAY_FILE;
use crate::review::Diff;
use crate::source::{Layout, Pair};
use crate::tool::Selection;

/// Keys of an API, and of a tool, that show in the tools themselves if they matter to an agent.
const SHOWN_BY_TOOLS: [&str; 11] =
    ["spec", "overlays", "expose", "exclude", "mode", "scopes", "roles", "orgs", "confirm", "package", "refresh"];
const SHOWN_BY_TOOL: [&str; 8] = ["enabled", "name", "description", "risk", "scopes", "roles", "public", "confirm"];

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
    // Two lone configs are versions of one API, whatever their files are called.
    let name = Pair::new(Some(arguments.new.clone()), None, None).name;
    let layout = |path: &Path| match Pair::new(Some(path.into()), None, None) {
        _ if !path.is_file() => Layout::Directory(path.into()),
        pair if arguments.new.is_file() => Layout::Single(Pair { name: name.clone(), ..pair }),
        pair => Layout::Single(pair),
    };
    let load = |path| Session::local(layout(path), environment.clone(), Selection::Enabled);
    let (old, new) = (load(&arguments.old)?, load(&arguments.new)?);
    let (before, now) = (old.tables()?, new.tables()?);
    let names: BTreeSet<_> = before.keys().chain(now.keys()).collect();
    let diffs = names.into_iter().map(|api| (api, Diff::between(before.get(api).copied(), now.get(api).copied())));
    let diffs: BTreeMap<_, _> = diffs.filter(|(_, diff)| !diff.is_empty()).collect();
    let settings = other_settings(&Configs::read(&old.layout)?, &Configs::read(&new.layout)?);
    let has_changed = !diffs.is_empty() || !settings.is_empty();

    if arguments.json {
        output::json(&json!({"changed": has_changed, "apis": diffs, "settings": settings}))?;
    } else {
        let of_apis = diffs.iter().map(|(api, diff)| format!("{api}\n  {}", diff.to_string().replace('\n', "\n  ")));
        let of_files = settings.iter().map(|(file, keys)| format!("{file} also changes {}", keys.join(", ")));
        let texts: Vec<_> = of_apis.chain(of_files).chain((!has_changed).then(|| "no change".into())).collect();
        output::data(texts.join("\n\n").as_bytes())?;
    }
    if has_changed && arguments.exit_code { Err(Error::Reported) } else { Ok(()) }
}

/// For each file on both sides, the keys that changed and that no tool shows, such as `access` or `bind`.
fn other_settings(old: &Configs, new: &Configs) -> BTreeMap<String, Vec<String>> {
    let of_apis = old.apis.iter().filter_map(|(api, before)| Some((format!("{api}.toml"), before, new.apis.get(api)?)));
    let files = of_apis.chain([(GATEWAY_FILE.to_owned(), &old.gateway, &new.gateway)]);
    let changes = files.map(|(file, before, now)| (file, changed_keys(&[], before, now)));
    changes.filter(|(_, keys)| !keys.is_empty()).collect()
}

fn changed_keys(path: &[&str], old: &Table, new: &Table) -> Vec<String> {
    let shown: &[_] = match path {
        [] => &SHOWN_BY_TOOLS,
        ["tools", _] => &SHOWN_BY_TOOL,
        _ => &[],
    };
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).map(String::as_str).collect();
    let (mut changed, no_table) = (Vec::new(), Table::new());
    for key in keys.into_iter().filter(|key| !shown.contains(key) && old.get(*key) != new.get(*key)) {
        let (path, before, now) = ([path, &[key]].concat(), old.get(key), new.get(key));
        let table = |value| Option::map_or(value, Some(&no_table), Value::as_table);
        // A tool that gains an entry gains its empty lists too.
        let is_blank = |value: Option<&Value>| value.is_none_or(|value| value.as_array().is_some_and(Vec::is_empty));
        match table(before).zip(table(now)) {
            Some((before, now)) => changed.extend(changed_keys(&path, before, now)),
            None if path[0] == "tools" && is_blank(before) && is_blank(now) => {}
            None => changed.push(path.join(".")),
        }
    }
    changed
}
