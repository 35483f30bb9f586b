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
    #[error("cannot read {}, so revoked keys would work again: {cause}", file.display())]
    UnreadableRevocations { file: PathBuf, cause: io::Error },
}
