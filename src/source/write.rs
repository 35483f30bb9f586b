//! Writes a file that a gateway may be watching.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;

use super::layout::or_current_directory;

/// Replaces a file so that a reader finds the old one or the new one, also after a crash.
///
/// A link stays a link, and owner and permissions are kept.
pub fn write_atomically(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = fs::canonicalize(file).unwrap_or_else(|_| file.into());
    // The name is hidden, so that a gateway that watches the directory does not take it for a config.
    let temporary = target.with_file_name(format!(".toolgate-{:016x}", fastrand::u64(..)));
    if let Err(error) = write_and_rename(&temporary, &target, bytes) {
        _ = fs::remove_file(&temporary);
        return Err(io::Error::new(error.kind(), format!("cannot write {}: {error}", file.display())));
    }
    Ok(())
}

fn write_and_rename(temporary: &Path, target: &Path, bytes: &[u8]) -> io::Result<()> {
    let directory = or_current_directory(target.parent().unwrap_or(target));
    fs::create_dir_all(directory)?;
    let old = fs::metadata(target).ok();
    let mode = if old.is_some() { 0o600 } else { 0o666 };
    let mut out = File::options().write(true).create_new(true).mode(mode).open(temporary)?;
    if let Some(old) = old {
        // Only root may give a file away, so others keep just its group.
        if fchown(&out, Some(old.uid()), Some(old.gid())).is_err() {
            fchown(&out, None, Some(old.gid()))?;
        }
        out.set_permissions(old.permissions())?;
    }
    out.write_all(bytes)?;
    out.sync_all()?;
    // A gateway does not load a file that is still open.
    drop(out);
    fs::rename(temporary, target)?;
    File::open(directory)?.sync_all()
}
