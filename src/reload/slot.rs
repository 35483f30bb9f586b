//! The state machine's part for one pair: its last good version, and when it must be loaded again.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use url::Url;

use super::action::{Action, LoadProgress};
use super::after_publish::AfterPublish;
use super::event::{LoadId, LoadOutcome, LoadResult, LocalChanges, is_outage, lost_file_error};
use super::notice::Notice;
use super::timing::{MAX_RETRY, MIN_RETRY, REMOVAL_GRACE, SLOW_LOAD, STALLED_LOAD};
use crate::catalog::{Api, ApiEntry, ApiState};
use crate::compile::{Job, Refresh};
use crate::config::Limits;
use crate::diagnostic::{Code, Diagnostic, has_errors};
use crate::history::FallbackReason;
use crate::source::{Copies, Pair};
use crate::store::revisions::PackedRevision;

/// One pair over time.
pub struct Slot {
    pair: Pair,
    /// What the catalog holds of the pair.
    entry: ApiEntry,
    /// The load that is waiting to start. It may be waiting for the running one to end.
    queued: Option<Refresh>,
    running: Option<RunningLoad>,
    /// When a scan first found the config missing.
    missing_since: Option<Instant>,
    fallback: Fallback,
    /// The spec's remote files, as they were last fetched.
    copies: Copies,
    /// When the remote files are next asked for.
    refresh_at: Option<Instant>,
    /// The present pause between attempts to reach a server that is down.
    retry_after: Duration,
    /// The files that the spec refers to, and that the served version already did without.
    absent_files: Vec<Url>,
}

/// A load that has started and not yet ended.
#[derive(Clone, Copy)]
pub struct RunningLoad {
    id: LoadId,
    started_at: Instant,
    refresh: Refresh,
    /// Whether it makes do with the remote files that were known, and so asks no server.
    uses_copies: bool,
}

/// Where the search for a stored revision stands, while a pair has nothing to serve.
#[derive(Clone, Copy, PartialEq)]
enum Fallback {
    Untried,
    Queued(FallbackReason),
    Running,
    Done,
}

/// What the result of a load means for the catalog.
pub enum CatalogChange {
    None,
    /// The pair has new findings, and serves what it did before.
    Findings,
    /// The pair serves a new version.
    Version {
        revision: Option<PackedRevision>,
        after_publish: Option<AfterPublish>,
    },
}

impl Slot {
    /// Returns the slot of a new pair, with its first load queued.
    pub fn new(pair: Pair) -> Self {
        Self {
            pair,
            entry: ApiEntry::default(),
            queued: Some(Refresh::No),
            running: None,
            missing_since: None,
            fallback: Fallback::Untried,
            copies: Copies::default(),
            refresh_at: None,
            retry_after: MIN_RETRY,
            absent_files: Vec::new(),
        }
    }

    pub fn entry(&self) -> &ApiEntry {
        &self.entry
    }

    /// Returns whether this very version of the API is the one that is served.
    pub fn serves(&self, api: &Arc<Api>) -> bool {
        self.entry.api.as_ref().is_some_and(|served| Arc::ptr_eq(served, api))
    }

    /// Returns whether the pair serves nothing, while its first load or its fallback may still change that.
    pub fn is_undecided(&self) -> bool {
        self.entry.api.is_none() && (self.entry.findings.is_empty() || self.fallback != Fallback::Done)
    }

    /// Returns how the running load is doing, if there is one.
    pub fn progress(&self, now: Instant) -> Option<LoadProgress> {
        let age = now - self.running?.started_at;
        Some(if age > STALLED_LOAD { LoadProgress::Stalled } else { LoadProgress::Recent })
    }

    pub fn is_loading(&self) -> bool {
        self.running.is_some()
    }

    /// Returns whether the pair's load counts as one of the few that may run at once.
    pub fn counts_towards_parallel_loads(&self, now: Instant) -> bool {
        self.running.is_some_and(|load| now - load.started_at < SLOW_LOAD)
    }

    pub fn has_queued_load(&self) -> bool {
        self.queued.is_some()
    }

    pub fn refresh_at(&self) -> Option<Instant> {
        self.refresh_at
    }

    /// Notes that a scan has found the pair's config.
    pub fn mark_present(&mut self) {
        self.missing_since = None;
    }

    /// Notes that a scan has not found the pair's config. Returns whether it now counts as removed.
    pub fn mark_missing(&mut self, now: Instant) -> bool {
        now - *self.missing_since.get_or_insert(now) >= REMOVAL_GRACE
    }

    /// Queues a load of local files that have changed. It replaces a load that has stalled.
    pub fn queue_after_edit(&mut self) {
        self.running = None;
        self.queued = match self.queued {
            None | Some(Refresh::No) => Some(Refresh::No),
            Some(Refresh::Yes | Refresh::IfChanged) => Some(Refresh::Yes),
        };
    }

    pub fn queue(&mut self, refresh: Refresh) {
        self.queued = Some(refresh);
    }

    /// Queues a load that asks for the remote files again, if the pair has any and is not about to ask already.
    pub fn queue_refresh(&mut self) {
        if self.refresh_at.is_some() {
            self.queue_remote_change();
        }
    }

    /// Queues a load that asks for the remote files again. One that is running may have asked before they changed.
    pub fn queue_remote_change(&mut self) {
        self.refresh_at = None;
        let lacks_guides = self.entry.findings.iter().any(|finding| finding.code == Code::SpecUnreachable);
        let is_complete = self.entry.state() == ApiState::Ready && !lacks_guides && self.absent_files.is_empty();
        let refresh = if is_complete && self.queued.is_none() { Refresh::IfChanged } else { Refresh::Yes };
        self.queued = Some(refresh);
    }

    /// Starts the queued load, unless one is running or the config is missing.
    pub fn start_load(&mut self, id: LoadId, limits: Limits, now: Instant) -> Option<Action> {
        if self.running.is_some() || self.missing_since.is_some() {
            return None;
        }
        let refresh = self.queued.take()?;
        let uses_copies = refresh == Refresh::No && !self.copies.is_empty();
        self.running = Some(RunningLoad { id, started_at: now, refresh, uses_copies });
        Some(Action::Load { id, job: self.job(refresh, limits), is_first: self.entry.api.is_none() })
    }

    /// Puts a load for which no thread could be started back in the queue.
    pub fn requeue_load(&mut self) {
        if let Some(load) = self.running.take() {
            self.queued = Some(load.refresh);
        }
    }

    /// Ends the running load and returns it. A stalled load that a later one has replaced gives `None`.
    pub fn end_load(&mut self, id: LoadId) -> Option<RunningLoad> {
        self.running.take_if(|load| load.id == id)
    }

    /// Says what a pair that serves nothing is waiting for, and has a stored revision stand in meanwhile.
    pub fn note_slow_writer(&mut self, file: &Path, actions: &mut Vec<Action>) -> CatalogChange {
        if self.entry.api.is_some() {
            return CatalogChange::None;
        }
        let finding = Code::ConfigUnreadable
            .says(format!("{} is still open for writing, so it is not loaded yet", file.display()))
            .remedy("close it, or rename a finished file over it");
        if !self.replace_findings(vec![finding], actions) {
            return CatalogChange::None;
        }
        self.fallback = Fallback::Queued(FallbackReason::Broken);
        CatalogChange::Findings
    }

    /// Starts to load a stored revision, if nothing is served and the pair's own load has failed or stalled.
    pub fn start_fallback(&mut self, limits: Limits, now: Instant) -> Option<Action> {
        if self.entry.api.is_some() {
            return None;
        }
        let reason = match self.fallback {
            Fallback::Queued(reason) => reason,
            Fallback::Untried if self.progress(now) == Some(LoadProgress::Stalled) => FallbackReason::Slow,
            Fallback::Untried | Fallback::Running | Fallback::Done => return None,
        };
        self.fallback = Fallback::Running;
        Some(Action::LoadFallback { job: self.job(Refresh::No, limits), reason })
    }

    fn job(&self, refresh: Refresh, limits: Limits) -> Box<Job> {
        let copies = self.copies.clone();
        Box::new(Job {
            copies,
            refresh,
            keeps_files: true,
            starts_commands: true,
            ..Job::new(self.pair.clone(), limits)
        })
    }

    /// Serves a stored revision, if one was found and the pair has not loaded meanwhile.
    pub fn apply_fallback(
        &mut self,
        reason: FallbackReason,
        result: Option<Box<LoadResult>>,
        actions: &mut Vec<Action>,
    ) -> CatalogChange {
        match self.fallback {
            // The fallback was started for an earlier pair of the same name.
            Fallback::Untried => return CatalogChange::None,
            Fallback::Running => self.fallback = Fallback::Done,
            Fallback::Queued(_) | Fallback::Done => {}
        }
        let Some(result) = result else { return CatalogChange::None };
        let LoadOutcome::Ready(api) = result.outcome else { return CatalogChange::None };
        if self.entry.api.is_some() {
            return CatalogChange::None;
        }
        if self.entry.findings.is_empty() {
            self.entry.findings = [Code::SpecUnreachable.says("the spec's server has not answered yet")].into();
        }
        if reason != FallbackReason::Broken {
            self.copies = result.copies;
        }
        actions.push(Action::Log(Notice::ServingFallback(api.clone())));
        self.serve(api, result.unreadable);
        CatalogChange::Version { revision: result.revision, after_publish: result.after_publish }
    }

    /// Takes in the result of the load that has just ended.
    pub fn apply_load(
        &mut self,
        load: RunningLoad,
        result: LoadResult,
        local_changes: &LocalChanges,
        now: Instant,
        actions: &mut Vec<Action>,
    ) -> CatalogChange {
        let mut findings = result.findings;
        if let Some(reason) = self.lost_file(&result.unreadable, local_changes) {
            findings.insert(0, lost_file_error(reason));
        }
        let is_unreachable = is_outage(&findings);
        if !is_unreachable {
            self.copies = result.copies;
        } else if !self.copies.is_empty() && local_changes.was_edited {
            // Withdrawing a tool or replacing a secret must not wait for the spec's server.
            self.queued = Some(Refresh::No);
        }
        self.schedule_refresh(load, result.refresh_every, is_unreachable, now);

        let api = match result.outcome {
            LoadOutcome::Unchanged => return CatalogChange::None,
            LoadOutcome::Ready(api) if !has_errors(&findings) => Some(api),
            LoadOutcome::Ready(_) | LoadOutcome::Failed => None,
        };
        let name = self.pair.name.clone();
        actions.push(Action::TrackFiles { api: name.clone(), inputs: result.inputs });
        let has_new_findings = self.replace_findings(findings, actions);
        if let Some(api) = api {
            actions.push(Action::Log(Notice::Loaded(api.clone())));
            self.serve(api, result.unreadable);
            return CatalogChange::Version { revision: result.revision, after_publish: result.after_publish };
        }
        if !has_new_findings {
            actions.push(Action::Log(Notice::LoadFailedAgain { api: name }));
            return CatalogChange::None;
        }
        actions.push(Action::Log(Notice::LoadFailed { api: name, served: self.entry.api.clone() }));
        let reason = if is_unreachable { FallbackReason::Unreachable } else { FallbackReason::Broken };
        self.fallback = Fallback::Queued(reason);
        CatalogChange::Findings
    }

    /// Returns why a file that the served version has can no longer be read.
    ///
    /// A spec that has lost a file is a pair caught halfway through an update, not a spec with fewer operations.
    fn lost_file<'a>(&self, unreadable: &'a [(Url, String)], local_changes: &LocalChanges) -> Option<&'a str> {
        let state = self.entry.state();
        if state == ApiState::Unavailable {
            return None;
        }
        let (file, reason) = unreadable.iter().find(|(file, _)| !self.absent_files.contains(file))?;
        // The previous load of a stale pair is not the served one, so it does not show what that one had.
        if state == ApiState::Stale || local_changes.lost_files.contains(file) { Some(reason) } else { None }
    }

    /// Sets when the remote files are next asked for: soon while their server is down, and else as config says.
    fn schedule_refresh(&mut self, load: RunningLoad, interval: Option<Duration>, is_unreachable: bool, now: Instant) {
        self.retry_after = if is_unreachable { (self.retry_after * 2).min(MAX_RETRY) } else { MIN_RETRY };
        // An edit that loads from copies does not show that their server is back.
        let may_be_down = is_unreachable || (load.uses_copies && is_outage(&self.entry.findings));
        self.refresh_at = match interval {
            None => None,
            Some(_) if may_be_down => Some(now + self.retry_after),
            Some(interval) => now.checked_add(interval),
        };
    }

    /// Keeps and logs the findings of a load, if they differ from the last ones. Returns whether they do.
    fn replace_findings(&mut self, findings: Vec<Diagnostic>, actions: &mut Vec<Action>) -> bool {
        if *self.entry.findings == *findings {
            return false;
        }
        self.entry.findings = findings.into();
        let notice = Notice::Findings { api: self.pair.name.clone(), findings: self.entry.findings.clone() };
        actions.push(Action::Log(notice));
        true
    }

    fn serve(&mut self, api: Arc<Api>, unreadable: Vec<(Url, String)>) {
        self.entry.api = Some(api);
        self.absent_files = unreadable.into_iter().map(|(file, _)| file).collect();
    }
}
