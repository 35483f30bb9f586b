//! One pair over time: its last good version, and when it must be loaded again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::catalog::{Api, Entry, State};
use crate::compile::{Loaded, Outcome, Refresh};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::history::FallbackReason;
use crate::source::{Copies, Inputs, Pair, Stamp};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(3);

/// Where the search for a stored revision stands, while a pair has nothing to serve.
#[derive(Clone, Copy, PartialEq)]
pub enum Fallback {
    Untried,
    Wanted(FallbackReason),
    Running,
    Done,
}

pub struct Slot {
    pub pair: Pair,
    pub entry: Entry,
    /// What the latest attempt read.
    pub inputs: Inputs,
    pub copies: Copies,
    /// Set while a load is waiting to start.
    pub wanted: Option<Refresh>,
    /// When remote files are next asked for.
    pub refresh_at: Option<Instant>,
    pub missing_since: Option<Instant>,
    /// What a discarded load read.
    pub torn: Option<Inputs>,
    /// Of the pair's known files, when the latest load began.
    pub stamps_at_load: Vec<Option<Stamp>>,
    /// Whether the latest load made do with the remote files that were known.
    pub used_copies: bool,
    pub recall: Fallback,
    retry_after: Duration,
    /// Files that the served version already did without.
    lacked: Vec<url::Url>,
}

impl Slot {
    pub fn new(pair: Pair) -> Self {
        Self {
            pair,
            entry: Entry::default(),
            inputs: Inputs::default(),
            copies: Copies::default(),
            wanted: Some(Refresh::No),
            refresh_at: None,
            missing_since: None,
            torn: None,
            stamps_at_load: Vec::new(),
            used_copies: false,
            recall: Fallback::Untried,
            retry_after: FIRST_RETRY,
            lacked: Vec::new(),
        }
    }

    pub fn is_untried(&self) -> bool {
        self.entry.api.is_none() && (self.entry.findings.is_empty() || self.recall != Fallback::Done)
    }

    pub fn begin_recall(&mut self, is_load_slow: bool) -> Option<FallbackReason> {
        let need = match self.recall {
            _ if self.entry.api.is_some() => return None,
            Fallback::Wanted(need) => need,
            Fallback::Untried if is_load_slow => FallbackReason::Slow,
            _ => return None,
        };
        self.recall = Fallback::Running;
        Some(need)
    }

    /// Serves a stored revision, unless the pair has loaded meanwhile. Returns whether it does.
    pub fn stand_in(&mut self, loaded: Loaded, need: FallbackReason) -> bool {
        let (Outcome::Ready(api), None) = (loaded.outcome, &self.entry.api) else { return false };
        tracing::warn!(api = self.pair.name, revision = api.revision, "serving its last good revision");
        if self.entry.findings.is_empty() {
            self.entry.findings = [Code::SpecUnreachable.says("the spec's server has not answered yet")].into();
        }
        if need != FallbackReason::Broken {
            self.copies = loaded.copies;
        }
        self.lacked = loaded.unreadable.into_iter().map(|(file, _)| file).collect();
        self.entry.api = Some(api.into());
        true
    }

    pub fn stamps(&self) -> Vec<Option<Stamp>> {
        self.inputs.paths().chain(self.pair.config.as_deref()).map(Stamp::at).collect()
    }

    pub fn ask_for_remote_files(&mut self) {
        if self.refresh_at.take().is_some() {
            let lacks_guides = self.entry.findings.iter().any(|finding| finding.code == Code::SpecUnreachable);
            let is_settled =
                self.entry.state() == State::Ready && !lacks_guides && self.wanted.is_none() && self.lacked.is_empty();
            self.wanted = Some(if is_settled { Refresh::IfChanged } else { Refresh::Yes });
        }
    }

    /// Takes in the result of a load. Returns whether the catalog changes.
    pub fn apply(&mut self, loaded: Loaded) -> bool {
        let Loaded { outcome, mut findings, inputs, copies, refresh_every, unreadable, .. } = loaded;
        // A file that the spec has lost is a pair caught halfway, not a spec with fewer operations.
        let lost = unreadable.iter().find(|(file, _)| self.entry.api.is_some() && !self.lacked.contains(file));
        if let Some((_, why)) = lost.filter(|(file, _)| self.had(file) || self.entry.state() == State::Stale) {
            findings.insert(0, lost_file(why));
        }
        let is_unreachable = tell_of_outage(&findings);
        // An edit that loads from copies does not show that their server is back.
        let must_ask_soon = is_unreachable || (self.used_copies && tell_of_outage(&self.entry.findings));
        if !is_unreachable {
            self.copies = copies;
        } else if !self.copies.is_empty() && self.inputs.have_changed() {
            // Withdrawing a tool or replacing a secret must not wait for the spec's server.
            self.wanted = Some(Refresh::No);
        }
        self.retry_after = if is_unreachable { (self.retry_after * 2).min(LONGEST_RETRY) } else { FIRST_RETRY };
        self.refresh_at = refresh_every
            .and_then(|every| Instant::now().checked_add(if must_ask_soon { self.retry_after } else { every }));

        let name = &self.pair.name;
        let is_news = *self.entry.findings != *findings;
        let api = match outcome {
            Outcome::Unchanged => return false,
            Outcome::Ready(api) if !crate::diagnostic::has_errors(&findings) => Some(Arc::<Api>::from(api)),
            _ => None,
        };
        if is_news {
            findings.iter().for_each(|finding| log(name, finding));
        }
        count_reload(name, api.is_some());
        match (&api, &self.entry.api) {
            (Some(api), _) => {
                self.lacked = unreadable.into_iter().map(|(file, _)| file).collect();
                tracing::info!(api = name, revision = api.revision, tools = api.table.tools.len(), "loaded");
            }
            (None, Some(old)) if is_news => tracing::error!(
                api = name,
                revision = old.revision,
                "not reloaded; its last good revision is still served"
            ),
            (None, None) if is_news => tracing::error!(api = name, "not loaded"),
            (None, _) => {}
        }
        if is_news && api.is_none() {
            self.recall =
                Fallback::Wanted(if is_unreachable { FallbackReason::Unreachable } else { FallbackReason::Broken });
        }
        let has_changed = is_news || api.is_some();
        self.inputs = inputs;
        self.entry = Entry { api: api.or(self.entry.api.take()), findings: findings.into() };
        has_changed
    }

    fn had(&self, file: &url::Url) -> bool {
        file.to_file_path().map_or(true, |path| self.inputs.was_read(&path))
    }
}

fn tell_of_outage(findings: &[Diagnostic]) -> bool {
    findings.iter().any(|finding| finding.code == Code::SpecUnreachable && finding.is_error())
}

pub fn lost_file(why: &str) -> Diagnostic {
    Code::SpecUnreadable.says(format!("a file of the spec is broken: {why}"))
}

pub fn count_reload(api: &str, has_loaded: bool) {
    metrics::counter!("toolgate_reloads_total", "api" => api.to_owned(), "outcome" => if has_loaded { "ok" } else { "failed" }).increment(1);
}

pub fn log(api: &str, finding: &Diagnostic) {
    let place = finding.place.as_ref();
    let (file, line) = (place.map(|place| place.file.as_str()), place.and_then(|place| place.line));
    let (code, remedy) = (finding.code.id(), finding.remedy.as_str());
    match finding.severity {
        Severity::Error => tracing::error!(api, code, file, line, remedy, "{finding}"),
        Severity::Warning => tracing::warn!(api, code, file, line, remedy, "{finding}"),
        Severity::Note => tracing::debug!(api, code, file, line, remedy, "{finding}"),
    }
}
