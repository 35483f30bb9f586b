//! What both sides of MCP have in common: the gateway is a server to agents, and a client to other servers.

mod abilities;
pub mod header_value;
pub mod jsonrpc;
mod log_level;
mod version;

pub use abilities::Abilities;
pub use log_level::LogLevel;
pub use version::Version;

/// The keys that 2026-07-28 defines in `_meta`.
pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT_INFO_KEY: &str = "io.modelcontextprotocol/clientInfo";
pub const SERVER_INFO_KEY: &str = "io.modelcontextprotocol/serverInfo";
pub const LOG_LEVEL_KEY: &str = "io.modelcontextprotocol/logLevel";
pub const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";

/// How the gateway introduces itself, to clients and to servers.
pub const OWN_INFO: &str = concat!(r#"{"name":"toolgate","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#);

/// The codes of JSON-RPC errors.
pub mod codes {
    pub const PARSE_ERROR: i32 = -32700;
    pub const INVALID_REQUEST: i32 = -32600;
    pub const METHOD_NOT_FOUND: i32 = -32601;
    pub const INVALID_PARAMS: i32 = -32602;
    pub const INTERNAL_ERROR: i32 = -32603;
    /// Since 2026-07-28, a missing resource is reported as `INVALID_PARAMS`.
    pub const RESOURCE_NOT_FOUND: i32 = -32002;
    pub const HEADER_MISMATCH: i32 = -32020;
    pub const MISSING_CAPABILITY: i32 = -32021;
    pub const UNSUPPORTED_VERSION: i32 = -32022;
    /// Only 2025-11-25 has this code.
    pub const URL_ELICITATION_REQUIRED: i32 = -32042;
}
