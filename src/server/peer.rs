//! What is known of one connection, for all the requests that come over it.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, OnceLock};

use http::Version;
use parking_lot::Mutex;

use super::activity::Activity;
use super::daemon::Daemon;
use super::footprint::{Footprint, RequestSize};
use super::overload::Overload;
use super::request_queue::RequestQueue;
use super::slot::{Owner, Slot};
use super::stream_table::StreamGuard;
use crate::access::{Caller, CallerKind, EndpointKind};
use crate::catalog::{Catalog, Gateway};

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
    /// This is `local` as text, which many requests need and which is slow to write.
    local_authority: OnceLock<Box<str>>,
    pub slot: Arc<Slot>,
    footprint: Mutex<Footprint>,
    /// The caller that this address is on a gateway that asks for no credential.
    open_caller: OnceLock<Arc<Caller>>,
    /// The caller that this address is at a public endpoint.
    public_caller: OnceLock<Arc<Caller>>,
}

impl Peer {
    pub fn new(
        daemon: Arc<Daemon>,
        listener: ListenerKind,
        remote: SocketAddr,
        local: SocketAddr,
        slot: Arc<Slot>,
    ) -> Self {
        Self {
            daemon,
            listener,
            address: remote.ip().to_canonical(),
            local: SocketAddr::new(local.ip().to_canonical(), local.port()),
            local_authority: OnceLock::new(),
            slot,
            footprint: Mutex::default(),
            open_caller: OnceLock::new(),
            public_caller: OnceLock::new(),
        }
    }

    /// Returns our end of the connection, as a URL has it.
    pub fn local_authority(&self) -> &str {
        self.local_authority.get_or_init(|| self.local.to_string().into())
    }

    pub fn activity(&self) -> &Activity {
        &self.slot.activity
    }

    pub fn is_stranger(&self) -> bool {
        self.slot.owner() == Some(Owner::Strangers)
    }

    /// Returns the queue of this connection's HTTP/2 requests. Strangers have their own, and so delay no known caller.
    pub fn request_queue(&self) -> &Arc<RequestQueue> {
        match self.slot.owner() {
            Some(Owner::Anyone | Owner::Caller(_)) => &self.daemon.requests_of_known_callers,
            Some(Owner::Strangers) | None => &self.daemon.requests_of_strangers,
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

    /// Makes the connection count against whoever sent its latest request. `None` is a caller who was turned away.
    pub fn record_caller(&self, caller: Option<&Caller>, version: Version, gateway: &Gateway) -> Result<(), Overload> {
        let owner = match caller {
            Some(caller) => owner_of(caller, gateway),
            None => Owner::Strangers,
        };
        // A proxy's HTTP/2 connection may be carrying known callers' requests beside this one.
        if owner == Owner::Strangers && version == Version::HTTP_2 {
            return Ok(());
        }
        if self.slot.owner() == Some(owner) {
            return Ok(());
        }
        self.daemon.connections.transfer(&self.slot, owner)
    }

    /// Counts a stream of changes against its caller, for as long as the result lives.
    pub fn open_stream(&self, caller: &Caller, catalog: &Catalog) -> Result<StreamGuard, Overload> {
        let daemon = &self.daemon;
        let capacity = daemon.connections.capacity();
        let owner = owner_of(caller, &catalog.gateway);
        let guard = if owner == Owner::Strangers {
            daemon.streams_of_strangers.open(caller.hash, capacity.streams_of_strangers(catalog.has_public_tools()))?
        } else {
            let mut limits = capacity.streams_of_known_callers();
            if owner == Owner::Anyone {
                limits.per_caller = limits.in_all;
            }
            daemon.streams_of_known_callers.open(caller.hash, limits)?
        };
        self.activity().record_stream();
        Ok(guard)
    }

    pub fn is_http2(&self) -> bool {
        self.footprint.lock().is_http2()
    }

    pub fn has_room_for_request(&self) -> bool {
        self.footprint.lock().has_room_for_request()
    }

    /// Changes the estimate of the connection's memory. Its charge rises with that at once, but falls only in
    /// [`Self::settle_charge`], so that one request after another does not touch the table of connections.
    pub fn update_footprint(&self, change: impl FnOnce(&mut Footprint)) {
        let mut footprint = self.footprint.lock();
        let before = footprint.bytes();
        change(&mut footprint);
        let after = footprint.bytes();
        if after > before && after > self.slot.bytes() {
            self.daemon.connections.resize(&self.slot, after);
        }
    }

    /// Lowers the connection's charge to what it holds now.
    pub fn settle_charge(&self) {
        let footprint = self.footprint.lock();
        if footprint.bytes() < self.slot.bytes() {
            self.daemon.connections.resize(&self.slot, footprint.bytes());
        }
    }
}

fn owner_of(caller: &Caller, gateway: &Gateway) -> Owner {
    if gateway.access.is_none() {
        Owner::Anyone
    } else if matches!(caller.kind, CallerKind::Public) {
        Owner::Strangers
    } else {
        Owner::Caller(caller.hash)
    }
}

/// A guard that counts an HTTP/2 request from when it is read until it is answered.
pub struct Http2RequestGuard {
    peer: Arc<Peer>,
    /// The queue that it waits in, until its task first runs.
    queue: Option<Arc<RequestQueue>>,
}

impl Http2RequestGuard {
    pub fn new(peer: Arc<Peer>) -> Self {
        let queue = peer.request_queue().clone();
        queue.add();
        peer.update_footprint(Footprint::add_stream);
        Self { peer, queue: Some(queue) }
    }

    pub fn leave_queue(&mut self) {
        if let Some(queue) = self.queue.take() {
            queue.remove();
        }
    }
}

impl Drop for Http2RequestGuard {
    fn drop(&mut self) {
        self.leave_queue();
        self.peer.update_footprint(Footprint::remove_stream);
    }
}

/// A guard that marks a request as in flight on its connection, so that the connection does not time out.
pub struct BusyGuard {
    peer: Arc<Peer>,
    size: RequestSize,
    is_answered: bool,
}

impl BusyGuard {
    pub fn new(peer: Arc<Peer>, size: RequestSize) -> Self {
        peer.activity().begin_request();
        peer.update_footprint(|footprint| footprint.add_request(size));
        Self { peer, size, is_answered: false }
    }

    pub fn peer(&self) -> &Arc<Peer> {
        &self.peer
    }

    /// Records that the work on the request is over, and only its response is left to send.
    pub fn record_answer(&mut self) {
        if !self.is_answered {
            self.is_answered = true;
            self.peer.activity().record_answer();
            self.peer.update_footprint(|footprint| footprint.record_answer(self.size));
        }
    }
}

impl Drop for BusyGuard {
    fn drop(&mut self) {
        self.record_answer();
        self.peer.update_footprint(|footprint| footprint.remove_request(self.size));
        self.peer.activity().end_request();
    }
}
