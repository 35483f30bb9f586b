//! Spaces the attempts to keep something open with a server.

use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_millis(250);

/// A pause that doubles with each attempt, up to `longest`.
pub struct Backoff {
    pause: Duration,
    longest: Duration,
}

impl Backoff {
    pub fn up_to(longest: Duration) -> Self {
        Self { pause: FIRST_PAUSE, longest }
    }

    pub fn next_pause(&mut self) -> Duration {
        let pause = self.pause;
        self.pause = (pause * 2).min(self.longest);
        pause
    }

    /// Starts afresh if what was opened has outlasted the longest pause.
    pub fn note_lifetime(&mut self, lifetime: Duration) {
        if lifetime > self.longest {
            self.pause = FIRST_PAUSE;
        }
    }
}
