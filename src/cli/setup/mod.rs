//! Commands that connect people and clients to a gateway.

mod completions;

use super::Error;

#[derive(clap::Subcommand)]
pub enum Command {
    Completions(completions::Arguments),
}

pub fn run(command: &Command) -> Result<(), Error> {
    match command {
        Command::Completions(arguments) => completions::run(arguments),
    }
}
