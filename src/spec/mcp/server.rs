//! What a listing says of a server, once it has been read.

use super::listing::{Entry, Features};
use super::review::Withheld;
use super::tools::McpTool;

/// All that a server offers, as far as it may be served.
#[derive(Debug, Default)]
pub struct McpServer {
    pub title: String,
    pub tools: Vec<McpTool>,
    pub prompts: Vec<Entry>,
    pub templates: Vec<Entry>,
    pub resources: Vec<Entry>,
    pub instructions: String,
    pub features: Features,
    /// Someone has reviewed the listing, so what it says of its tools can be believed.
    pub is_reviewed: bool,
    pub withheld: Vec<Withheld>,
}
