//! Finds records: a page at a time with the newest first, or in the order in which they were stored.

use std::cmp::Reverse;
use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use super::append::last_id;
use super::conditions::Conditions;
use super::filter::{Filter, Scope};
use super::record::StoredRecord;
use crate::store::sql::{Connection, Database, Result, microseconds};

/// A follower reads this many ids at a time, which are about as many bytes.
const IDS_PER_READ: i64 = 1 << 20;

/// A place in the trail, after which the next page begins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor {
    at: i64,
    id: i64,
}

/// The error for a text that is no [`Cursor`].
#[derive(Debug, thiserror::Error)]
#[error("expected the `next` of an earlier page")]
pub struct CursorError;

/// Some records, the newest first.
#[derive(Serialize)]
pub struct Page {
    pub calls: Vec<StoredRecord>,
    pub next: Option<Cursor>,
}

/// Reads each record once, in the order in which they were stored, whichever replica stored them and however late.
pub struct Follower {
    filter: Filter,
    /// The records up to this id have been read.
    pub position: i64,
}

impl Page {
    pub const DEFAULT_SIZE: usize = 100;
    pub const MAX_SIZE: usize = 1000;
}

impl Database {
    /// Returns up to `size` of the records that match a filter and lie in one of the scopes.
    pub fn audit_page(&self, filter: &Filter, scopes: &[Scope], after: Option<Cursor>, size: usize) -> Result<Page> {
        let since = filter.since.map_or(0, microseconds);
        let until = Cursor { at: filter.until.map_or(i64::MAX, microseconds), id: 0 };
        let end = after.map_or(until, |after| after.min(until));
        let in_range = "at >= ?1 AND at <= ?2 AND (at < ?2 OR id < ?3)";
        let mut records = Vec::new();
        self.read(|connection| {
            for scope in scopes {
                let numbers = [since, end.at, end.id, size as i64 + 1];
                let mut conditions = Conditions::new(connection.dialect(), in_range, &numbers);
                conditions.add_filter(filter, scope);
                records.extend(select(connection, &conditions, "ORDER BY at DESC, id DESC LIMIT ?4")?);
                records.sort_by_key(|stored| Reverse(Cursor::at(stored)));
                records.truncate(size + 1);
            }
            Ok(())
        })?;
        let has_more = records.len() > size;
        records.truncate(size);
        let next = if has_more { records.last().map(Cursor::at) } else { None };
        Ok(Page { calls: records, next })
    }

    /// Returns whether any record belongs to an organisation.
    pub fn audit_has_orgs(&self) -> Result<bool> {
        let sql = "SELECT min(org) AS org FROM audit WHERE org IS NOT NULL";
        Ok(self.read(|connection| connection.query_value::<String>("org", sql, &[]))?.is_some())
    }
}

impl Follower {
    /// Begins with the first record that is not older than the filter's `since`, or without one, with the next to come.
    pub fn new(database: &Database, filter: Filter) -> Result<Self> {
        let position = database.read(|connection| {
            let last_id = last_id(connection)?;
            let Some(since) = filter.since else { return Ok(last_id) };
            let sql = "SELECT min(id + 0) AS first FROM audit WHERE at >= ?1";
            let first_id: Option<i64> = connection.query_value("first", sql, &[microseconds(since).into()])?;
            Ok(first_id.map_or(last_id, |first_id| first_id - 1))
        })?;
        Ok(Self { filter, position })
    }

    /// Reads every record after this id.
    pub fn after(position: i64) -> Self {
        Self { filter: Filter::default(), position }
    }

    /// Returns those of the next records that match, which may be none, or `None` if there are no next records yet.
    pub fn next(&mut self, database: &Database) -> Result<Option<Vec<StoredRecord>>> {
        let (position, records) = database.read(|connection| {
            // A backup that has been restored gives its ids out again.
            let last_id = last_id(connection)?;
            let sql = "SELECT min(id) AS next FROM audit WHERE id > ?1 AND id <= ?2";
            let Some(next_id) = connection.query_value::<i64>("next", sql, &[self.position.into(), last_id.into()])?
            else {
                return Ok((last_id, None));
            };
            let end = last_id.min(next_id + IDS_PER_READ);
            let since = self.filter.since.map_or(0, microseconds);
            let until = self.filter.until.map_or(i64::MAX, microseconds);
            let in_range = "id >= ?1 AND id <= ?2 AND at + 0 >= ?3 AND at + 0 < ?4";
            let mut conditions =
                Conditions::new(connection.dialect(), in_range, &[next_id, end, since, until]).without_index();
            conditions.add_filter(&self.filter, &Scope::All);
            Ok((end, Some(select(connection, &conditions, "ORDER BY id")?)))
        })?;
        self.position = position;
        Ok(records)
    }
}

fn select(connection: &mut dyn Connection, conditions: &Conditions, order: &str) -> Result<Vec<StoredRecord>> {
    conditions.query(connection, "SELECT * FROM audit", order)?.iter().map(StoredRecord::from_row).collect()
}

impl Cursor {
    fn at(stored: &StoredRecord) -> Self {
        Self { at: stored.record.at, id: stored.id }
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.at, self.id)
    }
}

impl FromStr for Cursor {
    type Err = CursorError;

    fn from_str(text: &str) -> std::result::Result<Self, CursorError> {
        let (at, id) = text.split_once('-').ok_or(CursorError)?;
        Ok(Self { at: at.parse().map_err(|_| CursorError)?, id: id.parse().map_err(|_| CursorError)? })
    }
}

impl Serialize for Cursor {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
