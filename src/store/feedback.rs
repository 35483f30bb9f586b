//! Stores what agents report about the docs. Only the latest feedback is kept, so that nobody can fill the disk.

use std::time::{Duration, SystemTime};

use rusqlite::Row;

use super::database::Database;

const MAX_KEPT: u32 = 1000;
/// Each caller has a limit too, so that one cannot push out everyone else's feedback.
const MAX_KEPT_PER_CALLER: u32 = 50;

/// What one caller said about an API's docs.
pub struct Feedback {
    pub api: String,
    pub caller: String,
    pub org: Option<String>,
    pub page: Option<String>,
    pub text: String,
}

/// Feedback as it was stored, with its id and its time.
pub struct StoredFeedback {
    pub id: i64,
    pub at: SystemTime,
    pub feedback: Feedback,
}

/// Returns the feedback whose id is below `id`, the latest first.
pub(super) fn before(database: &Database, id: i64) -> rusqlite::Result<Vec<StoredFeedback>> {
    let connection = database.connection();
    let mut query = connection
        .prepare("SELECT id, at, api, caller, org, page, text FROM feedback WHERE id < ? ORDER BY id DESC")?;
    query.query_map([id], read_row)?.collect()
}

fn read_row(row: &Row<'_>) -> rusqlite::Result<StoredFeedback> {
    let seconds: i64 = row.get("at")?;
    Ok(StoredFeedback {
        id: row.get("id")?,
        at: SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.unsigned_abs()),
        feedback: Feedback {
            api: row.get("api")?,
            caller: row.get("caller")?,
            org: row.get("org")?,
            page: row.get("page")?,
            text: row.get("text")?,
        },
    })
}

/// Adds feedback, and deletes the oldest that is over a limit.
pub(super) fn insert(database: &Database, feedback: &Feedback) -> rusqlite::Result<()> {
    let Feedback { api, caller, org, page, text } = feedback;
    let connection = database.connection();
    connection.execute(
        "INSERT INTO feedback (at, api, caller, org, page, text) VALUES (unixepoch(), ?, ?, ?, ?, ?)",
        (api, caller, org, page, text),
    )?;
    connection.execute(
        "DELETE FROM feedback WHERE id IN
         (SELECT id FROM feedback WHERE caller = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
        (caller, MAX_KEPT_PER_CALLER),
    )?;
    connection.execute(
        "DELETE FROM feedback WHERE id IN (SELECT id FROM feedback ORDER BY id DESC LIMIT -1 OFFSET ?)",
        [MAX_KEPT],
    )?;
    Ok(())
}
