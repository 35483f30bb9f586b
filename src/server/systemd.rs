//! What systemd wants to know, and the sockets that it may hand over. Outside systemd none of it does anything.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use sd_notify::NotifyState;

use crate::catalog::{ApiState, Catalog, CatalogHandle};
use crate::text::count;

/// The sockets that systemd handed over. The first is for MCP, and a second is for the admin listener.
#[derive(Default)]
pub struct Sockets {
    pub mcp: Option<TcpListener>,
    pub admin: Option<TcpListener>,
}

impl Sockets {
    /// Takes the sockets. This changes the environment, so it must run before any thread starts.
    pub fn inherit() -> io::Result<Self> {
        let mut passed = listenfd::ListenFd::from_env();
        Ok(Self { mcp: passed.take_tcp_listener(0)?, admin: passed.take_tcp_listener(1)? })
    }
}

fn notify(states: &[NotifyState<'_>]) {
    if let Err(error) = sd_notify::notify(states) {
        tracing::warn!(%error, "cannot notify systemd");
    }
}

/// Tells systemd that the start or a reload is over.
pub fn ready(catalog: &Catalog) {
    notify(&[NotifyState::Ready, NotifyState::Status(&status(catalog))]);
}

/// Tells systemd that a reload has begun.
pub fn reloading() {
    match NotifyState::monotonic_usec_now() {
        Ok(now) => notify(&[NotifyState::Reloading, now]),
        Err(_) => notify(&[NotifyState::Reloading]),
    }
}

/// Tells systemd that a stop has begun.
pub fn stopping() {
    notify(&[NotifyState::Stopping]);
}

/// Keeps the status line current, and feeds the watchdog. Both run on the serving runtime, so that
/// the watchdog starves when that is stuck.
pub fn keep_informed(catalog_handle: Arc<CatalogHandle>) {
    if let Some(timeout) = sd_notify::watchdog_enabled() {
        tokio::spawn(async move {
            loop {
                notify(&[NotifyState::Watchdog]);
                tokio::time::sleep(timeout / 3).await;
            }
        });
    }
    let mut changes = catalog_handle.subscribe();
    tokio::spawn(async move {
        while changes.changed().await.is_ok() {
            notify(&[NotifyState::Status(&status(&catalog_handle.current()))]);
        }
    });
}

/// Returns the status line, such as `12 APIs, 340 tools, 1 stale`.
fn status(catalog: &Catalog) -> String {
    let mut parts = vec![count(catalog.apis().len(), "API"), count(catalog.tool_count(), "tool")];
    for (state, word) in [(ApiState::Stale, "stale"), (ApiState::Unavailable, "unavailable")] {
        let number = catalog.entries.values().filter(|entry| entry.state() == state).count();
        if number > 0 {
            parts.push(format!("{number} {word}"));
        }
    }
    if catalog.is_gateway_stale() {
        parts.push("gateway.toml rejected".into());
    }
    parts.join(", ")
}
