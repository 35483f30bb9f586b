//! Keeps the batches that PostgreSQL has not taken in the state file, so that they outlast the process.

use super::record::Record;
use crate::json;
use crate::store::sql::{Connection, Error, Result};

/// Records that are stored together.
pub struct Batch {
    /// The name of the process that made the batch.
    pub writer: String,
    /// A writer counts its batches from 1, and they are stored in that order.
    pub number: i64,
    pub records: Vec<Record>,
    pub is_in_backlog: bool,
}

impl Batch {
    pub fn memory(&self) -> usize {
        self.records.iter().map(Record::memory).sum()
    }
}

/// Returns the batches of all writers but `own_name`, each writer's in their order.
pub fn load(connection: &mut dyn Connection, own_name: &str) -> Result<Vec<Batch>> {
    let mut batches = Vec::new();
    for row in connection
        .query("SELECT * FROM audit_backlog WHERE writer <> ?1 ORDER BY writer, number", &[own_name.into()])?
    {
        let records = serde_json::from_str(&row.get::<String>("records")?).map_err(|_| Error::Damaged("records"))?;
        batches.push(Batch { writer: row.get("writer")?, number: row.get("number")?, records, is_in_backlog: true });
    }
    Ok(batches)
}

pub fn save(connection: &mut dyn Connection, batch: &Batch) -> Result<()> {
    let records = json::to_string(&batch.records);
    let row = [(&batch.writer).into(), batch.number.into(), (&records).into()];
    connection.insert_rows("audit_backlog", [row].into_iter(), "ON CONFLICT DO NOTHING")
}

/// Deletes a batch that has been stored, and any earlier one of its writer.
pub fn delete(connection: &mut dyn Connection, batch: &Batch) -> Result<()> {
    let sql = "DELETE FROM audit_backlog WHERE writer = ?1 AND number <= ?2";
    connection.execute(sql, &[(&batch.writer).into(), batch.number.into()]).map(drop)
}
