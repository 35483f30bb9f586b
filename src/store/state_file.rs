//! Opens the state file of a directory, for the gateway that owns it or for a command that looks into it.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;

use super::error::OpenError;
use super::revocations::KeyHash;
use super::sql::{self, Database, Error, STATE_FILE};
use super::{progress, revocation_table};

/// This progress is 1 if the gateway that last ran on the state file kept its records in PostgreSQL.
const USES_POSTGRES: &str = "uses PostgreSQL";

/// Opens or creates the state file. A corrupt one is set aside, and one that cannot be opened is tried again at each use.
pub fn open_for_gateway(directory: Option<&Path>) -> Result<Database, OpenError> {
    let database = Database::in_directory(directory);
    match (database.connect_or_replace(), directory) {
        (Err(cause @ Error::NewerSchema(_)), Some(directory)) => {
            Err(OpenError::Unusable { file: directory.join(STATE_FILE), cause })
        }
        (Err(error), _) => {
            tracing::error!(
                file = directory.map(|directory| directory.join(STATE_FILE).display().to_string()),
                %error,
                "cannot open the state file, so nothing in it will survive a restart; check --state-dir. \
                 An audit trail that is kept there soon refuses writes, unless `audit.keep` is \"0s\""
            );
            Ok(database)
        }
        (Ok(()), _) => Ok(database),
    }
}

/// Opens the state file for a command, which must neither create one nor set one aside.
pub(super) fn open_state_file(directory: &Path) -> Result<Database, OpenError> {
    let file = directory.join(STATE_FILE);
    if let Err(cause) = File::open(&file) {
        return Err(OpenError::Unreadable { file, cause });
    }
    let database = Database::in_directory(Some(directory));
    match database.connect() {
        Ok(()) => Ok(database),
        Err(cause) => Err(OpenError::Unusable { file, cause }),
    }
}

/// Opens the state file for a command that reads the records, unless the ones that are up to date are in PostgreSQL.
pub fn open_records(directory: &Path) -> Result<Database, OpenError> {
    let file = directory.join(STATE_FILE);
    let database = open_state_file(directory)?;
    match database.read(|connection| progress::get(connection, USES_POSTGRES)) {
        Ok(0) => Ok(database),
        Ok(_) => Err(OpenError::MovedToPostgres { file }),
        Err(cause) => Err(OpenError::Unusable { file, cause }),
    }
}

/// Notes in the state file where its gateway keeps its records.
pub fn note_place_of_records(local: &Database, uses_postgres: bool) -> sql::Result<()> {
    local.write(|connection| {
        if progress::get(connection, USES_POSTGRES)? == i64::from(uses_postgres) {
            return Ok(());
        }
        if uses_postgres && !connection.query("SELECT 1 FROM revisions LIMIT 1", &[])?.is_empty() {
            tracing::warn!("the state directory has records of its own; `toolgate store copy` adds them to PostgreSQL");
        }
        progress::set(connection, USES_POSTGRES, uses_postgres.into(), None)
    })
}

/// Returns the revocations in a state file, if there is one. It is not migrated, since an older gateway may be using it.
pub fn revoked_keys_in(directory: &Path) -> sql::Result<HashSet<KeyHash>> {
    let file = directory.join(STATE_FILE);
    if !file.exists() {
        return Ok(HashSet::new());
    }
    sql::read_unmigrated(&file, |connection| {
        let has_table = !connection.query("SELECT 1 FROM sqlite_schema WHERE name = 'revocations'", &[])?.is_empty();
        if has_table { revocation_table::all(connection) } else { Ok(HashSet::new()) }
    })
}

/// Returns the id that tells a state file from other replicas', and stays with it across restarts.
pub fn replica_id(local: &Database) -> sql::Result<String> {
    local.read(|connection| connection.query_value("id", "SELECT id FROM replica", &[]))?.ok_or(Error::Damaged("id"))
}
