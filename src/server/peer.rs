//! What is known of one connection, for all the requests that come over it.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, OnceLock};

use super::activity::Activity;
use super::daemon::Daemon;
use crate::access::{Caller, EndpointKind};

/// The listener that a connection came to.
#[derive(Clone, Copy, PartialEq)]
pub enum ListenerKind {
    Mcp,
    Admin,
}

/// The other end of one connection.
pub struct Peer {
    pub daemon: Arc<Daemon>,
    pub listener: ListenerKind,
    /// The peer's own address, which may be that of a proxy.
    pub address: IpAddr,
    /// Our end of the connection.
    pub local: SocketAddr,
    pub activity: Activity,
    /// The caller that this address is on a gateway that asks for no credential.
    open_caller: OnceLock<Arc<Caller>>,
    /// The caller that this address is at a public endpoint.
    public_caller: OnceLock<Arc<Caller>>,
}

impl Peer {
    pub fn new(daemon: Arc<Daemon>, listener: ListenerKind, remote: SocketAddr, local: SocketAddr) -> Self {
        Self {
            daemon,
            listener,
            address: remote.ip().to_canonical(),
            local: SocketAddr::new(local.ip().to_canonical(), local.port()),
            activity: Activity::default(),
            open_caller: OnceLock::new(),
            public_caller: OnceLock::new(),
        }
    }

    /// Returns the caller who is known only by the address `client`. Behind a proxy, that is not the peer's own.
    pub fn anonymous_caller(&self, client: IpAddr, endpoint_kind: EndpointKind) -> Arc<Caller> {
        let new_caller = || Arc::new(Caller::at(client, endpoint_kind));
        if client != self.address {
            return new_caller();
        }
        let cached = if endpoint_kind == EndpointKind::Public { &self.public_caller } else { &self.open_caller };
        cached.get_or_init(new_caller).clone()
    }
}

/// A guard that marks a request as in flight on its connection, so that the connection does not time out.
pub struct BusyGuard(Arc<Peer>);

impl BusyGuard {
    pub fn new(peer: Arc<Peer>) -> Self {
        peer.activity.begin_request();
        Self(peer)
    }

    pub fn peer(&self) -> &Peer {
        &self.0
    }
}

impl Drop for BusyGuard {
    fn drop(&mut self) {
        self.0.activity.end_request();
    }
}
