//! A first config for a spec, in which every operation is a tool that waits to be enabled.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Write};

use serde::Serialize;
use toml::Value;

use super::{auth, one_line, risk_name};
use crate::config::{self, ApiConfig, Package, Risk, Source};
use crate::diagnostic::nearest;
use crate::tool::{Tool, ToolTable};

#[derive(Default)]
pub struct DraftOptions {
    /// The API's, from which the names of its variables come.
    pub name: String,
    /// As the config is to name it.
    pub spec: String,
    /// Enable the reads that are not sensitive.
    pub enable_read_only: bool,
    /// Exact names of tools.
    pub enable: Vec<String>,
    pub package: Package,
}

#[derive(Debug, Default, Serialize)]
pub struct Draft {
    pub toml: String,
    /// How many operations were given an entry.
    pub operations: usize,
    pub enabled: Vec<String>,
    /// The variables that it refers to.
    pub variables: Vec<String>,
    /// What is left for its author to do.
    pub warnings: Vec<String>,
}

/// The keys of a TOML table, in the order in which they are written.
pub(super) type Entries = Vec<(&'static str, Value)>;

/// What a draft says, before it is text.
#[derive(Default)]
pub(super) struct Sheet {
    prefix: String,
    pub base_url: Option<Value>,
    /// Further keys at the top.
    pub settings: Entries,
    pub auth: Entries,
    pub auth_comment: String,
    pub package: Package,
    pub enabled: HashSet<String>,
    /// A tool's keys beside `enabled`.
    pub rules: HashMap<String, Entries>,
    pub warnings: Vec<String>,
}

/// `table` holds every operation, as if enabled.
pub fn draft(table: &ToolTable, options: &DraftOptions) -> Result<Draft, String> {
    let mut sheet = Sheet::new(table, options)?;
    auth::derive(&table.security, &mut sheet);
    sheet.write(table, options)
}

impl Sheet {
    pub fn new(table: &ToolTable, options: &DraftOptions) -> Result<Self, String> {
        config::check_api_name(&options.name).map_err(|finding| finding.message)?;
        let names: HashSet<_> = table.tools.iter().map(|tool| tool.name.as_str()).collect();
        if let Some(unknown) = options.enable.iter().find(|name| !names.contains(name.as_str())) {
            let hint = nearest(unknown, names).map(|name| format!("; did you mean `{name}`?"));
            return Err(format!("no operation is named `{unknown}`{}", hint.unwrap_or_default()));
        }
        let is_safe = |tool: &Tool| tool.risk == Risk::Read && tool.sensitive_word.is_none();
        let reads = table.tools.iter().filter(|tool| options.enable_read_only && is_safe(tool)).map(|tool| &tool.name);
        let prefix = options.name.to_ascii_uppercase().replace(['-', '.'], "_");
        Ok(Self {
            // No shell sets a variable that starts with a digit.
            prefix: if prefix.starts_with(|c: char| c.is_ascii_digit()) { format!("API_{prefix}") } else { prefix },
            enabled: reads.chain(&options.enable).cloned().collect(),
            package: options.package.clone(),
            ..Self::default()
        })
    }

    /// A reference to the API's variable with this ending.
    pub fn variable(&self, ending: &str) -> Value {
        reference(&format!("{}_{ending}", self.prefix))
    }

    pub fn write(mut self, table: &ToolTable, options: &DraftOptions) -> Result<Draft, String> {
        let base_url = self.base_url.take().unwrap_or_else(|| self.variable("BASE_URL"));
        let mut out = String::new();
        comment(&mut out, if table.title.is_empty() { &options.name } else { &table.title });
        comment(&mut out, "Set `enabled = true` on the tools that agents should have, then run `toolgate validate`.");
        out.push('\n');
        write_entries(&mut out, &[("spec", options.spec.as_str().into())]);
        table.server.iter().for_each(|server| comment(&mut out, &format!("The spec's server is {server}")));
        self.settings.insert(0, ("base_url", base_url));
        write_entries(&mut out, &self.settings);
        for warning in &self.warnings {
            out.push('\n');
            comment(&mut out, &format!("Note: {warning}."));
        }
        write_table(&mut out, &self.auth_comment, "auth", &self.auth);
        let Package { name, bin, transport } = &self.package;
        let package =
            [("name", Value::try_from(name)), ("bin", Value::try_from(bin)), ("transport", Value::try_from(transport))];
        let package: Entries = package.into_iter().filter_map(|(key, value)| Some((key, value.ok()?))).collect();
        write_table(&mut out, "What `toolgate generate` builds.", "package", &package);

        let rule_of = |tool: &Tool| self.rules.get(&tool.name).map_or(&[][..], Vec::as_slice);
        let is_enabled = |tool: &Tool| self.enabled.contains(&tool.name);
        table.tools.iter().for_each(|tool| write_tool(&mut out, tool, is_enabled(tool), rule_of(tool)));

        let entries = self.settings.iter().chain(&self.auth).chain(table.tools.iter().flat_map(|tool| rule_of(tool)));
        let values =
            entries.flat_map(|(_, value)| value.as_table().into_iter().flat_map(|inner| inner.values()).chain([value]));
        let variables: indexmap::IndexSet<_> = values.filter_map(|value| value.get("env")?.as_str()).collect();
        let draft = Draft {
            toml: out,
            operations: table.tools.len(),
            enabled: table.tools.iter().filter(|tool| is_enabled(tool)).map(|tool| tool.name.clone()).collect(),
            variables: variables.into_iter().map(one_line).collect(),
            warnings: self.warnings.iter().map(|warning| one_line(warning)).collect(),
        };
        draft.checked()
    }
}

impl Draft {
    /// Reads it back as a gateway would.
    pub(super) fn checked(self) -> Result<Self, String> {
        let mut findings = Vec::new();
        Source::new("the draft", &self.toml).read::<ApiConfig>(&mut findings);
        findings.first().map_or(Ok(self), |finding| Err(format!("the draft is not valid: {}", finding.message)))
    }
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.toml)
    }
}

pub(super) fn reference(variable: &str) -> Value {
    Value::Table([("env".to_owned(), variable.into())].into_iter().collect())
}

pub(super) fn write_tool(out: &mut String, tool: &Tool, is_enabled: bool, rule: &[(&'static str, Value)]) {
    let sensitive = tool.sensitive_word.map(|word| format!(", sensitive: {word}")).unwrap_or_default();
    let summary = if tool.summary == tool.route.to_string() { String::new() } else { format!(": {}", tool.summary) };
    let about = format!("{} ({}{sensitive}){summary}", tool.route, risk_name(tool.risk));
    write_table(out, &about, &format!("tools.{}", tool.name), &[&[("enabled", is_enabled.into())], rule].concat());
}

fn write_table(out: &mut String, about: &str, name: &str, entries: &[(&str, Value)]) {
    if !entries.is_empty() {
        out.push('\n');
        comment(out, about);
        _ = writeln!(out, "[{name}]");
        write_entries(out, entries);
    }
}

fn write_entries(out: &mut String, entries: &[(&str, Value)]) {
    entries.iter().for_each(|(key, value)| _ = writeln!(out, "{key} = {value}"));
}

fn comment(out: &mut String, text: &str) {
    _ = writeln!(out, "# {}", one_line(text));
}
