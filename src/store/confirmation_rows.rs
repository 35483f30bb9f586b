//! The open confirmations of replicas that share PostgreSQL. No other database is given these queries.

use std::time::SystemTime;

use super::confirmation_table::{CONFIRMATION_LIFETIME, ConfirmationAction};
use super::sql::{Connection, Result, microseconds};

/// A server that has restarted or taken over may have an old copy, in which a used confirmation is open. So a confirmation counts
/// only during the run of the server that opened it.
const SERVER_RUN: &str = "CAST(extract(epoch FROM pg_postmaster_start_time()) AS TEXT)";

/// Acts on the confirmation with this id, and returns whether it was open before.
pub fn apply(connection: &mut dyn Connection, action: ConfirmationAction, id: &str) -> Result<bool> {
    let is_open = format!("id = ?1 AND server_run = {SERVER_RUN}");
    match action {
        ConfirmationAction::Open => {
            let expires_at = microseconds(SystemTime::now() + CONFIRMATION_LIFETIME);
            let sql = format!("INSERT INTO confirmations VALUES (?1, {SERVER_RUN}, ?2)");
            connection.execute(&sql, &[id.into(), expires_at.into()])?;
            Ok(false)
        }
        ConfirmationAction::Check => {
            let rows = connection.query(&format!("SELECT 1 FROM confirmations WHERE {is_open}"), &[id.into()])?;
            Ok(!rows.is_empty())
        }
        ConfirmationAction::Close => {
            let deleted = connection.execute(&format!("DELETE FROM confirmations WHERE {is_open}"), &[id.into()])?;
            Ok(deleted > 0)
        }
    }
}

pub fn forget_expired(connection: &mut dyn Connection) -> Result<()> {
    let now = microseconds(SystemTime::now());
    connection.execute("DELETE FROM confirmations WHERE expires_at < ?1", &[now.into()]).map(drop)
}
