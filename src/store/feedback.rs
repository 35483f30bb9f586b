//! Stores what agents report about the docs. Only the latest feedback is kept, so that nobody can fill the disk.

use std::time::{Duration, SystemTime};

use super::sql::{Connection, Result, Row, microseconds};

const MAX_KEPT: i64 = 1000;
/// Each caller has a limit too, so that one cannot push out everyone else's feedback.
const MAX_KEPT_PER_CALLER: i64 = 50;

/// What one caller said about an API's docs.
pub struct Feedback {
    pub at: SystemTime,
    pub api: String,
    pub caller: String,
    pub org: Option<String>,
    pub page: Option<String>,
    pub text: String,
}

/// Feedback as it was stored, with its id.
pub struct StoredFeedback {
    pub id: i64,
    pub feedback: Feedback,
}

/// Returns the feedback whose id is below `id`, the latest first.
pub(super) fn before(connection: &mut dyn Connection, id: i64) -> Result<Vec<StoredFeedback>> {
    let rows = connection.query("SELECT * FROM feedback WHERE id < ?1 ORDER BY id DESC", &[id.into()])?;
    rows.iter().map(read_row).collect()
}

fn read_row(row: &Row) -> Result<StoredFeedback> {
    let seconds: i64 = row.get("at")?;
    Ok(StoredFeedback {
        id: row.get("id")?,
        feedback: Feedback {
            at: SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.unsigned_abs()),
            api: row.get("api")?,
            caller: row.get("caller")?,
            org: row.get("org")?,
            page: row.get("page")?,
            text: row.get("text")?,
        },
    })
}

/// Adds feedback, and deletes the oldest that is over a limit.
pub(super) fn insert(connection: &mut dyn Connection, feedback: &Feedback) -> Result<()> {
    let Feedback { at, api, caller, org, page, text } = feedback;
    let seconds = microseconds(*at) / 1_000_000;
    connection.lock("feedback")?;
    connection.execute(
        "INSERT INTO feedback VALUES ((SELECT coalesce(max(id), 0) + 1 FROM feedback), ?1, ?2, ?3, ?4, ?5, ?6)",
        &[seconds.into(), api.into(), caller.into(), org.into(), page.into(), text.into()],
    )?;
    connection.execute(
        "DELETE FROM feedback WHERE caller = ?1 AND id NOT IN
         (SELECT id FROM feedback WHERE caller = ?1 ORDER BY id DESC LIMIT ?2)",
        &[caller.into(), MAX_KEPT_PER_CALLER.into()],
    )?;
    connection.execute(
        "DELETE FROM feedback WHERE id NOT IN (SELECT id FROM feedback ORDER BY id DESC LIMIT ?1)",
        &[MAX_KEPT.into()],
    )?;
    Ok(())
}
