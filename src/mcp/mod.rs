//! The server's side of MCP, for each protocol revision. A transport brings bytes to [`handle`], and
//! takes a [`Response`] away.
//!
//! No session is kept: all that a request needs comes with it. `dispatch` lists the methods and their handlers.

mod call_stream;
mod cancel;
mod change_stream;
mod context;
mod dispatch;
mod error;
mod framing;
mod jsonrpc;
mod methods;
mod request;
mod response;
mod response_kind;
mod results;
mod server;
mod tools_call;
mod version;

pub use context::Context;
pub use dispatch::handle;
pub use error::Error;
pub use framing::Framing;
pub use methods::listen_for_changes;
pub use response::{MessageStream, Response};
pub use response_kind::ResponseKind;
pub use server::Server;
pub use version::Version;
