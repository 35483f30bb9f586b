//! What a load gives.

use std::time::Duration;

use bytes::Bytes;
use url::Url;

use crate::catalog::Api;
use crate::diagnostic::Diagnostic;
use crate::source::{Copies, Inputs, Pair, Snapshot};
use crate::spec;
use crate::tool::ToolTable;

/// The result of loading a pair, with the record of what was read.
pub struct Loaded {
    pub outcome: CompileOutcome,
    /// The findings, sorted by severity and then by place.
    pub findings: Vec<Diagnostic>,
    /// The local files that were read.
    pub inputs: Inputs,
    /// The remote files, for the next load's job.
    pub copies: Copies,
    /// How often remote files must be asked for again, if the spec or a guide comes from a URL.
    pub refresh_every: Option<Duration>,
    /// The files that the spec refers to and that could not be used, each with the reason.
    pub unreadable: Vec<(Url, String)>,
    /// The spec, and then every other file that went into it and the guides. It is empty without `keeps_files`.
    pub files: Vec<spec::File>,
    /// Each file that the spec refers to.
    pub referred: Vec<Url>,
    /// The config file, as it was read.
    pub config: Option<Bytes>,
}

/// How far a load got.
pub enum CompileOutcome {
    /// Errors kept the config or the spec from being read.
    Failed,
    /// The tools are known, but errors keep them from being served.
    Described(Box<ToolTable>),
    Ready(Box<Api>),
    /// The job asked for a compile only if a remote file had changed, and none has.
    Unchanged,
}

impl Loaded {
    /// Returns a result that has nothing to say of the spec's files.
    pub(super) fn new(outcome: CompileOutcome, mut findings: Vec<Diagnostic>, inputs: Inputs, copies: Copies) -> Self {
        findings.sort_by_cached_key(|finding| {
            (finding.severity, finding.place.as_ref().map(|place| (place.file.clone(), place.line)))
        });
        Self {
            outcome,
            findings,
            inputs,
            copies,
            refresh_every: None,
            unreadable: Vec::new(),
            files: Vec::new(),
            referred: Vec::new(),
            config: None,
        }
    }

    /// Returns the tools, even if errors keep them from being served.
    pub fn table(&self) -> Option<&ToolTable> {
        match &self.outcome {
            CompileOutcome::Ready(api) => Some(&api.table),
            CompileOutcome::Described(table) => Some(table),
            CompileOutcome::Failed | CompileOutcome::Unchanged => None,
        }
    }

    /// Returns the files that were read, if the job had `keeps_files`.
    pub fn snapshot(&self, pair: &Pair) -> Snapshot {
        Snapshot::of(pair, self.config.clone(), &self.files, &self.copies)
    }
}
