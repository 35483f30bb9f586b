//! What a load is asked to do.

use std::sync::Arc;

use crate::config::Limits;
use crate::source::{Copies, Pair, Replay, SecretFiles};
use crate::tool::Selection;

/// A pair to load, and how to load it.
#[derive(Clone)]
pub struct Job {
    pub pair: Pair,
    pub limits: Limits,
    /// Which operations become tools.
    pub selection: Selection,
    /// The files that hold secrets. Jobs that share this search for them only once.
    pub secrets: Arc<SecretFiles>,
    /// The spec's remote files, as the previous load had them.
    pub copies: Copies,
    pub refresh: Refresh,
    /// Whether the result keeps the files that were read.
    pub keeps_files: bool,
    pub replay: Replay,
    /// This text is read in place of the config file, which need not exist.
    pub config_text: Option<String>,
    /// Whether an MCP server's command may be run to get its listing. A config that is only examined runs none.
    pub starts_commands: bool,
}

/// Whether the servers of a job's copies are asked for those files again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refresh {
    No,
    Yes,
    /// They are asked, and the pair is compiled only if a file has changed.
    IfChanged,
}

impl Job {
    /// Returns the job of reading a pair afresh, for the tools that its config enables.
    pub fn new(pair: Pair, limits: Limits) -> Self {
        Self {
            pair,
            limits,
            selection: Selection::Enabled,
            secrets: Arc::default(),
            copies: Copies::default(),
            refresh: Refresh::No,
            keeps_files: false,
            replay: Replay::Nothing,
            config_text: None,
            starts_commands: false,
        }
    }
}
