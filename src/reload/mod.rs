//! Keeps the catalog in step with the files: compile what changed, swap, announce.
//!
//! One thread owns all the state and never compiles. Each load runs on a thread of its own, so a
//! slow or broken pair holds back no other.

mod look;
mod schedule;
mod slot;
mod task;

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::catalog::{Api, Catalog, CatalogHandle, Gateway, State};
use crate::compile::Compiler;
use crate::diagnostic::Diagnostic;
use crate::history::{FallbackReason, Unrecorded};
use crate::source::{Inputs, Layout, SecretFiles, Watcher, unreadable_directory};
use crate::store::Store;
use crate::store::revisions::Packed;
use slot::Slot;
use task::{AfterPublish, Finished};

/// A look waits until events have paused this long, so that files saved together are read together.
const QUIET: Duration = Duration::from_millis(25);
const LONGEST_WAIT: Duration = Duration::from_millis(100);
/// A load this old no longer counts as one of the few that run at once, so the rest never queue behind it.
const SLOW_LOAD: Duration = Duration::from_millis(100);
/// A load this old may be waiting for a server, so an edit starts a new one in its place.
const STALLED_LOAD: Duration = Duration::from_secs(1);
/// How long start-up waits for specs that come from URLs, or are vast, while other APIs could be served.
const STARTUP_PATIENCE: Duration = Duration::from_secs(5);

enum Message {
    Event(notify::Event),
    /// The sender is dropped once all that changed has been loaded.
    LookNow(oneshot::Sender<()>),
    /// With the API's name, and when the load began.
    Loaded(String, Instant, Box<Finished>),
    Recalled(String, FallbackReason, Option<Box<Finished>>),
    /// The revision of a large API that is already served. The token keeps a stop waiting until it is stored.
    Packed(Arc<Api>, Option<Packed>, TaskTrackerToken),
}

/// Asks a running [`Reloader`] to look at everything now.
#[derive(Clone)]
pub struct Trigger(mpsc::Sender<Message>, TaskTracker);

impl Trigger {
    /// The look begins at once. The future ends when its loads have.
    pub fn pull(&self) -> impl Future<Output = ()> + use<> {
        let (done, wait) = oneshot::channel();
        _ = self.0.send(Message::LookNow(done));
        async { _ = wait.await }
    }

    /// Ends when all that is served has been stored as a revision.
    pub async fn stored(&self) {
        self.1.close();
        self.1.wait().await;
    }
}

pub struct Reloader {
    layout: Layout,
    compiler: Arc<Compiler>,
    catalog_handle: Arc<CatalogHandle>,
    /// `None` where no revisions are kept.
    store: Option<Arc<Store>>,
    unrecorded: Unrecorded,
    /// Begun after the next swap.
    chores: Vec<(Arc<Api>, AfterPublish)>,
    unstored: TaskTracker,
    /// Earlier catalogs, held until no request does, so that freeing a large API never falls to a call.
    retired: Vec<Arc<Catalog>>,
    sender: mpsc::Sender<Message>,
    messages: mpsc::Receiver<Message>,
    watcher: Watcher,
    gateway: Arc<Gateway>,
    gateway_findings: Arc<[Diagnostic]>,
    gateway_inputs: Inputs,
    gateway_missing_since: Option<Instant>,
    slots: BTreeMap<String, Slot>,
    /// The loads that are running, and since when.
    loading: BTreeMap<String, Instant>,
    secrets: Arc<SecretFiles>,
    /// When the first event since the last look came.
    stirred_at: Option<Instant>,
    look_at: Instant,
    awaited_by: Vec<oneshot::Sender<()>>,
    has_news: bool,
    is_directory_lost: bool,
}

impl Reloader {
    /// Loads everything and publishes the first catalog. The error is what keeps the gateway from starting.
    pub fn start(
        layout: Layout,
        compiler: Compiler,
        catalog_handle: Arc<CatalogHandle>,
        store: Option<Arc<Store>>,
    ) -> Result<Self, Vec<Diagnostic>> {
        let (gateway, gateway_findings, gateway_inputs) = compiler.load_gateway(layout.gateway_file().as_deref());
        let Some(gateway) = gateway else { return Err(gateway_findings) };
        gateway_findings.iter().for_each(|finding| slot::log("", finding));
        let pairs = layout.pairs().map_err(|error| vec![unreadable_directory(&layout, &error)])?;
        let (sender, messages) = mpsc::channel();
        let events = sender.clone();
        let mut reloader = Self {
            // A lone pair knows nothing of the others that share its state.
            unrecorded: Unrecorded { has_removals: layout.single_api().is_none(), ..Unrecorded::default() },
            chores: Vec::new(),
            unstored: TaskTracker::new(),
            retired: Vec::new(),
            store,
            layout,
            compiler: compiler.into(),
            catalog_handle,
            sender,
            messages,
            watcher: Watcher::new(move |event| _ = events.send(Message::Event(event))),
            gateway: gateway.into(),
            gateway_findings: gateway_findings.into(),
            gateway_inputs,
            gateway_missing_since: None,
            slots: pairs.into_iter().map(|(name, pair)| (name, Slot::new(pair))).collect(),
            loading: BTreeMap::new(),
            secrets: Arc::default(),
            stirred_at: None,
            look_at: Instant::now(),
            awaited_by: Vec::new(),
            has_news: false,
            is_directory_lost: false,
        };
        let (started, is_alone) = (Instant::now(), reloader.layout.single_api().is_some());
        while reloader.slots.values().any(Slot::is_untried) && (is_alone || started.elapsed() < STARTUP_PATIENCE) {
            reloader.start_loads();
            reloader.receive(SLOW_LOAD);
        }
        reloader.publish();
        Ok(reloader)
    }

    pub fn compiler(&self) -> &Arc<Compiler> {
        &self.compiler
    }

    pub fn trigger(&self) -> Trigger {
        Trigger(self.sender.clone(), self.unstored.clone())
    }

    /// Never returns.
    pub fn run(mut self) {
        loop {
            if self.look_at <= Instant::now() {
                task::tidily(|| {
                    self.look();
                    self.retired.retain(|catalog| Arc::strong_count(catalog) > 1);
                });
            }
            if self.has_news {
                self.publish();
            }
            self.start_loads();
            if self.loading.is_empty() && self.unstored.is_empty() {
                self.awaited_by.clear();
            }
            let queue_moves_at = self
                .slots
                .values()
                .any(|slot| slot.wanted.is_some() || slot.is_untried())
                .then(|| Instant::now() + SLOW_LOAD / 4);
            let wake_at = self
                .slots
                .values()
                .filter_map(|slot| slot.refresh_at)
                .chain(queue_moves_at)
                .fold(self.look_at, Instant::min);
            self.receive(wake_at.saturating_duration_since(Instant::now()));
        }
    }

    /// Handles the next message, and all that are waiting behind it.
    fn receive(&mut self, patience: Duration) {
        let first = self.messages.recv_timeout(patience).ok();
        for message in first.into_iter().chain(self.messages.try_iter().take(1000)).collect::<Vec<_>>() {
            match message {
                Message::Event(event) if self.watcher.concerns_us(&event) => {
                    let first = *self.stirred_at.get_or_insert_with(Instant::now);
                    self.look_at = (Instant::now() + QUIET).min(first + LONGEST_WAIT);
                }
                Message::Event(_) => {}
                Message::LookNow(done) => {
                    self.awaited_by.push(done);
                    self.slots.values_mut().for_each(Slot::ask_for_remote_files);
                    self.look_at = Instant::now();
                }
                Message::Loaded(name, began, finished) => self.finish_load(&name, began, *finished),
                Message::Recalled(name, need, finished) => self.finish_recall(name, need, finished),
                Message::Packed(api, packed, _unstored) => self.finish_packing(&api, packed),
            }
        }
    }

    fn record(&mut self) {
        if let Some(store) = &self.store {
            let keep = self.gateway.management.keep_revisions.get();
            self.unrecorded.record(store, keep, &|api| self.slots.contains_key(api));
        }
    }

    fn publish(&mut self) {
        self.record();
        let entries = self.slots.iter().map(|(name, slot)| (name.clone(), slot.entry.clone())).collect();
        let (old, new) =
            (self.catalog_handle.current(), Catalog::new(self.gateway.clone(), self.gateway_findings.clone(), entries));
        new.warnings
            .iter()
            .filter(|warning| !old.warnings.contains(warning))
            .for_each(|warning| slot::log("", warning));
        for name in old.entries.keys().chain(new.entries.keys()) {
            let is_stale = new.entries.get(name).is_some_and(|entry| entry.state() != State::Ready);
            metrics::gauge!("toolgate_api_stale", "api" => name.clone()).set(u8::from(is_stale));
        }
        metrics::gauge!("toolgate_gateway_stale").set(u8::from(new.is_gateway_stale()));
        self.catalog_handle.publish(new);
        self.retired.push(old);
        self.has_news = false;
        for (api, chores) in self.chores.drain(..) {
            let (sender, unstored) = (self.sender.clone(), self.unstored.token());
            report_spawn(task::spawn(true, move || {
                _ = sender.send(Message::Packed(api.clone(), chores.run(&api), unstored))
            }));
        }
    }
}

fn report_spawn(spawned: std::io::Result<()>) -> bool {
    spawned.inspect_err(|error| tracing::error!(%error, "cannot start a thread to load with")).is_ok()
}
