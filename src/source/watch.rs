//! File events. An event only means "look again": what changed is decided by comparing content.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use notify::event::{AccessKind, ModifyKind};
use notify::{Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::layout::or_here;

/// A writer that keeps a file open is waited for until it has been silent this long.
const WRITER_PATIENCE: Duration = Duration::from_secs(5);

pub struct Watcher {
    /// The directories that hold our files.
    holders: Watched,
    /// The directories above those, where one may be replaced. They can be busy, so only names are watched.
    ancestors: Watched,
    /// Entries of `ancestors` that lead to our files.
    on_the_way: BTreeSet<PathBuf>,
    /// Files that were written to and not yet closed.
    open_for_writing: HashMap<PathBuf, Instant>,
}

struct Watched {
    watcher: Option<RecommendedWatcher>,
    /// A directory that was made anew may have the inode of the old one, but not its birth time.
    directories: HashMap<PathBuf, (u64, Option<SystemTime>)>,
    is_complete: bool,
}

impl Watcher {
    pub fn new(on_event: impl Fn(Event) + Clone + Send + 'static) -> Self {
        let watched = |kinds| {
            let on_event = on_event.clone();
            let handler = move |event: notify::Result<Event>| on_event(event.unwrap_or_default());
            let watcher = RecommendedWatcher::new(handler, notify::Config::default().with_event_kinds(kinds));
            let watcher =
                watcher.inspect_err(|error| tracing::warn!(%error, "cannot watch files; polling instead")).ok();
            Watched { watcher, directories: HashMap::new(), is_complete: false }
        };
        Self {
            holders: watched(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE),
            ancestors: watched(EventKindMask::CREATE | EventKindMask::REMOVE | EventKindMask::MODIFY_NAME),
            on_the_way: BTreeSet::new(),
            open_for_writing: HashMap::new(),
        }
    }

    /// Watches these directories and the way to them. Returns whether any is newly watched.
    pub fn cover<'a>(&mut self, directories: impl Iterator<Item = &'a Path>) -> bool {
        let named: BTreeSet<_> = directories.collect();
        let named: Vec<_> =
            named.into_iter().filter_map(|directory| std::path::absolute(or_here(directory)).ok()).collect();
        let holders: BTreeSet<_> = named.iter().filter_map(|directory| fs::canonicalize(directory).ok()).collect();
        let steps: BTreeSet<_> = named.iter().chain(&holders).flat_map(|directory| directory.ancestors()).collect();
        self.on_the_way = steps
            .into_iter()
            .filter_map(|step| Some(fs::canonicalize(step.parent()?).ok()?.join(step.file_name()?)))
            .collect();
        let ancestors = self.on_the_way.iter().filter_map(|step| step.parent()).map(Path::to_owned).collect();
        self.ancestors.cover(ancestors) | self.holders.cover(holders)
    }

    /// Takes note of an event, and returns whether it may concern our files.
    pub fn concerns_us(&mut self, event: &Event) -> bool {
        let is_held =
            |path: &PathBuf| path.parent().is_some_and(|parent| self.holders.directories.contains_key(parent));
        for path in event.paths.iter().filter(|path| is_held(path)) {
            match event.kind {
                // Only Linux also tells when the file is closed.
                EventKind::Modify(ModifyKind::Data(_)) if cfg!(target_os = "linux") => {
                    _ = self.open_for_writing.insert(path.clone(), Instant::now())
                }
                EventKind::Access(AccessKind::Close(_))
                | EventKind::Remove(_)
                | EventKind::Modify(ModifyKind::Name(_)) => _ = self.open_for_writing.remove(path),
                _ => {}
            }
        }
        event.paths.is_empty() || event.paths.iter().any(|path| is_held(path) || self.on_the_way.contains(path))
    }

    /// Half a file can be valid, and lack the very rule that keeps a tool back.
    pub fn is_being_written(&self, path: &Path) -> bool {
        self.open_for_writing.get(path).is_some_and(|since| since.elapsed() < WRITER_PATIENCE)
    }

    pub fn forget_silent_writers(&mut self) {
        self.open_for_writing.retain(|_, since| since.elapsed() < WRITER_PATIENCE);
    }

    /// Some file systems send no events, so polling never stops. Where watching failed, it is quick.
    pub fn poll_interval(&self) -> Duration {
        Duration::from_millis(if self.holders.is_complete { 1000 } else { 150 })
    }
}

impl Watched {
    fn cover(&mut self, wanted: BTreeSet<PathBuf>) -> bool {
        let Some(watcher) = &mut self.watcher else { return false };
        let identity = |directory: &Path| fs::metadata(directory).ok().map(|found| (found.ino(), found.created().ok()));
        self.directories.retain(|directory, known| {
            let is_kept = wanted.contains(directory) && identity(directory) == Some(*known);
            if !is_kept {
                // The watch of a directory that is gone has ended by itself.
                _ = watcher.unwatch(directory);
            }
            is_kept
        });
        let (kept, count) = (self.directories.len(), wanted.len());
        for directory in wanted {
            if !self.directories.contains_key(&directory)
                && let Some(identity) = identity(&directory)
                && watcher.watch(&directory, RecursiveMode::NonRecursive).is_ok()
            {
                self.directories.insert(directory, identity);
            }
        }
        self.is_complete = self.directories.len() == count;
        self.directories.len() > kept
    }
}
