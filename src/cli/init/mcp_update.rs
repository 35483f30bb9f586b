//! `toolgate init --update` for an MCP server: its present listing becomes the reviewed one.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::json;
use url::Url;

use super::arguments::Arguments;
use super::files;
use super::listing::{self, Listing};
use super::vanished::take_vanished_names;
use crate::cli::error::Error;
use crate::cli::{config_files, output};
use crate::config::{ApiConfig, Environment};
use crate::review::{self, ConfigDraft, ConfigUpdate, ItemChange};
use crate::source;
use crate::spec::{self, mcp::Listings};
use crate::text::count;
use crate::tool::{Selection, ToolTable};

/// The file that holds the reviewed listing.
struct SpecFile {
    path: PathBuf,
    /// This is how the config is to name it, unless it does so already.
    new_setting: Option<String>,
    /// This is its present text, if it has any.
    text: Option<String>,
}

/// `text` is that of `file`, and `config` is what it says.
pub fn update(
    arguments: &Arguments,
    file: &Path,
    text: &str,
    config: &ApiConfig,
    environment: &Environment,
) -> Result<(), Error> {
    if config.auth.as_ref().and_then(|auth| auth.token_exchange()).is_some_and(|exchange| exchange.keys.is_none()) {
        return Err(Error::Failed(
            "the server is called with each person's token, so the gateway has no credential to ask for its listing; \
             write the listing with `toolgate init --mcp URL --token-env VARIABLE` in another directory, and copy it here"
                .into(),
        ));
    }
    let spec = SpecFile::find(arguments, file, config)?;
    let without_spec = review::without_spec(text).map_err(Error::failed)?;
    let listing = Listing::fetch(file, &without_spec, spec.text.as_deref(), environment)?;
    let changes = spec.changes_to(&listing)?;

    let load = |selection| listing.load_as_reviewed(file, text, &spec.path, environment, selection);
    let mut all = load(Selection::All)?;
    let vanished = take_vanished_names(&mut all, config);
    let tables = all.tables()?;
    let table = tables.values().next().expect("a lone pair that loaded has a table");
    let enabled = load(Selection::Enabled)?;
    let enabled_tables = enabled.pairs.values().filter_map(|loaded| loaded.table());
    let served: HashSet<_> = enabled_tables.flat_map(ToolTable::enabled_names).collect();
    let update = ConfigUpdate { config, table, served, vanished, spec: spec.new_setting.as_deref() };
    let draft = update.apply(text).map_err(Error::failed)?;

    // Starting a server can take long enough for someone to edit the config.
    if config_files::read_text(file)? != text {
        return Err(Error::Failed(format!("{} has just been changed; run this command again", file.display())));
    }
    files::write_all(&[(&spec.path, &listing.text), (file, &draft.toml)])?;
    print_summary(arguments, file, &spec, &changes, &draft)
}

impl SpecFile {
    fn find(arguments: &Arguments, file: &Path, config: &ApiConfig) -> Result<Self, Error> {
        let directory = file.parent().unwrap_or(Path::new(""));
        let not_a_file = || Error::Failed("the listing can be written only to a file; name one with --spec".into());
        let is_path = |address: &&str| source::as_url(address).is_none();
        let (path, new_setting) = match (&arguments.spec, &config.spec) {
            (Some(given), _) => {
                let path = PathBuf::from(Some(given.as_str()).filter(is_path).ok_or_else(not_a_file)?);
                let setting = files::file_relative_to(file, &path)?;
                (path, Some(setting))
            }
            (None, Some(setting)) => {
                (directory.join(setting.as_literal().filter(is_path).ok_or_else(not_a_file)?), None)
            }
            (None, None) => {
                let name = listing::file_name_for(file);
                (directory.join(&name), Some(name))
            }
        };
        let mut text = None;
        if path.exists() {
            text = Some(config_files::read_text(&path)?).filter(|text| !text.trim().is_empty());
        }
        Ok(Self { path, new_setting, text })
    }

    /// Returns how `listing` differs from this file. A file that holds something else is not to be replaced.
    fn changes_to(&self, listing: &Listing) -> Result<Vec<ItemChange>, Error> {
        let Some(old_text) = &self.text else { return Ok(Vec::new()) };
        let name = self.path.display().to_string();
        let as_file = |text: &str| spec::File {
            address: Url::parse(source::LIVE_LISTING).expect("the URL is a constant"),
            name: name.clone(),
            bytes: text.to_owned().into(),
        };
        let listings =
            Listings { reviewed: Some(as_file(old_text)), live: Some(as_file(&listing.text)), resources: &[] };
        match spec::mcp::read(listings, old_text.len().max(listing.text.len()), &mut Vec::new()) {
            Ok((server, _)) => Ok(server.withheld.iter().map(ItemChange::of_withheld).collect()),
            Err(finding) => Err(Error::Failed(format!(
                "{name} is left as it is: {}; remove the file to have it written afresh",
                finding.message
            ))),
        }
    }
}

fn print_summary(
    arguments: &Arguments,
    file: &Path,
    spec: &SpecFile,
    changes: &[ItemChange],
    draft: &ConfigDraft,
) -> Result<(), Error> {
    let ConfigDraft { operations, enabled, variables, warnings, .. } = draft;
    let out = file.display().to_string();
    let spec_name = spec.path.display().to_string();
    if arguments.json {
        return Ok(output::json(&json!({
            "out": out, "spec": spec_name, "changes": changes, "operations": operations, "enabled": enabled,
            "variables": variables, "warnings": warnings,
        }))?);
    }
    for warning in warnings {
        output::remark(&format!("warning: {warning}"));
    }
    let mut lines = Vec::new();
    if spec.text.is_none() {
        lines.push(format!("Wrote {spec_name}, the server's listing, for you to review."));
    } else if changes.is_empty() {
        lines.push(format!("The server lists what {spec_name} has."));
    } else {
        lines.push(format!("Wrote {} to {spec_name}, for you to review:", count(changes.len(), "change")));
        lines.extend(changes.iter().map(|change| format!("  {change}")));
    }
    if *operations > 0 {
        lines.push(format!("Added {} to {out}, disabled.", count(*operations, "tool")));
    }
    lines.push(format!("Then run: toolgate validate --config {out}"));
    Ok(output::data(lines.join("\n").as_bytes())?)
}
