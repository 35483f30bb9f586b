//! The ways in which a state directory can be unusable.

use std::io;
use std::path::PathBuf;

/// State that can be neither used nor ignored.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("{} is from a newer toolgate (schema {version}); upgrade, or use another --state-dir", file.display())]
    NewerSchema { file: PathBuf, version: usize },
    #[error("cannot read {}: {cause}", file.display())]
    UnreadableDatabase { file: PathBuf, cause: io::Error },
}

/// Why `revoked-keys` cannot be trusted. Each message says how to repair it.
#[derive(Debug, thiserror::Error)]
pub enum RevocationFileError {
    #[error(
        "cannot read {}, so no API key is admitted: {cause}; to repair it, let the gateway's user read the file and \
         enter its directory, or restore it from a backup",
        file.display()
    )]
    Unreadable { file: PathBuf, cause: io::Error },
    #[error(
        "{} is damaged at line {line}, so no API key is admitted; to repair it, restore it from a backup, or set \
         `revoked = true` in gateway.toml on each key that was revoked and then delete that line",
        file.display()
    )]
    Damaged { file: PathBuf, line: usize },
}
