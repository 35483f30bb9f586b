//! `toolgate completions`.

use std::io::{self, Write};

use clap::{Command, CommandFactory};
use clap_mangen::Man;

use super::error::Error;
use super::{Cli, output};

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
        None => write_man_page(&mut out)?,
    }
    Ok(output::data(&out)?)
}

/// One page for all the commands. The library's own refers to a further page for each.
fn write_man_page(out: &mut Vec<u8>) -> io::Result<()> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let page = Man::new(root.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_options_section(out)?;
    write_examples(&root, out)?;
    writeln!(out, ".SH COMMANDS")?;
    root.get_subcommands().try_for_each(|command| write_command(command, out))
}

fn write_command(command: &Command, out: &mut Vec<u8>) -> io::Result<()> {
    let (page, mut sections) = (Man::new(command.clone()), Vec::new());
    page.render_description_section(&mut sections)?;
    page.render_synopsis_section(&mut sections)?;
    page.render_options_section(&mut sections)?;
    writeln!(out, ".SS \"{}\"", command.get_bin_name().unwrap_or_default())?;
    for line in String::from_utf8_lossy(&sections).lines() {
        writeln!(out, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
    }
    write_examples(command, out)?;
    command.get_subcommands().try_for_each(|inner| write_command(inner, out))
}

fn write_examples(command: &Command, out: &mut Vec<u8>) -> io::Result<()> {
    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    // So that they can be pasted into a shell.
    let examples = examples.replace('\\', r"\e").replace('-', r"\-").replace('\'', r"\(aq");
    writeln!(out, ".PP\n.nf\n{examples}\n.fi")
}
