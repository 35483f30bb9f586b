//! `toolgate validate`.

use std::sync::Arc;

use super::sources::{self, Sources};
use super::{Error, output};
use crate::catalog::{Catalog, Entry, Overrides};
use crate::diagnostic::{Diagnostic, Severity};
use crate::reload::{self, Job, Outcome};
use crate::text::count;

/// Check configs, specs and the environment without starting anything
#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolgate validate --dir config")]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Fail unless gateway.toml configures issuers or keys, as `serve --require-access` would
    #[arg(long)]
    require_access: bool,
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let environment = arguments.sources.environment()?;
    let layout = arguments.sources.layout(&environment)?;
    let runtime = sources::background_runtime()?;
    let overrides = Overrides {
        is_stdio: layout.single_api().is_some(),
        require_access: arguments.require_access,
        ..Overrides::default()
    };
    let workshop = sources::workshop(environment, overrides, &Arc::default(), &runtime);

    let (gateway, mut findings, _) = workshop.load_gateway(layout.gateway_file().as_deref());
    let gateway = Arc::new(gateway.unwrap_or_default());
    let pairs = layout.pairs().map_err(|error| Error::Findings(vec![reload::unreadable_directory(&layout, &error)]))?;
    let secrets = Arc::default();
    let entries = pairs.into_iter().map(|(name, pair)| {
        let loaded = workshop.load(Job { secrets: Arc::clone(&secrets), ..Job::new(pair, gateway.limits) });
        findings.extend(loaded.findings);
        (
            name,
            Entry {
                api: if let Outcome::Ready(api) = loaded.outcome { Some(api.into()) } else { None },
                ..Entry::default()
            },
        )
    });
    let catalog = Catalog::new(gateway.clone(), Arc::default(), entries.collect());
    findings.extend(catalog.warnings.iter().cloned());

    output::findings(&findings);
    let of = |severity| findings.iter().filter(|finding: &&Diagnostic| finding.severity == severity).count();
    let counts = [
        (catalog.apis().len(), "API"),
        (catalog.tool_count(), "tool"),
        (of(Severity::Error), "error"),
        (of(Severity::Warning), "warning"),
    ];
    output::data(counts.map(|(number, noun)| count(number, noun)).join(", ").as_bytes())?;
    if of(Severity::Error) == 0 { Ok(()) } else { Err(Error::Reported) }
}
