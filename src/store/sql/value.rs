//! The values that go into a query, and the rows that come out of it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rusqlite::types::{FromSql, Value};

use super::error::{Error, Result};

/// A parameter of a query. Even a null has a type, which PostgreSQL must be told.
#[derive(Clone, Copy, Debug)]
pub enum Param<'a> {
    Integer(Option<i64>),
    Text(Option<&'a str>),
    Bytes(&'a [u8]),
}

/// One row of a result.
pub struct Row {
    pub(super) columns: Arc<[String]>,
    pub(super) values: Vec<Value>,
}

impl Row {
    /// Returns the value in the column of this name.
    pub fn get<T: FromSql>(&self, column: &'static str) -> Result<T> {
        let index = self.columns.iter().position(|name| name == column).ok_or(Error::Damaged(column))?;
        T::column_result((&self.values[index]).into()).map_err(|_| Error::Damaged(column))
    }
}

/// Returns a time in Unix microseconds.
pub fn microseconds(time: SystemTime) -> i64 {
    let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since_epoch.as_micros()).unwrap_or(i64::MAX)
}

pub fn from_microseconds(microseconds: i64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_micros(microseconds.unsigned_abs())
}

impl From<i64> for Param<'_> {
    fn from(number: i64) -> Self {
        Self::Integer(Some(number))
    }
}

impl From<Option<i64>> for Param<'_> {
    fn from(number: Option<i64>) -> Self {
        Self::Integer(number)
    }
}

impl<'a> From<&'a str> for Param<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(Some(text))
    }
}

impl<'a> From<&'a String> for Param<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(Some(text))
    }
}

impl<'a> From<&'a Option<String>> for Param<'a> {
    fn from(text: &'a Option<String>) -> Self {
        Self::Text(text.as_deref())
    }
}
