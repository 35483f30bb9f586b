//! `toolgate doctor`: walks the way of a call, from the issuer to the upstream, and names the setting at fault.

mod callers;
mod report;
mod upstreams;

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use super::error::Error;
use super::output;
use super::sources::{self, Session, Sources};
use crate::catalog::Overrides;
use crate::compile::Outcome;
use crate::diagnostic::has_errors;
use crate::store::Revocations;
use crate::tool::Selection;
use report::Report;

const MAX_INPUT: u64 = 1 << 20;

/// Try the issuers, a token from stdin, its exchange and the upstreams, and name the setting at fault
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  toolgate doctor --dir config\n  toolgate doctor --dir config < token.txt")]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Where the gateway keeps its revocations [env: TOOLGATE_STATE_DIR]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let environment = arguments.sources.environment()?;
    let layout = arguments.sources.layout(&environment)?;
    let state = sources::state_directory(arguments.state_dir.clone(), &environment, layout.directory());
    let revocations = state.map(|state| Revocations::open(&state)).transpose().map_err(Error::Failed)?;
    let token = piped_token()?;
    let session = Session::open(layout, environment, Overrides::default(), Selection::Enabled)?;

    let (mut report, mut apis) = (Report::default(), Vec::new());
    report.findings("gateway", &session.gateway_findings);
    for (name, loaded) in session.pairs {
        report.findings(&name, &loaded.findings);
        if let Outcome::Ready(api) = loaded.outcome {
            apis.push(*api);
        }
    }
    session.runtime.block_on(async {
        let mut caller = None;
        if !has_errors(&session.gateway_findings) {
            let gateway = &session.gateway;
            let chain = callers::Chain { gateway, apis: &apis, revocations: revocations.unwrap_or_default() };
            caller = chain.examine(token.as_deref(), &mut report).await;
        }
        let examinations = apis.iter().map(|api| upstreams::examine(api, caller.as_deref()));
        futures_util::future::join_all(examinations).await.into_iter().for_each(|part| report.append(part));
    });
    output::summary(arguments.json, &report.to_json(), &report.to_string())?;
    if report.is_healthy() { Ok(()) } else { Err(Error::Reported) }
}

/// Nothing, if stdin is a terminal or empty.
pub fn piped_token() -> io::Result<Option<String>> {
    let mut text = String::new();
    if !io::stdin().is_terminal() {
        io::stdin().take(MAX_INPUT).read_to_string(&mut text)?;
    }
    Ok(Some(text.trim().trim_start_matches("Bearer ").to_owned()).filter(|token| !token.is_empty()))
}
