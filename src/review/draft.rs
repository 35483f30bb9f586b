//! Drafts a first config for a spec, in which every operation is a tool that waits to be enabled.

use std::collections::{HashMap, HashSet};
use std::fmt;

use indexmap::IndexSet;
use serde::Serialize;
use toml::Value;

use super::auth::{self, AuthTable, SpecToken};
use super::toml_text::{KeyValues, VariablePrefix, write_comment, write_key_values, write_table, write_tool};
use super::wording::one_line;
use crate::config::{self, ApiConfig, Package, Risk, Source};
use crate::diagnostic::{Diagnostic, nearest};
use crate::tool::{Tool, ToolTable};

/// What the author asks of a draft.
#[derive(Default)]
pub struct DraftOptions {
    /// The API's name, from which the names of its variables come.
    pub name: String,
    /// The spec's path or URL, as the config is to name it.
    pub spec: String,
    /// Whether to enable the reads that are not sensitive.
    pub enable_read_only: bool,
    /// The exact names of further tools to enable.
    pub enable: Vec<String>,
    /// The token that fetched the spec. It takes the place of the spec's own security schemes.
    pub token: Option<SpecToken>,
    pub package: Package,
}

/// The text of an API's config that has not been saved yet, with what its author should know of it.
#[derive(Debug, Default, Serialize)]
pub struct ConfigDraft {
    pub toml: String,
    /// The number of operations that were given a table.
    pub operations: usize,
    /// The names of the tools that it enables.
    pub enabled: Vec<String>,
    /// The environment variables that it refers to.
    pub variables: Vec<String>,
    /// What is left for its author to do.
    pub warnings: Vec<String>,
}

/// Why no config can be drafted.
#[derive(Debug, thiserror::Error)]
pub enum DraftError {
    #[error("{}", .0.message)]
    BadApiName(Diagnostic),
    #[error("no operation is named `{name}`{}", did_you_mean(.nearest.as_deref()))]
    UnknownOperation { name: String, nearest: Option<String> },
    /// A gateway would not accept the text that was written.
    #[error("the draft is not valid: {}", .0.message)]
    Invalid(Diagnostic),
}

fn did_you_mean(name: Option<&str>) -> String {
    name.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}

/// Drafts a config. `table` holds every operation of the spec, as if it were enabled.
pub fn draft(table: &ToolTable, options: &DraftOptions) -> Result<ConfigDraft, DraftError> {
    let mut builder = DraftBuilder::new(table, options)?;
    builder.auth = match &options.token {
        Some(token) => token.table(),
        None => auth::derive(&table.security, &builder.variables, &mut builder.warnings),
    };
    builder.finish(table, options)
}

/// What a draft says, before it is text.
pub(super) struct DraftBuilder {
    pub variables: VariablePrefix,
    /// The value of `base_url`. Without one, the draft refers to a variable.
    pub base_url: Option<Value>,
    /// Further keys at the top of the config.
    pub settings: KeyValues,
    pub auth: AuthTable,
    pub package: Package,
    /// The names of the tools to enable.
    pub enabled: HashSet<String>,
    /// The keys that each tool has beside `enabled`, by the tool's name.
    pub tool_settings: HashMap<String, KeyValues>,
    pub warnings: Vec<String>,
}

impl DraftBuilder {
    /// Starts a draft with what `options` ask for.
    pub fn new(table: &ToolTable, options: &DraftOptions) -> Result<Self, DraftError> {
        config::check_api_name(&options.name).map_err(DraftError::BadApiName)?;
        Ok(Self {
            variables: VariablePrefix::of_api(&options.name),
            base_url: None,
            settings: KeyValues::new(),
            auth: AuthTable::default(),
            package: options.package.clone(),
            enabled: tools_to_enable(table, options)?,
            tool_settings: HashMap::new(),
            warnings: Vec::new(),
        })
    }

    /// Writes the draft, and checks that a gateway would accept it.
    pub fn finish(mut self, table: &ToolTable, options: &DraftOptions) -> Result<ConfigDraft, DraftError> {
        let base_url = self.base_url.take().unwrap_or_else(|| self.variables.reference("BASE_URL"));
        self.settings.insert(0, ("base_url", base_url));
        let enabled = table.tools.iter().filter(|tool| self.enabled.contains(&tool.name));
        let draft = ConfigDraft {
            toml: self.to_toml(table, options),
            operations: table.tools.len(),
            enabled: enabled.map(|tool| tool.name.clone()).collect(),
            variables: self.variables_used(table).into_iter().map(one_line).collect(),
            warnings: self.warnings.iter().map(|warning| one_line(warning)).collect(),
        };
        draft.check()?;
        Ok(draft)
    }

    fn to_toml(&self, table: &ToolTable, options: &DraftOptions) -> String {
        let mut out = String::new();
        write_comment(&mut out, if table.title.is_empty() { &options.name } else { &table.title });
        write_comment(
            &mut out,
            "Set `enabled = true` on the tools that agents should have, then run `toolgate validate`.",
        );
        out.push('\n');
        write_key_values(&mut out, &[("spec", options.spec.as_str().into())]);
        if let Some(server) = &table.server {
            write_comment(&mut out, &format!("The spec's server is {server}"));
        }
        write_key_values(&mut out, &self.settings);
        for warning in &self.warnings {
            out.push('\n');
            write_comment(&mut out, &format!("Note: {warning}."));
        }
        write_table(&mut out, &self.auth.comment, "auth", &self.auth.settings);
        let extra: Vec<_> = self.auth.extra.iter().map(|(name, entry)| (name.as_str(), entry.clone())).collect();
        write_table(&mut out, "The spec requires these along with `auth`.", "extra_credentials", &extra);
        write_table(&mut out, "What `toolgate generate` builds.", "package", &package_settings(&self.package));
        for tool in &table.tools {
            write_tool(&mut out, tool, self.enabled.contains(&tool.name), self.settings_of(tool));
        }
        out
    }

    fn settings_of(&self, tool: &Tool) -> &[(&'static str, Value)] {
        self.tool_settings.get(&tool.name).map_or(&[], Vec::as_slice)
    }

    /// Returns the variables that the draft refers to, in the order in which it does.
    fn variables_used(&self, table: &ToolTable) -> IndexSet<&str> {
        let tool_settings = table.tools.iter().flat_map(|tool| self.settings_of(tool));
        let mut variables = IndexSet::new();
        let at_the_top = self.settings.iter().chain(&self.auth.settings).map(|(_, value)| value);
        for value in at_the_top.chain(self.auth.extra.values()).chain(tool_settings.map(|(_, value)| value)) {
            // A table such as `bind` holds references one level down.
            if let Some(inner) = value.as_table() {
                variables.extend(inner.values().filter_map(variable_in));
            }
            if let Some(variable) = variable_in(value) {
                variables.insert(variable);
            }
        }
        variables
    }
}

impl ConfigDraft {
    /// Reads the text back as a gateway would.
    pub(super) fn check(&self) -> Result<(), DraftError> {
        let mut findings = Vec::new();
        Source::new("the draft", &self.toml).read::<ApiConfig>(&mut findings);
        match findings.into_iter().next() {
            Some(finding) => Err(DraftError::Invalid(finding)),
            None => Ok(()),
        }
    }
}

impl fmt::Display for ConfigDraft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.toml)
    }
}

pub(super) fn tools_to_enable(table: &ToolTable, options: &DraftOptions) -> Result<HashSet<String>, DraftError> {
    let names: HashSet<_> = table.tools.iter().map(|tool| tool.name.as_str()).collect();
    if let Some(unknown) = options.enable.iter().find(|name| !names.contains(name.as_str())) {
        let nearest = nearest(unknown, names).map(str::to_owned);
        return Err(DraftError::UnknownOperation { name: unknown.clone(), nearest });
    }
    let mut enabled: HashSet<_> = options.enable.iter().cloned().collect();
    if options.enable_read_only {
        for tool in &table.tools {
            if tool.risk == Risk::Read && tool.concern.is_none() {
                enabled.insert(tool.name.clone());
            }
        }
    }
    Ok(enabled)
}

/// Returns the keys of `[package]` that are set. TOML has no value for those that are not.
fn package_settings(package: &Package) -> KeyValues {
    let all = [
        ("name", Value::try_from(&package.name)),
        ("bin", Value::try_from(&package.bin)),
        ("transport", Value::try_from(package.transport)),
    ];
    all.into_iter().filter_map(|(key, value)| Some((key, value.ok()?))).collect()
}

/// Returns the name of the variable that `value` refers to, if it is such a reference.
fn variable_in(value: &Value) -> Option<&str> {
    value.get("env")?.as_str()
}
