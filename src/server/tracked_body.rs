//! The body that hyper is given. Each piece of it tells the connection how its sending goes.
//!
//! hyper drops a body once it has taken the last piece, which may be long before the client has read that.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use http_body::{Body, Frame, SizeHint};

use super::footprint::CHUNK_BYTES;
use super::peer::{BusyGuard, ListenerKind, Peer};
use super::response;
use crate::budget::MAX_UNCOUNTED_BYTES;

/// A response's body, which keeps its connection busy for as long as it lives.
pub struct TrackedBody {
    body: response::Body,
    busy: BusyGuard,
}

impl TrackedBody {
    pub fn new(body: response::Body, mut busy: BusyGuard) -> Self {
        busy.record_answer();
        Self { body, busy }
    }
}

impl Body for TrackedBody {
    type Data = Chunk;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Chunk>, Infallible>>> {
        let Some(Ok(frame)) = ready!(Pin::new(&mut self.body).poll_frame(context)) else { return Poll::Ready(None) };
        let frame = frame.map_data(|bytes| Chunk::new(bytes, self.busy.peer().clone()));
        Poll::Ready(Some(Ok(frame)))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// A piece of a response. hyper advances it as the socket takes its bytes, and drops it at the end.
pub struct Chunk {
    bytes: Bytes,
    peer: Arc<Peer>,
    /// Its id among the connection's unsent pieces.
    id: u64,
    /// The memory that the connection is charged for it.
    charge: usize,
}

impl Chunk {
    fn new(bytes: Bytes, peer: Arc<Peer>) -> Self {
        // The memory budget covers the large answers of MCP endpoints, but not those of the admin listener.
        let charge = match peer.listener {
            ListenerKind::Mcp => CHUNK_BYTES + bytes.len().min(MAX_UNCOUNTED_BYTES),
            ListenerKind::Admin => CHUNK_BYTES + bytes.len(),
        };
        let id = peer.activity().unsent.add();
        peer.update_footprint(|footprint| footprint.add_chunk(charge));
        Self { bytes, peer, id, charge }
    }
}

impl Buf for Chunk {
    fn remaining(&self) -> usize {
        self.bytes.len()
    }

    fn chunk(&self) -> &[u8] {
        &self.bytes
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
        if count > 0 && !self.bytes.is_empty() {
            self.peer.activity().unsent.record_progress(self.id);
        }
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        self.peer.activity().unsent.remove(self.id);
        self.peer.update_footprint(|footprint| footprint.remove_chunk(self.charge));
    }
}
