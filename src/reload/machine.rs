//! The state machine that decides when to scan, load and publish.
//!
//! It has no I/O, thread or clock. A file event or the end of a load touches one pair at most. A tick walks over all
//! pairs, so the driver sends one tick for a whole batch of other events.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use super::action::Action;
use super::after_publish::AfterPublish;
use super::event::{DirectoryScan, Event, GatewayRead, LoadId, LoadResult, LocalChanges, Scan};
use super::gateway_state::GatewayState;
use super::notice::Notice;
use super::slot::{CatalogChange, Slot};
use super::timing::{DEBOUNCE, MAX_DEBOUNCE, QUEUE_INTERVAL, SLOW_LOAD, ScanTimer};
use crate::catalog::{Api, Catalog, Gateway};
use crate::compile::Refresh;
use crate::diagnostic::Diagnostic;
use crate::source::{Inputs, Pair};
use crate::store::revisions::PackedRevision;

/// This many loads run at once, not counting the slow ones.
pub const PARALLEL_LOADS: usize = 4;

/// All that reloading knows.
pub struct Machine {
    phase: Phase,
    gateway: GatewayState,
    slots: BTreeMap<String, Slot>,
    scan_timer: ScanTimer,
    waiters: Waiters,
    next_load: LoadId,
    /// Whether the catalog that is served is out of date.
    needs_publish: bool,
    /// The work that begins after the next swap.
    after_publish: Vec<AfterPublish>,
    /// How many pieces of such work have begun and not yet ended.
    running_after_publish: usize,
    /// Whether the last scan could not read the directory, so that this is logged only once.
    is_directory_lost: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// No catalog is published until every pair has had its chance, or the deadline has passed.
    Starting {
        deadline: Option<Instant>,
    },
    Serving,
}

/// What those who asked for a reload are waiting for.
#[derive(Clone, Copy, PartialEq)]
enum Waiters {
    None,
    ForScan,
    ForLoads,
}

impl Machine {
    /// Returns a machine that is about to load `pairs`. It publishes its first catalog by `startup_deadline`.
    pub fn new(
        gateway: Gateway,
        gateway_findings: Vec<Diagnostic>,
        pairs: BTreeMap<String, Pair>,
        startup_deadline: Option<Instant>,
        now: Instant,
    ) -> Self {
        Self {
            phase: Phase::Starting { deadline: startup_deadline },
            gateway: GatewayState::new(gateway, gateway_findings),
            slots: pairs.into_iter().map(|(name, pair)| (name, Slot::new(pair))).collect(),
            scan_timer: ScanTimer::new(now),
            waiters: Waiters::None,
            next_load: LoadId::default(),
            needs_publish: false,
            after_publish: Vec::new(),
            running_after_publish: 0,
            is_directory_lost: false,
        }
    }

    /// Takes in an event that happened at `now`, and returns what must be done about it.
    pub fn step(&mut self, event: Event, now: Instant) -> Vec<Action> {
        let mut actions = Vec::new();
        match event {
            Event::Tick => self.on_tick(now, &mut actions),
            Event::FilesTouched => self.on_files_touched(now),
            Event::ReloadRequested => self.on_reload_requested(now),
            Event::ListingChanged { api } => {
                if let Some(slot) = self.slots.get_mut(&api) {
                    slot.queue_remote_change();
                }
            }
            Event::Scanned(scan) => self.on_scanned(scan, now, &mut actions),
            Event::GatewayRead(read) => {
                self.apply_gateway(*read, &mut actions);
                self.advance(now, &mut actions);
            }
            Event::AccessReduced(access) => {
                self.gateway.set_access(*access);
                self.needs_publish = true;
            }
            Event::GatewayTorn => self.advance(now, &mut actions),
            Event::LoadNotStarted { api } => {
                if let Some(slot) = self.slots.get_mut(&api) {
                    slot.requeue_load();
                }
            }
            Event::LoadFinished { api, id, result, local_changes } => {
                self.on_load_finished(api, id, *result, &local_changes, now, &mut actions);
            }
            Event::LoadTorn { api, id, inputs } => self.on_load_torn(api, id, inputs, now, &mut actions),
            Event::WritersFinished { api } => {
                if let Some(slot) = self.slots.get_mut(&api) {
                    slot.queue(Refresh::Yes);
                }
            }
            Event::WriterIsSlow { api, file } => self.on_slow_writer(api, &file, &mut actions),
            Event::FallbackFinished { api, reason, result } => {
                if let Some(slot) = self.slots.get_mut(&api) {
                    let change = slot.apply_fallback(reason, result, &mut actions);
                    self.note_change(api, change, &mut actions);
                }
            }
            Event::AfterPublishFinished { api, revision } => self.on_after_publish(&api, revision, &mut actions),
        }
        actions
    }

    /// Returns when the next tick is due, if no other event comes first.
    pub fn next_tick_at(&self, now: Instant) -> Instant {
        if self.is_starting() {
            return now + SLOW_LOAD;
        }
        let mut earliest = self.scan_timer.due_at();
        for slot in self.slots.values() {
            if let Some(refresh_at) = slot.refresh_at() {
                earliest = earliest.min(refresh_at);
            }
            if slot.has_queued_load() || slot.is_undecided() {
                earliest = earliest.min(now + QUEUE_INTERVAL);
            }
        }
        earliest
    }

    /// Returns whether the first catalog is still to be published.
    pub fn is_starting(&self) -> bool {
        self.phase != Phase::Serving
    }

    /// Returns the settings that are in force.
    pub fn gateway(&self) -> &Arc<Gateway> {
        &self.gateway.settings
    }

    /// Returns the name of each pair, served or not.
    pub fn pair_names(&self) -> impl Iterator<Item = &String> {
        self.slots.keys()
    }

    fn on_tick(&mut self, now: Instant, actions: &mut Vec<Action>) {
        match self.phase {
            Phase::Starting { deadline } => {
                let has_time = deadline.is_none_or(|deadline| now < deadline);
                if has_time && self.slots.values().any(Slot::is_undecided) {
                    self.start_loads(now, actions);
                } else {
                    self.phase = Phase::Serving;
                    self.publish(actions);
                }
            }
            Phase::Serving if self.scan_timer.due_at() <= now => self.start_scan(now, actions),
            Phase::Serving => self.advance(now, actions),
        }
    }

    fn on_files_touched(&mut self, now: Instant) {
        // A scan that someone is waiting for is not put off.
        if self.waiters != Waiters::ForScan {
            self.scan_timer.debounce(now);
        }
    }

    fn on_reload_requested(&mut self, now: Instant) {
        self.waiters = Waiters::ForScan;
        self.scan_timer.scan_by(now);
        for slot in self.slots.values_mut() {
            slot.queue_refresh();
        }
    }

    fn start_scan(&mut self, now: Instant, actions: &mut Vec<Action>) {
        if self.waiters == Waiters::ForScan {
            self.waiters = Waiters::ForLoads;
        }
        let mut running = BTreeMap::new();
        for (name, slot) in &self.slots {
            if let Some(progress) = slot.progress(now) {
                running.insert(name.clone(), progress);
            }
        }
        actions.push(Action::Scan { running });
    }

    fn on_scanned(&mut self, scan: Scan, now: Instant, actions: &mut Vec<Action>) {
        self.scan_timer = ScanTimer::new(now + scan.poll_interval);
        let was_directory_lost = std::mem::replace(&mut self.is_directory_lost, scan.directory.is_err());
        match scan.directory {
            Ok(directory) => self.update_slots(directory, now, actions),
            // While the directory is being replaced there is nothing to see, and no pair is dropped.
            Err(finding) => {
                if !was_directory_lost {
                    let findings = [finding.as_warning()].into();
                    actions.push(Action::Log(Notice::Findings { api: String::new(), findings }));
                }
            }
        }
        // Keys and issuers go with their file, even if its whole directory has gone.
        let follows_gateway_file = !self.is_directory_lost || self.gateway.settings.access.is_some();
        if follows_gateway_file && self.gateway.must_read(scan.gateway, &mut self.scan_timer, now) {
            // The rest waits for the answer, so that files saved together are published together.
            actions.push(Action::ReadGateway);
            return;
        }
        self.advance(now, actions);
    }

    /// Queues a load for each pair that is new or has changed, and drops those that have been removed.
    fn update_slots(&mut self, directory: DirectoryScan, now: Instant, actions: &mut Vec<Action>) {
        let DirectoryScan { mut pairs, changed } = directory;
        let mut removed = Vec::new();
        for (name, slot) in &mut self.slots {
            if pairs.remove(name).is_some() {
                slot.mark_present();
                if changed.contains(name) {
                    slot.queue_after_edit();
                }
            } else if slot.mark_missing(now) {
                removed.push(name.clone());
            } else {
                self.scan_timer.scan_by(now + DEBOUNCE);
            }
        }
        for api in removed {
            self.slots.remove(&api);
            self.needs_publish = true;
            actions.push(Action::Log(Notice::Removed { api: api.clone() }));
            actions.push(Action::Forget { api });
        }
        for (name, pair) in pairs {
            self.slots.insert(name, Slot::new(pair));
        }
    }

    fn apply_gateway(&mut self, read: GatewayRead, actions: &mut Vec<Action>) {
        let old_spec_bytes = self.gateway.settings.limits.spec_bytes;
        self.gateway.apply(read, actions);
        self.needs_publish = true;
        if self.gateway.settings.limits.spec_bytes != old_spec_bytes {
            for slot in self.slots.values_mut() {
                slot.queue(Refresh::No);
            }
        }
    }

    fn on_load_finished(
        &mut self,
        api: String,
        id: LoadId,
        result: LoadResult,
        local_changes: &LocalChanges,
        now: Instant,
        actions: &mut Vec<Action>,
    ) {
        let Some(slot) = self.slots.get_mut(&api) else { return };
        let Some(load) = slot.end_load(id) else { return };
        let change = slot.apply_load(load, result, local_changes, now, actions);
        self.note_change(api, change, actions);
        self.scan_after_load(now);
    }

    fn on_load_torn(&mut self, api: String, id: LoadId, inputs: Inputs, now: Instant, actions: &mut Vec<Action>) {
        let Some(slot) = self.slots.get_mut(&api) else { return };
        if slot.end_load(id).is_some() {
            actions.push(Action::AwaitWriters { api, inputs });
            self.scan_after_load(now);
        }
    }

    fn on_slow_writer(&mut self, api: String, file: &Path, actions: &mut Vec<Action>) {
        // A lone pair holds back no other, so start-up goes on waiting for it.
        if self.phase == (Phase::Starting { deadline: None }) {
            return;
        }
        let Some(slot) = self.slots.get_mut(&api) else { return };
        let change = slot.note_slow_writer(file, actions);
        self.note_change(api, change, actions);
    }

    /// Brings the next scan forward, because a load may have read files in directories that are not watched yet.
    fn scan_after_load(&mut self, now: Instant) {
        self.scan_timer.scan_by(now + MAX_DEBOUNCE);
    }

    fn note_change(&mut self, api: String, change: CatalogChange, actions: &mut Vec<Action>) {
        match change {
            CatalogChange::None => {}
            CatalogChange::Findings => self.needs_publish = true,
            CatalogChange::Version { revision, after_publish } => {
                self.needs_publish = true;
                if let Some(revision) = revision {
                    actions.push(Action::QueueRevision { api, revision });
                }
                if let Some(work) = after_publish {
                    self.after_publish.push(work);
                }
            }
        }
    }

    fn on_after_publish(&mut self, api: &Arc<Api>, revision: Option<PackedRevision>, actions: &mut Vec<Action>) {
        self.running_after_publish -= 1;
        // Storing a revision makes it the current one, which a replaced API is not.
        if !self.slots.get(&api.name).is_some_and(|slot| slot.serves(api)) {
            return;
        }
        if let Some(revision) = revision {
            actions.push(Action::QueueRevision { api: api.name.clone(), revision });
        }
        actions.push(self.store_revisions());
    }

    /// Publishes what has changed, starts the loads that are due, and releases the waiters if nothing is left.
    fn advance(&mut self, now: Instant, actions: &mut Vec<Action>) {
        if self.needs_publish {
            self.publish(actions);
        }
        self.start_loads(now, actions);
        if self.waiters == Waiters::ForLoads && self.is_idle() {
            self.waiters = Waiters::None;
            actions.push(Action::ReleaseWaiters);
        }
    }

    fn is_idle(&self) -> bool {
        self.running_after_publish == 0 && !self.slots.values().any(Slot::is_loading)
    }

    fn publish(&mut self, actions: &mut Vec<Action>) {
        self.needs_publish = false;
        actions.push(self.store_revisions());
        let entries = self.slots.iter().map(|(name, slot)| (name.clone(), slot.entry().clone())).collect();
        let catalog = Catalog::new(self.gateway.settings.clone(), self.gateway.findings.clone(), entries);
        actions.push(Action::Publish(Box::new(catalog)));
        self.running_after_publish += self.after_publish.len();
        actions.extend(self.after_publish.drain(..).map(Action::RunAfterPublish));
    }

    fn store_revisions(&self) -> Action {
        Action::StoreRevisions { keep: self.gateway.settings.management.keep_revisions.get() }
    }

    fn start_loads(&mut self, now: Instant, actions: &mut Vec<Action>) {
        let limits = self.gateway.settings.limits;
        let mut parallel_loads = self.slots.values().filter(|slot| slot.counts_towards_parallel_loads(now)).count();
        for slot in self.slots.values_mut() {
            if slot.refresh_at().is_some_and(|refresh_at| refresh_at <= now) {
                slot.queue_refresh();
            }
            if let Some(fallback) = slot.start_fallback(limits, now) {
                actions.push(fallback);
            }
            if parallel_loads < PARALLEL_LOADS
                && let Some(load) = slot.start_load(self.next_load, limits, now)
            {
                actions.push(load);
                self.next_load = self.next_load.next();
                parallel_loads += 1;
            }
        }
    }
}
