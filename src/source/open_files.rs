//! The files that other processes have open for writing, as far as `/proc` shows them to this one.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The link of a descriptor has this permission if the descriptor can write.
const OWNER_MAY_WRITE: u32 = 0o200;

/// The device and inode of each file that was open for writing at one moment.
pub struct OpenFiles(HashSet<(u64, u64)>);

/// Returns whether another process is seen to have the file open for writing.
pub fn is_open_for_writing(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| OpenFiles::find().contains(&file))
}

impl OpenFiles {
    /// Goes through the descriptors of every process that may be looked into. Without `/proc`, it finds none.
    pub fn find() -> Self {
        let mut files = HashSet::new();
        for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
            let Ok(id) = process.file_name().to_string_lossy().parse::<u32>() else { continue };
            if id == std::process::id() {
                continue;
            }
            for descriptor in fs::read_dir(process.path().join("fd")).into_iter().flatten().flatten() {
                let can_write = descriptor.metadata().is_ok_and(|link| link.mode() & OWNER_MAY_WRITE != 0);
                if can_write && let Some(file) = device_and_inode(&descriptor.path()) {
                    files.insert(file);
                }
            }
        }
        Self(files)
    }

    pub fn contains(&self, file: &Metadata) -> bool {
        self.0.contains(&(file.dev(), file.ino()))
    }
}

/// The server of a network disk is not asked, because someone else's file on a dead one would stop all reloads.
#[cfg(target_os = "linux")]
fn device_and_inode(link: &Path) -> Option<(u64, u64)> {
    use rustix::fs::{AtFlags, CWD, StatxFlags, makedev, statx};

    let file = statx(CWD, link, AtFlags::STATX_DONT_SYNC, StatxFlags::INO).ok()?;
    Some((makedev(file.stx_dev_major, file.stx_dev_minor), file.stx_ino))
}

#[cfg(not(target_os = "linux"))]
fn device_and_inode(_link: &Path) -> Option<(u64, u64)> {
    None
}
