//! Commands that connect people and clients to a gateway.

mod completions;
mod revisions;

use super::Error;

#[derive(clap::Subcommand)]
pub enum Command {
    Revisions(revisions::Arguments),
    Completions(completions::Arguments),
}

pub fn run(command: &Command) -> Result<(), Error> {
    match command {
        Command::Revisions(arguments) => revisions::run(arguments),
        Command::Completions(arguments) => completions::run(arguments),
    }
}
