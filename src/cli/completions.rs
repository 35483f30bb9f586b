//! `toolgate completions` prints a shell's completion script, or the man page.

use std::io::{self, Write};

use clap::Command;
use clap_mangen::Man;

use super::error::Error;
use super::output;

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

/// Prints what was asked for. `root` is the definition of the whole command line.
pub fn run(arguments: &Arguments, mut root: Command) -> Result<(), Error> {
    let mut out = Vec::new();
    match arguments.shell {
        Some(shell) => clap_complete::generate(shell, &mut root, "toolgate", &mut out),
        None => write_man_page(root, &mut out)?,
    }
    Ok(output::data(&out)?)
}

/// Writes one page for all the commands. The library's own page refers to a further page for each.
fn write_man_page(root: Command, out: &mut Vec<u8>) -> io::Result<()> {
    let mut root = root.disable_help_subcommand(true);
    root.build();
    let page = Man::new(root.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_options_section(out)?;
    write_examples(&root, out)?;
    writeln!(out, ".SH COMMANDS")?;
    for command in root.get_subcommands() {
        write_command(command, out)?;
    }
    Ok(())
}

fn write_command(command: &Command, out: &mut Vec<u8>) -> io::Result<()> {
    let page = Man::new(command.clone());
    let mut sections = Vec::new();
    page.render_description_section(&mut sections)?;
    page.render_synopsis_section(&mut sections)?;
    page.render_options_section(&mut sections)?;
    writeln!(out, ".SS \"{}\"", command.get_bin_name().unwrap_or_default())?;
    for line in String::from_utf8_lossy(&sections).lines() {
        // A command's sections become paragraphs below its name.
        let line = if line.starts_with(".SH") { ".PP" } else { line };
        writeln!(out, "{line}")?;
    }
    write_examples(command, out)?;
    for subcommand in command.get_subcommands() {
        write_command(subcommand, out)?;
    }
    Ok(())
}

fn write_examples(command: &Command, out: &mut Vec<u8>) -> io::Result<()> {
    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    // These are escaped so that the examples can be pasted into a shell.
    let examples = examples.replace('\\', r"\e").replace('-', r"\-").replace('\'', r"\(aq");
    writeln!(out, ".PP\n.nf\n{examples}\n.fi")
}
