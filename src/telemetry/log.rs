//! Logs go to stderr: readable text on a terminal, JSON lines anywhere else.
//!
//! Lines wait in a bounded buffer for a thread that writes them in batches. If stderr stops taking
//! them, they are dropped and counted.

use std::io::{self, IsTerminal, Write, stderr};
use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tracing_subscriber::filter::{LevelFilter, Targets, filter_fn};
use tracing_subscriber::prelude::*;

const MAX_WAITING_BYTES: usize = 4 << 20;
/// The writer pauses this long after a batch, so that under load many lines share one system call.
const BATCH_PAUSE: Duration = Duration::from_millis(10);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// The lines that have not been written yet.
static WAITING: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static HAS_LINES: Condvar = Condvar::new();
/// The lines that are being written. Only the thread that holds this lock may write.
static BATCH: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static IS_TERMINAL: LazyLock<bool> = LazyLock::new(|| stderr().is_terminal());

/// The error for a log filter that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("TOOLGATE_LOG must be off, error, warn, info or debug, perhaps followed by `,audit=info`")]
pub struct InvalidLogFilter;

/// Starts logging. `filter` is a level, or directives such as `warn,audit=info`.
pub fn start(filter: Option<&str>) -> Result<(), InvalidLogFilter> {
    let targets = parse_filter(filter.unwrap_or("info"))?;
    let layer = tracing_subscriber::fmt::layer().with_writer(|| BufferedWriter).with_target(false);
    let layer = if is_text() { layer.boxed() } else { layer.json().flatten_event(true).boxed() };
    tracing_subscriber::registry().with(targets).with(filter_fn(is_safe_to_log)).with(layer).init();
    std::thread::spawn(write_forever);
    Ok(())
}

fn parse_filter(filter: &str) -> Result<Targets, InvalidLogFilter> {
    // The library would take a mistyped level for a target's name, and log nothing.
    for directive in filter.split(',') {
        let level = match directive.rsplit_once('=') {
            Some((_target, level)) => level,
            None => directive,
        };
        if level.parse::<LevelFilter>().is_err() {
            return Err(InvalidLogFilter);
        }
    }
    filter.parse().map_err(|_| InvalidLogFilter)
}

/// Keeps libraries' own logs at warnings whatever the filter says, because at lower levels they quote URLs and headers.
fn is_safe_to_log(event: &tracing::Metadata<'_>) -> bool {
    // The heartbeat reports once that PostgreSQL is down, and its pool would do so for each connection.
    if event.target().starts_with("deadpool") {
        return false;
    }
    let is_ours = event.target().starts_with("toolgate") || event.target().starts_with("audit");
    is_ours || *event.level() <= tracing::Level::WARN
}

/// Returns whether the log is readable text, and not JSON lines.
pub fn is_text() -> bool {
    *IS_TERMINAL
}

/// Queues whole lines for the writer.
pub fn append(lines: &[u8]) {
    let mut waiting = WAITING.lock();
    if waiting.len() > MAX_WAITING_BYTES {
        drop(waiting);
        count_dropped(lines);
        return;
    }
    waiting.extend_from_slice(lines);
    HAS_LINES.notify_one();
}

/// Writes what is waiting, before the process ends. A stderr that is stuck does not keep it from ending.
pub fn flush() {
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        write_batch();
        _ = sender.send(());
    });
    _ = receiver.recv_timeout(FLUSH_TIMEOUT);
}

fn write_forever() {
    loop {
        HAS_LINES.wait_while(&mut WAITING.lock(), |waiting| waiting.is_empty());
        write_batch();
        std::thread::sleep(BATCH_PAUSE);
    }
}

/// Takes all the lines that are waiting, and writes them to stderr.
fn write_batch() {
    let mut batch = BATCH.lock();
    std::mem::swap(&mut *batch, &mut *WAITING.lock());
    let mut unwritten = &batch[..];
    while !unwritten.is_empty() {
        match stderr().write(unwritten) {
            Ok(written @ 1..) => unwritten = &unwritten[written..],
            // A parent process may hand over a pipe that does not block.
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                std::thread::sleep(BATCH_PAUSE);
            }
            _ => {
                count_dropped(unwritten);
                break;
            }
        }
    }
    batch.clear();
}

fn count_dropped(lines: &[u8]) {
    let line_count = memchr::memchr_iter(b'\n', lines).count();
    metrics::counter!("toolgate_log_lines_dropped_total").increment(line_count as u64);
}

/// The writer that `tracing` is given, which queues each line.
struct BufferedWriter;

impl Write for BufferedWriter {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        append(line);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
