//! Data to stdout or to a file, and findings to stderr.

use std::io::{self, IsTerminal, Write};

use crate::diagnostic::Diagnostic;
pub use crate::source::write_atomically;

/// Ends it with a line break.
pub fn data(bytes: &[u8]) -> io::Result<()> {
    raw(bytes).and_then(|()| raw(b"\n"))
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn raw(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

pub fn json(value: &impl serde::Serialize) -> io::Result<()> {
    data(&serde_json::to_vec_pretty(value)?)
}

/// The same facts for a program, or for a person.
pub fn summary(as_json: bool, value: &impl serde::Serialize, text: &str) -> io::Result<()> {
    if as_json { json(value) } else { data(text.as_bytes()) }
}

/// A line for the person at the terminal.
pub fn remark(line: &str) {
    _ = writeln!(io::stderr(), "{line}");
}

pub fn findings<'a>(findings: impl IntoIterator<Item = &'a Diagnostic>) {
    let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    for finding in findings {
        remark(&(finding.render(colour) + "\n"));
    }
}
