//! What agents report about the docs. Only the latest reports are kept, so that nobody can fill the disk.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::Store;

const KEPT: u32 = 1000;
/// So that one caller cannot push out everyone else's.
const KEPT_PER_CALLER: u32 = 50;

pub struct Feedback {
    pub api: String,
    pub caller: String,
    pub org: Option<String>,
    pub page: Option<String>,
    pub text: String,
}

pub struct Report {
    pub id: i64,
    pub at: SystemTime,
    pub feedback: Feedback,
}

impl Store {
    /// The latest first. It blocks.
    pub fn feedback_before(&self, id: i64) -> rusqlite::Result<Vec<Report>> {
        let connection = self.database.connection();
        let mut query = connection
            .prepare("SELECT id, at, api, caller, org, page, text FROM feedback WHERE id < ? ORDER BY id DESC")?;
        let report = |row: &rusqlite::Row<'_>| {
            let (id, at, api, caller, org, page, text): (_, i64, _, _, _, _, _) = row.try_into()?;
            let at = SystemTime::UNIX_EPOCH + Duration::from_secs(at.unsigned_abs());
            Ok(Report { id, at, feedback: Feedback { api, caller, org, page, text } })
        };
        query.query_map([id], report)?.collect()
    }

    /// Returns whether it was stored.
    pub async fn add_feedback(self: &Arc<Self>, feedback: Feedback) -> bool {
        let store = self.clone();
        let add = move || {
            let (connection, Feedback { api, caller, org, page, text }) = (store.database.connection(), feedback);
            let write = || {
                connection.execute(
                    "INSERT INTO feedback (at, api, caller, org, page, text) VALUES (unixepoch(), ?, ?, ?, ?, ?)",
                    (api, &caller, org, page, text),
                )?;
                let older = "SELECT id FROM feedback WHERE caller = ?1 ORDER BY id DESC LIMIT -1 OFFSET ?2";
                connection
                    .execute(&format!("DELETE FROM feedback WHERE id IN ({older})"), (&caller, KEPT_PER_CALLER))?;
                connection.execute(
                    "DELETE FROM feedback WHERE id IN (SELECT id FROM feedback ORDER BY id DESC LIMIT -1 OFFSET ?)",
                    [KEPT],
                )
            };
            store.database.report("store feedback", write()).is_some()
        };
        tokio::task::spawn_blocking(add).await.unwrap_or(false)
    }
}
