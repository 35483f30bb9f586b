//! Helps the author of a config: it drafts one, scores how ready its tools are for agents, and compares two
//! versions of them.
//!
//! Nothing here does I/O. Each answer serialises for programs and displays for people.

mod arguments;
mod auth;
mod client_config;
mod diff;
mod diff_display;
mod draft;
mod item_changes;
mod lint;
mod lint_rules;
mod listing_text;
mod mcp_connection;
mod mcp_draft;
mod mcpgen;
mod rule_changes;
mod toml_text;
mod update;
mod wording;

pub use auth::SpecToken;
pub use client_config::{ClientFolders, client_servers, import_server, url_of_entry, variables_in_client_config};
pub use diff::Diff;
pub use draft::{ConfigDraft, DraftError, DraftOptions, draft};
pub use item_changes::ItemChange;
pub use lint::{LintReport, lint};
pub use listing_text::listing_text;
pub use mcp_connection::{GivenValue, McpConnection};
pub use mcp_draft::{draft_mcp, draft_unlisted_mcp};
pub use mcpgen::{McpgenError, convert_mcpgen, spec_of_mcpgen};
pub use update::{ConfigUpdate, UpdateError, without_spec};
pub use wording::one_line;
