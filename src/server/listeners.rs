//! The listening sockets, and the loop that accepts their connections.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use rustix::io::Errno;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_util::sync::CancellationToken;

use super::capacity::Capacity;
use super::connection;
use super::daemon::Daemon;
use super::footprint::CONNECTION_BYTES;
use super::peer::{ListenerKind, Peer};
use super::slot::Slot;
use super::systemd::Sockets;
use crate::catalog::Gateway;

/// The number of connections that the kernel holds for us until we accept them.
const BACKLOG: u32 = 4096;
/// The pause after a failure to accept, such as when no file descriptor is left.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(250);
/// After accepting this many connections, the loop lets them and all other tasks run.
const ACCEPTS_PER_TURN: u64 = 8;
/// The pause while other connections make way for a new one.
const ROOM_RETRY_DELAY: Duration = Duration::from_millis(1);
/// The kernel takes no more of a response while it holds this much that it could not send. Without the limit it
/// takes megabytes for a client that does not read, and a slow client's progress shows only rarely.
#[cfg(target_os = "linux")]
const MAX_UNSENT_IN_KERNEL: u32 = 128 << 10;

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
    let mut accepted_count: u64 = 0;
    while let Some(accepted) = closing.run_until_cancelled(socket.accept()).await {
        match accepted {
            Ok((stream, remote)) => {
                set_options(&stream);
                let Ok(local) = stream.local_addr() else { continue };
                let slot = wait_for_room(&daemon).await;
                let peer = Peer::new(daemon.clone(), listener, remote, local, slot);
                daemon.in_flight.spawn(connection::serve(stream, Arc::new(peer)));
                accepted_count += 1;
                if accepted_count.is_multiple_of(ACCEPTS_PER_TURN) {
                    tokio::task::yield_now().await;
                }
            }
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            // Upstreams and files have taken more than the descriptors that are kept for them.
            Err(error) if is_out_of_descriptors(&error) && daemon.connections.free_descriptor() => {
                tokio::time::sleep(ROOM_RETRY_DELAY).await;
            }
            Err(error) => {
                tracing::error!(%error, "cannot accept a connection; trying again shortly");
                tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
            }
        }
    }
}

fn set_options(stream: &TcpStream) {
    _ = stream.set_nodelay(true);
    #[cfg(target_os = "linux")]
    {
        _ = socket2::SockRef::from(stream).set_tcp_notsent_lowat(MAX_UNSENT_IN_KERNEL);
    }
}

/// Enters a new connection in the table. Meanwhile, later ones wait in the kernel's backlog.
async fn wait_for_room(daemon: &Daemon) -> Arc<Slot> {
    loop {
        let capacity = Capacity::new(&daemon.catalog().gateway.limits);
        if let Some(slot) = daemon.connections.admit(capacity, CONNECTION_BYTES) {
            return slot;
        }
        tokio::time::sleep(ROOM_RETRY_DELAY).await;
    }
}

fn is_out_of_descriptors(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::MFILE)
}
