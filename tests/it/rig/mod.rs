//! The rig runs toolgate, and plays its clients and upstreams. Every call blocks, and every wait has a generous deadline.
//!
//! ```ignore
//! let upstream = Upstream::start();
//! let gateway = Site::new().api("notes", &upstream, "").serve();
//! gateway.client("/mcp/notes").call("get_note", json!({"id": "7"})).json();
//! assert_eq!(upstream.only_request().target, "/notes/7");
//! ```
//!
//! A secret registered with [`Site::secret`] fails the test if it shows in any reply, output or log.

mod client;
mod message;
mod process;
mod site;
mod stdio;
mod tls;
mod upstream;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use client::{Client, Response, finish};
pub use message::{MODERN, Mcp, REVISIONS, ToolResult, cancellation, names_in};
pub use process::{Gateway, Output, Process};
pub use rustix::process::Signal;
pub use serde_json::{Value, json};
pub use site::{NOTES, NOTES_TOOLS, Site, spec_of};
pub use stdio::Stdio;
pub use tls::{AUTHORITY, Authority, Identity};
pub use upstream::{Gate, Received, Reply, Upstream, gzip};

/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(20);

pub static RUNTIME: LazyLock<tokio::runtime::Runtime> =
    LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap());

/// Asks until there is an answer.
#[track_caller]
pub fn wait_for<T>(what: &str, mut answer: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(answer) = answer() {
            return answer;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || if holds() { Some(()) } else { None });
}

#[track_caller]
pub fn assert_contains(text: impl std::fmt::Display, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
