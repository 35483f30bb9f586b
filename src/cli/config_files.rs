//! Finds config files, and reads them as they are written, with their references unresolved.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::de::DeTable;

use super::error::Error;
use crate::config::{ApiConfig, Source};
use crate::diagnostic::{Code, Place, has_errors};
use crate::source::{self, Layout, Pair};
use crate::text;

/// An API's config as it is written.
pub struct PairConfig {
    pub config: ApiConfig,
    /// The same config as plain TOML, with no defaults filled in.
    pub table: toml::Table,
}

/// Returns the pairs of a layout, by the names of their APIs.
pub fn pairs(layout: &Layout) -> Result<BTreeMap<String, Pair>, Error> {
    layout.pairs().map_err(|error| source::unreadable_directory(layout, &error).into())
}

/// Returns the only API config in the working directory.
pub fn only_config() -> Result<PathBuf, Error> {
    let pairs = pairs(&Layout::Directory(PathBuf::new()))?.into_values();
    let mut configs: Vec<_> = pairs.filter_map(|pair| pair.config).filter(|file| is_api_config(file)).collect();
    match configs.len() {
        1 => Ok(configs.remove(0)),
        0 => Err(Error::Usage("the working directory has no API config; give --dir, --config or --spec".into())),
        many => Err(Error::Usage(format!("the working directory has {many} API configs; give --config or --dir"))),
    }
}

/// Returns whether a file has a `spec` or an `mcp`, which a `Cargo.toml` or the like in the working directory has not.
fn is_api_config(file: &Path) -> bool {
    if !file.is_file() {
        return false;
    }
    let Ok(text) = read_text(file) else { return false };
    let (table, _) = DeTable::parse_recoverable(&text);
    table.get_ref().contains_key("spec") || table.get_ref().contains_key("mcp")
}

pub fn read_text(file: &Path) -> Result<String, Error> {
    fs::read(file).and_then(text::decode).map_err(|error| {
        let finding = Code::ConfigUnreadable.says(format!("cannot read it: {error}"));
        finding.at(Place::file(file.display().to_string())).into()
    })
}

/// Reads a config of any kind, and fails with all of its mistakes.
pub fn read_config<T: DeserializeOwned>(file: &Path) -> Result<T, Error> {
    parse_config(&Source::new(file.display().to_string(), read_text(file)?))
}

/// Parses a config of any kind, and fails with all of its mistakes.
pub fn parse_config<T: DeserializeOwned>(source: &Source) -> Result<T, Error> {
    let mut findings = Vec::new();
    match source.read(&mut findings) {
        Some(config) if !has_errors(&findings) => Ok(config),
        _ => Err(Error::Findings(findings)),
    }
}

/// Reads the config of a pair. A lone spec gets the config that serves its reads.
pub fn read_pair_config(pair: &Pair) -> Result<PairConfig, Error> {
    let (name, text) = match &pair.config {
        Some(file) => (file.display().to_string(), read_text(file)?),
        None => (String::new(), "expose = \"read\"".into()),
    };
    let table = text.parse().unwrap_or_default();
    let source = Source::new(name, text);
    let config = parse_config(&source)?;
    Ok(PairConfig { config, table })
}
