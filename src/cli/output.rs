//! Data to stdout, findings to stderr.

use std::io::{self, IsTerminal, Write};

use crate::diagnostic::Diagnostic;

/// A reader that has seen enough, such as `head`, is no failure.
pub fn data(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.write_all(b"\n")) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

pub fn findings<'a>(findings: impl IntoIterator<Item = &'a Diagnostic>) {
    let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    for finding in findings {
        _ = writeln!(io::stderr(), "{}\n", finding.render(colour));
    }
}
