//! The client's side of MCP: sessions with the servers behind the gateway, on any revision and transport.
//!
//! A [`Server`] lends a caller a session from the `table`, which has `open` find the server's revision and transport.
//! A request in a session is a [`Pending`], which gives the server's messages one by one until its response. Messages
//! that come apart from any request, as all do from a child process, are sorted by the session's `router`.
//!
//! A server is not trusted. What it sends is bounded, paced, charged to the memory budget, and redacted.

mod backoff;
mod child;
mod context;
mod error;
mod events;
mod follow;
mod http_link;
mod http_replies;
mod lines;
mod listen;
mod listing;
mod message;
mod open;
mod pending;
mod probe;
mod request;
mod restarts;
mod router;
mod server;
mod session;
mod subscription;
mod supervisor;
mod table;

pub use backoff::Backoff;
pub use context::Requester;
pub use error::Error;
pub use listing::{FetchedListing, is_listed};
pub use message::{MAX_COPIED_VALUES, Message, redact_text};
pub use pending::{Incoming, Pending, ask_to_log};
pub use request::{Audience, Request};
pub use server::{Server, Servers};
pub use session::Session;
pub use subscription::Subscription;
pub use supervisor::supervise;
pub use table::Lease;
