//! Stores a batch of records, and adds its calls to the totals.

use std::time::SystemTime;

use foldhash::HashMap;

use super::record::{Field, Kind, Record, UNFINISHED};
use crate::store::progress;
use crate::store::sql::{Connection, Dialect, Param, Result};

/// Whoever changes the trail holds this lock, so ids are committed in their order. It also names the progress that holds
/// the last id.
pub const AUDIT: &str = "audit";
pub(super) const HOUR_US: i64 = 3_600_000_000;
/// A call that waits for an answer has not failed.
pub(super) const NOT_ERRORS: [&str; 5] =
    ["ok", "input_required", "approval_requested", "confirmation_required", "approval_required"];
pub(super) const UNKNOWN_TOOL: &str = "unknown_tool";

const ADD_TO_TOTALS: &str = "ON CONFLICT (hour, subject, org, api, name) DO UPDATE SET
    calls = audit_totals.calls + excluded.calls,
    errors = audit_totals.errors + excluded.errors,
    duration_us = audit_totals.duration_us + excluded.duration_us";

/// The key of a row of `audit_totals`.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct TotalKey<'a> {
    hour: i64,
    subject: &'a str,
    org: &'a str,
    api: &'a str,
    name: &'a str,
}

/// What some calls add up to.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    pub calls: i64,
    pub errors: i64,
    pub duration_us: i64,
}

impl std::ops::AddAssign for Sums {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.errors += other.errors;
        self.duration_us += other.duration_us;
    }
}

/// Returns the id of the record that was stored last, even if that has been deleted.
pub fn last_id(connection: &mut dyn Connection) -> Result<i64> {
    progress::get(connection, AUDIT)
}

/// Stores records, unless `source` has already come as far as `position`. So a batch whose fate is not known can be
/// repeated. The position is forgotten when it `expires`. Returns how many records it stored.
pub fn append(
    connection: &mut dyn Connection,
    records: &[Record],
    source: &str,
    position: i64,
    expires: Option<SystemTime>,
) -> Result<usize> {
    connection.lock(AUDIT)?;
    if progress::get(connection, source)? >= position {
        return Ok(0);
    }
    progress::set(connection, source, position, expires)?;

    let dialect = connection.dialect();
    let mut id = last_id(connection)?;
    let rows = records.iter().map(|record| {
        id += stored_bytes(record, dialect);
        record.to_row(id)
    });
    connection.insert_rows("audit", rows, "")?;
    progress::set(connection, AUDIT, id, None)?;
    delete_replaced(connection, records)?;
    add_totals(connection, totals_of(records))?;
    Ok(records.len())
}

/// Deletes the unfinished records of the calls whose final ones are among `records`.
fn delete_replaced(connection: &mut dyn Connection, records: &[Record]) -> Result<()> {
    let finished = records.iter().filter(|record| !record.is_unfinished());
    let tickets: Vec<_> = finished.filter_map(|record| record.ticket).map(Param::from).collect();
    connection.execute_for_list(&format!("DELETE FROM audit WHERE outcome = '{UNFINISHED}' AND ticket IN"), &tickets)
}

/// Estimates the room that a record takes in its table and its indexes, whose pages are never full.
fn stored_bytes(record: &Record, dialect: Dialect) -> i64 {
    let indexed_fields = [Field::Caller, Field::Tool, Field::Api, Field::Org, Field::Email];
    let indexed_bytes: usize = indexed_fields.iter().filter_map(|&field| record.get(field)).map(str::len).sum();
    let beside_text = match dialect {
        Dialect::Sqlite => 150 + indexed_bytes * 3 / 2,
        Dialect::Postgres => 200 + indexed_bytes * 7 / 2,
    };
    (record.text_bytes() + beside_text) as i64
}

fn totals_of(records: &[Record]) -> Vec<(TotalKey<'_>, Sums)> {
    let mut totals: HashMap<TotalKey<'_>, Sums> = HashMap::default();
    for record in records {
        let text = |field| record.get(field).unwrap_or_default();
        if text(Field::Kind) != <&str>::from(Kind::Call) || record.is_unfinished() {
            continue;
        }
        let outcome = text(Field::Outcome);
        let sums = Sums { calls: 1, errors: (!NOT_ERRORS.contains(&outcome)).into(), duration_us: record.duration_us };
        let hour = record.at - record.at % HOUR_US;
        let tool = if outcome == UNKNOWN_TOOL { "" } else { text(Field::Tool) };
        for (subject, name) in [("tool", tool), ("caller", text(Field::Caller))] {
            let key = TotalKey { hour, subject, org: text(Field::Org), api: text(Field::Api), name };
            *totals.entry(key).or_default() += sums;
        }
    }
    totals.into_iter().collect()
}

fn add_totals(connection: &mut dyn Connection, mut totals: Vec<(TotalKey<'_>, Sums)>) -> Result<()> {
    // In this order, each page is visited once.
    totals.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
    let rows = totals.iter().map(|(TotalKey { hour, subject, org, api, name }, sums)| {
        let Sums { calls, errors, duration_us } = *sums;
        let [subject, org, api, name] = [*subject, *org, *api, *name].map(Into::into);
        [(*hour).into(), subject, org, api, name, calls.into(), errors.into(), duration_us.into()]
    });
    connection.insert_rows("audit_totals", rows, ADD_TO_TOTALS)
}

/// Adds the totals of another database for the hours before its first record, since no record stands for those.
pub fn add_totals_before(source: &mut dyn Connection, target: &mut dyn Connection) -> Result<()> {
    let first_at = source.query_value("first", "SELECT min(at) AS first FROM audit", &[])?.unwrap_or(i64::MAX);
    let last_hour = first_at - HOUR_US;
    let hours = "SELECT DISTINCT hour FROM audit_totals WHERE hour <= ?1";
    target.lock(AUDIT)?;
    for hour in source.query_column::<i64>("hour", hours, &[last_hour.into()])? {
        let mut owned = Vec::new();
        for row in source.query("SELECT * FROM audit_totals WHERE hour = ?1", &[hour.into()])? {
            let texts: [String; 4] = [row.get("subject")?, row.get("org")?, row.get("api")?, row.get("name")?];
            let sums =
                Sums { calls: row.get("calls")?, errors: row.get("errors")?, duration_us: row.get("duration_us")? };
            owned.push((texts, sums));
        }
        let totals =
            owned.iter().map(|([subject, org, api, name], sums)| (TotalKey { hour, subject, org, api, name }, *sums));
        add_totals(target, totals.collect())?;
    }
    Ok(())
}
