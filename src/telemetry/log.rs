//! Logs go to stderr: readable text on a terminal, JSON lines anywhere else.
//!
//! Lines wait in a bounded buffer for a thread that writes them in batches. If stderr stops taking
//! them, they are dropped and counted.

use std::io::{self, IsTerminal, Write, stderr};
use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

const MAX_WAITING: usize = 4 << 20;
/// The writer pauses this long after a batch, so that under load many lines share one system call.
const BATCH_PAUSE: Duration = Duration::from_millis(10);

static WAITING: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static HAS_LINES: Condvar = Condvar::new();
/// The batch being written. Whoever holds it may write.
static BATCH: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static IS_TERMINAL: LazyLock<bool> = LazyLock::new(|| stderr().is_terminal());

/// `filter` is a level, or directives such as `warn,audit=info`. Libraries' own logs stay at
/// warnings whatever it says, because at lower levels they quote URLs and headers.
pub fn start(filter: Option<&str>) -> Result<(), String> {
    let is_ours_or_grave = |event: &tracing::Metadata<'_>| {
        ["toolgate", "audit"].iter().any(|ours| event.target().starts_with(ours))
            || *event.level() <= tracing::Level::WARN
    };
    let logs = tracing_subscriber::fmt::layer().with_writer(|| Buffered).with_target(false);
    let logs = if is_text() { logs.boxed() } else { logs.json().flatten_event(true).boxed() };
    // The library would take a mistyped level for a target's name, and log nothing.
    let filter = filter.unwrap_or("info");
    let is_level =
        |directive: &str| directive.rsplit('=').next().is_some_and(|level| level.parse::<LevelFilter>().is_ok());
    let filter = filter.parse::<Targets>().ok().filter(|_| filter.split(',').all(is_level));
    let filter =
        filter.ok_or("TOOLGATE_LOG must be off, error, warn, info or debug, perhaps followed by `,audit=info`")?;
    tracing_subscriber::registry()
        .with(filter)
        .with(tracing_subscriber::filter::filter_fn(is_ours_or_grave))
        .with(logs)
        .init();
    std::thread::spawn(|| {
        loop {
            HAS_LINES.wait_while(&mut WAITING.lock(), |waiting| waiting.is_empty());
            write_batch(&mut BATCH.lock());
            std::thread::sleep(BATCH_PAUSE);
        }
    });
    Ok(())
}

pub fn is_text() -> bool {
    *IS_TERMINAL
}

/// Queues whole lines.
pub fn append(lines: &[u8]) {
    let mut waiting = WAITING.lock();
    if waiting.len() > MAX_WAITING {
        drop(waiting);
        count_dropped(lines);
    } else {
        waiting.extend_from_slice(lines);
        HAS_LINES.notify_one();
    }
}

/// Writes what is waiting, before the process ends. A stderr that is stuck does not keep it from ending.
pub fn flush() {
    let (done, wait) = std::sync::mpsc::channel::<()>();
    std::thread::spawn(move || (write_batch(&mut BATCH.lock()), drop(done)));
    _ = wait.recv_timeout(Duration::from_secs(1));
}

fn write_batch(batch: &mut Vec<u8>) {
    std::mem::swap(batch, &mut WAITING.lock());
    let mut rest = &batch[..];
    while !rest.is_empty() {
        match stderr().write(rest) {
            Ok(written @ 1..) => rest = &rest[written..],
            // A parent process may hand over a pipe that does not block.
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                std::thread::sleep(BATCH_PAUSE);
            }
            _ => count_dropped(std::mem::take(&mut rest)),
        }
    }
    batch.clear();
}

fn count_dropped(lines: &[u8]) {
    metrics::counter!("toolgate_log_lines_dropped_total").increment(memchr::memchr_iter(b'\n', lines).count() as u64);
}

struct Buffered;

impl Write for Buffered {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        append(line);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
