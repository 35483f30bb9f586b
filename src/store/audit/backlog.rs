//! Batches of records. Those that PostgreSQL has not taken are kept in the state file, so that they outlast the process.

use std::time::{Duration, SystemTime};

use super::append::append;
use super::record::Record;
use crate::json;
use crate::store::sql::{Connection, Result};

/// The store remembers a writer's last batch for this long, which covers a backlog on a disk that was not in use.
const WRITER_MEMORY: Duration = Duration::from_hours(24 * 366);

/// Records that are stored together.
pub struct Batch {
    /// The name of the process that made the batch.
    pub writer: String,
    /// A writer counts its batches from 1, and they are stored in that order.
    pub number: i64,
    pub records: Vec<Record>,
}

impl Batch {
    pub fn memory(&self) -> usize {
        self.records.iter().map(Record::memory).sum()
    }

    /// Adds the records to the trail unless it has them already, and returns how many it added.
    pub fn store(&self, connection: &mut dyn Connection) -> Result<usize> {
        append(connection, &self.records, &self.writer, self.number, Some(SystemTime::now() + WRITER_MEMORY))
    }
}

/// Returns the batches of the backlog, each writer's in their order. A damaged one is logged and left out.
pub fn load(connection: &mut dyn Connection) -> Result<Vec<Batch>> {
    let mut batches = Vec::new();
    for row in connection.query("SELECT * FROM audit_backlog ORDER BY writer, number", &[])? {
        let writer = row.get("writer")?;
        let number = row.get("number")?;
        match serde_json::from_str(&row.get::<String>("records")?) {
            Ok(records) => batches.push(Batch { writer, number, records }),
            Err(_) => tracing::error!(writer, number, "a row of `audit_backlog` is damaged, and is not stored"),
        }
    }
    Ok(batches)
}

pub fn save(connection: &mut dyn Connection, batch: &Batch) -> Result<()> {
    let records = json::to_string(&batch.records);
    let row = [(&batch.writer).into(), batch.number.into(), (&records).into()];
    connection.insert_rows("audit_backlog", [row].into_iter(), "ON CONFLICT DO NOTHING")
}

pub fn delete(connection: &mut dyn Connection, batch: &Batch) -> Result<()> {
    let sql = "DELETE FROM audit_backlog WHERE writer = ?1 AND number = ?2";
    connection.execute(sql, &[(&batch.writer).into(), batch.number.into()]).map(drop)
}
