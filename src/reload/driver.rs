//! The reload thread, which tells the state machine what happens and performs the actions that it returns.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use super::action::{Action, LoadProgress};
use super::after_publish::AfterPublish;
use super::event::{Event, GatewayRead, LoadId, LoadResult};
use super::first_gateway::FirstGateway;
use super::machine::Machine;
use super::publisher::Publisher;
use super::scanner::Scanner;
use super::timing::STARTUP_PATIENCE;
use super::trigger::{Message, Trigger};
use super::withdrawal::AccessFiles;
use super::worker::{self, Priority, Worker};
use crate::catalog::CatalogHandle;
use crate::compile::{Compiler, Job, LoadedGateway};
use crate::diagnostic::{Diagnostic, Place};
use crate::history::{FallbackReason, RevisionWriter};
use crate::source::{Inputs, Layout, SecretFiles, Watcher, unreadable_directory};
use crate::store::Store;

/// The event of a write that has just begun reaches us within this time.
const EVENT_DELAY: Duration = Duration::from_millis(5);
/// A tick comes after this many messages at most, so that a flood of file events holds nothing up.
const MAX_BATCH: usize = 1000;

/// The state machine, with all that is needed to perform its actions.
pub struct Reloader {
    machine: Machine,
    scanner: Scanner,
    publisher: Publisher,
    worker: Worker,
    /// This is `None` if there is no store.
    revisions: Option<RevisionWriter>,
    /// The files that hold secrets. The loads between two scans share one search for them.
    secrets: Arc<SecretFiles>,
    /// Each of these is dropped to end a call of [`Trigger::reload_now`].
    waiters: Vec<oneshot::Sender<()>>,
    trigger: Trigger,
    messages: mpsc::Receiver<Message>,
    /// Dropping this ends [`Trigger::ended`].
    _running: DropGuard,
}

impl Reloader {
    /// Loads everything and publishes the first catalog. The error is what keeps the gateway from starting.
    ///
    /// Without a `store`, no revisions are kept.
    pub fn start(
        first: FirstGateway,
        layout: Layout,
        compiler: Compiler,
        catalog_handle: Arc<CatalogHandle>,
        store: Option<Arc<Store>>,
    ) -> Result<Self, Vec<Diagnostic>> {
        let FirstGateway { gateway, findings, inputs } = first;
        let pairs = layout.pairs().map_err(|error| vec![unreadable_directory(&layout, &error)])?;

        let (sender, messages) = mpsc::channel();
        let trigger = Trigger { sender, unstored: TaskTracker::new(), ended: CancellationToken::new() };
        let watcher_trigger = trigger.clone();
        let watcher = Watcher::new(move |event| watcher_trigger.send(Message::FileEvent(event)));
        let listing_trigger = trigger.clone();
        let on_change = move |api: &str| listing_trigger.send(Message::ListingChanged { api: api.into() });
        compiler.resources.mcp_servers.report_changes_to(on_change);

        let is_lone_pair = layout.single_api().is_some();
        let mut revisions =
            store.as_ref().map(|store| RevisionWriter::start(store.database.clone(), trigger.unstored.clone()));
        // Pairs may have been removed while the gateway was down. A lone pair knows nothing of the others that
        // share its state.
        if !is_lone_pair && let Some(revisions) = &mut revisions {
            revisions.note_removal();
        }
        let now = Instant::now();
        let startup_deadline = if is_lone_pair { None } else { Some(now + STARTUP_PATIENCE) };
        let mut reloader = Self {
            machine: Machine::new(gateway, findings, pairs, startup_deadline, now),
            scanner: Scanner::new(layout, watcher, inputs),
            publisher: Publisher::new(catalog_handle),
            worker: Worker { compiler: compiler.into(), store },
            revisions,
            secrets: Arc::default(),
            waiters: Vec::new(),
            _running: trigger.ended.clone().drop_guard(),
            trigger,
            messages,
        };
        reloader.tick();
        while reloader.machine.is_starting() {
            reloader.receive_until_next_tick();
            reloader.tick();
        }
        Ok(reloader)
    }

    pub fn compiler(&self) -> &Arc<Compiler> {
        &self.worker.compiler
    }

    pub fn trigger(&self) -> Trigger {
        self.trigger.clone()
    }

    /// Keeps the catalog up to date, and never returns.
    pub fn run(mut self) {
        loop {
            self.tick();
            self.receive_until_next_tick();
        }
    }

    fn tick(&mut self) {
        for event in self.scanner.check_writers() {
            self.step(event);
        }
        self.step(Event::Tick);
    }

    fn receive_until_next_tick(&mut self) {
        let now = Instant::now();
        self.receive(self.machine.next_tick_at(now).saturating_duration_since(now));
    }

    /// Handles the next message that comes within `timeout`, and those that are waiting behind it.
    fn receive(&mut self, timeout: Duration) {
        let Ok(first) = self.messages.recv_timeout(timeout) else { return };
        let mut batch = vec![first];
        batch.extend(self.messages.try_iter().take(MAX_BATCH));
        for message in batch {
            self.handle(message);
        }
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::FileEvent(event) => {
                if self.scanner.watcher.note_event(&event) {
                    self.step(Event::FilesTouched);
                }
            }
            Message::ReloadNow(waiter) => {
                self.waiters.push(waiter);
                self.step(Event::ReloadRequested);
            }
            Message::ListingChanged { api } => self.step(Event::ListingChanged { api }),
            Message::LoadEnded { api, id, result } => self.end_load(api, id, result),
            Message::FallbackEnded { api, reason, mut result } => {
                // A stored revision reads its secrets from the disk, where they may be half written.
                result.take_if(|result| self.scanner.is_torn(&mut result.inputs));
                self.step(Event::FallbackFinished { api, reason, result });
            }
            Message::AfterPublishEnded { api, revision, token } => {
                self.step(Event::AfterPublishFinished { api, revision });
                worker::trim_heap();
                drop(token);
            }
        }
    }

    fn step(&mut self, event: Event) {
        for action in self.machine.step(event, Instant::now()) {
            self.perform(action);
        }
    }

    fn perform(&mut self, action: Action) {
        match action {
            Action::Scan { running } => worker::run_then_trim_heap(|| self.scan(&running)),
            Action::ReadGateway => self.read_gateway(),
            Action::Load { id, job, is_first } => self.start_load(id, *job, is_first),
            Action::LoadFallback { job, reason } => self.start_fallback(*job, reason),
            Action::TrackFiles { api, inputs } => self.scanner.track(api, inputs),
            Action::AwaitWriters { api, inputs } => self.scanner.await_writers(api, inputs),
            Action::Forget { api } => {
                self.scanner.forget(&api);
                if let Some(revisions) = &mut self.revisions {
                    revisions.note_removal();
                }
            }
            Action::QueueRevision { api, revision } => {
                if let Some(revisions) = &mut self.revisions {
                    revisions.push(api, revision);
                }
            }
            Action::StoreRevisions { keep } => {
                if let Some(revisions) = &mut self.revisions {
                    revisions.store(keep, self.machine.pair_names());
                }
            }
            Action::Publish(catalog) => {
                if let Some(store) = &self.worker.store {
                    store.configure(&catalog.gateway.store);
                }
                self.publisher.publish(*catalog);
            }
            Action::RunAfterPublish(work) => self.start_after_publish(work),
            Action::ReleaseWaiters => self.waiters.clear(),
            Action::Log(notice) => notice.log(),
        }
    }

    fn scan(&mut self, running: &BTreeMap<String, LoadProgress>) {
        self.publisher.free_unused();
        self.secrets = Arc::default();
        let scan = self.scanner.scan(running);
        self.step(Event::Scanned(scan));
    }

    fn read_gateway(&mut self) {
        let Some(file) = self.scanner.layout.gateway_file() else {
            self.step(Event::GatewayTorn);
            return;
        };
        let LoadedGateway { gateway, findings, mut inputs } = self.worker.load_gateway(Some(&file));
        self.await_events();
        if self.scanner.is_torn(&mut inputs) {
            self.reduce_access(&file);
            // The next scan reads again even if the files are back as they were, since access may have been reduced.
            self.scanner.gateway_inputs.mark_changed(&file);
            self.step(Event::GatewayTorn);
            return;
        }
        self.scanner.gateway_inputs = inputs;
        if gateway.is_none() {
            // A file that does not parse leads to no other, and the files of the keys in force must stay watched.
            let access_inputs = self.reduce_access(&file);
            self.scanner.gateway_inputs.append(access_inputs);
        }
        let place = Place::file(file.display().to_string());
        self.step(Event::GatewayRead(Box::new(GatewayRead { gateway, findings, place })));
    }

    /// Takes away the keys and issuers that a gateway.toml which is not loaded takes away. Returns what was read.
    fn reduce_access(&mut self, file: &Path) -> Inputs {
        let settings = self.machine.gateway().clone();
        let Some(access) = &settings.access else { return Inputs::default() };
        let mut files = AccessFiles::read(file, access);
        self.await_events();
        files.note_writers(&self.scanner.watcher.writers);
        if let Some(remaining) = files.reduce(access) {
            self.step(Event::AccessReduced(Box::new(remaining)));
        }
        files.inputs
    }

    /// A file that was truncated a moment ago is valid, and has none of its rules. Its event is waited for.
    fn await_events(&mut self) {
        std::thread::sleep(EVENT_DELAY);
        self.receive(Duration::ZERO);
    }

    fn start_load(&mut self, id: LoadId, mut job: Job, is_first: bool) {
        job.secrets = self.secrets.clone();
        self.scanner.note_load_start(&job.pair);
        let api = job.pair.name.clone();
        let worker = self.worker.clone();
        let trigger = self.trigger();
        let priority = if is_first { Priority::Normal } else { Priority::Background };
        let spawned = worker::spawn(priority, move || {
            let api = job.pair.name.clone();
            let result = Box::new(worker.load(job, is_first));
            trigger.send(Message::LoadEnded { api, id, result });
        });
        if spawned.is_err() {
            self.step(Event::LoadNotStarted { api });
        }
    }

    fn end_load(&mut self, api: String, id: LoadId, mut result: Box<LoadResult>) {
        if self.scanner.is_torn(&mut result.inputs) {
            self.step(Event::LoadTorn { api, id, inputs: result.inputs });
        } else {
            let local_changes = self.scanner.local_changes(&api, &result);
            self.step(Event::LoadFinished { api, id, result, local_changes });
        }
    }

    fn start_fallback(&mut self, mut job: Job, reason: FallbackReason) {
        job.secrets = self.secrets.clone();
        let api = job.pair.name.clone();
        let worker = self.worker.clone();
        let trigger = self.trigger();
        let spawned = worker::spawn(Priority::Normal, move || {
            let result = worker.load_fallback(&job, reason).map(Box::new);
            trigger.send(Message::FallbackEnded { api: job.pair.name, reason, result });
        });
        if spawned.is_err() {
            self.step(Event::FallbackFinished { api, reason, result: None });
        }
    }

    fn start_after_publish(&mut self, work: AfterPublish) {
        let api = work.api.clone();
        let worker = self.worker.clone();
        let trigger = self.trigger();
        let token = self.trigger.unstored.token();
        let spawned = worker::spawn(Priority::Background, move || {
            let api = work.api.clone();
            let revision = worker.after_publish(work);
            trigger.send(Message::AfterPublishEnded { api, revision, token });
        });
        if spawned.is_err() {
            self.step(Event::AfterPublishFinished { api, revision: None });
        }
    }
}
