//! Measures how well and how fast operations are found. `docs/search.md` has the method and the results.

mod quality;
mod speed;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Parser;
use toolgate::backend;
use toolgate::config::{ApiConfig, Source};
use toolgate::spec::{self, File, KnownFiles};
use toolgate::tool::{Reporter, Selection, Tool};
use url::Url;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Parser)]
struct Arguments {
    /// A spec, named as its queries are: github=api.github.com.json
    #[arg(value_name = "NAME=FILE", value_parser = named_file)]
    specs: Vec<(String, PathBuf)>,
    /// RestBench's directory, which has datasets/ and specs/
    #[arg(long, value_name = "DIR")]
    restbench: Option<PathBuf>,
    /// Score the held-out and fresh queries too. Do not tune on them
    #[arg(long)]
    held_out: bool,
    /// Print each tuning query whose answer is not first
    #[arg(long)]
    misses: bool,
    /// Time indexing and searching, over copies of the first spec
    #[arg(long)]
    speed: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    for (n, (name, file)) in arguments.specs.iter().enumerate() {
        let tools = tools(file)?;
        let tuning = quality::labelled("tuning", name, &tools)?;
        quality::report(&format!("{name}, tuning"), &tuning, &tools, arguments.misses);
        if arguments.held_out {
            for set in ["held-out", "fresh"] {
                quality::report(&format!("{name}, {set}"), &quality::labelled(set, name, &tools)?, &tools, false);
            }
        }
        if arguments.speed && n == 0 {
            speed::report(&tools, &tuning);
        }
    }
    if let Some(directory) = &arguments.restbench {
        for name in ["tmdb", "spotify"] {
            let tools = tools(&directory.join(format!("specs/{name}_oas.json")))?;
            let queries = quality::restbench(&directory.join(format!("datasets/{name}.json")), &tools)?;
            quality::report_recall(&format!("RestBench {name}"), &queries, &tools, arguments.misses);
        }
    }
    Ok(())
}

fn named_file(text: &str) -> std::result::Result<(String, PathBuf), &'static str> {
    text.split_once('=').map(|(name, file)| (name.into(), file.into())).ok_or("expected NAME=FILE")
}

/// Every operation of a spec that is one file.
fn tools(file: &Path) -> Result<Vec<Arc<Tool>>> {
    let name = file.display().to_string();
    let bytes = read(file)?.into();
    let root = File { address: Url::parse("file:///spec")?, name: name.clone(), bytes };
    let options = spec::Options { max_bytes: 1 << 30, server_variables: &BTreeMap::new() };
    let findings = &mut Vec::new();
    let description = spec::read(root, spec::Additions::default(), &mut KnownFiles(&[]), &options, findings)
        .map_err(|finding| format!("{name}: {}", finding.message))?;
    let mut reporter = Reporter { source: &Source::default(), findings };
    Ok(backend::describe_tools("api", description, &ApiConfig::default(), Selection::All, &mut reporter).tools)
}

fn read(file: &Path) -> Result<String> {
    Ok(std::fs::read_to_string(file).map_err(|error| format!("{}: {error}", file.display()))?)
}
