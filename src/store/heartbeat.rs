//! Finds out twice a second whether the store of records is up, and reports each change.

use std::time::Duration;

use super::sql::{self, Database};

/// What the heartbeat remembers from one beat to the next.
#[derive(Default)]
pub struct Heartbeat {
    /// The cause of the last beat's failure, so that each is logged once.
    down_because: Option<String>,
}

impl Heartbeat {
    pub const INTERVAL: Duration = Duration::from_millis(500);

    pub fn beat(&mut self, records: &Database) -> sql::Result<()> {
        let outcome = records.connect();
        metrics::gauge!("toolgate_records_up").set(u8::from(outcome.is_ok()));
        let cause = outcome.as_ref().err().map(ToString::to_string);
        match &cause {
            None if self.down_because.is_some() => tracing::info!("the store of records is connected"),
            Some(cause) if self.down_because.as_ref() != Some(cause) => {
                let hint = if records.is_shared() { "`store.postgres`" } else { "--state-dir" };
                tracing::error!(cause, "the store of records is down, and is tried again; check {hint}");
            }
            _ => {}
        }
        self.down_because = cause;
        outcome
    }
}
