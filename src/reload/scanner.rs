//! Answers the state machine's questions about the disk: which pairs exist, and whose files have changed.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use url::Url;

use super::action::LoadProgress;
use super::event::{DirectoryScan, Event, GatewayChange, LoadResult, LocalChanges, Scan, is_outage};
use crate::source::{Inputs, LONG_WAIT, Layout, Pair, Stamp, Watcher, unreadable_directory};

/// The files that were last read, and the watcher of their directories.
pub struct Scanner {
    pub layout: Layout,
    pub watcher: Watcher,
    /// What the latest reading of gateway.toml read.
    pub gateway_inputs: Inputs,
    pairs: BTreeMap<String, PairFiles>,
    torn: BTreeMap<String, TornLoad>,
}

/// A load that is to be repeated once nobody is writing to its files.
struct TornLoad {
    inputs: Inputs,
    /// The file that is waited for. There is none if the writer has finished already.
    open_file: Option<PathBuf>,
    /// When the wait began, until it has been reported as long.
    unreported_since: Option<Instant>,
}

/// The known files of one pair.
#[derive(Default)]
struct PairFiles {
    /// What the latest finished load read.
    inputs: Inputs,
    /// The stamps that the files had when the latest load began.
    stamps_at_load: Vec<Option<Stamp>>,
}

impl Scanner {
    pub fn new(layout: Layout, watcher: Watcher, gateway_inputs: Inputs) -> Self {
        let mut scanner = Self { layout, watcher, gateway_inputs, pairs: BTreeMap::new(), torn: BTreeMap::new() };
        scanner.update_watches();
        scanner
    }

    /// Compares the disk with what was last read. `running` holds the pairs that are being loaded.
    pub fn scan(&mut self, running: &BTreeMap<String, LoadProgress>) -> Scan {
        self.update_watches();
        let directory = match self.layout.pairs() {
            Ok(pairs) => {
                let changed = self.changed_pairs(&pairs, running);
                Ok(DirectoryScan { pairs, changed })
            }
            Err(error) => Err(unreadable_directory(&self.layout, &error)),
        };
        Scan { poll_interval: self.watcher.poll_interval(), gateway: self.gateway_change(), directory }
    }

    fn update_watches(&mut self) {
        let of_pairs = self.pairs.values().flat_map(|files| files.inputs.paths());
        let of_torn_loads = self.torn.values().flat_map(|load| load.inputs.paths());
        let mut directories: BTreeSet<_> =
            of_pairs.chain(of_torn_loads).chain(self.gateway_inputs.paths()).filter_map(Path::parent).collect();
        if self.layout.gateway_file().is_some() {
            directories.insert(self.layout.directory());
        }
        self.watcher.watch(&directories);
        self.watcher.writers.refresh();
    }

    /// A file that is still open counts too, because what it says so far may take access away.
    fn gateway_change(&mut self) -> GatewayChange {
        if !self.gateway_inputs.have_changed() {
            return GatewayChange::Unchanged;
        }
        let is_missing = self.layout.gateway_file().is_some_and(|file| !file.exists());
        if is_missing { GatewayChange::Missing } else { GatewayChange::Changed }
    }

    fn changed_pairs(
        &mut self,
        pairs: &BTreeMap<String, Pair>,
        running: &BTreeMap<String, LoadProgress>,
    ) -> BTreeSet<String> {
        let mut changed = BTreeSet::new();
        for (name, files) in &mut self.pairs {
            let Some(pair) = pairs.get(name) else { continue };
            let has_changed = match running.get(name) {
                None => {
                    // An edit of another file may have made the one that a torn load waits for needless.
                    let last_read = match self.torn.get_mut(name) {
                        Some(load) => &mut load.inputs,
                        None => &mut files.inputs,
                    };
                    last_read.have_changed_except(|path| self.watcher.writers.must_wait_for(path))
                }
                Some(LoadProgress::Recent) => false,
                Some(LoadProgress::Stalled) => files.stamps(pair) != files.stamps_at_load,
            };
            if has_changed {
                changed.insert(name.clone());
            }
        }
        changed
    }

    /// Remembers how the pair's files stand as a load begins, in case that load stalls.
    pub fn note_load_start(&mut self, pair: &Pair) {
        self.torn.remove(&pair.name);
        let files = self.pairs.entry(pair.name.clone()).or_default();
        files.stamps_at_load = files.stamps(pair);
    }

    /// Returns whether a file is being written, or has changed since `inputs` were read a moment ago.
    pub fn is_torn(&mut self, inputs: &mut Inputs) -> bool {
        self.watcher.writers.open_file_among(inputs).is_some() || inputs.have_changed_by_stamp()
    }

    /// Compares the disk, and the load that has just ended, with what the pair's previous load read.
    pub fn local_changes(&mut self, api: &str, result: &LoadResult) -> LocalChanges {
        let Some(files) = self.pairs.get_mut(api) else { return LocalChanges::default() };
        let was_edited = is_outage(&result.findings) && files.inputs.have_changed();
        LocalChanges { lost_files: files.lost_files(&result.unreadable), was_edited }
    }

    /// Makes `inputs` the files that later scans compare for this pair.
    pub fn track(&mut self, api: String, inputs: Inputs) {
        self.pairs.entry(api).or_default().inputs = inputs;
    }

    /// Keeps the files of a torn load for [`Self::check_writers`].
    pub fn await_writers(&mut self, api: String, inputs: Inputs) {
        let open_file = self.watcher.writers.open_file_among(&inputs);
        self.torn.insert(api, TornLoad { inputs, open_file, unreported_since: Some(Instant::now()) });
    }

    /// Returns an event for each torn load whose wait has ended, or has become long, since the last call.
    pub fn check_writers(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        self.torn.retain(|api, load| match &load.open_file {
            Some(file) if self.watcher.writers.must_wait_for(file) => {
                if load.unreported_since.take_if(|since| since.elapsed() >= LONG_WAIT).is_some() {
                    events.push(Event::WriterIsSlow { api: api.clone(), file: file.clone() });
                }
                true
            }
            _ => {
                events.push(Event::WritersFinished { api: api.clone() });
                false
            }
        });
        events
    }

    pub fn forget(&mut self, api: &str) {
        self.pairs.remove(api);
        self.torn.remove(api);
    }
}

impl PairFiles {
    fn stamps(&self, pair: &Pair) -> Vec<Option<Stamp>> {
        let mut stamps: Vec<_> = self.inputs.paths().map(Stamp::at).collect();
        if let Some(config) = &pair.config {
            stamps.push(Stamp::at(config));
        }
        stamps
    }

    /// Returns those of the unreadable files that the previous load read. A remote file is taken to be one.
    fn lost_files(&self, unreadable: &[(Url, String)]) -> Vec<Url> {
        if unreadable.is_empty() {
            return Vec::new();
        }
        let read_before: HashSet<&Path> = self.inputs.readable_paths().collect();
        let mut lost = Vec::new();
        for (file, _) in unreadable {
            let was_read = match file.to_file_path() {
                Ok(path) => read_before.contains(&*path),
                Err(()) => true,
            };
            if was_read {
                lost.push(file.clone());
            }
        }
        lost
    }
}
