//! Remembers how far a piece of work has come, in the same transaction as that work.

use std::time::SystemTime;

use super::sql::{Connection, Result, microseconds};

/// Returns the position of the work of this name, which is 0 if it has not begun.
pub fn get(connection: &mut dyn Connection, name: &str) -> Result<i64> {
    let position =
        connection.query_value("position", "SELECT position FROM progress WHERE name = ?1", &[name.into()])?;
    Ok(position.unwrap_or(0))
}

/// Stores a position, which is kept for good unless it `expires`.
pub fn set(connection: &mut dyn Connection, name: &str, position: i64, expires: Option<SystemTime>) -> Result<()> {
    let row = [name.into(), position.into(), expires.map(microseconds).into()];
    let replace = "ON CONFLICT (name) DO UPDATE SET position = excluded.position, expires_at = excluded.expires_at";
    connection.insert_rows("progress", [row].into_iter(), replace)
}

/// Stores a position for good, unless the work has come further.
pub fn advance(connection: &mut dyn Connection, name: &str, position: i64) -> Result<()> {
    let furthest = get(connection, name)?.max(position);
    set(connection, name, furthest, None)
}

pub fn forget_expired(connection: &mut dyn Connection) -> Result<()> {
    let now = microseconds(SystemTime::now());
    connection.execute("DELETE FROM progress WHERE expires_at < ?1", &[now.into()]).map(drop)
}
