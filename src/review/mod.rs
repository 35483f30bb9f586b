//! Helps the author of a config: it drafts one, scores how ready its tools are for agents, and compares two
//! versions of them.
//!
//! Nothing here does I/O. Each answer serialises for programs and displays for people.

mod arguments;
mod auth;
mod diff;
mod diff_display;
mod draft;
mod lint;
mod lint_rules;
mod mcpgen;
mod toml_text;
mod update;
mod wording;

pub use diff::Diff;
pub use draft::{ConfigDraft, DraftError, DraftOptions, draft};
pub use lint::{LintReport, lint};
pub use mcpgen::{McpgenError, convert_mcpgen, spec_of_mcpgen};
pub use update::{ConfigUpdate, UpdateError};
pub use wording::risk_name;

use crate::backend;
use crate::config::{ApiConfig, Limits, Source};
use crate::diagnostic::Diagnostic;
use crate::spec;
use crate::spec::bundle::Known;
use crate::tool::{Reporter, Selection, ToolTable};

/// The tools of an OpenAPI document that is in no file yet, and refers to none.
pub fn compile(
    api: &str,
    spec: &serde_json::Value,
    config: &ApiConfig,
    selection: Selection,
    limits: Limits,
) -> Result<(ToolTable, Vec<Diagnostic>), Diagnostic> {
    let address = url::Url::parse("file:///openapi.json").expect("the URL is a constant");
    let file = spec::File { address, name: "openapi.json".into(), bytes: spec.to_string().into_bytes().into() };
    let options = spec::Options { max_bytes: limits.spec_bytes, server_variables: &config.server_variables };
    let mut findings = Vec::new();
    let description = spec::read(file, spec::Additions::default(), &mut Known(&[]), &options, &mut findings)?;
    let mut reporter = Reporter { source: &Source::default(), findings: &mut findings };
    let table = backend::describe_tools(api, description, config, selection, &mut reporter);
    Ok((table, findings))
}
