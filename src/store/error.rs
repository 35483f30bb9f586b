//! The ways in which a store can be unusable.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::sql;

/// State that can be neither used nor ignored.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("cannot use {}: {cause}", file.display())]
    Unusable { file: PathBuf, cause: sql::Error },
    #[error("cannot read {}: {cause}; give the gateway's --dir, and its --state-dir if it has one", file.display())]
    Unreadable { file: PathBuf, cause: io::Error },
    #[error("the gateway of {} keeps its records in PostgreSQL; give its --dir, for `store.postgres`", file.display())]
    MovedToPostgres { file: PathBuf },
    #[error("cannot use the database of `store.postgres`: {0}")]
    Postgres(sql::Error),
}

/// Why a state directory was not copied, or only in part.
#[derive(Debug, thiserror::Error)]
pub enum CopyError {
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error(transparent)]
    Revocations(Arc<RevocationFileError>),
    #[error("`revoked-keys` has a hash that was cut short; complete that line, or delete it and revoke the key again")]
    TornRevocation,
    #[error(
        "a clone of this state directory has been copied before, so it is not known which feedback and audit records are \
         new; only revocations and revisions were copied, and `toolgate audit --jsonl` exports the audit records"
    )]
    CloneWasCopied,
    #[error("cannot read the sealing key in the state directory: {0}")]
    OwnKey(io::Error),
    #[error("{0}; run the command again to copy the rest")]
    Database(#[from] sql::Error),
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
