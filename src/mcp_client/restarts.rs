//! Decides how long to wait before a child process that has failed is started again.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::{Duration, Instant};

use super::error::Error;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// A child that has run for this long has recovered from its earlier failures.
const STEADY_TIME: Duration = Duration::from_secs(30);
/// Failures are forgotten after this long.
const MEMORY: Duration = Duration::from_mins(2);

/// The recent failures of each child, by a key that outlasts its process.
pub struct Restarts<K>(HashMap<K, Failures>);

struct Failures {
    count: u32,
    next_start_at: Instant,
    /// This is set if the child never got as far as a session.
    start_error: Option<Error>,
}

impl<K> Default for Restarts<K> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Eq + Hash> Restarts<K> {
    pub fn note_failed_start(&mut self, key: K, error: Error, now: Instant) {
        let count = self.0.get(&key).map_or(0, |failures| failures.count);
        self.0.insert(key, Failures { count: count + 1, next_start_at: now + pause(count), start_error: Some(error) });
    }

    /// Notes that a child which had served has died. The first time, it is started again at once.
    pub fn note_death(&mut self, key: K, lifetime: Duration, at: Instant) {
        let count = match self.0.get(&key) {
            Some(failures) if lifetime < STEADY_TIME => failures.count,
            _ => 0,
        };
        let pause = count.checked_sub(1).map_or(Duration::ZERO, pause);
        self.0.insert(key, Failures { count: count + 1, next_start_at: at + pause, start_error: None });
    }

    /// Returns when the child may start. If it is unlikely to, its last error is given at once in place of a wait.
    pub fn start_time(&self, key: &K, now: Instant) -> Result<Instant, Error> {
        match self.0.get(key) {
            Some(Failures { next_start_at, start_error: Some(error), .. }) if *next_start_at > now => {
                Err(error.clone())
            }
            Some(failures) => Ok(failures.next_start_at),
            None => Ok(now),
        }
    }

    pub fn forget_old(&mut self, now: Instant) {
        self.0.retain(|_, failures| now < failures.next_start_at + MEMORY);
    }
}

fn pause(earlier_failures: u32) -> Duration {
    FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(earlier_failures)).min(LONGEST_PAUSE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_doubles_while_a_child_dies_young_and_ends_once_it_has_run_for_a_while() {
        let now = Instant::now();
        let mut restarts = Restarts::default();
        let mut pause_after = |lifetime| {
            restarts.note_death((), lifetime, now);
            restarts.start_time(&(), now).expect("it did start").duration_since(now).as_millis()
        };
        let pauses: Vec<_> = (0..9).map(|_| pause_after(Duration::ZERO)).collect();
        assert_eq!(pauses, [0, 250, 500, 1000, 2000, 4000, 8000, 15_000, 15_000]);
        assert_eq!(pause_after(STEADY_TIME), 0);
    }
}
