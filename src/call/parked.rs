//! Keeps the requests that are open at an MCP server while their clients have gone to get answers.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use crate::backend::mcp::ParkedCall;
use crate::store::CONFIRMATION_LIFETIME;

/// Clients seldom say that they have given a question up, so a caller's oldest call makes way beyond this many.
const MAX_FOR_EACH_CALLER: usize = 32;

/// This names a parked call. It is random, so that one of another process names none here.
pub type Ticket = u64;

/// Each caller's calls, the oldest first, by the caller's hash.
type Table = Mutex<HashMap<u64, VecDeque<Entry>>>;

#[derive(Default)]
pub struct ParkedCalls(Arc<Table>);

struct Entry {
    ticket: Ticket,
    call: Box<ParkedCall>,
    _expiry: AbortOnDropHandle<()>,
}

impl ParkedCalls {
    /// Keeps a call until it is taken or expires. Then it is cancelled at its server.
    pub fn park(&self, caller_hash: u64, call: Box<ParkedCall>) -> Ticket {
        let ticket = fastrand::u64(..);
        let table = Arc::downgrade(&self.0);
        let expiry = tokio::spawn(async move {
            tokio::time::sleep(CONFIRMATION_LIFETIME).await;
            if let Some(table) = table.upgrade() {
                Self(table).take(caller_hash, ticket);
            }
        });
        let mut table = self.0.lock();
        let calls = table.entry(caller_hash).or_default();
        if calls.len() == MAX_FOR_EACH_CALLER {
            calls.pop_front();
        }
        calls.push_back(Entry { ticket, call, _expiry: AbortOnDropHandle::new(expiry) });
        ticket
    }

    pub fn take(&self, caller_hash: u64, ticket: Ticket) -> Option<Box<ParkedCall>> {
        let mut table = self.0.lock();
        let calls = table.get_mut(&caller_hash)?;
        let entry = calls.remove(calls.iter().position(|entry| entry.ticket == ticket)?)?;
        if calls.is_empty() {
            table.remove(&caller_hash);
        }
        Some(entry.call)
    }
}
