//! What a connection's task shares with the table of connections.

use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::activity::Activity;

/// Whose share of the room a connection takes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    /// The connection has not shown a valid credential.
    Strangers,
    /// The gateway asks for no credential, so its callers are not told apart.
    Anyone,
    /// The number is the hash of the caller's id.
    Caller(u64),
}

/// One connection's place in the table.
pub struct Slot {
    /// A connection that was accepted later has a higher id.
    pub id: u64,
    pub accepted_at: Instant,
    pub activity: Activity,
    /// Only the table changes this, under its own lock. A request reads it without taking that lock.
    pub account: Mutex<Account>,
    /// The signal that tells the task to close the connection.
    pub evicted: Notify,
}

/// How a connection is entered in the table.
#[derive(Clone, Copy)]
pub struct Account {
    /// This is `None` once the connection has been evicted or has closed.
    pub owner: Option<Owner>,
    /// The memory that the connection is charged for.
    pub bytes: usize,
}

impl Slot {
    pub fn new(id: u64, bytes: usize) -> Self {
        Self {
            id,
            accepted_at: Instant::now(),
            activity: Activity::default(),
            account: Mutex::new(Account { owner: None, bytes }),
            evicted: Notify::new(),
        }
    }

    pub fn owner(&self) -> Option<Owner> {
        self.account.lock().owner
    }

    pub fn bytes(&self) -> usize {
        self.account.lock().bytes
    }
}
