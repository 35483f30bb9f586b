//! The steps that make a package of a compiled pair.

use std::fmt;
use std::path::{Path, PathBuf};

use super::error::Error;
use super::files::Files;
use super::manifests::Manifests;
use super::pair::Original;
use super::{variables, write};
use crate::compile::Loaded;
use crate::config::{ApiConfig, Limits, TransportName};
use crate::source::Pair;
use crate::spec;
use crate::tool::ToolTable;

/// What a package is built from.
pub struct Input<'a> {
    pub pair: &'a Pair,
    /// The pair's config, with its references unresolved.
    pub config: &'a ApiConfig,
    /// The same config as plain TOML, which has only the keys that its author wrote.
    pub written: toml::Table,
    /// The tools that [`tools_to_package`] gives.
    pub table: &'a ToolTable,
    /// Every file that the compile read, with the spec first.
    pub files: &'a [spec::File],
    pub limits: Limits,
    /// The version that the package gets.
    pub version: &'a str,
}

/// An npm package that is built and not yet written.
pub struct Package {
    pub name: String,
    /// The name of the command that the package installs.
    pub bin: String,
    pub tool_count: usize,
    /// The names of the environment variables that the package reads.
    pub variables: Vec<String>,
    pub warnings: Vec<Warning>,
    /// Every file except the binary, which is copied when the package is written.
    files: Files,
    /// The directory of the config that the package was built from.
    config_directory: PathBuf,
}

/// Something that whoever publishes a package should know.
pub enum Warning {
    ExchangeNeedsHttp,
}

impl Package {
    /// Builds the package that serves the pair's enabled tools.
    pub fn build(input: Input<'_>) -> Result<Self, Error> {
        let Input { pair, config, written, table, files, limits, version } = input;
        let packed = Original { pair, config, table, files, limits }.pack(written)?;

        let name = match &config.package.name {
            Some(name) => name.clone(),
            None => format!("{}-mcp", pair.name.to_ascii_lowercase()),
        };
        let name_without_scope = name.rsplit('/').next().unwrap_or_default();
        let bin = config.package.bin.as_deref().unwrap_or(name_without_scope).to_owned();
        let variables = variables::in_config(&pair.name, &packed.settings);
        let manifests = Manifests {
            name: &name,
            bin: &bin,
            version,
            is_http: config.package.transport == Some(TransportName::Http),
            api: &pair.name,
            table,
            variables: &variables,
        };
        manifests.check()?;
        let mut files = packed.files;
        manifests.add_to(&mut files);

        let mut warnings = Vec::new();
        if config.auth.as_ref().is_some_and(|auth| auth.token_exchange().is_some()) {
            warnings.push(Warning::ExchangeNeedsHttp);
        }
        Ok(Self {
            name,
            bin,
            tool_count: table.tools.len(),
            variables: variables.into_keys().collect(),
            warnings,
            files,
            config_directory: pair.directory().into(),
        })
    }

    /// Writes the package into `out`. Unless `may_overwrite` is set, that must be empty or hold this very package.
    pub fn write(&self, out: &Path, may_overwrite: bool) -> Result<(), Error> {
        if write::would_replace_config(out, &self.config_directory) {
            return Err(Error::HoldsConfig(out.into()));
        }
        if !may_overwrite && write::holds_something_else(out, &self.files) {
            return Err(Error::NotEmpty(out.into()));
        }
        write::write_package(out, &self.files).map_err(|cause| Error::Write { path: out.into(), cause })
    }
}

/// Returns the enabled tools, unless the pair has errors that would follow it into the package.
pub fn tools_to_package(loaded: &Loaded) -> Result<&ToolTable, Error> {
    let mut errors: Vec<_> = loaded.findings.iter().filter(|finding| finding.is_error()).cloned().collect();
    let Some(table) = loaded.table() else {
        return Err(Error::Findings(errors));
    };
    // A variable or a secret's file that is missing here is set where the package runs.
    errors.retain(|error| !error.is_unresolved_reference);
    if !errors.is_empty() {
        return Err(Error::Findings(errors));
    }
    if table.tools.is_empty() {
        return Err(Error::NoTools);
    }
    Ok(table)
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ExchangeNeedsHttp => {
                "an exchange needs callers with tokens, so the package works only over HTTP, with a gateway.toml"
            }
        })
    }
}
