//! What an author asks of a tool table: a draft of its config, its readiness for agents, and how it
//! differs from another.
//!
//! Nothing here does I/O. Each answer serialises for programs and displays for people.

mod arguments;
mod auth;
mod diff;
mod draft;
mod lint;
mod mcpgen;
mod update;

pub use diff::{Diff, diff};
pub use draft::{Draft, DraftOptions, draft};
pub use lint::{Report, lint};
pub use mcpgen::{convert, outline};
pub use update::Update;

use crate::config::{ApiConfig, Limits, Risk, Source};
use crate::diagnostic::Diagnostic;
use crate::spec::bundle::Known;
use crate::tool::{self, Selection, ToolTable};
use crate::{spec, text};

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
    let table = tool::compile(api, description, config, &Source::default(), selection, &mut findings);
    Ok((table, findings))
}

pub fn risk_name(risk: Risk) -> &'static str {
    match risk {
        Risk::Read => "read",
        Risk::Write => "write",
        Risk::Destructive => "destructive",
    }
}

/// A spec's text, made unable to end a TOML comment or to command a terminal.
fn one_line(text: &str) -> String {
    const MAX_LENGTH: usize = 400;
    let is_gap =
        |c: char| c.is_control() || c.is_whitespace() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let words: Vec<_> = text.split(is_gap).filter(|word| !word.is_empty()).collect();
    text::shorten(&words.join(" "), MAX_LENGTH).into_owned()
}
