//! What recent calls say of an upstream: whether to call it at all, and whether a retry can be afforded.
//!
//! One agent can make an API slow or sick with what it asks. So a person's failures open the breaker for that person,
//! and it opens for all only on evidence that no one person can bring about.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tower::retry::budget::{Budget, TpsBudget};

use crate::access::Caller;

/// The breaker opens when this many calls in a row have failed, each after its retries.
const FAILURES_TO_OPEN: u32 = 10;
/// It opens for all only if this many of the failures were not those of the person who has the most.
const FAILURES_OF_OTHERS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// The failures of no more people than this are told apart. Anonymous callers may take half of the room.
const MAX_PEOPLE: usize = 10_000;

/// Stops calls to an API that keeps failing, and lets one through now and then to learn when it is back.
pub struct CircuitBreaker {
    api: String,
    state: Mutex<BreakerState>,
    retry_budget: TpsBudget,
    open_gauge: metrics::Gauge,
}

/// What the end of a call says about its API.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallHealth {
    Healthy,
    /// Nothing reached the API, so no request can have caused the failure.
    Unreachable,
    /// The fault may be the API's or the request's.
    Failed,
    /// The API refused the caller's own identity, which says nothing of other callers.
    CallerRefused,
}

/// What has happened since the last healthy call.
#[derive(Default)]
struct BreakerState {
    /// The people whose calls have failed, or who have been given a probe, by their hashes.
    people: HashMap<u64, PersonState>,
    unreachable_in_a_row: u32,
    /// The failures that can be the API's, of callers who have a credential.
    known_failures: u32,
    /// The most of those that one person has.
    most_known_failures: u32,
    /// This is set while the breaker is open for all.
    shared_probes: Option<SharedProbes>,
    /// Whether the breaker has opened for anyone.
    has_opened: bool,
}

#[derive(Default)]
struct PersonState {
    failures: u32,
    /// This is set while the breaker is open for this person, who then takes no probe from anyone else.
    probe: Option<Probe>,
}

/// The probes of those who have none of their own. Anonymous callers cannot take the one of known callers.
struct SharedProbes {
    known: Probe,
    anonymous: Probe,
}

/// The next call that an open breaker lets through.
#[derive(Clone, Copy)]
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

    /// Lets a call through, or returns how long it is until the caller's next probe.
    pub fn admit(&self, caller: &Caller) -> Result<(), Duration> {
        let mut state = self.state.lock();
        if state.has_opened {
            state.admit(caller, Instant::now())?;
        }
        self.retry_budget.deposit();
        Ok(())
    }

    /// Takes a retry out of the budget, if there is one left and the breaker is closed for the caller.
    pub fn may_retry(&self, caller: &Caller) -> bool {
        !self.state.lock().is_open_for(caller) && self.retry_budget.withdraw()
    }

    /// Counts how a call ended.
    pub fn record(&self, caller: &Caller, health: CallHealth) {
        let mut state = self.state.lock();
        if health == CallHealth::Healthy {
            if state.has_opened {
                self.open_gauge.set(0);
                tracing::info!(api = self.api, "the upstream has recovered");
            }
            if !state.people.is_empty() {
                *state = BreakerState::default();
            }
            return;
        }
        let had_opened = state.has_opened;
        state.record_failure(caller, health, Instant::now());
        if state.has_opened && !had_opened {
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

impl BreakerState {
    fn admit(&mut self, caller: &Caller, now: Instant) -> Result<(), Duration> {
        if let Some(person) = self.people.get_mut(&caller.person_hash)
            && let Some(probe) = &mut person.probe
        {
            return probe.take_turn(now);
        }
        let Some(shared) = &mut self.shared_probes else { return Ok(()) };
        let probe = if caller.is_anonymous() { &mut shared.anonymous } else { &mut shared.known };
        probe.take_turn(now)?;
        let next_probe = *probe;
        if let Some(person) = self.person(caller) {
            person.probe = Some(next_probe);
        }
        Ok(())
    }

    fn is_open_for(&self, caller: &Caller) -> bool {
        self.shared_probes.is_some()
            || self.people.get(&caller.person_hash).is_some_and(|person| person.probe.is_some())
    }

    fn record_failure(&mut self, caller: &Caller, health: CallHealth, now: Instant) {
        self.unreachable_in_a_row =
            if health == CallHealth::Unreachable { self.unreachable_in_a_row.saturating_add(1) } else { 0 };
        if let Some(person) = self.person(caller) {
            person.failures = person.failures.saturating_add(1);
            let failures = person.failures;
            if failures >= FAILURES_TO_OPEN {
                person.probe.get_or_insert(Probe::first(now));
                self.has_opened = true;
            }
            if !caller.is_anonymous() && health != CallHealth::CallerRefused {
                self.known_failures = self.known_failures.saturating_add(1);
                self.most_known_failures = self.most_known_failures.max(failures);
            }
        }
        if !self.is_outage() {
            self.shared_probes = None;
        } else if self.shared_probes.is_none() {
            self.open_for_all(now);
        }
    }

    /// Returns whether more has gone wrong than one person can cause.
    fn is_outage(&self) -> bool {
        let failures_of_others = self.known_failures.saturating_sub(self.most_known_failures);
        let fails_for_several = self.known_failures >= FAILURES_TO_OPEN && failures_of_others >= FAILURES_OF_OTHERS;
        fails_for_several || self.unreachable_in_a_row >= FAILURES_TO_OPEN
    }

    fn open_for_all(&mut self, now: Instant) {
        let probe = Probe::first(now);
        self.shared_probes = Some(SharedProbes { known: probe, anonymous: probe });
        self.has_opened = true;
        for person in self.people.values_mut() {
            person.probe.get_or_insert(probe);
        }
    }

    /// Returns the state of the person behind `caller`, unless it is new and there is no room for it.
    fn person(&mut self, caller: &Caller) -> Option<&mut PersonState> {
        let room = if caller.is_anonymous() { MAX_PEOPLE / 2 } else { MAX_PEOPLE };
        if self.people.len() >= room {
            return self.people.get_mut(&caller.person_hash);
        }
        Some(self.people.entry(caller.person_hash).or_default())
    }
}

impl Probe {
    fn first(now: Instant) -> Self {
        Self { at: now + FIRST_PAUSE, pause_before: FIRST_PAUSE }
    }

    /// Lets a call through and sets the time of the next, or returns how long it is until then.
    fn take_turn(&mut self, now: Instant) -> Result<(), Duration> {
        if now < self.at {
            return Err(self.at - now);
        }
        self.pause_before = (self.pause_before * 2).min(LONGEST_PAUSE);
        self.at = now + self.pause_before;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::access::CallerKind;

    fn known(id: &str) -> Caller {
        Caller::new(id.into(), CallerKind::Local)
    }

    fn fail(state: &mut BreakerState, caller: &Caller, health: CallHealth, times: u32, now: Instant) {
        for _ in 0..times {
            state.record_failure(caller, health, now);
        }
    }

    #[test]
    fn nobody_takes_the_probe_of_a_known_caller_twice() {
        let start = Instant::now();
        let mut state = BreakerState::default();
        fail(&mut state, &known("ann"), CallHealth::Failed, 5, start);
        fail(&mut state, &known("bob"), CallHealth::Failed, 5, start);
        assert!(state.admit(&known("eve"), start).is_err());
        assert!(state.admit(&known("eve"), start + FIRST_PAUSE).is_ok());

        let later = start + LONGEST_PAUSE;
        for caller in [known("eve"), known("ann"), Caller::new("address".into(), CallerKind::Public), known("joe")] {
            assert!(state.admit(&caller, later).is_ok(), "{}", caller.id);
            assert!(state.admit(&caller, later).is_err(), "{}", caller.id);
        }
        assert!(state.admit(&known("sue"), later).is_err());
    }

    #[test]
    fn a_failing_probe_does_not_prolong_an_outage_of_the_connection() {
        let now = Instant::now();
        let mut state = BreakerState::default();
        fail(&mut state, &known("eve"), CallHealth::Unreachable, 10, now);
        assert!(state.is_open_for(&known("ann")));
        fail(&mut state, &known("eve"), CallHealth::Failed, 1, now);
        assert!(state.is_open_for(&known("eve")) && !state.is_open_for(&known("ann")));
    }

    #[test]
    fn the_people_that_are_told_apart_are_bounded() {
        let now = Instant::now();
        let mut state = BreakerState::default();
        for number in 0..MAX_PEOPLE {
            fail(&mut state, &Caller::new(number.to_string(), CallerKind::Public), CallHealth::Failed, 1, now);
        }
        assert_eq!(state.people.len(), MAX_PEOPLE / 2);
        assert!(!state.has_opened);
    }
}
