//! Data to stdout or to a file, and findings to stderr.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;

use crate::diagnostic::Diagnostic;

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

/// A reader finds the old file or the new one. A link stays a link, and owner and permissions are kept.
pub fn write_atomically(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = fs::canonicalize(file).unwrap_or_else(|_| file.into());
    // Hidden, so that a gateway that watches the directory does not take it for a config.
    let draft = target.with_file_name(format!(".toolgate-{:016x}", fastrand::u64(..)));
    let write = || {
        let old = fs::metadata(&target).ok();
        let mode = if old.is_some() { 0o600 } else { 0o666 };
        let mut out = File::options().write(true).create_new(true).mode(mode).open(&draft)?;
        if let Some(old) = old {
            // Only root may give a file away.
            fchown(&out, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&out, None, Some(old.gid())))?;
            out.set_permissions(old.permissions())?;
        }
        out.write_all(bytes)?;
        out.sync_all()?;
        fs::rename(&draft, &target)
    };
    write().map_err(|error| {
        _ = fs::remove_file(&draft);
        io::Error::new(error.kind(), format!("cannot write {}: {error}", file.display()))
    })
}
