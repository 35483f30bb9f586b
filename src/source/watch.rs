//! File events. An event only means "scan again": what has changed is decided by comparing content.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use notify::event::{AccessKind, AccessMode};
use notify::{Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::layout::or_current_directory;
use super::writers::Writers;

/// Some file systems send no events, so the files are scanned this often even while they are watched.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// The files are scanned this often if a directory could not be watched.
const UNWATCHED_POLL_INTERVAL: Duration = Duration::from_millis(150);

/// Watches the directories of our files, and knows which files are being written.
pub struct Watcher {
    /// The directories that hold our files.
    parents: WatchSet,
    /// The directories above those, where one may be replaced. They can be busy, so only names are watched.
    ancestors: WatchSet,
    /// The entries of `ancestors` that lead to our files.
    ancestor_entries: BTreeSet<PathBuf>,
    pub writers: Writers,
}

/// Directories that are watched for the same kinds of event.
struct WatchSet {
    /// It is `None` if the system gave us no watcher.
    watcher: Option<RecommendedWatcher>,
    directories: HashMap<PathBuf, DirectoryId>,
    /// Whether every directory that should be watched is.
    is_complete: bool,
}

/// What tells a directory from one that has replaced it. A new one may have the old inode, but not its birth time.
#[derive(Clone, Copy, PartialEq)]
struct DirectoryId {
    inode: u64,
    created_at: Option<SystemTime>,
}

impl Watcher {
    /// Returns a watcher that watches nothing yet. It calls `on_event` on threads of its own.
    pub fn new(on_event: impl Fn(Event) + Clone + Send + 'static) -> Self {
        let names = EventKindMask::CREATE | EventKindMask::REMOVE | EventKindMask::MODIFY_NAME;
        Self {
            parents: WatchSet::new(EventKindMask::ALL, on_event.clone()),
            ancestors: WatchSet::new(names, on_event),
            ancestor_entries: BTreeSet::new(),
            writers: Writers::default(),
        }
    }

    /// Watches these directories and the way to them, and no others.
    pub fn watch(&mut self, directories: &BTreeSet<&Path>) {
        let named: Vec<_> =
            directories.iter().filter_map(|named| std::path::absolute(or_current_directory(named)).ok()).collect();
        let real: BTreeSet<_> = named.iter().filter_map(|directory| fs::canonicalize(directory).ok()).collect();
        let steps: BTreeSet<_> = named.iter().chain(&real).flat_map(|directory| directory.ancestors()).collect();
        self.ancestor_entries = steps.into_iter().filter_map(entry_in_real_parent).collect();
        let ancestors = self.ancestor_entries.iter().filter_map(|entry| entry.parent()).map(Path::to_owned).collect();
        self.ancestors.watch(ancestors);
        let watched_before = self.parents.directories.clone();
        self.parents.watch(real);
        self.writers.forget_events(|file| {
            let directory = file.parent().unwrap_or(file);
            watched_before.get(directory) != self.parents.directories.get(directory)
        });
    }

    /// Takes note of an event, and returns whether it may mean that our files have changed.
    pub fn note_event(&mut self, event: &Event) -> bool {
        // An event without paths may be about anything, as when the system has dropped some.
        if event.paths.is_empty() {
            self.writers.forget_events(|_| true);
            return true;
        }
        let mut is_ours = false;
        for path in &event.paths {
            if path.parent().is_some_and(|parent| self.parents.directories.contains_key(parent)) {
                self.writers.note_event(path, event.kind);
                is_ours = true;
            } else if self.ancestor_entries.contains(path) {
                is_ours = true;
            }
        }
        // A scan opens files too, and must not cause the next.
        let changes_nothing =
            matches!(event.kind, EventKind::Access(AccessKind::Open(_) | AccessKind::Close(AccessMode::Read)));
        is_ours && !changes_nothing
    }

    /// Returns the time after which the files must be scanned even if no event has come.
    pub fn poll_interval(&self) -> Duration {
        if self.parents.is_complete { POLL_INTERVAL } else { UNWATCHED_POLL_INTERVAL }
    }
}

/// Returns the path by which an event names this entry: the links are resolved in all but its last part.
fn entry_in_real_parent(path: &Path) -> Option<PathBuf> {
    let parent = fs::canonicalize(path.parent()?).ok()?;
    Some(parent.join(path.file_name()?))
}

impl WatchSet {
    fn new(kinds: EventKindMask, on_event: impl Fn(Event) + Send + 'static) -> Self {
        let handler = move |event: notify::Result<Event>| on_event(event.unwrap_or_default());
        let watcher = RecommendedWatcher::new(handler, notify::Config::default().with_event_kinds(kinds));
        if let Err(error) = &watcher {
            tracing::warn!(%error, "cannot watch files; polling instead");
        }
        Self { watcher: watcher.ok(), directories: HashMap::new(), is_complete: false }
    }

    fn watch(&mut self, wanted: BTreeSet<PathBuf>) {
        let Some(watcher) = &mut self.watcher else { return };
        self.directories.retain(|directory, id| {
            let is_kept = wanted.contains(directory) && DirectoryId::at(directory) == Some(*id);
            if !is_kept {
                // The watch of a directory that is gone has ended by itself.
                _ = watcher.unwatch(directory);
            }
            is_kept
        });
        let wanted_count = wanted.len();
        for directory in wanted {
            if !self.directories.contains_key(&directory)
                && let Some(id) = DirectoryId::at(&directory)
                && watcher.watch(&directory, RecursiveMode::NonRecursive).is_ok()
            {
                self.directories.insert(directory, id);
            }
        }
        self.is_complete = self.directories.len() == wanted_count;
    }
}

impl DirectoryId {
    fn at(directory: &Path) -> Option<Self> {
        let metadata = fs::metadata(directory).ok()?;
        Some(Self { inode: metadata.ino(), created_at: metadata.created().ok() })
    }
}
