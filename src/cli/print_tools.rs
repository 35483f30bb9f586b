//! `toolgate print-tools`.

use std::sync::Arc;

use super::sources::{self, Sources};
use super::{Error, output};
use crate::catalog::Overrides;
use crate::diagnostic::{Code, Severity, has_errors};
use crate::reload::{self, Job, Outcome};
use crate::tool::Selection;

/// What only matters for calling an API, not for describing it.
const OF_CALLING: [Code; 4] = [Code::BaseUrl, Code::CredentialMissing, Code::Unresolved, Code::BadTls];

/// Print the tools as a client would list them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolgate print-tools --spec openapi.yaml --all")]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Print every operation, as if it were enabled
    #[arg(long)]
    all: bool,
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let environment = arguments.sources.environment()?;
    let layout = arguments.sources.layout(&environment)?;
    let runtime = sources::background_runtime()?;
    let workshop =
        sources::workshop(environment, Overrides { is_stdio: true, ..Overrides::default() }, &Arc::default(), &runtime);
    let limits = workshop.load_gateway(layout.gateway_file().as_deref()).0.unwrap_or_default().limits;
    let selection = if arguments.all { Selection::All } else { Selection::Enabled };

    let mut out = br#"{"tools":["#.to_vec();
    let mut separator = "\n";
    for pair in layout
        .pairs()
        .map_err(|error| Error::Findings(vec![reload::unreadable_directory(&layout, &error)]))?
        .into_values()
    {
        let mut loaded = workshop.load(Job { selection, ..Job::new(pair, limits) });
        let table = match loaded.outcome {
            Outcome::Ready(api) => api.table,
            Outcome::Described(table) => table,
            _ => return Err(Error::Findings(loaded.findings)),
        };
        loaded.findings.retain(|finding| !OF_CALLING.contains(&finding.code) && finding.severity != Severity::Note);
        if has_errors(&loaded.findings) {
            return Err(Error::Findings(loaded.findings));
        }
        output::findings(&loaded.findings);
        for tool in &table.tools {
            out.extend(std::mem::replace(&mut separator, ",\n").bytes());
            tool.definition()
                .write(&mut out, if layout.single_api().is_some() { &tool.name } else { &tool.prefixed_name });
        }
    }
    out.extend(b"\n]}");
    Ok(output::data(&out)?)
}
