//! `toolgate keys` creates, lists and revokes the API keys in gateway.toml.

mod blocks;
mod create;
mod id;
mod list;
mod revoke;

use std::path::PathBuf;

use self::id::Id;
use super::error::Error;
use super::sources::Dotenv;
use crate::config::GATEWAY_FILE;

/// Create, list and revoke API keys
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  toolgate keys create ci --dir config --scope orders:read --expires 90d\n  \
                  toolgate keys list --dir config\n  toolgate keys revoke ci --dir config")]
#[command(mut_arg("dotenv", |dotenv| dotenv.global(true)))]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
    /// The directory of gateway.toml [env: TOOLGATE_DIR] [default: .]
    #[arg(long, global = true, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Where the gateway keeps its revocations [env: TOOLGATE_STATE_DIR]
    #[arg(long, global = true, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    #[command(flatten)]
    dotenv: Dotenv,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    Create(create::Arguments),
    /// List the keys, and whether each still works
    #[command(after_help = "Example:\n  toolgate keys list --dir config --json")]
    List,
    /// Mark a key as revoked; a running gateway refuses it as soon as it reloads
    #[command(after_help = "Example:\n  toolgate keys revoke ci --dir config")]
    Revoke(Id),
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let environment = arguments.dotenv.environment()?;
    let directory = arguments.dir.clone().or_else(|| environment.get("TOOLGATE_DIR").map(Into::into));
    let directory = directory.unwrap_or_else(|| ".".into());
    if !directory.is_dir() {
        return Err(Error::Failed(format!("{} is not a directory", directory.display())));
    }
    let file = directory.join(GATEWAY_FILE);
    match &arguments.action {
        Action::Create(options) => create::run(options, &file, arguments.json),
        Action::List => list::run(&directory, arguments.state_dir.clone(), &environment, arguments.json),
        Action::Revoke(id) => revoke::run(id, &file, arguments.json),
    }
}
