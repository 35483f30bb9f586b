//! How long reloading waits for what, and when the files are next scanned.

use std::time::{Duration, Instant};

/// A scan waits until file events have paused this long, so that files saved together are read together.
pub const DEBOUNCE: Duration = Duration::from_millis(25);
/// File events that never pause put a scan off for no longer than this.
pub const MAX_DEBOUNCE: Duration = Duration::from_millis(100);
/// A file must be missing this long to count as removed. Editors and deployments remove a file just before they
/// put it back.
pub const REMOVAL_GRACE: Duration = Duration::from_millis(100);
/// A load this old no longer counts as one of the few that run at once, so the rest never queue behind it.
pub const SLOW_LOAD: Duration = Duration::from_millis(100);
/// A load this old may be waiting for a server, so an edit starts a new one in its place.
pub const STALLED_LOAD: Duration = Duration::from_secs(1);
/// While a load waits for its turn, the queue is checked this often.
pub const QUEUE_INTERVAL: Duration = Duration::from_millis(25);
/// Start-up waits this long for specs that come from URLs, or are vast, while other APIs could be served.
pub const STARTUP_PATIENCE: Duration = Duration::from_secs(5);
/// The pause before a spec's server is asked again starts from this, and doubles with each failure.
pub const MIN_RETRY: Duration = Duration::from_millis(100);
pub const MAX_RETRY: Duration = Duration::from_secs(3);

/// The time of the next scan.
pub struct ScanTimer {
    due_at: Instant,
    /// When the first file event since the last scan came.
    first_event_at: Option<Instant>,
}

impl ScanTimer {
    pub fn new(due_at: Instant) -> Self {
        Self { due_at, first_event_at: None }
    }

    pub fn due_at(&self) -> Instant {
        self.due_at
    }

    /// Moves the scan to the end of the pause that follows a file event.
    pub fn debounce(&mut self, now: Instant) {
        let first_event_at = *self.first_event_at.get_or_insert(now);
        self.due_at = (now + DEBOUNCE).min(first_event_at + MAX_DEBOUNCE);
    }

    /// Brings the scan forward to `deadline`, unless it is due earlier.
    pub fn scan_by(&mut self, deadline: Instant) {
        self.due_at = self.due_at.min(deadline);
    }
}
