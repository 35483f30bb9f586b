//! `toolgate validate` reports what `serve` would find, without starting anything.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::json;

use super::error::Error;
use super::output;
use super::session::{self, Session};
use super::sources::Sources;
use crate::catalog::Overrides;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::text::count;
use crate::tool::Selection;

/// Check configs, specs and the environment without starting anything
#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolgate validate --dir config")]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Fail unless gateway.toml configures issuers or keys, as `serve --require-access` would
    #[arg(long)]
    require_access: bool,
    /// Print the findings and counts as JSON
    #[arg(long)]
    json: bool,
}

/// What a load found, and how much of it would be served.
#[derive(Default)]
struct Validation {
    findings: Vec<Diagnostic>,
    apis: usize,
    tools: usize,
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let Validation { findings, apis, tools } = validate(arguments)?;
    let count_of = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let errors = count_of(Severity::Error);
    let warnings = count_of(Severity::Warning);
    if arguments.json {
        output::json(&json!({
            "valid": errors == 0, "apis": apis, "tools": tools, "errors": errors, "warnings": warnings,
            "diagnostics": findings,
        }))?;
    } else {
        let (notes, problems): (Vec<_>, Vec<_>) =
            findings.iter().partition(|finding| finding.severity == Severity::Note);
        print_notes(&notes);
        output::findings(problems);
        let counts = [count(apis, "API"), count(tools, "tool"), count(errors, "error"), count(warnings, "warning")];
        output::data(counts.join(", ").as_bytes())?;
    }
    if errors == 0 { Ok(()) } else { Err(Error::Reported) }
}

/// Prints each note on one line, and each of their remedies once, so that they do not bury what is wrong.
fn print_notes(notes: &[&Diagnostic]) {
    if notes.is_empty() {
        return;
    }
    for note in notes {
        output::remark(&format!("note: {note}"));
    }
    let mut remedies = IndexSet::new();
    let mut held_back_by = HashSet::new();
    for note in notes {
        // The remedies for what one key holds back differ only in their examples.
        if note.code == Code::HeldBack && !held_back_by.insert(&note.key) {
            continue;
        }
        remedies.insert(&note.remedy);
    }
    for remedy in remedies {
        output::remark(&format!("help: {remedy}"));
    }
    output::remark("");
}

fn validate(arguments: &Arguments) -> Result<Validation, Error> {
    let environment = arguments.sources.environment()?;
    let layout = arguments.sources.layout(&environment)?;
    let overrides = Overrides {
        is_stdio: layout.single_api().is_some(),
        require_access: arguments.require_access,
        ..Overrides::default()
    };
    match Session::open(layout, environment, overrides, Selection::Enabled) {
        Ok(mut session) => {
            let catalog = session.catalog();
            let findings = session::findings_of(&catalog).cloned().collect();
            Ok(Validation { findings, apis: catalog.apis().len(), tools: catalog.tool_count() })
        }
        Err(Error::Findings(findings)) => Ok(Validation { findings, ..Validation::default() }),
        Err(error) => Err(error),
    }
}
