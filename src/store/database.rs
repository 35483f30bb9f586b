//! Opens the SQLite file, brings its schema up to date, and decides what happens when it fails.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, ErrorCode, TransactionBehavior, ffi};

use super::error::OpenError;

const FILE_NAME: &str = "state.db";

/// Step n takes the schema from version n to n + 1. A released step never changes.
const MIGRATIONS: &[&str] = &[include_str!("schema/1.sql")];

/// The one connection to the state file.
pub struct Database {
    connection: Mutex<Connection>,
    is_failing: AtomicBool,
}

/// The reason why a connection could not be made ready.
#[derive(Debug, thiserror::Error)]
enum SetupError {
    #[error("schema {0} is from a newer release")]
    NewerSchema(usize),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

impl Database {
    pub fn in_memory() -> Self {
        Self::set_up(Connection::open_in_memory()).expect("the schema applies to an empty database")
    }

    /// Opens or creates the state file in a directory.
    ///
    /// A corrupt file is set aside. Where no file can be written, the state is kept in memory.
    pub fn open(directory: &Path) -> Result<Self, OpenError> {
        let file = directory.join(FILE_NAME);
        // If this fails, so does opening, and that is reported.
        _ = DirBuilder::new().recursive(true).mode(0o700).create(directory);
        let mut opened = Self::set_up(Connection::open(&file));
        if let Err(SetupError::Sqlite(error)) = &opened
            && matches!(error.sqlite_error_code(), Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt))
        {
            set_corrupt_file_aside(directory, error);
            opened = Self::set_up(Connection::open(&file));
        }
        match opened {
            Ok(database) => Ok(database),
            Err(SetupError::NewerSchema(version)) => Err(OpenError::NewerSchema { file, version }),
            Err(SetupError::Sqlite(error)) => {
                tracing::error!(
                    file = %file.display(),
                    %error,
                    "cannot open the state file, so nothing will survive a restart; check --state-dir"
                );
                Ok(Self::in_memory())
            }
        }
    }

    /// Opens the state file for a command, which must not create one where there is none.
    pub fn open_existing(directory: &Path) -> Result<Self, OpenError> {
        let file = directory.join(FILE_NAME);
        if let Err(cause) = File::open(&file) {
            return Err(OpenError::UnreadableDatabase { file, cause });
        }
        Self::open(directory)
    }

    fn set_up(connection: rusqlite::Result<Connection>) -> Result<Self, SetupError> {
        let mut connection = connection?;
        connection.busy_timeout(Duration::from_secs(5))?;
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")?;
        migrate(&mut connection, MIGRATIONS)?;
        let integrity: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        if integrity != "ok" {
            return Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), None).into());
        }
        Ok(Self { connection: Mutex::new(connection), is_failing: AtomicBool::new(false) })
    }

    /// Locks the connection. It blocks, so it is not for the serving threads.
    pub(super) fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock()
    }

    /// Returns the id that tells this state from other replicas', and stays with it across restarts.
    pub(super) fn replica_id(&self) -> String {
        self.connection()
            .query_row("SELECT id FROM replica", [], |row| row.get(0))
            .unwrap_or_else(|_| format!("{:012x}", fastrand::u64(..)))
    }

    /// Returns the value of `outcome`, and logs the start and the end of a series of failures, such as a full disk's.
    pub fn log_outcome<T>(&self, task: &str, outcome: rusqlite::Result<T>) -> Option<T> {
        let was_failing = self.is_failing.swap(outcome.is_err(), Ordering::Relaxed);
        match outcome {
            Ok(value) => {
                if was_failing {
                    tracing::info!("the state file works again");
                }
                Some(value)
            }
            Err(error) => {
                if !was_failing {
                    tracing::error!(%error, "cannot {task}; serving goes on, and the state file is tried again");
                }
                None
            }
        }
    }
}

/// Renames the state file, and the two files that SQLite keeps beside it.
fn set_corrupt_file_aside(directory: &Path, error: &rusqlite::Error) {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let new_name = format!("{FILE_NAME}.corrupt-{}", now.as_secs());
    tracing::error!(
        file = %directory.join(FILE_NAME).display(),
        %error,
        "the state file is corrupt; it is kept as {new_name}, and a new one is started"
    );
    for suffix in ["", "-wal", "-shm"] {
        _ = fs::rename(directory.join(format!("{FILE_NAME}{suffix}")), directory.join(format!("{new_name}{suffix}")));
    }
}

/// Runs the steps that the database has not had yet, all of them or none.
fn migrate(connection: &mut Connection, steps: &[&str]) -> Result<(), SetupError> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let version = transaction.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    let Some(missing_steps) = steps.get(version..) else {
        return Err(SetupError::NewerSchema(version));
    };
    for step in missing_steps {
        transaction.execute_batch(step)?;
    }
    if !missing_steps.is_empty() {
        transaction.pragma_update(None, "user_version", steps.len() as u32)?;
    }
    Ok(transaction.commit()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEPS: [&str; 2] = ["CREATE TABLE t (a); INSERT INTO t VALUES (7);", "ALTER TABLE t ADD COLUMN b DEFAULT 8;"];

    fn at_first_version() -> Connection {
        let mut connection = Connection::open_in_memory().unwrap();
        assert!(migrate(&mut connection, &STEPS[..1]).is_ok());
        connection
    }

    #[test]
    fn only_the_missing_steps_run_and_the_data_stays() {
        let mut connection = at_first_version();
        assert!(migrate(&mut connection, &STEPS).is_ok());
        assert_eq!(connection.query_row("SELECT a + b FROM t", [], |row| row.get(0)), Ok(15));
    }

    #[test]
    fn a_failed_step_leaves_the_old_version_whole() {
        let mut connection = at_first_version();
        assert!(migrate(&mut connection, &[STEPS[0], "DROP TABLE t;", "nonsense"]).is_err());
        assert_eq!(connection.query_row("SELECT a FROM t", [], |row| row.get(0)), Ok(7));
    }

    #[test]
    fn a_newer_schema_is_refused() {
        assert!(matches!(migrate(&mut at_first_version(), &[]), Err(SetupError::NewerSchema(1))));
    }
}
