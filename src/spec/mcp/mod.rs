//! Reads the listing of an MCP server: the one that was reviewed, the one that the server gives now, or both.
//!
//! A listing is a JSON object with the server's `title`, `instructions` and `features`, and with its `tools`, `prompts`
//! and `resourceTemplates` as the protocol has them.

mod listing;
mod mirrored;
mod read;
mod review;
mod server;
mod tools;

pub use listing::{Entry, Features, fingerprint};
pub use mirrored::MirroredArgument;
pub use read::{Listings, read};
pub use review::{Change, Withheld};
pub use server::McpServer;
pub use tools::McpTool;
