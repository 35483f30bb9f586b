//! Spreads long work over the cores, and shows its progress on a terminal while it lasts.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// The time between two updates of the line. Work that ends sooner shows nothing.
const TICK: Duration = Duration::from_millis(400);
const CLEAR_LINE: &str = "\r\x1b[K";
/// A load may be waiting for a server, so even a small machine runs this many threads.
const MIN_THREADS: usize = 4;

/// A line of progress on stderr, which is taken away when this is dropped.
pub struct Progress {
    done: Arc<AtomicUsize>,
    /// There is none unless stderr is a terminal.
    renderer: Option<Renderer>,
}

/// The thread that keeps the line up to date.
struct Renderer {
    /// The thread ends when this is dropped.
    stop: mpsc::Sender<()>,
    thread: JoinHandle<()>,
}

impl Progress {
    /// Starts to show `label`, with a count if there is more than one item.
    pub fn start(label: &'static str, total: usize) -> Self {
        let done = Arc::new(AtomicUsize::new(0));
        if !io::stderr().is_terminal() {
            return Self { done, renderer: None };
        }
        let (stop, stopped) = mpsc::channel();
        let shared_count = done.clone();
        let thread = thread::spawn(move || render(label, &shared_count, total, &stopped));
        Self { done, renderer: Some(Renderer { stop, thread }) }
    }

    /// Runs `work` on each item, on several threads. The results come in no particular order.
    pub fn map<T: Sync, R: Send>(label: &'static str, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let progress = Self::start(label, items.len());
        let next = AtomicUsize::new(0);
        let worker = || progress.work_through(items, &next, &work);
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let threads = cores.max(MIN_THREADS).min(items.len());
        thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|_| scope.spawn(worker)).collect();
            let mut results = worker();
            for other in others {
                results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            results
        })
    }

    /// Takes items until none is left. `next` is the index of the first that no thread has taken.
    fn work_through<T, R>(&self, items: &[T], next: &AtomicUsize, work: &impl Fn(&T) -> R) -> Vec<R> {
        let mut results = Vec::new();
        while let Some(item) = items.get(next.fetch_add(1, Relaxed)) {
            results.push(work(item));
            self.done.fetch_add(1, Relaxed);
        }
        results
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(renderer) = self.renderer.take() {
            drop(renderer.stop);
            _ = renderer.thread.join();
        }
    }
}

fn render(label: &str, done: &AtomicUsize, total: usize, stopped: &mpsc::Receiver<()>) {
    let started = Instant::now();
    let mut is_shown = false;
    while stopped.recv_timeout(TICK) == Err(mpsc::RecvTimeoutError::Timeout) {
        let count = if total > 1 { format!(" {} of {total}", done.load(Relaxed)) } else { String::new() };
        _ = write!(io::stderr(), "{CLEAR_LINE}{label}{count}… {} s", started.elapsed().as_secs());
        is_shown = true;
    }
    if is_shown {
        _ = write!(io::stderr(), "{CLEAR_LINE}");
    }
}
