//! The memory and the processor time that requests may take, and each caller's fair part of both.
//!
//! The memory budget has three parts. Half of it is for working on large messages, which takes a moment and may be
//! waited for. The rest is for what requests hold while they wait on a client or an API. That may be held for long, so
//! a request that finds no room is refused. Callers without a credential hold theirs in a small part of their own.

mod abandoned;
mod memory;
mod movable;
mod workers;

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinError;

use crate::json;
pub use abandoned::{Finishable, finish_if_abandoned};
use memory::MemoryPool;
pub use memory::{MAX_UNCOUNTED_BYTES, NoRoom, Reservation};
pub use movable::movable;
use workers::{Lane, Workers};

/// Reading JSON takes about this many times the size of its text and its index, for the copies that are made of both.
const WORKING_COPIES: usize = 2;

/// What all requests of the process share.
#[derive(Default)]
pub struct Budget {
    known_callers: Arc<MemoryPool>,
    strangers: Arc<MemoryPool>,
    workers: Workers,
}

/// Who a request is charged to.
#[derive(Clone, Copy)]
pub struct Payer {
    pub caller_hash: u64,
    /// A stranger is a caller without a credential on a gateway that knows others.
    pub is_stranger: bool,
}

/// One caller's access to the budget.
#[derive(Clone, Copy)]
pub struct Account<'a> {
    budget: &'a Budget,
    payer: Payer,
    /// This is the size of the whole budget, which a reload may change.
    budget_bytes: usize,
    /// This is what the present request holds in other reservations, for as long as it runs.
    held_bytes: usize,
}

/// A guard that charges the time for which it lives to a caller, unless it is cancelled.
pub struct Stopwatch<'a> {
    account: Account<'a>,
    started: Option<Instant>,
}

impl Budget {
    pub fn account(&self, payer: Payer, budget_bytes: usize) -> Account<'_> {
        Account { budget: self, payer, budget_bytes, held_bytes: 0 }
    }
}

impl<'a> Account<'a> {
    /// Returns the account of a request that already holds `held_bytes` of its caller's share.
    pub fn holding(self, held_bytes: usize) -> Self {
        Self { held_bytes, ..self }
    }

    /// Takes `bytes` out of the caller's share for as long as the result lives.
    pub fn reserve(self, bytes: usize) -> Result<Reservation, NoRoom> {
        let mut reservation = Reservation::default();
        self.grow(&mut reservation, bytes)?;
        Ok(reservation)
    }

    /// Grows a reservation of this account to `bytes` in all.
    pub fn grow(self, reservation: &mut Reservation, bytes: usize) -> Result<(), NoRoom> {
        let sixteenth = self.budget_bytes / 16;
        let (pool, pool_bytes) = if self.payer.is_stranger {
            (&self.budget.strangers, sixteenth)
        } else {
            (&self.budget.known_callers, 7 * sixteenth)
        };
        let max_bytes = memory::share_of(pool_bytes);
        match reservation.grow(bytes, pool, pool_bytes, self.payer.caller_hash) {
            // The request is in its own way, so it would be refused again however long it waited.
            Err(NoRoom::Now) if self.held_bytes + bytes > max_bytes => Err(NoRoom::Ever { max_bytes }),
            outcome => outcome,
        }
    }

    /// Waits for the caller's turn on a worker thread, with `bytes` of memory to work in. The request then runs there
    /// until it next has to wait. Outside [`movable`], it goes on at once where it is.
    pub async fn move_to_worker(self, bytes: usize) {
        let part_of_memory = bytes as f64 / self.working_bytes() as f64;
        // The future is boxed, so that requests which never move do not hold the room that it needs.
        Box::pin(movable::move_to_worker(self.budget.workers.take_turn(self.lane(), part_of_memory))).await;
    }

    /// Moves to a worker thread, with the memory to read `text` as JSON and to work on it.
    pub async fn move_to_worker_to_read(self, text: &[u8]) -> Result<(), NoRoom> {
        // Even to measure a large text takes too long for a serving thread.
        self.move_to_worker(0).await;
        let parsed_bytes = text.len() + json::max_index_bytes(text);
        if parsed_bytes > self.working_bytes() {
            return Err(NoRoom::Ever { max_bytes: self.working_bytes() });
        }
        self.move_to_worker(WORKING_COPIES * parsed_bytes).await;
        Ok(())
    }

    /// Waits for the caller's turn on a worker thread, and runs `work` there. Unlike a request, it may block.
    pub async fn run_on_worker<T, Work>(self, work: Work) -> Result<T, JoinError>
    where
        T: Send + 'static,
        Work: FnOnce() -> T + Send + 'static,
    {
        let turn = self.budget.workers.take_turn(self.lane(), 0.0).await;
        turn.run(work).await
    }

    /// Starts to time work that no quota counts, such as a listing or a call that is refused.
    pub fn stopwatch(self) -> Stopwatch<'a> {
        Stopwatch { account: self, started: Some(Instant::now()) }
    }

    /// Charges the time of work that no quota counts.
    pub fn charge(self, work: Duration) {
        self.budget.workers.charge(self.lane(), work);
    }

    /// Returns whether the caller has caused so much work which no quota counts that their requests belong on a worker.
    pub fn is_overdrawn(self) -> bool {
        self.budget.workers.is_overdrawn(self.lane())
    }

    fn working_bytes(self) -> usize {
        self.budget_bytes / 2
    }

    fn lane(self) -> &'a Lane {
        let workers = &self.budget.workers;
        if self.payer.is_stranger { workers.lane_of_strangers() } else { workers.lane_of(self.payer.caller_hash) }
    }
}

impl Stopwatch<'_> {
    pub fn elapsed(&self) -> Duration {
        self.started.map(|started| started.elapsed()).unwrap_or_default()
    }

    /// Charges nothing, because the work is accounted for elsewhere.
    pub fn cancel(mut self) {
        self.started = None;
    }
}

impl Drop for Stopwatch<'_> {
    fn drop(&mut self) {
        if let Some(started) = self.started {
            self.account.charge(started.elapsed());
        }
    }
}
