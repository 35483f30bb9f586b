//! Deletes the oldest records and totals, a little at a time, so that new records never wait long.

use std::time::SystemTime;

use super::append::{AUDIT, HOUR_US, last_id};
use super::bounds::Bounds;
use crate::config::AuditConfig;
use crate::store::sql::{Connection, Database, Result, microseconds};

/// One step deletes at most this many records for their age, or this many bytes of them for the size of the trail.
const RECORDS_PER_STEP: i64 = 10_000;
const BYTES_PER_STEP: i64 = 3_000_000;
const BYTES_PER_TOTAL: i64 = 200;

impl Database {
    /// Returns whether the trail has more records than `max_bytes` has room for.
    pub fn audit_is_too_large(&self, config: &AuditConfig) -> Result<bool> {
        let bounds = Bounds::settle(self, config)?;
        Ok(self.read(Extent::of)?.is_some_and(|extent| extent.last_id - extent.first_id > bounds.bytes_for_records()))
    }
}

/// Deletes some of the records that are beyond a bound, and returns whether there were any.
pub fn records(database: &Database, bounds: &Bounds) -> Result<bool> {
    let oldest_kept_at = bounds.oldest_kept_at();
    let Some(extent) = database.read(Extent::of)? else { return Ok(false) };
    let first_kept_id = extent.last_id - bounds.bytes_for_records();
    if extent.first_id >= first_kept_id && extent.first_at >= oldest_kept_at {
        return Ok(false);
    }
    database.write(|connection| {
        connection.lock(AUDIT)?;
        if extent.first_id < first_kept_id {
            let end = first_kept_id.min(extent.first_id + BYTES_PER_STEP);
            return connection.execute("DELETE FROM audit WHERE id < ?1", &[end.into()]);
        }
        let sql = "DELETE FROM audit WHERE id IN (SELECT id FROM audit WHERE at < ?1 ORDER BY at LIMIT ?2)";
        connection.execute(sql, &[oldest_kept_at.into(), RECORDS_PER_STEP.into()])
    })?;
    Ok(true)
}

/// Deletes the totals of the oldest hour if they are beyond a bound, and returns whether they were.
pub fn totals(database: &Database, bounds: &Bounds) -> Result<bool> {
    let sql = "SELECT min(hour) AS first, count(*) AS count FROM audit_totals";
    let rows = database.read(|connection| connection.query(sql, &[]))?;
    let Some(row) = rows.first() else { return Ok(false) };
    let Some(first_hour) = row.get::<Option<i64>>("first")? else { return Ok(false) };
    let is_too_old = first_hour + HOUR_US <= bounds.oldest_kept_at();
    let is_too_large = row.get::<i64>("count")? * BYTES_PER_TOTAL > bounds.bytes_for_totals();
    let is_over = first_hour + HOUR_US <= microseconds(SystemTime::now());
    if !is_over || !(is_too_old || is_too_large) {
        return Ok(false);
    }
    database.write(|connection| {
        connection.lock(AUDIT)?;
        connection.execute("DELETE FROM audit_totals WHERE hour = ?1", &[first_hour.into()])
    })?;
    Ok(true)
}

/// Where the trail begins and ends.
struct Extent {
    first_id: i64,
    first_at: i64,
    last_id: i64,
}

impl Extent {
    /// Returns `None` for a trail that is empty.
    fn of(connection: &mut dyn Connection) -> Result<Option<Self>> {
        let first_id = connection.query_value("first", "SELECT min(id) AS first FROM audit", &[])?;
        let first_at = connection.query_value("first", "SELECT min(at) AS first FROM audit", &[])?;
        let Some((first_id, first_at)) = first_id.zip(first_at) else { return Ok(None) };
        Ok(Some(Self { first_id, first_at, last_id: last_id(connection)? }))
    }
}
