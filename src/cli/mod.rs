//! The command line, one file for each command.
//!
//! Exit codes: 0 for success, 1 for a command that ran and failed, 2 for wrong usage. stdout carries
//! only a command's data or the protocol.

mod call;
mod completions;
mod diff;
mod doctor;
mod error;
mod generate;
mod init;
mod install;
mod keys;
mod lint;
mod login;
mod output;
mod print_config;
mod print_tools;
mod progress;
mod revisions;
mod rewrite;
mod serve;
mod sources;
mod validate;
mod variables;

use std::process::ExitCode;

use clap::{ArgAction, CommandFactory, Parser, Subcommand};

use self::error::Error;

/// Serves HTTP APIs to AI agents as MCP tools.
#[derive(Parser)]
#[command(name = "toolgate", version, disable_version_flag = true, args_conflicts_with_subcommands = true)]
#[command(
    after_help = "Examples:\n  toolgate init --spec orders.yaml --enable-read-only\n  toolgate serve --dir config\n  toolgate serve --spec openapi.yaml --base-url http://localhost:3000"
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: serve::Arguments,
    /// Print the version
    #[arg(short = 'v', long, action = ArgAction::Version)]
    version: (),
}

#[derive(Subcommand)]
enum Command {
    Serve(serve::Arguments),
    Init(init::Arguments),
    Validate(validate::Arguments),
    Lint(lint::Arguments),
    PrintTools(print_tools::Arguments),
    PrintConfig(print_config::Arguments),
    Diff(diff::Arguments),
    Call(call::Arguments),
    Install(install::Arguments),
    Login(login::Arguments),
    Generate(generate::Arguments),
    Keys(keys::Arguments),
    Doctor(doctor::Arguments),
    Revisions(revisions::Arguments),
    Completions(completions::Arguments),
}

pub fn main() -> ExitCode {
    let cli = Cli::parse_from(help_first(std::env::args_os().collect()));
    let outcome = match cli.command.unwrap_or(Command::Serve(cli.serve)) {
        Command::Serve(arguments) => serve::run(arguments),
        Command::Validate(arguments) => validate::run(&arguments),
        Command::Init(arguments) => init::run(&arguments),
        Command::Lint(arguments) => lint::run(&arguments),
        Command::PrintTools(arguments) => print_tools::run(&arguments),
        Command::PrintConfig(arguments) => print_config::run(&arguments),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Call(arguments) => call::run(&arguments),
        Command::Install(arguments) => install::run(&arguments),
        Command::Login(arguments) => login::run(&arguments),
        Command::Generate(arguments) => generate::run(&arguments),
        Command::Keys(arguments) => keys::run(&arguments),
        Command::Doctor(arguments) => doctor::run(&arguments),
        Command::Revisions(arguments) => revisions::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments),
    };
    match outcome {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Error::Usage(why)) => {
            eprintln!("error: {why}\n\n{}", help());
            return ExitCode::from(2);
        }
        Err(Error::Failed(why)) => eprintln!("error: {why}"),
        Err(Error::Findings(findings)) => output::findings(&findings),
        Err(Error::Reported) => {}
    }
    ExitCode::FAILURE
}

/// That of the command that was given.
fn help() -> String {
    let words = std::env::args_os().chain(["-h".into()]).collect();
    Cli::try_parse_from(help_first(words)).err().map(|help| help.to_string()).unwrap_or_default()
}

/// `--help` wins wherever it stands, even over a mistake before it.
fn help_first(mut words: Vec<std::ffi::OsString>) -> Vec<std::ffi::OsString> {
    if let Some(help) = words.iter().skip(1).find(|word| *word == "--help" || *word == "-h").cloned() {
        let root = Cli::command();
        let commands = words
            .iter()
            .skip(1)
            .scan(&root, |command, word| command.find_subcommand(word).inspect(|inner| *command = inner));
        words.truncate(1 + commands.count());
        words.push(help);
    }
    words
}
