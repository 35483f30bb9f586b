//! One way to run SQL on SQLite and on PostgreSQL, so that each query is written once.
//!
//! A query uses only what both understand, and writes its parameters as `?1`, `?2` and so on. Everything here blocks.

mod connection;
mod database;
mod error;
mod postgres;
mod postgres_settings;
mod schema;
mod sqlite;
mod value;

pub use connection::{Connection, Dialect};
pub use database::Database;
pub use error::{Error, Result};
pub use postgres_settings::{PostgresSettings, PostgresUrlError};
pub use sqlite::{STATE_FILE, read_unmigrated};
pub use value::{Param, Row, from_microseconds, microseconds};
