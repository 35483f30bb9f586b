//! Commands that connect people and clients to a gateway.

mod completions;
mod doctor;
mod generate;
mod install;
mod keys;
mod login;
mod revisions;
mod rewrite;
mod variables;

use super::Error;

#[derive(clap::Subcommand)]
pub enum Command {
    Install(install::Arguments),
    Login(login::Arguments),
    Generate(generate::Arguments),
    Keys(keys::Arguments),
    Doctor(doctor::Arguments),
    Revisions(revisions::Arguments),
    Completions(completions::Arguments),
}

pub fn run(command: &Command) -> Result<(), Error> {
    match command {
        Command::Install(arguments) => install::run(arguments),
        Command::Login(arguments) => login::run(arguments),
        Command::Generate(arguments) => generate::run(arguments),
        Command::Keys(arguments) => keys::run(arguments),
        Command::Doctor(arguments) => doctor::run(arguments),
        Command::Revisions(arguments) => revisions::run(arguments),
        Command::Completions(arguments) => completions::run(arguments),
    }
}
