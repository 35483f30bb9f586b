//! Shares out turns on the worker threads, where requests do their expensive work.
//!
//! A request queues first in its caller's lane and then for a thread, so callers take turns however many requests each
//! has. Callers are spread over a fixed number of lanes by their hash. Two who meet in one share its turns, and nothing
//! has to be kept for each caller.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{getpid, getpriority_process, setpriority_process};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinHandle;

const LANES: usize = 1024;
/// The memory to work in is handed out in this many parts, so that its size may change at a reload.
const MEMORY_PARTS: u32 = 1024;
/// Work that no quota counts is paid off in this many times its duration. A caller may thus keep a serving thread
/// busy with it for 2% of the time.
const REPAYMENT_FACTOR: u32 = 50;
/// A caller is overdrawn if their work takes longer than this to pay off.
const OVERDRAFT: Duration = Duration::from_secs(1);
/// A caller who stops is in good standing again after this time.
const MAX_DEBT: Duration = Duration::from_secs(5);
/// On a busy core, this gives a worker thread a third of the time that a serving thread gets.
const NICENESS: i32 = 5;

/// The queues for the worker threads.
pub struct Workers {
    threads: Arc<Semaphore>,
    memory: Arc<Semaphore>,
    lanes: Vec<Lane>,
    /// Addresses are cheap, so all callers without a credential count as one.
    strangers: Lane,
    /// The times in a lane are measured from this one.
    epoch: Instant,
}

/// The queue of one caller, and what they owe.
pub struct Lane {
    turns: Arc<Semaphore>,
    /// This is the time, in microseconds, at which the work that no quota counts is paid off.
    paid_off_at: AtomicU64,
}

/// The right to use one worker thread, until this is dropped.
pub struct Turn {
    _permits: [OwnedSemaphorePermit; 3],
}

impl Turn {
    /// Runs `work` on a thread of tokio's blocking pool, which gives way to the serving threads from then on.
    pub fn run<T: Send + 'static>(self, work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        tokio::task::spawn_blocking(move || {
            let _turn = self;
            lower_priority();
            work()
        })
    }
}

/// Sets this thread's niceness from the main thread's, since its own may be inherited from a lowered one.
fn lower_priority() {
    // Only on Linux is niceness a thread's own, and not the whole process's.
    if cfg!(target_os = "linux")
        && let Ok(of_main_thread) = getpriority_process(Some(getpid()))
    {
        _ = setpriority_process(None, of_main_thread + NICENESS);
    }
}

impl Default for Workers {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // One caller gets at most half of the threads, so there are always two.
        let threads = cores.max(2);
        let new_lane = || Lane { turns: Arc::new(Semaphore::new(threads / 2)), paid_off_at: AtomicU64::new(0) };
        Self {
            threads: Arc::new(Semaphore::new(threads)),
            memory: Arc::new(Semaphore::new(MEMORY_PARTS as usize)),
            lanes: std::iter::repeat_with(new_lane).take(LANES).collect(),
            strangers: new_lane(),
            epoch: Instant::now(),
        }
    }
}

impl Workers {
    pub fn lane_of(&self, caller_hash: u64) -> &Lane {
        &self.lanes[caller_hash as usize % LANES]
    }

    pub fn lane_of_strangers(&self) -> &Lane {
        &self.strangers
    }

    /// Waits for a thread, and for this part of the memory to work in. A part above 1 waits for all of it.
    pub async fn take_turn(&self, lane: &Lane, part_of_memory: f64) -> Turn {
        let memory_parts = (part_of_memory.min(1.0) * f64::from(MEMORY_PARTS)).ceil() as u32;
        let in_lane = acquire(&lane.turns, 1).await;
        let memory = acquire(&self.memory, memory_parts).await;
        let thread = acquire(&self.threads, 1).await;
        Turn { _permits: [in_lane, memory, thread] }
    }

    /// Adds work that no quota counts to a lane's debt.
    pub fn charge(&self, lane: &Lane, work: Duration) {
        let now = micros(self.epoch.elapsed());
        let cost = micros(work * REPAYMENT_FACTOR);
        let add_cost = |paid_off_at: u64| (paid_off_at.max(now) + cost).min(now + micros(MAX_DEBT));
        lane.paid_off_at.update(Ordering::Relaxed, Ordering::Relaxed, add_cost);
    }

    pub fn is_overdrawn(&self, lane: &Lane) -> bool {
        lane.paid_off_at.load(Ordering::Relaxed) > micros(self.epoch.elapsed() + OVERDRAFT)
    }
}

async fn acquire(semaphore: &Arc<Semaphore>, permits: u32) -> OwnedSemaphorePermit {
    semaphore.clone().acquire_many_owned(permits).await.expect("the semaphores are never closed")
}

fn micros(duration: Duration) -> u64 {
    duration.as_micros() as u64
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_caller_who_has_all_their_turns_and_all_the_memory_leaves_a_thread_for_light_work() {
        let workers = Workers::default();
        let mut turns = vec![workers.take_turn(workers.lane_of(1), 3.0).now_or_never().unwrap()];
        while let Some(turn) = workers.take_turn(workers.lane_of(1), 0.0).now_or_never() {
            turns.push(turn);
        }
        assert!(workers.take_turn(workers.lane_of(2), 0.0).now_or_never().is_some());
        assert!(workers.take_turn(workers.lane_of(2), 0.1).now_or_never().is_none());
        turns.clear();
        assert!(workers.take_turn(workers.lane_of(2), 0.1).now_or_never().is_some());
    }

    #[test]
    fn only_the_caller_who_caused_much_work_is_overdrawn() {
        let workers = Workers::default();
        workers.charge(workers.lane_of(1), Duration::from_secs(1));
        workers.charge(workers.lane_of(2), Duration::from_millis(5));
        assert!(workers.is_overdrawn(workers.lane_of(1)));
        assert!(!workers.is_overdrawn(workers.lane_of(2)));
        assert!(!workers.is_overdrawn(workers.lane_of_strangers()));
    }
}
