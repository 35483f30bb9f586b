//! The open approvals of replicas that share PostgreSQL. No other database is given these queries.

use std::time::SystemTime;

use super::approval_table::{APPROVAL_LIFETIME, ApprovalAction};
use super::sql::{Connection, Result, microseconds};

/// A server that has restarted or taken over may have an old copy, in which a used approval is open. So an approval counts
/// only during the run of the server that opened it.
const SERVER_RUN: &str = "CAST(extract(epoch FROM pg_postmaster_start_time()) AS TEXT)";

/// Acts on the approval with this id, and returns whether it was open before.
pub fn apply(connection: &mut dyn Connection, action: ApprovalAction, id: &str) -> Result<bool> {
    let is_open = format!("id = ?1 AND server_run = {SERVER_RUN}");
    match action {
        ApprovalAction::Open => {
            let expires_at = microseconds(SystemTime::now() + APPROVAL_LIFETIME);
            let sql = format!("INSERT INTO confirmations VALUES (?1, {SERVER_RUN}, ?2)");
            connection.execute(&sql, &[id.into(), expires_at.into()])?;
            Ok(false)
        }
        ApprovalAction::Check => {
            let rows = connection.query(&format!("SELECT 1 FROM confirmations WHERE {is_open}"), &[id.into()])?;
            Ok(!rows.is_empty())
        }
        ApprovalAction::Close => {
            let deleted = connection.execute(&format!("DELETE FROM confirmations WHERE {is_open}"), &[id.into()])?;
            Ok(deleted > 0)
        }
    }
}

pub fn forget_expired(connection: &mut dyn Connection) -> Result<()> {
    let now = microseconds(SystemTime::now());
    connection.execute("DELETE FROM confirmations WHERE expires_at < ?1", &[now.into()]).map(drop)
}
