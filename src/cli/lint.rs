//! `toolgate lint` scores how ready the tools are for agents.

use std::collections::BTreeMap;

use serde_json::json;

use super::error::Error;
use super::output;
use super::sources::Sources;
use crate::review;
use crate::tool::Selection;

/// Score how ready the enabled tools are for agents
#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolgate lint --config orders.toml --min-score 80")]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Judge every operation, as if it were enabled
    #[arg(long)]
    all: bool,
    /// Fail if an API scores less
    #[arg(long, value_name = "0-100", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=100))]
    min_score: u32,
    /// Print every finding, as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let selection = if arguments.all { Selection::All } else { Selection::Enabled };
    let session = arguments.sources.load(selection)?;
    let reports: BTreeMap<_, _> =
        session.tables()?.into_iter().map(|(api, table)| (api, review::lint(table))).collect();
    let Some((worst_api, worst_report)) = reports.iter().min_by_key(|(_, report)| report.score) else {
        return Err(Error::Failed("the directory holds no API config".into()));
    };
    let score = worst_report.score;
    if arguments.json {
        output::json(&json!({"score": score, "apis": reports}))?;
    } else {
        let texts: Vec<_> = reports.iter().map(|(api, report)| format!("{api}: {report}")).collect();
        output::data(texts.join("\n\n").as_bytes())?;
    }
    if score < arguments.min_score {
        return Err(Error::Failed(format!("{worst_api} scores {score}, which is below {}", arguments.min_score)));
    }
    Ok(())
}
