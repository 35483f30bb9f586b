//! `toolgate lint`.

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
    let session = arguments.sources.load(if arguments.all { Selection::All } else { Selection::Enabled })?;
    let reports: BTreeMap<_, _> =
        session.tables()?.into_iter().map(|(api, table)| (api, review::lint(table))).collect();
    let Some((worst, score)) = reports.iter().map(|(api, report)| (api, report.score)).min_by_key(|(_, score)| *score)
    else {
        return Err(Error::Failed("the directory holds no API config".into()));
    };
    if arguments.json {
        output::json(&json!({"score": score, "apis": reports}))?;
    } else {
        let texts: Vec<_> = reports.iter().map(|(api, report)| format!("{api}: {report}")).collect();
        output::data(texts.join("\n\n").as_bytes())?;
    }
    match arguments.min_score {
        least if score < least => Err(Error::Failed(format!("{worst} scores {score}, which is below {least}"))),
        _ => Ok(()),
    }
}
