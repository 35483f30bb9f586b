//! The process as others meet it: listeners, transports, signals and shutdown.

mod activity;
mod admin;
mod challenge;
mod connection;
mod endpoint;
mod guard;
mod pipeline;
mod response;
mod stdio;
mod systemd;

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::call::Services;
use crate::catalog::{Catalog, CatalogHandle};
use crate::mcp;
use crate::reload::Trigger;
use crate::upstream::InProcess;
use pipeline::ListenerKind;
pub use systemd::Sockets;

/// What the connections of one process share.
pub struct Daemon {
    mcp: Arc<mcp::Server>,
    /// Cancelled when a stop is asked for. From then on `/ready` says no.
    stopping: CancellationToken,
    /// The connections and calls that a stop waits for.
    in_flight: TaskTracker,
    pub management: InProcess,
    /// Set once the MCP listener is bound.
    pub mcp_address: OnceLock<SocketAddr>,
}

pub enum Transport {
    Http(Sockets),
    /// With the name of the only API, or `None` for all of them under prefixed names.
    Stdio(Option<String>),
}

/// Registered before anything is loaded, so that an early SIGHUP does not end the process.
pub struct Signals {
    hangup: Signal,
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            hangup: signal(SignalKind::hangup())?,
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
        })
    }

    /// Returns when a stop is asked for.
    pub async fn until_stop(&mut self, mut on_hangup: impl FnMut()) {
        loop {
            tokio::select! {
                _ = self.hangup.recv() => on_hangup(),
                _ = self.interrupt.recv() => return,
                _ = self.terminate.recv() => return,
            }
        }
    }
}

/// Serves until a signal or the end of stdin, then lets the calls in flight finish.
pub async fn serve(
    catalog_handle: Arc<CatalogHandle>,
    services: Arc<Services>,
    management: InProcess,
    transport: Transport,
    reload: Trigger,
    mut signals: Signals,
) -> io::Result<()> {
    let catalog = catalog_handle.current();
    let daemon = Arc::new(Daemon {
        mcp: mcp::Server::new(catalog_handle.clone(), services),
        stopping: CancellationToken::new(),
        in_flight: TaskTracker::new(),
        management,
        mcp_address: OnceLock::new(),
    });
    match transport {
        Transport::Stdio(api) => {
            stdio::start(&daemon, api);
            announce(&catalog, "stdio", None);
        }
        Transport::Http(sockets) => {
            let gateway = &catalog.gateway;
            if let Some((client, _)) = &gateway.redis {
                daemon.mcp.services.store.share_through(client.clone()).await;
            }
            let admin_address =
                sockets.admin.as_ref().map(std::net::TcpListener::local_addr).transpose()?.or(gateway.listeners.admin);
            let admin = admin_address.map(|address| bind(address, sockets.admin)).transpose()?;
            let main = bind(gateway.listeners.mcp, sockets.mcp)?;
            _ = daemon.mcp_address.set(main.local_addr()?);
            let address = format!("{}://{}", if gateway.tls.is_some() { "https" } else { "http" }, main.local_addr()?);
            announce(&catalog, &address, admin.as_ref().map(TcpListener::local_addr).transpose()?);
            daemon.in_flight.spawn(connection::accept(daemon.clone(), main, ListenerKind::Mcp));
            admin.map(|admin| tokio::spawn(connection::accept(daemon.clone(), admin, ListenerKind::Admin)));
            // The first caller then need not wait for them, and an issuer that is down shows in the log now.
            for keys in
                gateway.access.iter().flat_map(|access| &access.issuers).map(|issuer| issuer.signing_keys.clone())
            {
                tokio::spawn(async move { keys.prefetch().await });
            }
            systemd::ready(&catalog);
            systemd::keep_informed(catalog_handle.clone());
        }
    }
    drop(catalog);
    let on_hangup = || {
        systemd::reloading();
        let (reloaded, catalog_handle) = (reload.pull(), catalog_handle.clone());
        tokio::spawn(async move {
            // A spec's server may hang, and the unit must not wait for that.
            _ = tokio::time::timeout(Duration::from_secs(10), reloaded).await;
            systemd::ready(&catalog_handle.current());
        });
    };
    daemon.stopping.run_until_cancelled(signals.until_stop(on_hangup)).await;

    tracing::info!("stopping");
    systemd::stopping();
    daemon.stopping.cancel();
    let limits = catalog_handle.current().gateway.limits;
    let drain = async {
        // A load balancer needs a moment to see that `/ready` says no.
        tokio::time::sleep(limits.drain_delay).await;
        daemon.mcp.closing.cancel();
        daemon.in_flight.close();
        if tokio::time::timeout(limits.drain_timeout, daemon.in_flight.wait()).await.is_err() {
            tracing::warn!("calls were still in flight at the end of `limits.drain_timeout`");
        }
    };
    tokio::select! {
        () = drain => {}
        () = signals.until_stop(|| ()) => tracing::warn!("stopping at once, on a second signal"),
    }
    _ = tokio::time::timeout(Duration::from_secs(5), reload.stored()).await;
    if let Some(exporter) = &catalog_handle.current().gateway.exporter {
        exporter.export().await;
    }
    Ok(())
}

/// A socket that was handed over takes the place of binding one.
fn bind(address: SocketAddr, inherited: Option<std::net::TcpListener>) -> io::Result<TcpListener> {
    if let Some(socket) = inherited {
        socket.set_nonblocking(true)?;
        return TcpListener::from_std(socket);
    }
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(4096)
    };
    listen().map_err(|error| io::Error::new(error.kind(), format!("cannot listen on {address}: {error}")))
}

fn announce(catalog: &Catalog, address: &str, admin: Option<SocketAddr>) {
    let admin_address = admin.map(|admin| format!("http://{admin}"));
    tracing::info!(
        address,
        admin_address,
        apis = catalog.apis().len(),
        tools = catalog.tool_count(),
        authorization = catalog.gateway.authorization(),
        "serving"
    );
}
