//! What recent calls say of an upstream: whether to call it at all, and whether a retry can be afforded.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tower::retry::budget::{Budget, TpsBudget};

/// The breaker opens when this many calls in a row have failed, each after its retries.
const FAILURES_TO_OPEN: u32 = 10;
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// Stops calls to an API that keeps failing, and lets one through now and then to learn when it is back.
pub struct CircuitBreaker {
    api: String,
    state: Mutex<BreakerState>,
    retry_budget: TpsBudget,
    open_gauge: metrics::Gauge,
}

#[derive(Default)]
struct BreakerState {
    failures_in_a_row: u32,
    /// If all those failures were one caller's, this is that caller's hash. One agent can make an API slow or sick
    /// with what it asks, so the breaker then opens for that caller alone.
    blamed_caller: Option<u64>,
    /// This is set while the breaker is open.
    next_probe: Option<Probe>,
}

/// The next call that an open breaker lets through.
struct Probe {
    at: Instant,
    pause_before: Duration,
}

impl CircuitBreaker {
    pub fn new(api: &str) -> Self {
        // Retries add at most a fifth to the load, beyond two a second that are always free.
        let retry_budget = TpsBudget::new(Duration::from_secs(10), 2, 0.2);
        let open_gauge = metrics::gauge!("toolgate_breaker_open", "api" => api.to_owned());
        open_gauge.set(0);
        Self { api: api.into(), state: Mutex::default(), retry_budget, open_gauge }
    }

    /// Lets a call through, or returns how long it is until the next probe.
    pub fn admit(&self, caller: u64) -> Result<(), Duration> {
        let mut state = self.state.lock();
        let applies_to_caller = state.blamed_caller.is_none_or(|blamed| blamed == caller);
        if applies_to_caller && let Some(probe) = &mut state.next_probe {
            let now = Instant::now();
            if now < probe.at {
                return Err(probe.at - now);
            }
            probe.pause_before = (probe.pause_before * 2).min(LONGEST_PAUSE);
            probe.at = now + probe.pause_before;
        }
        self.retry_budget.deposit();
        Ok(())
    }

    /// Takes a retry out of the budget, if there is one left and the breaker is closed.
    pub fn may_retry(&self) -> bool {
        self.state.lock().next_probe.is_none() && self.retry_budget.withdraw()
    }

    /// Counts how a call ended. `caller` is `None` for a failure that no request can have caused, such as a refused
    /// connection.
    pub fn record(&self, is_healthy: bool, caller: Option<u64>) {
        let mut state = self.state.lock();
        if state.failures_in_a_row == 0 {
            state.blamed_caller = caller;
        } else if state.blamed_caller != caller {
            state.blamed_caller = None;
        }
        if is_healthy {
            state.failures_in_a_row = 0;
            if state.next_probe.take().is_some() {
                self.open_gauge.set(0);
                tracing::info!(api = self.api, "the upstream has recovered");
            }
            return;
        }
        state.failures_in_a_row = state.failures_in_a_row.saturating_add(1);
        if state.failures_in_a_row == FAILURES_TO_OPEN {
            state.next_probe = Some(Probe { at: Instant::now() + FIRST_PAUSE, pause_before: FIRST_PAUSE });
            self.open_gauge.set(1);
            tracing::warn!(api = self.api, "the upstream keeps failing; its calls fail at once until a probe succeeds");
        }
    }
}

impl Drop for CircuitBreaker {
    fn drop(&mut self) {
        self.open_gauge.set(0);
    }
}
