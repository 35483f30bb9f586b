//! Writing a file that a gateway may be watching.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;

use super::layout::or_here;

/// A reader finds the old file or the new one, also after a crash. A link stays a link, and owner and permissions are kept.
pub fn write_atomically(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = fs::canonicalize(file).unwrap_or_else(|_| file.into());
    // Hidden, so that a gateway that watches the directory does not take it for a config.
    let draft = target.with_file_name(format!(".toolgate-{:016x}", fastrand::u64(..)));
    let write = || {
        let directory = or_here(target.parent().unwrap_or(&target));
        fs::create_dir_all(directory)?;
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
        fs::rename(&draft, &target)?;
        File::open(directory)?.sync_all()
    };
    write().map_err(|error| {
        _ = fs::remove_file(&draft);
        io::Error::new(error.kind(), format!("cannot write {}: {error}", file.display()))
    })
}
