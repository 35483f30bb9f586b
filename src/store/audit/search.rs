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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use fastrand::Rng;

    use super::super::append::{AUDIT, append};
    use super::super::record::{Field, Kind, Record};
    use super::*;
    use crate::store::progress;
    use crate::store::sql::from_microseconds;

    const NAMES: [&str; 3] = ["a", "b", "c"];

    fn name(random: &mut Rng) -> String {
        NAMES[random.usize(..NAMES.len())].into()
    }

    fn name_or_none(random: &mut Rng) -> Option<String> {
        if random.bool() { Some(name(random)) } else { None }
    }

    /// The times collide and are in no order, and the ids lie in many segments.
    fn random_trail(random: &mut Rng) -> Database {
        let database = Database::in_memory();
        for number in 1..=200 {
            let mut record = Record::new(Kind::Call, &name(random), &name(random), Duration::ZERO);
            record.at = random.i64(0..50);
            for field in [Field::Org, Field::Api, Field::Tool] {
                record.set_if_given(field, name_or_none(random));
            }
            let skipped_ids = random.i64(0..1_000_000);
            let stored = database.write(|connection| {
                let position = last_id(connection)? + skipped_ids;
                progress::set(connection, AUDIT, position, None)?;
                append(connection, &[record], "test", number, None)
            });
            stored.unwrap();
        }
        database
    }

    fn matches(record: &Record, filter: &Filter, scope: &Scope) -> bool {
        let has = |field, wanted: &Option<String>| wanted.is_none() || record.get(field) == wanted.as_deref();
        let is_in_scope = match scope {
            Scope::All => true,
            Scope::Org(org) => record.get(Field::Org) == org.as_deref(),
            Scope::Caller { id, org, .. } => {
                record.get(Field::Caller) == Some(id) && record.get(Field::Org) == org.as_deref()
            }
        };
        is_in_scope
            && (filter.since.unwrap()..filter.until.unwrap()).contains(&record.time())
            && has(Field::Caller, &filter.caller)
            && has(Field::Api, &filter.api)
            && has(Field::Tool, &filter.tool)
            && has(Field::Outcome, &filter.outcome)
    }

    #[test]
    fn the_pages_of_any_search_hold_each_matching_record_once_and_in_order() {
        let random = &mut Rng::with_seed(1);
        let database = random_trail(random);
        let rows = database.read(|connection| connection.query("SELECT * FROM audit", &[])).unwrap();
        let mut all: Vec<_> = rows.iter().map(|row| StoredRecord::from_row(row).unwrap()).collect();
        all.sort_by_key(|stored| Reverse(Cursor::at(stored)));

        let mut found_in_all = 0;
        for _ in 0..500 {
            let filter = Filter {
                since: Some(from_microseconds(random.i64(0..20))),
                until: Some(from_microseconds(random.i64(20..55))),
                caller: name_or_none(random),
                api: name_or_none(random),
                tool: name_or_none(random),
                outcome: name_or_none(random),
                kind: None,
            };
            let scopes = [match random.u8(..3) {
                0 => Scope::All,
                1 => Scope::Org(name_or_none(random)),
                _ => Scope::Caller { id: name(random), org: name_or_none(random), owner: None },
            }];
            let mut found = Vec::new();
            let mut cursor = None;
            loop {
                let page = database.audit_page(&filter, &scopes, cursor, random.usize(1..8)).unwrap();
                found.extend(page.calls.iter().map(|stored| stored.id));
                cursor = page.next;
                if cursor.is_none() {
                    break;
                }
            }
            let expected = all.iter().filter(|stored| matches(&stored.record, &filter, &scopes[0]));
            assert_eq!(found, expected.map(|stored| stored.id).collect::<Vec<_>>());
            found_in_all += found.len();
        }
        assert!(found_in_all > 1000);
    }
}
