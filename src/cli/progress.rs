//! Work that may take long: spread over the cores, and shown on a terminal while it lasts.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// Work that ends sooner shows nothing.
const TICK: Duration = Duration::from_millis(400);
const CLEAR_LINE: &str = "\r\x1b[K";
/// A load may be waiting for a server, so even a small machine runs this many.
const MIN_THREADS: usize = 4;

/// A line on stderr, which is taken away when this is dropped.
pub struct Progress {
    done: Arc<AtomicUsize>,
    renderer: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Progress {
    pub fn start(what: &'static str, total: usize) -> Self {
        let done = Arc::new(AtomicUsize::new(0));
        let renderer = io::stderr().is_terminal().then(|| {
            let ((stop, stopped), done) = (mpsc::channel(), done.clone());
            (stop, thread::spawn(move || paint(what, &done, total, &stopped)))
        });
        Self { done, renderer }
    }

    /// The results come in no particular order.
    pub fn map<T: Sync, R: Send>(what: &'static str, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let (progress, next) = (Self::start(what, items.len()), AtomicUsize::new(0));
        let share = || {
            let taken = std::iter::from_fn(|| items.get(next.fetch_add(1, Relaxed)));
            taken.map(&work).inspect(|_| _ = progress.done.fetch_add(1, Relaxed)).collect::<Vec<_>>()
        };
        let threads = thread::available_parallelism().map_or(1, usize::from).max(MIN_THREADS).min(items.len());
        thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|_| scope.spawn(share)).collect();
            let mut results = share();
            for other in others {
                results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            results
        })
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, renderer)) = self.renderer.take() {
            drop(stop);
            _ = renderer.join();
        }
    }
}

fn paint(what: &str, done: &AtomicUsize, total: usize, stopped: &mpsc::Receiver<()>) {
    let (started, mut eraser) = (Instant::now(), "");
    while stopped.recv_timeout(TICK) == Err(mpsc::RecvTimeoutError::Timeout) {
        let count = if total > 1 { format!(" {} of {total}", done.load(Relaxed)) } else { String::new() };
        _ = write!(io::stderr(), "{CLEAR_LINE}{what}{count}… {} s", started.elapsed().as_secs());
        eraser = CLEAR_LINE;
    }
    _ = write!(io::stderr(), "{eraser}");
}
