//! What recent calls say of an upstream: whether to call it at all, and whether a retry can be afforded.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tower::retry::budget::{Budget, TpsBudget};

/// Calls in a row that must fail, each after its retries, to open the breaker.
const FAILURES_TO_OPEN: u32 = 10;
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

pub struct CircuitBreaker {
    api: String,
    breaker: Mutex<BreakerState>,
    retries: TpsBudget,
    is_open: metrics::Gauge,
}

#[derive(Default)]
struct BreakerState {
    failures: u32,
    /// The hash of the one caller whose calls they all were. One agent can make an API slow or sick
    /// with what it asks, so the breaker then opens for that caller alone.
    blamed: Option<u64>,
    /// When the next probe may go, and how long the pause before it is.
    open: Option<(Instant, Duration)>,
}

impl CircuitBreaker {
    pub fn new(api: &str) -> Self {
        // Retries add at most a fifth to the load, beyond two a second that are always free.
        let retries = TpsBudget::new(Duration::from_secs(10), 2, 0.2);
        let is_open = metrics::gauge!("toolgate_breaker_open", "api" => api.to_owned());
        is_open.set(0);
        Self { api: api.into(), breaker: Mutex::default(), retries, is_open }
    }

    /// While the breaker is open, one call in each pause goes through as a probe. The error is the wait for the next.
    pub fn admit(&self, caller: u64) -> Result<(), Duration> {
        let mut breaker = self.breaker.lock();
        if breaker.blamed.is_none_or(|blamed| blamed == caller)
            && let Some((probe_at, pause)) = &mut breaker.open
        {
            let now = Instant::now();
            if now < *probe_at {
                return Err(*probe_at - now);
            }
            *pause = (*pause * 2).min(LONGEST_PAUSE);
            *probe_at = now + *pause;
        }
        self.retries.deposit();
        Ok(())
    }

    pub fn may_retry(&self) -> bool {
        self.breaker.lock().open.is_none() && self.retries.withdraw()
    }

    /// `caller` is `None` for a failure that no request can have caused, such as a refused connection.
    pub fn record(&self, is_healthy: bool, caller: Option<u64>) {
        let mut breaker = self.breaker.lock();
        breaker.blamed = caller.filter(|_| breaker.failures == 0 || breaker.blamed == caller);
        breaker.failures = if is_healthy { 0 } else { breaker.failures.saturating_add(1) };
        if is_healthy && breaker.open.take().is_some() {
            self.is_open.set(0);
            tracing::info!(api = self.api, "the upstream has recovered");
        } else if breaker.failures == FAILURES_TO_OPEN {
            breaker.open = Some((Instant::now() + FIRST_PAUSE, FIRST_PAUSE));
            self.is_open.set(1);
            tracing::warn!(api = self.api, "the upstream keeps failing; its calls fail at once until a probe succeeds");
        }
    }
}

impl Drop for CircuitBreaker {
    fn drop(&mut self) {
        self.is_open.set(0);
    }
}
