//! Keeps the catalog in step with the files: compile what changed, swap, announce.
//!
//! One thread owns all the state and never compiles. Each load runs on a thread of its own, so a
//! slow or broken pair holds back no other.

mod built_in;
mod confine;
mod guides;
mod history;
mod inputs;
mod layout;
mod load;
mod remote;
mod slot;
mod snapshot;
mod task;
mod watch;
mod withhold;
mod write;

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::catalog::{Api, Catalog, Gateway, Hub, State};
use crate::diagnostic::{Diagnostic, Place};
use crate::store::Store;
use crate::store::revisions::Packed;
use confine::SecretFiles;
pub use history::stored_snapshot;
use history::{Need, Unrecorded};
use inputs::Inputs;
pub use layout::{Layout, Pair, unreadable_directory};
use load::Refresh;
pub use load::{Job, Loaded, Outcome, Workshop};
use slot::{Recall, Slot};
pub use snapshot::{Replay, Snapshot, path_below};
use task::{Chores, Finished, Task};
use watch::Watcher;
pub use write::write_atomically;

/// A look waits until events have paused this long, so that files saved together are read together.
const QUIET: Duration = Duration::from_millis(25);
const LONGEST_WAIT: Duration = Duration::from_millis(100);
/// Editors and deployments remove a file just before they put it back.
const REMOVAL_GRACE: Duration = Duration::from_millis(100);
/// Loads at once. One that outlasts `SLOW_LOAD` no longer counts, so the rest never queue behind it.
const PARALLEL_LOADS: usize = 4;
const SLOW_LOAD: Duration = Duration::from_millis(100);
/// A load this old may be waiting for a server, so an edit starts a new one in its place.
const STALLED_LOAD: Duration = Duration::from_secs(1);
/// Time for the event of a write that has just begun to reach us.
const EVENT_DELAY: Duration = Duration::from_millis(5);
/// How long start-up waits for specs that come from URLs, or are vast, while other APIs could be served.
const STARTUP_PATIENCE: Duration = Duration::from_secs(5);

enum Message {
    Event(notify::Event),
    /// The sender is dropped once all that changed has been loaded.
    LookNow(oneshot::Sender<()>),
    /// With the API's name, and when the load began.
    Loaded(String, Instant, Box<Finished>),
    Recalled(String, Need, Option<Box<Finished>>),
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
    workshop: Arc<Workshop>,
    hub: Arc<Hub>,
    /// `None` where no revisions are kept.
    store: Option<Arc<Store>>,
    unrecorded: Unrecorded,
    /// Begun after the next swap.
    chores: Vec<(Arc<Api>, Chores)>,
    unstored: TaskTracker,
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
        workshop: Workshop,
        hub: Arc<Hub>,
        store: Option<Arc<Store>>,
    ) -> Result<Self, Vec<Diagnostic>> {
        let (gateway, gateway_findings, gateway_inputs) = workshop.load_gateway(layout.gateway_file().as_deref());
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
            store,
            layout,
            workshop: workshop.into(),
            hub,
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

    pub fn workshop(&self) -> &Arc<Workshop> {
        &self.workshop
    }

    pub fn trigger(&self) -> Trigger {
        Trigger(self.sender.clone(), self.unstored.clone())
    }

    /// Never returns.
    pub fn run(mut self) {
        loop {
            if self.look_at <= Instant::now() {
                task::tidily(|| self.look());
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

    fn look(&mut self) {
        let inputs = self.slots.values().map(|slot| &slot.inputs).chain([&self.gateway_inputs]);
        let directories = inputs.flat_map(Inputs::paths).filter_map(std::path::Path::parent);
        self.watcher.cover(directories.chain(self.layout.gateway_file().map(|_| self.layout.directory())));
        self.watcher.forget_silent_writers();
        (self.stirred_at, self.look_at, self.secrets) =
            (None, Instant::now() + self.watcher.poll_interval(), Arc::default());

        // While the directory is being replaced there is nothing to see, and nothing is dropped.
        let pairs = self.layout.pairs();
        if let (false, Err(error)) = (std::mem::replace(&mut self.is_directory_lost, pairs.is_err()), &pairs) {
            slot::log("", &unreadable_directory(&self.layout, error).as_warning());
        }
        let Ok(mut pairs) = pairs else { return };
        self.look_at_gateway();
        let mut look_again = false;
        self.slots.retain(|name, slot| {
            if pairs.remove(name).is_some() {
                slot.missing_since = None;
                let is_due = match self.loading.get(name) {
                    None => is_due(&mut slot.inputs, &self.watcher),
                    Some(since) => since.elapsed() > STALLED_LOAD && slot.stamps() != slot.stamps_at_load,
                };
                if is_due {
                    self.loading.remove(name);
                    let was_to_refresh = slot.wanted.is_some_and(|wanted| wanted != Refresh::No);
                    slot.wanted = Some(if was_to_refresh { Refresh::Yes } else { Refresh::No });
                }
                return true;
            }
            let is_gone = slot.missing_since.get_or_insert_with(Instant::now).elapsed() >= REMOVAL_GRACE;
            if is_gone {
                tracing::info!(api = name, "removed");
                self.unrecorded.has_removals = true;
            }
            (self.has_news, look_again) = (self.has_news || is_gone, look_again || !is_gone);
            !is_gone
        });
        self.slots.extend(pairs.into_iter().map(|(name, pair)| (name, Slot::new(pair))));
        if look_again || self.gateway_missing_since.is_some() {
            self.look_at = Instant::now() + QUIET;
        }
    }

    fn look_at_gateway(&mut self) {
        let file = self.layout.gateway_file();
        let is_missing = file.as_ref().is_some_and(|file| !file.exists());
        if !is_due(&mut self.gateway_inputs, &self.watcher) {
            self.gateway_missing_since = None;
            return;
        }
        if is_missing && self.gateway_missing_since.get_or_insert_with(Instant::now).elapsed() < REMOVAL_GRACE {
            return;
        }
        let (gateway, mut findings, mut inputs) = self.workshop.load_gateway(file.as_deref());
        // A file that was truncated a moment ago is valid, and has none of its rules.
        std::thread::sleep(EVENT_DELAY);
        self.receive(Duration::ZERO);
        if is_torn(&mut inputs, &self.watcher) {
            return;
        }
        let place = Place::file(file.unwrap_or_default().display().to_string());
        let gateway = gateway.and_then(|gateway| gateway.succeeding(&self.gateway, &place, &mut findings));
        findings.iter().for_each(|finding| slot::log("", finding));
        slot::count_reload("gateway.toml", gateway.is_some());
        match gateway {
            Some(gateway) => {
                if gateway.limits.spec_bytes != self.gateway.limits.spec_bytes {
                    self.slots.values_mut().for_each(|slot| slot.wanted = Some(Refresh::No));
                }
                self.gateway = gateway.into();
                tracing::info!("gateway.toml reloaded");
            }
            None => tracing::error!("gateway.toml is rejected; the previous settings stay in force"),
        }
        (self.gateway_findings, self.gateway_inputs, self.gateway_missing_since, self.has_news) =
            (findings.into(), inputs, None, true);
    }

    fn start_loads(&mut self) {
        let now = Instant::now();
        let mut room =
            PARALLEL_LOADS.saturating_sub(self.loading.values().filter(|since| now - **since < SLOW_LOAD).count());
        for (name, slot) in &mut self.slots {
            if slot.refresh_at.is_some_and(|at| at <= now) {
                slot.ask_for_remote_files();
            }
            if slot.torn.take_if(|inputs| !inputs.paths().any(|path| self.watcher.is_being_written(path))).is_some() {
                slot.wanted = Some(Refresh::Yes);
            }
            let task = |slot: &Slot, refresh| {
                let job = Job {
                    secrets: self.secrets.clone(),
                    copies: slot.copies.clone(),
                    refresh,
                    keeps_files: true,
                    ..Job::new(slot.pair.clone(), self.gateway.limits)
                };
                (
                    Task {
                        workshop: self.workshop.clone(),
                        store: self.store.clone(),
                        job,
                        is_first: slot.entry.api.is_none(),
                    },
                    self.sender.clone(),
                    name.clone(),
                )
            };
            let is_slow = self.loading.get(name).is_some_and(|since| now - *since > STALLED_LOAD);
            if let Some(need) = slot.begin_recall(is_slow) {
                let (task, sender, api) = task(slot, Refresh::No);
                report_spawn(task::spawn(false, move || {
                    _ = sender.send(Message::Recalled(api, need, task.recall(need)))
                }));
            }
            let may_start = room > 0 && !self.loading.contains_key(name) && slot.missing_since.is_none();
            let Some(refresh) = slot.wanted.take_if(|_| may_start) else { continue };
            slot.stamps_at_load = slot.stamps();
            slot.used_copies = refresh == Refresh::No && !slot.copies.is_empty();
            let (task, sender, api) = task(slot, refresh);
            if report_spawn(task::spawn(!task.is_first, move || {
                _ = sender.send(Message::Loaded(api, now, task.load()))
            })) {
                self.loading.insert(name.clone(), now);
            } else {
                slot.wanted = Some(refresh);
            }
            room -= 1;
        }
    }

    fn finish_load(&mut self, name: &str, began: Instant, Finished { mut loaded, revision, chores }: Finished) {
        // A stalled load may have been replaced by a later one.
        if self.loading.get(name) != Some(&began) {
            return;
        }
        self.loading.remove(name);
        let Some(slot) = self.slots.get_mut(name) else { return };
        if is_torn(&mut loaded.inputs, &self.watcher) {
            slot.torn = Some(loaded.inputs);
        } else {
            self.has_news |= slot.apply(loaded);
            if slot.entry.state() == State::Ready {
                self.unrecorded.loads.extend(revision.map(|revision| (name.to_owned(), revision)));
                self.chores.extend(slot.entry.api.clone().zip(chores));
            }
        }
        // The load may have read files in directories that are not watched yet.
        self.look_at = self.look_at.min(Instant::now() + LONGEST_WAIT);
    }

    fn finish_recall(&mut self, name: String, need: Need, finished: Option<Box<Finished>>) {
        // A slot that is not waiting for this is a new pair of the same name.
        let Some(slot) = self.slots.get_mut(&name).filter(|slot| slot.recall != Recall::Untried) else { return };
        if slot.recall == Recall::Running {
            slot.recall = Recall::Done;
        }
        if let Some(Finished { loaded, revision, chores }) = finished.map(|finished| *finished)
            && slot.stand_in(loaded, need)
        {
            self.chores.extend(slot.entry.api.clone().zip(chores));
            self.unrecorded.loads.extend(revision.map(|revision| (name, revision)));
            self.has_news = true;
        }
    }

    fn finish_packing(&mut self, api: &Arc<Api>, packed: Option<Packed>) {
        // Storing a revision makes it the current one, which a replaced API is not.
        let served = self.slots.get(&api.name).and_then(|slot| slot.entry.api.as_ref());
        if served.is_some_and(|served| Arc::ptr_eq(served, api)) {
            self.unrecorded.loads.extend(packed.map(|packed| (api.name.clone(), packed)));
            self.record();
        }
        mimalloc::collect(true);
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
            (self.hub.current(), Catalog::new(self.gateway.clone(), self.gateway_findings.clone(), entries));
        new.warnings
            .iter()
            .filter(|warning| !old.warnings.contains(warning))
            .for_each(|warning| slot::log("", warning));
        for name in old.entries.keys().chain(new.entries.keys()) {
            let is_stale = new.entries.get(name).is_some_and(|entry| entry.state() != State::Ready);
            metrics::gauge!("toolgate_api_stale", "api" => name.clone()).set(u8::from(is_stale));
        }
        metrics::gauge!("toolgate_gateway_stale").set(u8::from(new.is_gateway_stale()));
        self.hub.publish(new);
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

/// Whether the files have changed, and are whole.
fn is_due(inputs: &mut Inputs, watcher: &Watcher) -> bool {
    !inputs.paths().any(|path| watcher.is_being_written(path)) && inputs.have_changed()
}

/// If a file changed under a load, it may have read half a file, or some old files and some new.
fn is_torn(inputs: &mut Inputs, watcher: &Watcher) -> bool {
    inputs.paths().any(|path| watcher.is_being_written(path)) || inputs.have_plainly_changed()
}
