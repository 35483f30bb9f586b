//! The flags of `toolgate init`.

use std::path::PathBuf;

use crate::cli::sources::Dotenv;
use crate::config::{self, TransportName};
use crate::diagnostic::Diagnostic;
use crate::generate::{self, NameError};
use crate::review::SpecToken;
use crate::text;

/// Write a draft config for a spec or an MCP server, with every operation as a disabled tool
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  toolgate init --spec orders.yaml --enable-read-only\n  toolgate init --update\n  \
                        toolgate init --mcp https://files.example.com/mcp --token-env FILES_TOKEN\n  \
                        toolgate init --mcp --name time -- uvx mcp-server-time\n  \
                        toolgate init --from .vscode/mcp.json\n  \
                        toolgate init --from mcp.config.json --spec orders.yaml"
)]
pub struct Arguments {
    /// The API's description; with --update, one to use from now on
    /// [default with --from: openapi.json or the like, beside it]
    #[arg(long, value_name = "FILE|URL", required_unless_present_any = ["update", "from", "mcp"])]
    pub(super) spec: Option<String>,
    /// An MCP server: the one at this URL, or else the command after `--`. Its listing is written as the spec
    #[arg(long, value_name = "URL", conflicts_with_all = [
        "spec", "update", "from", "package_name", "bin_name", "transport"
    ])]
    #[allow(clippy::option_option, reason = "this is how clap takes a flag whose value is optional")]
    pub(super) mcp: Option<Option<String>>,
    /// The program that serves MCP on stdio, and its arguments
    #[arg(last = true, requires = "mcp", conflicts_with_all = ["spec", "update", "from"])]
    pub(super) command: Vec<String>,
    /// A variable for the command: NAME refers to your own, and NAME=VALUE sets one. May be repeated
    #[arg(long, value_name = "NAME[=VALUE]", requires = "mcp", conflicts_with_all = ["spec", "update", "from"])]
    pub(super) env: Vec<String>,
    /// The config to write [default: <name>.toml; with --update, the only config here].
    /// For the servers of a client, their directory
    #[arg(long, visible_alias = "config", value_name = "FILE")]
    pub(super) out: Option<PathBuf>,
    /// What its variables start with [default: the name of --out, or of the spec or the server]
    #[arg(long, value_parser = api_name)]
    pub(super) name: Option<String>,
    /// Enable the reads, but none that is destructive or sensitive
    #[arg(long)]
    pub(super) enable_read_only: bool,
    /// Enable the tool with exactly this name. May be repeated
    #[arg(long, value_name = "NAME", value_parser = exact_name)]
    pub(super) enable: Vec<String>,
    /// The variable that holds a token for the URL of the spec or the server. It becomes the config's `auth`
    #[arg(long, value_name = "VARIABLE", conflicts_with_all = ["update", "from"])]
    pub(super) token_env: Option<String>,
    /// The header that carries that token [default: Authorization, as Bearer]
    #[arg(long, value_name = "NAME", requires = "token_env")]
    pub(super) token_header: Option<String>,
    /// The npm package that `generate` builds
    #[arg(long, value_name = "NAME", value_parser = package_name)]
    pub(super) package_name: Option<String>,
    /// The command that the package installs
    #[arg(long, value_name = "NAME", value_parser = bin_name)]
    pub(super) bin_name: Option<String>,
    /// The transport that the package serves
    #[arg(long)]
    pub(super) transport: Option<TransportName>,
    /// Import the servers of an MCP client's config, or convert a config of mcpgen
    #[arg(long, value_name = "FILE")]
    pub(super) from: Option<PathBuf>,
    /// Add the spec's new operations to a config, disabled, and keep its edits and comments.
    /// For an MCP server, first make its present listing the spec
    #[arg(long, conflicts_with_all = [
        "name", "enable_read_only", "enable", "package_name", "bin_name", "transport", "from", "force"
    ])]
    pub(super) update: bool,
    /// Replace the config if it exists
    #[arg(long)]
    pub(super) force: bool,
    /// Print the summary as JSON
    #[arg(long)]
    pub(super) json: bool,
    #[command(flatten)]
    pub(super) dotenv: Dotenv,
}

/// Why the value of a flag is refused.
#[derive(Debug, thiserror::Error)]
pub enum FlagError {
    #[error("{}", .0.message)]
    ApiName(Diagnostic),
    #[error("it takes an exact name, and no glob")]
    Glob,
}

impl Arguments {
    pub fn spec_token(&self) -> Option<SpecToken> {
        Some(SpecToken { variable: self.token_env.clone()?, header: self.token_header.clone() })
    }
}

/// Returns a name in lower case, or a title such as `Order Service API` as `order-service`.
pub fn api_name(given: &str) -> Result<String, FlagError> {
    const FILLERS: [&str; 5] = ["api", "docs", "documentation", "reference", "s"];
    const MAX_WORDS: usize = 4;
    let mut name = given.to_lowercase();
    if name.contains(' ') {
        let mut words = text::words(&name);
        words.retain(|word| !FILLERS.contains(&word.as_str()));
        words.truncate(MAX_WORDS);
        name = words.join("-");
    }
    config::check_api_name(&name).map_err(FlagError::ApiName)?;
    Ok(name)
}

fn exact_name(given: &str) -> Result<String, FlagError> {
    if given.contains(['*', '?', '[', '{']) {
        return Err(FlagError::Glob);
    }
    Ok(given.into())
}

fn package_name(given: &str) -> Result<String, NameError> {
    generate::check_package_name(given)?;
    Ok(given.into())
}

fn bin_name(given: &str) -> Result<String, NameError> {
    generate::check_bin_name(given)?;
    Ok(given.into())
}
