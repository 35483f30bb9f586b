//! How many connections and streams the process has room for, and how that room is shared out.
//!
//! A stranger is a connection that has not shown a valid credential. On a gateway that asks for none, a connection
//! stops being one with its first request to an MCP endpoint.

use std::ops::{Add, Sub};

use rustix::process::{Resource, getrlimit};

use crate::config::Limits;

/// Half of the descriptors are kept for upstreams and files, but no more than this many.
const MAX_RESERVED_DESCRIPTORS: usize = 2048;
/// The memory of an HTTP/1 connection that carries an idle stream.
const TYPICAL_CONNECTION_BYTES: usize = 16 << 10;
/// This is the most connections that strangers hold. It leaves room for a burst of honest new ones.
const MAX_STRANGERS: usize = 4096;

/// A number of connections, and the memory that they take.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub connections: usize,
    pub bytes: usize,
}

impl Usage {
    pub fn of_one_connection(bytes: usize) -> Self {
        Self { connections: 1, bytes }
    }

    pub fn fits(self, limit: Self) -> bool {
        self.connections <= limit.connections && self.bytes <= limit.bytes
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { connections: self.connections + other.connections, bytes: self.bytes + other.bytes }
    }
}

impl Sub for Usage {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            connections: self.connections.saturating_sub(other.connections),
            bytes: self.bytes.saturating_sub(other.bytes),
        }
    }
}

/// The room for the connections of both listeners.
#[derive(Clone, Copy, Default)]
pub struct Capacity {
    total: Usage,
}

/// The most streams that a kind of caller may have open.
#[derive(Clone, Copy)]
pub struct StreamLimits {
    pub in_all: usize,
    pub per_caller: usize,
}

impl Capacity {
    /// Works the room out from the process's limit on descriptors, and from the memory budget.
    pub fn new(limits: &Limits) -> Self {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let descriptors = usize::try_from(descriptors).unwrap_or(usize::MAX);
        let reserved = (descriptors / 2).min(MAX_RESERVED_DESCRIPTORS);
        let bytes = limits.budget_bytes();
        let connections = (descriptors - reserved).min(bytes / TYPICAL_CONNECTION_BYTES);
        Self { total: Usage { connections, bytes } }
    }

    /// Returns what all known callers may hold together. The rest is always there for newcomers and probes.
    pub fn for_known_callers(self) -> Usage {
        self.share(7, 8)
    }

    /// Returns what one known caller may hold.
    pub fn for_one_caller(self) -> Usage {
        self.share(1, 2)
    }

    /// Returns the memory by which connections may outgrow those two limits after they were admitted.
    pub fn bytes_for_growth(self) -> usize {
        self.share(1, 16).bytes
    }

    /// Returns what strangers may hold while known callers hold `known`.
    pub fn for_strangers(self, known: Usage) -> Usage {
        let free = self.total - known;
        let least = self.share(1, 8);
        Usage {
            connections: free.connections.max(least.connections).clamp(1, MAX_STRANGERS),
            bytes: free.bytes.clamp(least.bytes, self.share(1, 4).bytes),
        }
    }

    /// Returns the number of strangers above which a stranger's connection is closed after its response.
    pub fn strangers_kept_alive(self, has_public_tools: bool) -> usize {
        let most = if has_public_tools { 1024 } else { 32 };
        self.share(1, 4).connections.min(most)
    }

    /// Returns the limits on known callers' streams, which leave each of them connections for its calls.
    pub fn streams_of_known_callers(self) -> StreamLimits {
        StreamLimits { in_all: self.share(3, 4).connections, per_caller: self.share(3, 8).connections }
    }

    /// Returns the limits on the streams of callers who have no credential, on a gateway that asks for one.
    pub fn streams_of_strangers(self, has_public_tools: bool) -> StreamLimits {
        if has_public_tools {
            let in_all = self.share(1, 16).connections;
            StreamLimits { in_all, per_caller: (in_all / 2).min(32) }
        } else {
            StreamLimits { in_all: 8, per_caller: 4 }
        }
    }

    fn share(self, parts: usize, of: usize) -> Usage {
        Usage { connections: self.total.connections * parts / of, bytes: self.total.bytes / of * parts }
    }
}
