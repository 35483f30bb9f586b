//! `toolgate validate`.

use serde_json::json;

use super::error::Error;
use super::output;
use super::sources::{self, Session, Sources};
use crate::catalog::Overrides;
use crate::diagnostic::Severity;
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

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let environment = arguments.sources.environment()?;
    let layout = arguments.sources.layout(&environment)?;
    let overrides = Overrides {
        is_stdio: layout.single_api().is_some(),
        require_access: arguments.require_access,
        ..Overrides::default()
    };
    let (findings, apis, tools) = match Session::open(layout, environment, overrides, Selection::Enabled) {
        Ok(mut session) => {
            let catalog = session.catalog();
            (sources::findings_of(&catalog).cloned().collect(), catalog.apis().len(), catalog.tool_count())
        }
        Err(Error::Findings(findings)) => (findings, 0, 0),
        Err(error) => return Err(error),
    };
    let of = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let (errors, warnings) = (of(Severity::Error), of(Severity::Warning));
    if arguments.json {
        output::json(&json!({
            "valid": errors == 0, "apis": apis, "tools": tools, "errors": errors, "warnings": warnings,
            "diagnostics": findings,
        }))?;
    } else {
        output::findings(&findings);
        let counts = [count(apis, "API"), count(tools, "tool"), count(errors, "error"), count(warnings, "warning")];
        output::data(counts.join(", ").as_bytes())?;
    }
    if errors == 0 { Ok(()) } else { Err(Error::Reported) }
}
