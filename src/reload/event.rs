//! What the state machine is told.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use url::Url;

use super::after_publish::AfterPublish;
use crate::access::Access;
use crate::catalog::{Api, Gateway};
use crate::diagnostic::{Code, Diagnostic, Place};
use crate::history::FallbackReason;
use crate::source::{Copies, Inputs, Pair};
use crate::store::revisions::PackedRevision;

/// Something that has happened.
pub enum Event {
    /// Time has passed, or a batch of other events has ended. The machine starts whatever is due.
    Tick,
    /// The system has reported a change to a file that may be ours.
    FilesTouched,
    /// Someone wants everything checked now, and waits for `Action::ReleaseWaiters`.
    ReloadRequested,
    /// The MCP server of this API says that its listing has changed.
    ListingChanged { api: String },
    /// This is the answer to `Action::Scan`, and no other event comes between the two.
    Scanned(Scan),
    /// This is the answer to `Action::ReadGateway`.
    GatewayRead(Box<GatewayRead>),
    /// This comes before the answer to `Action::ReadGateway`, if a file that cannot be loaded takes access away.
    AccessReduced(Box<Access>),
    /// This is the answer to `Action::ReadGateway` if one of the files changed while it was read, or is still open.
    GatewayTorn,
    /// No thread could be started for `Action::Load`.
    LoadNotStarted { api: String },
    /// A load has ended, and its files stood still meanwhile.
    LoadFinished { api: String, id: LoadId, result: Box<LoadResult>, local_changes: LocalChanges },
    /// A load has ended, but a file changed under it. It may have read half a file, or some old files and some new.
    LoadTorn { api: String, id: LoadId, inputs: Inputs },
    /// This is the answer to `Action::AwaitWriters`: nobody is writing to those files any more.
    WritersFinished { api: String },
    /// A torn load has been waiting for the writer of `file` for a long time.
    WriterIsSlow { api: String, file: PathBuf },
    /// This is the answer to `Action::LoadFallback`. It has no result if no stored revision can be served.
    FallbackFinished { api: String, reason: FallbackReason, result: Option<Box<LoadResult>> },
    /// This is the answer to `Action::RunAfterPublish`.
    AfterPublishFinished { api: Arc<Api>, revision: Option<PackedRevision> },
}

/// The number of a load, which tells it from an earlier load of the same pair.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LoadId(u64);

impl LoadId {
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// What a scan of the files found.
pub struct Scan {
    /// The time after which the files must be scanned again, even if no event comes.
    pub poll_interval: Duration,
    pub gateway: GatewayChange,
    /// The error says why the directory cannot be read.
    pub directory: Result<DirectoryScan, Diagnostic>,
}

/// What a scan found in a directory that could be read.
pub struct DirectoryScan {
    /// Every pair that exists, by its name.
    pub pairs: BTreeMap<String, Pair>,
    /// The names of the pairs whose files have changed since they were last read.
    pub changed: BTreeSet<String>,
}

/// What has become of gateway.toml, and of the files that it names, since they were last read.
#[derive(Clone, Copy, PartialEq)]
pub enum GatewayChange {
    Unchanged,
    Changed,
    Missing,
}

/// The result of reading gateway.toml.
pub struct GatewayRead {
    /// The new settings, unless the file has errors.
    pub gateway: Option<Gateway>,
    pub findings: Vec<Diagnostic>,
    /// The file, for findings about it as a whole.
    pub place: Place,
}

/// The result of loading a pair.
#[derive(Default)]
pub struct LoadResult {
    pub outcome: LoadOutcome,
    pub findings: Vec<Diagnostic>,
    /// The local files that the load read.
    pub inputs: Inputs,
    /// The remote files that the load used.
    pub copies: Copies,
    /// The time after which the pair is loaded again even if no local file changes.
    pub refresh_every: Option<Duration>,
    /// The files that the spec refers to and that could not be used, each with the reason.
    pub unreadable: Vec<(Url, String)>,
    /// The revision of a small API, which is stored before the API is served.
    pub revision: Option<PackedRevision>,
    /// The work on a large API that is left until it is served.
    pub after_publish: Option<AfterPublish>,
}

/// Whether a load gave an API.
#[derive(Default)]
pub enum LoadOutcome {
    #[default]
    Failed,
    Ready(Arc<Api>),
    /// The remote files are as they were, so nothing was compiled.
    Unchanged,
}

/// How the disk differs from what the previous load of a pair read.
#[derive(Default)]
pub struct LocalChanges {
    /// These files were readable for the previous load, and are not for the new one.
    pub lost_files: Vec<Url>,
    /// Whether any file has been edited. It is checked only after a load that could not reach a server.
    pub was_edited: bool,
}

/// Returns whether the findings say that a load failed because a server is down.
pub fn is_outage(findings: &[Diagnostic]) -> bool {
    findings.iter().any(|finding| finding.code == Code::SpecUnreachable && finding.is_error())
}

/// Returns the error for a load that panicked.
pub fn panic_error(code: Code) -> Diagnostic {
    code.says("toolgate failed while compiling it").remedy("this is a bug in toolgate; please report it")
}

/// Returns the error for a file that a spec used to have, and that cannot be read now.
pub fn lost_file_error(reason: &str) -> Diagnostic {
    Code::SpecUnreadable.says(format!("a file of the spec is broken: {reason}"))
}
