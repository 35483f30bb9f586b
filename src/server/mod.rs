//! The process as others meet it: listeners, transports, signals and shutdown.

mod body;
mod connection;
mod endpoint;
mod guard;
mod routes;
mod stdio;
pub mod telemetry;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::catalog::{Catalog, Hub};
use crate::mcp;
use crate::reload::Trigger;
use routes::Listener;

/// What the connections of one process share.
pub struct Daemon {
    mcp: Arc<mcp::Server>,
    /// Cancelled when a stop is asked for. From then on `/ready` says no.
    stopping: CancellationToken,
    /// The connections and calls that a stop waits for.
    in_flight: TaskTracker,
}

pub enum Transport {
    Http,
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
pub async fn serve(hub: Arc<Hub>, transport: Transport, reload: Trigger, mut signals: Signals) -> io::Result<()> {
    let catalog = hub.current();
    let daemon = Arc::new(Daemon {
        mcp: mcp::Server::new(hub.clone()),
        stopping: CancellationToken::new(),
        in_flight: TaskTracker::new(),
    });
    match transport {
        Transport::Stdio(api) => {
            stdio::start(&daemon, api);
            announce(&catalog, "stdio", None);
        }
        Transport::Http => {
            let admin = catalog.gateway.admin_listen.map(bind).transpose()?;
            let main = bind(catalog.gateway.listen)?;
            announce(
                &catalog,
                &format!("http://{}", main.local_addr()?),
                admin.as_ref().map(TcpListener::local_addr).transpose()?,
            );
            daemon.in_flight.spawn(connection::accept(daemon.clone(), main, Listener::Mcp));
            admin.map(|admin| tokio::spawn(connection::accept(daemon.clone(), admin, Listener::Admin)));
        }
    }
    drop(catalog);
    daemon.stopping.run_until_cancelled(signals.until_stop(|| reload.pull())).await;

    tracing::info!("stopping");
    daemon.stopping.cancel();
    let limits = hub.current().gateway.limits;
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
    Ok(())
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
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
        authorization = "none",
        "serving"
    );
}
