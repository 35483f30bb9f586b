//! What a client of a revision before 2026-07-28 has asked to be kept for it: a log level, and its subscriptions.
//!
//! Only MCP servers behind the gateway give a use to either. It is kept by this process alone, under the caller and
//! the session's label, and the rest of what the client does works on any replica without it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use tokio_util::task::AbortOnDropHandle;

use super::context::Context;
use super::updates::Updates;
use crate::protocol::LogLevel;
use crate::text;

/// Beyond this many, the one that has been unused for longest makes way, unless it has a stream open.
const MAX_FOR_EACH_CALLER: usize = 64;
const IDLE_TIME: Duration = Duration::from_mins(15);
const SWEEP_INTERVAL: Duration = Duration::from_secs(30);

/// The states by their caller's hash, and then by the hash of their label and endpoint.
type Table = RwLock<HashMap<u64, HashMap<u64, Arc<ClientState>>>>;

#[derive(Default)]
pub struct ClientStates {
    table: Arc<Table>,
    is_in_use: AtomicBool,
}

pub struct ClientState {
    pub log_level: Mutex<Option<LogLevel>>,
    /// The task that keeps each subscription, by its URI.
    pub watches: Mutex<HashMap<String, AbortOnDropHandle<()>>>,
    pub updates: Arc<Updates>,
    used_at: Mutex<Instant>,
}

impl ClientStates {
    pub fn find(&self, context: &Context<'_>) -> Option<Arc<ClientState>> {
        if !self.is_in_use.load(Ordering::Relaxed) {
            return None;
        }
        let state = self.table.read().get(&context.caller.hash)?.get(&key_of(context))?.clone();
        *state.used_at.lock() = Instant::now();
        Some(state)
    }

    pub fn find_or_add(&self, context: &Context<'_>) -> Arc<ClientState> {
        self.find_or_add_by_key(context.caller.hash, key_of(context))
    }

    pub fn find_or_add_by_key(&self, caller_hash: u64, key: u64) -> Arc<ClientState> {
        if !self.is_in_use.swap(true, Ordering::Relaxed) {
            tokio::spawn(sweep_until_dropped(Arc::downgrade(&self.table)));
        }
        let mut table = self.table.write();
        let states = table.entry(caller_hash).or_default();
        if states.len() >= MAX_FOR_EACH_CALLER && !states.contains_key(&key) {
            let without_stream = states.iter().filter(|(_, state)| !state.updates.has_listener());
            if let Some((&oldest, _)) = without_stream.min_by_key(|(_, state)| *state.used_at.lock()) {
                states.remove(&oldest);
            }
        }
        let new_state = || ClientState {
            log_level: Mutex::default(),
            watches: Mutex::default(),
            updates: Arc::default(),
            used_at: Mutex::new(Instant::now()),
        };
        states.entry(key).or_insert_with(|| Arc::new(new_state())).clone()
    }

    /// Forgets a client that has ended its session.
    pub fn remove(&self, context: &Context<'_>) {
        if let Some(states) = self.table.write().get_mut(&context.caller.hash) {
            states.remove(&key_of(context));
        }
    }
}

/// Returns what tells one client of a caller from the others.
pub fn key_of(context: &Context<'_>) -> u64 {
    text::short_hash(&[context.session.unwrap_or_default(), context.api.unwrap_or_default()])
}

async fn sweep_until_dropped(table: Weak<Table>) {
    loop {
        tokio::time::sleep(SWEEP_INTERVAL).await;
        let Some(table) = table.upgrade() else { return };
        table.write().retain(|_, states| {
            states.retain(|_, state| {
                let mut used_at = state.used_at.lock();
                if state.updates.has_listener() {
                    *used_at = Instant::now();
                }
                used_at.elapsed() < IDLE_TIME
            });
            !states.is_empty()
        });
    }
}
