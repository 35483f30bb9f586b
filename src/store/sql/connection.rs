//! What a query is run on, whichever database is behind it.

use std::fmt::Write;

use rusqlite::types::FromSql;

use super::error::Result;
use super::value::{Param, Row};

/// Many rows go into statements of these sizes, so that few statements need be prepared and few be sent.
const ROWS_PER_STATEMENT: [usize; 3] = [64, 8, 1];
/// A shorter list repeats its values, so that one prepared statement serves for all.
const VALUES_PER_LIST: usize = 64;

/// The kind of a database.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

/// A connection that has been lent for one piece of work.
pub trait Connection {
    fn dialect(&self) -> Dialect;

    /// Runs a statement, and returns how many rows it changed.
    fn execute(&mut self, sql: &str, params: &[Param<'_>]) -> Result<u64>;

    fn query(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>>;

    /// Runs several statements that have no parameters.
    fn run_script(&mut self, sql: &str) -> Result<()>;

    /// Waits until no other transaction on any replica holds the lock of this name, and holds it to the end of this one.
    fn lock(&mut self, name: &str) -> Result<()>;
}

impl dyn Connection + '_ {
    /// Returns one column of every row.
    pub fn query_column<T: FromSql>(
        &mut self,
        column: &'static str,
        sql: &str,
        params: &[Param<'_>],
    ) -> Result<Vec<T>> {
        self.query(sql, params)?.iter().map(|row| row.get(column)).collect()
    }

    /// Returns one column of the first row, unless there is no row or it holds null.
    pub fn query_value<T: FromSql>(
        &mut self,
        column: &'static str,
        sql: &str,
        params: &[Param<'_>],
    ) -> Result<Option<T>> {
        match self.query(sql, params)?.first() {
            Some(row) => row.get(column),
            None => Ok(None),
        }
    }

    /// Inserts rows into a table, whose columns they fill in order. `on_conflict` is that clause, or is empty.
    pub fn insert_rows<'a, const COLUMNS: usize>(
        &mut self,
        table: &str,
        mut rows: impl ExactSizeIterator<Item = [Param<'a>; COLUMNS]>,
        on_conflict: &str,
    ) -> Result<()> {
        let mut params = Vec::new();
        for row_count in ROWS_PER_STATEMENT {
            if rows.len() < row_count {
                continue;
            }
            let sql = format!("INSERT INTO {table} VALUES {} {on_conflict}", placeholders(row_count, COLUMNS));
            while rows.len() >= row_count {
                params.clear();
                params.extend(rows.by_ref().take(row_count).flatten());
                self.execute(&sql, &params)?;
            }
        }
        Ok(())
    }

    /// Runs a statement that ends with `IN` for a list of any length.
    pub fn execute_for_list(&mut self, sql: &str, list: &[Param<'_>]) -> Result<()> {
        for part in list.chunks(VALUES_PER_LIST) {
            let params: Vec<_> = part.iter().copied().cycle().take(VALUES_PER_LIST).collect();
            self.execute(&format!("{sql} {}", placeholders(1, VALUES_PER_LIST)), &params)?;
        }
        Ok(())
    }
}

/// Returns a list such as `(?1,?2),(?3,?4)`.
fn placeholders(row_count: usize, column_count: usize) -> String {
    let mut list = String::from("(?1");
    for index in 1..row_count * column_count {
        let separator = if index.is_multiple_of(column_count) { "),(" } else { "," };
        _ = write!(list, "{separator}?{}", index + 1);
    }
    list + ")"
}
