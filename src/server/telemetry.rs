//! Logs go to stderr: readable text on a terminal, JSON lines anywhere else.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::EnvFilter;

pub fn start_logging(filter: Option<&str>) {
    let logs = tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::new(filter.unwrap_or("info")))
        .with_writer(stderr)
        .with_target(false);
    if stderr().is_terminal() { logs.init() } else { logs.json().flatten_event(true).init() }
}
