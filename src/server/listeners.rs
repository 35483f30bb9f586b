//! The listening sockets, and the loop that accepts their connections.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::CancellationToken;

use super::connection;
use super::daemon::Daemon;
use super::peer::{ListenerKind, Peer};
use super::systemd::Sockets;
use crate::catalog::Gateway;

/// The number of connections that the kernel holds for us until we accept them.
const BACKLOG: u32 = 4096;
/// The pause after a failure to accept, such as when no file descriptor is left.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(250);

/// The sockets that the process listens on.
pub struct ListeningSockets {
    mcp: TcpListener,
    admin: Option<TcpListener>,
}

impl ListeningSockets {
    /// Binds the configured addresses. A socket that was inherited takes the place of binding one.
    pub fn bind(inherited: Sockets, gateway: &Gateway) -> io::Result<Self> {
        let admin = match (inherited.admin, gateway.listeners.admin) {
            (Some(socket), _) => Some(adopt(socket)?),
            (None, Some(address)) => Some(bind(address)?),
            (None, None) => None,
        };
        let mcp = match inherited.mcp {
            Some(socket) => adopt(socket)?,
            None => bind(gateway.listeners.mcp)?,
        };
        Ok(Self { mcp, admin })
    }

    pub fn mcp_address(&self) -> io::Result<SocketAddr> {
        self.mcp.local_addr()
    }

    pub fn admin_address(&self) -> io::Result<Option<SocketAddr>> {
        self.admin.as_ref().map(TcpListener::local_addr).transpose()
    }

    /// Accepts and serves connections in the background.
    pub fn serve(self, daemon: &Arc<Daemon>) {
        let closing = daemon.mcp.closing.clone();
        daemon.in_flight.spawn(accept(daemon.clone(), self.mcp, ListenerKind::Mcp, closing));
        if let Some(admin) = self.admin {
            // Probes and metrics are answered to the very end, so nothing closes this listener.
            let never = CancellationToken::new();
            tokio::spawn(accept(daemon.clone(), admin, ListenerKind::Admin, never));
        }
    }
}

fn adopt(socket: std::net::TcpListener) -> io::Result<TcpListener> {
    socket.set_nonblocking(true)?;
    TcpListener::from_std(socket)
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    listen_on(address).map_err(|error| io::Error::new(error.kind(), format!("cannot listen on {address}: {error}")))
}

fn listen_on(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Gives each new connection a task of its own, until `closing` is cancelled.
async fn accept(daemon: Arc<Daemon>, socket: TcpListener, listener: ListenerKind, closing: CancellationToken) {
    while let Some(accepted) = closing.run_until_cancelled(socket.accept()).await {
        match accepted {
            Ok((stream, remote)) => {
                _ = stream.set_nodelay(true);
                let Ok(local) = stream.local_addr() else { continue };
                let peer = Peer::new(daemon.clone(), listener, remote, local);
                daemon.in_flight.spawn(connection::serve(stream, Arc::new(peer)));
            }
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                tracing::error!(%error, "cannot accept a connection; trying again shortly");
                tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
            }
        }
    }
}
