//! Prints a command's data to stdout, and its remarks and findings to stderr.

use std::io::{self, IsTerminal, Write};

use crate::diagnostic::Diagnostic;

/// Prints data, and a line break after it.
pub fn data(bytes: &[u8]) -> io::Result<()> {
    raw(bytes)?;
    raw(b"\n")
}

/// Prints exactly these bytes. A reader that has seen enough, such as `head`, is no failure.
pub fn raw(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Prints a value as indented JSON.
pub fn json(value: &impl serde::Serialize) -> io::Result<()> {
    data(&serde_json::to_vec_pretty(value)?)
}

/// Prints the same facts as `value` for a program, or as `text` for a person.
pub fn summary(as_json: bool, value: &impl serde::Serialize, text: &str) -> io::Result<()> {
    if as_json { json(value) } else { data(text.as_bytes()) }
}

/// Prints a line to stderr, for the person at the terminal.
pub fn remark(line: &str) {
    _ = writeln!(io::stderr(), "{line}");
}

/// Prints findings to stderr, in colour if that is a terminal.
pub fn findings<'a>(findings: impl IntoIterator<Item = &'a Diagnostic>) {
    let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    for finding in findings {
        remark(&(finding.render(colour) + "\n"));
    }
}
