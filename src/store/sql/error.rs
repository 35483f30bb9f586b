//! The ways in which a query can fail.

use std::io;

pub type Result<T> = std::result::Result<T, Error>;

/// Why the database did not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the state file failed: {0}")]
    Sqlite(rusqlite::Error),
    #[error("the state file is corrupt; restore a backup of it, or stop the gateway and move it aside")]
    Corrupt,
    #[error("the state file cannot be created: {0}")]
    CannotCreate(io::Error),
    #[error("there is no state directory; give one with --state-dir")]
    NoStateDirectory,
    #[error("there is no sealing key; give --state-dir, or set `sealing_keys`")]
    NoSealingKey,
    #[error("PostgreSQL failed: {0}")]
    Postgres(String),
    /// The last heartbeat failed, and its cause is in the log.
    #[error("PostgreSQL is down")]
    Down,
    #[error("all connections to PostgreSQL are in use")]
    Busy,
    #[error("the query took too long")]
    TooSlow,
    #[error("its schema, {0}, is from a newer toolgate; upgrade, or use another store")]
    NewerSchema(i64),
    #[error("a stored `{0}` is damaged")]
    Damaged(&'static str),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase, OperationInterrupted};
        match error.sqlite_error_code() {
            Some(DatabaseCorrupt | NotADatabase) => Self::Corrupt,
            Some(OperationInterrupted) => Self::TooSlow,
            _ => Self::Sqlite(error),
        }
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        if error.code() == Some(&tokio_postgres::error::SqlState::QUERY_CANCELED) {
            return Self::TooSlow;
        }
        // The details of the server's error may quote a row, so only its message is kept.
        if let Some(of_server) = error.as_db_error() {
            return Self::Postgres(of_server.message().into());
        }
        match std::error::Error::source(&error) {
            Some(cause) => Self::Postgres(format!("{error}: {cause}")),
            None => Self::Postgres(error.to_string()),
        }
    }
}
