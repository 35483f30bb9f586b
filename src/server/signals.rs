//! The signals that ask the process to reload or to stop.

use std::io;

use tokio::signal::unix::{Signal, SignalKind, signal};

/// The process's signal handlers. They are registered before anything is loaded, so that an early
/// SIGHUP does not end the process.
pub struct Signals {
    hangup: Signal,
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            hangup: signal(SignalKind::hangup())?,
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
        })
    }

    /// Returns when a stop is asked for. Until then, each SIGHUP runs `on_hangup`.
    pub async fn until_stop(&mut self, mut on_hangup: impl FnMut()) {
        loop {
            tokio::select! {
                _ = self.hangup.recv() => on_hangup(),
                _ = self.interrupt.recv() => return,
                _ = self.terminate.recv() => return,
            }
        }
    }
}
