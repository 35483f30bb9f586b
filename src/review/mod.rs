//! Helps the author of a config: it drafts one, scores how ready its tools are for agents, and compares two
//! versions of them.
//!
//! Nothing here does I/O. Each answer serialises for programs and displays for people.

mod arguments;
mod auth;
mod diff;
mod diff_display;
mod draft;
mod lint;
mod lint_rules;
mod mcpgen;
mod toml_text;
mod update;
mod wording;

pub use auth::SpecToken;
pub use diff::Diff;
pub use draft::{ConfigDraft, DraftError, DraftOptions, draft};
pub use lint::{LintReport, lint};
pub use mcpgen::{McpgenError, convert_mcpgen, spec_of_mcpgen};
pub use update::{ConfigUpdate, UpdateError};
pub use wording::risk_name;
