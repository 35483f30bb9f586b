//! The SQLite file: opening it, its schema, and what to do when it fails.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

const FILE: &str = "state.db";

/// Step n takes the schema from version n to n + 1. A released step never changes.
const MIGRATIONS: &[&str] = &[include_str!("schema/1.sql")];

pub struct Database {
    connection: Mutex<Connection>,
    is_failing: AtomicBool,
}

enum OpenError {
    Newer(usize),
    Sqlite(rusqlite::Error),
}

impl From<rusqlite::Error> for OpenError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl Database {
    pub fn in_memory() -> Self {
        Self::prepare(Connection::open_in_memory()).ok().expect("the schema applies to an empty database")
    }

    /// A corrupt file is set aside. Where none can be written, the state is kept in memory.
    pub fn open(directory: &Path) -> Result<Self, String> {
        let file = directory.join(FILE);
        // If this fails, so does opening, and that is reported.
        _ = DirBuilder::new().recursive(true).mode(0o700).create(directory);
        let mut opened = Self::prepare(Connection::open(&file));
        if let Err(OpenError::Sqlite(error)) = &opened
            && matches!(error.sqlite_error_code(), Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt))
        {
            let aside = format!("{FILE}.corrupt-{}", SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs());
            tracing::error!(file = %file.display(), %error, "the state file is corrupt; it is kept as {aside}, and a new one is started");
            ["", "-wal", "-shm"].iter().for_each(|part| {
                _ = fs::rename(directory.join(format!("{FILE}{part}")), directory.join(format!("{aside}{part}")))
            });
            opened = Self::prepare(Connection::open(&file));
        }
        opened.or_else(|error| match error {
            OpenError::Newer(version) => Err(format!("{} is from a newer toolgate (schema {version}); upgrade, or use another --state-dir", file.display())),
            OpenError::Sqlite(error) => {
                tracing::error!(file = %file.display(), %error, "cannot open the state file, so nothing will survive a restart; check --state-dir");
                Ok(Self::in_memory())
            }
        })
    }

    fn prepare(connection: rusqlite::Result<Connection>) -> Result<Self, OpenError> {
        let mut connection = connection?;
        connection.busy_timeout(Duration::from_secs(5))?;
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")?;
        migrate(&mut connection, MIGRATIONS)?;
        if connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? != "ok" {
            return Err(
                rusqlite::Error::SqliteFailure(rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT), None).into()
            );
        }
        Ok(Self { connection: connection.into(), is_failing: false.into() })
    }

    /// It blocks, so it is not for the serving threads.
    pub fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock()
    }

    /// Tells this state from other replicas', and stays with it across restarts.
    pub fn replica_id(&self) -> String {
        self.connection()
            .query_row("SELECT id FROM replica", [], |row| row.get(0))
            .unwrap_or_else(|_| format!("{:012x}", fastrand::u64(..)))
    }

    /// Logs the start and the end of a spell of failures, such as a full disk.
    pub fn report<T>(&self, task: &str, outcome: rusqlite::Result<T>) -> Option<T> {
        match (&outcome, self.is_failing.swap(outcome.is_err(), Ordering::Relaxed)) {
            (Err(error), false) => {
                tracing::error!(%error, "cannot {task}; serving goes on, and the state file is tried again")
            }
            (Ok(_), true) => tracing::info!("the state file works again"),
            _ => {}
        }
        outcome.ok()
    }
}

/// All steps or none.
fn migrate(connection: &mut Connection, steps: &[&str]) -> Result<(), OpenError> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let version = transaction.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    for step in steps.get(version..).ok_or(OpenError::Newer(version))? {
        transaction.execute_batch(step)?;
    }
    if version < steps.len() {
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
        assert!(matches!(migrate(&mut at_first_version(), &[]), Err(OpenError::Newer(1))));
    }
}
