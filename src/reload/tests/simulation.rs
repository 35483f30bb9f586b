//! A driver with a made-up disk and clock. Its loads end only when a test says so.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::samples::{self, Version};
use crate::catalog::{Api, ApiState, Catalog, Gateway};
use crate::compile::Refresh;
use crate::diagnostic::{Code, Place};
use crate::history::FallbackReason;
use crate::reload::action::{Action, LoadProgress};
use crate::reload::event::{DirectoryScan, Event, GatewayChange, GatewayRead, LoadId, LoadResult, LocalChanges, Scan};
use crate::reload::machine::Machine;
use crate::reload::notice::Notice;
use crate::reload::timing::STARTUP_PATIENCE;
use crate::source::Inputs;

pub const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// A load that the machine has started.
pub struct Load {
    pub api: String,
    pub id: LoadId,
    pub refresh: Refresh,
    pub has_copies: bool,
    /// What was on the disk when it started, if the pair was there.
    pub version: Option<Version>,
}

pub struct Simulation {
    pub machine: Machine,
    pub now: Instant,
    pub disk: BTreeMap<String, Version>,
    pub is_directory_lost: bool,
    pub gateway_change: GatewayChange,
    /// The answers to `Action::ReadGateway`, the last one first. After them, the file has the defaults.
    pub gateway_answers: Vec<Event>,
    pub loads: Vec<Load>,
    pub fallbacks: Vec<(String, FallbackReason)>,
    pub after_publish: Vec<Arc<Api>>,
    /// The pairs whose loads were torn, and whose writers are still waited for.
    pub torn: BTreeSet<String>,
    pub waiters: usize,
    pub catalog: Option<Box<Catalog>>,
    /// A few words for each action that a test may want to count or to see in order.
    pub trace: Vec<String>,
    /// What each pair's latest accepted load read.
    tracked: BTreeMap<String, Option<Version>>,
    /// What was on the disk when each pair's latest load started.
    at_load: BTreeMap<String, Option<Version>>,
    /// What the load that is being ended read.
    just_read: Option<Version>,
    /// When the machine was last told of anything, which is when the real driver asks for its next tick.
    last_step_at: Instant,
}

impl Simulation {
    /// Starts a gateway on a directory that has version 1 of these pairs.
    pub fn starting(names: &[&str]) -> Self {
        Self::starting_with_patience(names, Some(STARTUP_PATIENCE))
    }

    pub fn starting_with_patience(names: &[&str], patience: Option<Duration>) -> Self {
        let now = Instant::now();
        let pairs = names.iter().map(|name| (name.to_string(), samples::pair(name))).collect();
        let deadline = patience.map(|patience| now + patience);
        let mut simulation = Self {
            machine: Machine::new(Gateway::default(), Vec::new(), pairs, deadline, now),
            now,
            disk: names.iter().map(|name| (name.to_string(), 1)).collect(),
            is_directory_lost: false,
            gateway_change: GatewayChange::Unchanged,
            gateway_answers: Vec::new(),
            loads: Vec::new(),
            fallbacks: Vec::new(),
            after_publish: Vec::new(),
            torn: BTreeSet::new(),
            waiters: 0,
            catalog: None,
            trace: Vec::new(),
            tracked: BTreeMap::new(),
            at_load: BTreeMap::new(),
            just_read: None,
            last_step_at: now,
        };
        simulation.step(Event::Tick);
        simulation
    }

    /// Returns a gateway that serves version 1 of these pairs, and has just scanned them.
    pub fn serving(names: &[&str]) -> Self {
        let mut simulation = Self::starting(names);
        for name in names {
            simulation.finish(name, samples::small(name, 1));
        }
        simulation.step(Event::Tick);
        simulation.trace.clear();
        simulation
    }

    /// Sends an event, and the tick that the real driver sends after a batch.
    pub fn send(&mut self, event: Event) {
        self.step(event);
        self.step(Event::Tick);
    }

    pub fn step(&mut self, event: Event) {
        self.last_step_at = self.now;
        for action in self.machine.step(event, self.now) {
            self.perform(action);
        }
    }

    /// Lets time pass, with a tick only when the machine asks for one.
    pub fn wait(&mut self, duration: Duration) {
        let end = self.now + duration;
        loop {
            let next_tick_at = self.machine.next_tick_at(self.last_step_at);
            if next_tick_at > end {
                break;
            }
            self.now = self.now.max(next_tick_at);
            self.step(Event::Tick);
        }
        self.now = end;
    }

    /// Writes a pair's files, and reports the event.
    pub fn write(&mut self, name: &str, version: Version) {
        self.disk.insert(name.into(), version);
        self.send(Event::FilesTouched);
    }

    pub fn remove(&mut self, name: &str) {
        self.disk.remove(name);
        self.send(Event::FilesTouched);
    }

    /// Asks for a reload, without the tick that follows.
    pub fn request_reload(&mut self) {
        self.waiters += 1;
        self.step(Event::ReloadRequested);
    }

    /// Writes a pair's files, and has its load start at once.
    pub fn write_and_scan(&mut self, name: &str, version: Version) {
        self.disk.insert(name.into(), version);
        self.request_reload();
        self.step(Event::Tick);
    }

    /// Removes the pair's oldest load from the running ones.
    pub fn take_load(&mut self, name: &str) -> Load {
        let position = self.loads.iter().position(|load| load.api == name).expect("the pair is being loaded");
        self.loads.remove(position)
    }

    /// Ends the pair's oldest load, and sends a tick.
    pub fn finish(&mut self, name: &str, result: LoadResult) {
        self.finish_with_changes(name, result, LocalChanges::default());
    }

    pub fn finish_with_changes(&mut self, name: &str, result: LoadResult, local_changes: LocalChanges) {
        let load = self.take_load(name);
        self.end_load(load, result, local_changes);
        self.step(Event::Tick);
    }

    pub fn end_load(&mut self, load: Load, result: LoadResult, local_changes: LocalChanges) {
        self.just_read = load.version;
        self.step(Event::LoadFinished { api: load.api, id: load.id, result: Box::new(result), local_changes });
    }

    pub fn tear(&mut self, load: Load) {
        self.step(Event::LoadTorn { api: load.api, id: load.id, inputs: Inputs::default() });
    }

    /// Ends the oldest fallback, and sends a tick.
    pub fn finish_fallback(&mut self, result: Option<LoadResult>) {
        let (api, reason) = self.fallbacks.remove(0);
        self.send(Event::FallbackFinished { api, reason, result: result.map(Box::new) });
    }

    /// Ends the oldest piece of work that followed a swap, and sends a tick.
    pub fn finish_after_publish(&mut self) {
        let api = self.after_publish.remove(0);
        let revision = Some(samples::revision(&api));
        self.send(Event::AfterPublishFinished { api, revision });
    }

    /// Returns the version of a pair that the published catalog serves.
    pub fn served(&self, name: &str) -> Option<Version> {
        Some(self.catalog.as_ref()?.api(name)?.revision.parse().unwrap())
    }

    pub fn state(&self, name: &str) -> Option<ApiState> {
        Some(self.catalog.as_ref()?.entries.get(name)?.state())
    }

    /// Returns how often the trace has this line.
    pub fn count(&self, line: &str) -> usize {
        self.trace.iter().filter(|traced| *traced == line).count()
    }

    fn perform(&mut self, action: Action) {
        match action {
            Action::Scan { running } => {
                self.trace.push("scan".into());
                let scan = self.scan(&running);
                self.step(Event::Scanned(scan));
            }
            Action::ReadGateway => {
                self.trace.push("read gateway".into());
                let answer = self.gateway_answers.pop().unwrap_or_else(|| gateway_read(Gateway::default()));
                if !matches!(answer, Event::GatewayTorn) {
                    self.gateway_change = GatewayChange::Unchanged;
                }
                self.step(answer);
            }
            Action::Load { id, job, .. } => {
                let api = job.pair.name;
                let version = self.disk.get(&api).copied();
                self.at_load.insert(api.clone(), version);
                self.loads.push(Load { api, id, refresh: job.refresh, has_copies: !job.copies.is_empty(), version });
            }
            Action::LoadFallback { job, reason } => self.fallbacks.push((job.pair.name, reason)),
            Action::TrackFiles { api, .. } => _ = self.tracked.insert(api, self.just_read),
            Action::AwaitWriters { api, .. } => _ = self.torn.insert(api),
            Action::Forget { api } => {
                self.trace.push(format!("forget {api}"));
                self.tracked.remove(&api);
                self.torn.remove(&api);
            }
            Action::QueueRevision { api, .. } => self.trace.push(format!("queue {api}")),
            Action::StoreRevisions { .. } => self.trace.push("store".into()),
            Action::Publish(catalog) => {
                self.trace.push("publish".into());
                self.catalog = Some(catalog);
            }
            Action::RunAfterPublish(work) => {
                self.trace.push(format!("pack {}", work.api.name));
                self.after_publish.push(work.api);
            }
            Action::ReleaseWaiters => self.waiters = 0,
            Action::Log(Notice::Findings { findings, .. }) => {
                self.trace.extend(findings.iter().map(|finding| format!("log {}", finding.message)));
            }
            Action::Log(_) => {}
        }
    }

    fn scan(&self, running: &BTreeMap<String, LoadProgress>) -> Scan {
        if self.is_directory_lost {
            let directory = Err(Code::ConfigUnreadable.says("it is gone"));
            return Scan { poll_interval: POLL_INTERVAL, gateway: self.gateway_change, directory };
        }
        let mut changed = BTreeSet::new();
        for (name, version) in &self.disk {
            let known = match running.get(name) {
                None => self.tracked.get(name),
                Some(LoadProgress::Recent) => None,
                Some(LoadProgress::Stalled) => self.at_load.get(name),
            };
            if known.is_some_and(|known| *known != Some(*version)) {
                changed.insert(name.clone());
            }
        }
        let pairs = self.disk.keys().map(|name| (name.clone(), samples::pair(name))).collect();
        let directory = DirectoryScan { pairs, changed };
        Scan { poll_interval: POLL_INTERVAL, gateway: self.gateway_change, directory: Ok(directory) }
    }
}

/// Returns the event of a gateway.toml that has these settings.
pub fn gateway_read(gateway: Gateway) -> Event {
    let read = GatewayRead { gateway: Some(gateway), findings: Vec::new(), place: Place::file("gateway.toml") };
    Event::GatewayRead(Box::new(read))
}
