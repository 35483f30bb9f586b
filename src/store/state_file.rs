//! Opens the state file of a directory, for the gateway that owns it or for a command that looks into it.

use std::fs::File;
use std::path::Path;

use super::error::OpenError;
use super::sql::{self, Database, Error, STATE_FILE};

/// Opens or creates the state file. A corrupt one is set aside, and one that cannot be opened is tried again at each use.
pub fn open_for_gateway(directory: Option<&Path>) -> Result<Database, OpenError> {
    let database = Database::in_directory(directory);
    match (database.connect_or_replace(), directory) {
        (Err(cause @ Error::NewerSchema(_)), Some(directory)) => {
            Err(OpenError::Unusable { file: directory.join(STATE_FILE), cause })
        }
        (Err(error), _) => {
            tracing::error!(%error, "cannot open the state file, so nothing in it will survive a restart; check --state-dir");
            Ok(database)
        }
        (Ok(()), _) => Ok(database),
    }
}

/// Opens the state file for a command, which must neither create one nor set one aside.
pub fn open_state_file(directory: &Path) -> Result<Database, OpenError> {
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

/// Returns the id that tells a state file from other replicas', and stays with it across restarts.
pub fn replica_id(local: &Database) -> sql::Result<String> {
    local.read(|connection| connection.query_value("id", "SELECT id FROM replica", &[]))?.ok_or(Error::Damaged("id"))
}
