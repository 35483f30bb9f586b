//! What systemd wants to know, and the sockets that it may hand over. Outside systemd none of it does anything.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use sd_notify::NotifyState;

use crate::catalog::{Catalog, CatalogHandle, State};
use crate::text::count;

/// The first socket is for MCP, and a second for the admin listener.
#[derive(Default)]
pub struct Sockets {
    pub mcp: Option<TcpListener>,
    pub admin: Option<TcpListener>,
}

impl Sockets {
    /// It changes the environment, so it must run before any thread starts.
    pub fn inherit() -> io::Result<Self> {
        let mut passed = listenfd::ListenFd::from_env();
        Ok(Self { mcp: passed.take_tcp_listener(0)?, admin: passed.take_tcp_listener(1)? })
    }
}

fn notify(states: &[NotifyState<'_>]) {
    sd_notify::notify(states).unwrap_or_else(|error| tracing::warn!(%error, "cannot notify systemd"));
}

pub fn ready(catalog: &Catalog) {
    notify(&[NotifyState::Ready, NotifyState::Status(&status(catalog))]);
}

pub fn reloading() {
    notify(
        &[Some(NotifyState::Reloading), NotifyState::monotonic_usec_now().ok()]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>(),
    );
}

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

/// Such as `12 APIs, 340 tools, 1 stale`.
fn status(catalog: &Catalog) -> String {
    let mut parts = vec![count(catalog.apis().len(), "API"), count(catalog.tool_count(), "tool")];
    for (state, word) in [(State::Stale, "stale"), (State::Unavailable, "unavailable")] {
        let number = catalog.entries.values().filter(|entry| entry.state() == state).count();
        parts.extend((number > 0).then(|| format!("{number} {word}")));
    }
    parts.extend(catalog.is_gateway_stale().then(|| "gateway.toml rejected".into()));
    parts.join(", ")
}
