//! `toolgate completions`.

use clap::CommandFactory;

use crate::cli::{Cli, Error, output};

/// Print a shell's completion script, or the man page
#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolgate completions bash > ~/.local/share/bash-completion/completions/toolgate")]
pub struct Arguments {
    #[arg(required_unless_present = "man")]
    shell: Option<clap_complete::Shell>,
    /// Print the man page instead
    #[arg(long, conflicts_with = "shell")]
    man: bool,
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let mut out = Vec::new();
    match arguments.shell {
        Some(shell) => clap_complete::generate(shell, &mut Cli::command(), "toolgate", &mut out),
        None => clap_mangen::Man::new(Cli::command()).render(&mut out)?,
    }
    Ok(output::data(&out)?)
}
