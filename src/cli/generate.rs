//! `toolgate generate` builds an npm package of one pair and this binary.

use std::path::PathBuf;

use serde_json::json;

use super::error::Error;
use super::sources::Sources;
use super::{config_files, output, session};
use crate::catalog::Overrides;
use crate::compile::Job;
use crate::generate::{self, Input, Package};
use crate::source::Layout;
use crate::text;

/// Build an npm package that serves one API's enabled tools
#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolgate generate --config orders.toml --out orders-mcp")]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// The directory to build it in
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The package's version
    #[arg(long, value_name = "VERSION", default_value = "0.1.0")]
    package_version: String,
    /// Write into a directory that is not empty
    #[arg(long)]
    force: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let environment = arguments.sources.environment()?;
    let Layout::Single(pair) = arguments.sources.layout(&environment)? else {
        return Err(Error::Usage("a package is for one API; give its --config".into()));
    };
    // A config that cannot be read is left to the load, which reports every mistake.
    if config_files::read_pair_config(&pair).is_ok_and(|written| written.config.mcp.is_some()) {
        return Err(generate::Error::McpServer.into());
    }
    let runtime = session::background_runtime()?;
    let overrides = Overrides { is_stdio: true, ..Overrides::default() };
    let compiler = session::standalone_compiler(environment, overrides, &runtime);
    let gateway_file = Layout::Single(pair.clone()).gateway_file();
    let gateway = compiler.load_gateway(gateway_file.as_deref()).gateway;
    let limits = gateway.unwrap_or_default().limits;
    let loaded = compiler.load(Job { keeps_files: true, ..Job::new(pair.clone(), limits) });
    let table = generate::tools_to_package(&loaded)?;

    let written = config_files::read_pair_config(&pair)?;
    let package = Package::build(Input {
        pair: &pair,
        config: &written.config,
        written: written.table,
        table,
        files: &loaded.files,
        limits,
        version: &arguments.package_version,
    })?;
    for warning in &package.warnings {
        output::remark(&format!("warning: {warning}"));
    }
    package.write(&arguments.out, arguments.force)?;
    print_summary(&package, arguments)
}

fn print_summary(package: &Package, arguments: &Arguments) -> Result<(), Error> {
    let out = arguments.out.display().to_string();
    let platform = generate::platform();
    let summary = json!({
        "name": package.name, "bin": package.bin, "out": out, "platform": platform, "tools": package.tool_count,
        "variables": package.variables,
    });
    let tools = text::count(package.tool_count, "tool");
    let line = format!("Built {} in {out}: {tools}, for {platform}", package.name);
    Ok(output::summary(arguments.json, &summary, &line)?)
}

/// Where a flag is the remedy, the message names it.
impl From<generate::Error> for Error {
    fn from(error: generate::Error) -> Self {
        match error {
            generate::Error::Findings(findings) => Self::Findings(findings),
            generate::Error::Version => Self::Usage("--package-version takes a version such as 1.2.3".into()),
            generate::Error::HoldsConfig(_) => Self::Failed(format!("{error}; give another --out")),
            generate::Error::NotEmpty(_) => Self::Failed(format!("{error}; give --force to write into it")),
            _ => Self::failed(error),
        }
    }
}
