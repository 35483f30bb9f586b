//! Keeps the revocations in memory and those in the records alike. Each side gets the union of both, which is right
//! because none is ever taken back.

use std::collections::HashSet;
use std::time::SystemTime;

use super::revocations::{KeyHash, Revocations};
use super::sql::{Connection, Database, Error, Param, Result, microseconds};

/// What changes whenever either side gains or loses a revocation.
#[derive(Clone, Copy, PartialEq)]
pub struct Fingerprint {
    own_count: usize,
    stored_count: i64,
    last_stored_at: Option<i64>,
}

impl Database {
    /// Returns the hash of every key whose revocation is in the records.
    pub fn revoked_keys(&self) -> Result<HashSet<KeyHash>> {
        self.read(all)
    }
}

/// Exchanges revocations, unless nothing has changed since the exchange that returned `last`.
pub fn exchange(database: &Database, revocations: &Revocations, last: Option<Fingerprint>) -> Result<Fingerprint> {
    // This is taken first, so that whatever comes during the exchange leads to another.
    let present = database.read(|connection| fingerprint(connection, revocations))?;
    if last == Some(present) {
        return Ok(present);
    }
    let stored = database.revoked_keys().inspect_err(|error| {
        // A row that is no hash may have been any key's.
        if matches!(error, Error::Damaged(_)) {
            revocations.set_awaits_records(true);
        }
    })?;
    revocations.enforce(&stored);
    revocations.set_awaits_records(false);
    let missing = &revocations.all() - &stored;
    if !missing.is_empty() {
        database.write(|connection| insert(connection, &missing))?;
    }
    Ok(present)
}

fn fingerprint(connection: &mut dyn Connection, revocations: &Revocations) -> Result<Fingerprint> {
    let rows = connection.query("SELECT count(*) AS count, max(at) AS last FROM revocations", &[])?;
    let row = rows.first().ok_or(Error::Damaged("count"))?;
    Ok(Fingerprint {
        own_count: revocations.count(),
        stored_count: row.get("count")?,
        last_stored_at: row.get("last")?,
    })
}

pub fn all(connection: &mut dyn Connection) -> Result<HashSet<KeyHash>> {
    let hashes = connection.query_column("hash", "SELECT hash FROM revocations", &[])?;
    Ok(hashes.into_iter().collect())
}

pub fn insert(connection: &mut dyn Connection, hashes: &HashSet<KeyHash>) -> Result<()> {
    // Two replicas that added the same hashes in different orders would wait for each other.
    connection.lock("revocations")?;
    let now = microseconds(SystemTime::now());
    let rows = hashes.iter().map(|hash| [Param::Bytes(hash), now.into()]);
    connection.insert_rows("revocations", rows, "ON CONFLICT DO NOTHING")
}
