//! The age and the size beyond which records are deleted.
//!
//! The store remembers those that config has set, and a default never lowers them. Otherwise a gateway.toml that is missing
//! for a moment, or another process on the same state directory, would delete what was meant to be kept.

use std::time::{Duration, SystemTime};

use crate::config::AuditConfig;
use crate::store::progress;
use crate::store::sql::{Connection, Database, Result, microseconds};

/// The names under which the settings are remembered.
const KEEP: &str = "audit.keep";
const MAX_BYTES: &str = "audit.max_bytes";
const DEFAULT_KEEP_SECONDS: i64 = 30 * 24 * 3600;
const DEFAULT_MAX_BYTES: i64 = 1_000_000_000;
/// The totals may take this part of `max_bytes`, and the records have the rest.
const PARTS_FOR_TOTALS: i64 = 10;

/// The bounds that are in force.
#[derive(Clone, Copy, PartialEq)]
pub struct Bounds {
    pub keep: Duration,
    pub max_bytes: i64,
    /// Whether either is above its default only because config once said so.
    pub is_remembered: bool,
}

impl Bounds {
    /// Returns the bounds under this config, and has the store remember those that it sets.
    pub fn settle(database: &Database, config: &AuditConfig) -> Result<Self> {
        let set_seconds = config.keep.filter(|_| config.is_on()).map(|keep| keep.as_secs().min(i64::MAX as u64) as i64);
        let last_seconds = remember(database, KEEP, set_seconds)?;
        let last_bytes = remember(database, MAX_BYTES, config.max_bytes)?;
        let has_earlier_keep = config.keep.is_none() && last_seconds > DEFAULT_KEEP_SECONDS;
        let has_earlier_size = config.max_bytes.is_none() && last_bytes > DEFAULT_MAX_BYTES;
        Ok(Self {
            keep: config.keep.unwrap_or(Duration::from_secs(last_seconds.max(DEFAULT_KEEP_SECONDS).unsigned_abs())),
            max_bytes: config.max_bytes.unwrap_or(last_bytes.max(DEFAULT_MAX_BYTES)),
            is_remembered: has_earlier_keep || has_earlier_size,
        })
    }

    pub fn oldest_kept_at(&self) -> i64 {
        SystemTime::now().checked_sub(self.keep).map_or(0, microseconds)
    }

    pub fn bytes_for_totals(&self) -> i64 {
        self.max_bytes / PARTS_FOR_TOTALS
    }

    pub fn bytes_for_records(&self) -> i64 {
        self.max_bytes - self.bytes_for_totals()
    }
}

/// Has the target remember the source's bounds, where those are wider.
pub fn copy_bounds(source: &mut dyn Connection, target: &mut dyn Connection) -> Result<()> {
    for name in [KEEP, MAX_BYTES] {
        progress::advance(target, name, progress::get(source, name)?)?;
    }
    Ok(())
}

/// Stores a setting if it is given, and returns the value that it was last given, or 0.
fn remember(database: &Database, name: &str, given: Option<i64>) -> Result<i64> {
    let stored = database.read(|connection| progress::get(connection, name))?;
    let Some(given) = given else { return Ok(stored) };
    if given != stored {
        // A full disk must not keep the lower bound that would make room on it from applying.
        let outcome = database.write(|connection| progress::set(connection, name, given, None));
        database.log_outcome("store the bounds of the audit trail", outcome);
    }
    Ok(given)
}
