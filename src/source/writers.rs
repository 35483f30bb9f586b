//! Knows which files a writer still has open. Half a file can be valid, and lack the very rule that keeps a tool back.
//!
//! File events show every writer, but only from when the watch began. `/proc` shows the earlier ones too, but not those
//! of other users or containers. A file counts as open if either says so. Only Linux has them.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use notify::EventKind;
use notify::event::{AccessKind, AccessMode, ModifyKind};

use super::inputs::Inputs;
use super::open_files::OpenFiles;

/// A write by nobody who is known to have the file open is waited for this long. No close may ever follow it, since
/// setting a file's length or time by its path looks the same.
const UNKNOWN_WRITER_PATIENCE: Duration = Duration::from_secs(5);
/// What `/proc` showed is used for this long, so that the loads of many pairs share one search.
const OPEN_FILES_LIFETIME: Duration = Duration::from_millis(250);
/// A wait is logged once it has lasted this long. An ordinary save is over sooner.
pub const LONG_WAIT: Duration = Duration::from_millis(900);
/// A wait is over if nobody has asked about its file for this long.
const WAIT_LIFETIME: Duration = Duration::from_secs(5);

/// The writers of the files that are watched.
#[derive(Default)]
pub struct Writers {
    /// What the events say of each file, by its real path.
    activity: HashMap<PathBuf, Activity>,
    /// The latest search of `/proc`, and its time.
    open_files: Option<(OpenFiles, Instant)>,
    waits: HashMap<PathBuf, Wait>,
}

#[derive(Default)]
struct Activity {
    /// The opens that no close has followed. An event does not say whether an open is for writing.
    opens: usize,
    /// Whether the file was created or written to since a writer last closed it.
    is_unfinished: bool,
    /// The time of the latest write that no writer's close has followed.
    written_at: Option<Instant>,
}

/// A file that something is waiting to load.
struct Wait {
    began_at: Instant,
    asked_at: Instant,
    is_logged: bool,
}

impl Writers {
    /// Returns the first of the files that a writer has open.
    pub fn open_file_among(&mut self, inputs: &Inputs) -> Option<PathBuf> {
        inputs.named_paths().find(|path| self.must_wait_for(path)).map(Path::to_owned)
    }

    /// Returns whether a writer has the file open, and logs a wait that has become long.
    pub fn must_wait_for(&mut self, path: &Path) -> bool {
        if !self.is_open(path) {
            self.waits.remove(path);
            return false;
        }
        let now = Instant::now();
        let wait = self.waits.entry(path.into()).or_insert(Wait { began_at: now, asked_at: now, is_logged: false });
        wait.asked_at = now;
        if !wait.is_logged && now - wait.began_at >= LONG_WAIT {
            wait.is_logged = true;
            let file = path.display();
            tracing::warn!(%file, "waiting for a file that is still open for writing; it is loaded once it is closed");
        }
        true
    }

    /// Returns whether someone has begun to write the file and still has it open, so that its end may be missing.
    pub fn is_half_written(&self, path: &Path) -> bool {
        self.activity_of(path).is_some_and(Activity::is_half_written)
    }

    fn is_open(&mut self, path: &Path) -> bool {
        let Ok(file) = fs::metadata(path) else { return false };
        if !file.is_file() {
            return false;
        }
        if let Some(activity) = self.activity_of(path)
            && (activity.is_half_written() || activity.was_written_lately())
        {
            return true;
        }
        self.open_files.take_if(|(_, found_at)| found_at.elapsed() > OPEN_FILES_LIFETIME);
        let (open_files, _) = self.open_files.get_or_insert_with(|| (OpenFiles::find(), Instant::now()));
        open_files.contains(&file)
    }

    fn activity_of(&self, path: &Path) -> Option<&Activity> {
        self.activity.get(&fs::canonicalize(path).ok()?)
    }

    /// Forgets what is out of date, so that the next answers are about the files as they are now.
    pub fn refresh(&mut self) {
        self.open_files = None;
        self.activity.retain(|_, activity| activity.opens > 0 || activity.was_written_lately());
        self.waits.retain(|_, wait| wait.asked_at.elapsed() < WAIT_LIFETIME);
    }

    pub(super) fn note_event(&mut self, path: &Path, kind: EventKind) {
        // Only Linux tells when a file is closed.
        if !cfg!(target_os = "linux") {
            return;
        }
        let activity = self.activity.entry(path.into()).or_default();
        match kind {
            EventKind::Access(AccessKind::Open(_)) => activity.opens += 1,
            EventKind::Access(AccessKind::Close(AccessMode::Write)) => {
                *activity = Activity { opens: activity.opens.saturating_sub(1), ..Activity::default() };
                if self.waits.keys().any(|awaited| awaited.file_name() == path.file_name()) {
                    self.open_files = None;
                }
            }
            EventKind::Access(AccessKind::Close(_)) => activity.opens = activity.opens.saturating_sub(1),
            EventKind::Create(_) => *activity = Activity { is_unfinished: true, ..Activity::default() },
            EventKind::Modify(ModifyKind::Data(_)) => {
                activity.is_unfinished = true;
                activity.written_at = Some(Instant::now());
            }
            EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)) => *activity = Activity::default(),
            _ => {}
        }
    }

    /// Forgets what the events said of the files whose closes may have been missed.
    pub(super) fn forget_events(&mut self, is_affected: impl Fn(&Path) -> bool) {
        self.activity.retain(|path, _| !is_affected(path));
    }
}

impl Activity {
    fn is_half_written(&self) -> bool {
        self.is_unfinished && self.opens > 0
    }

    fn was_written_lately(&self) -> bool {
        self.written_at.is_some_and(|written_at| written_at.elapsed() < UNKNOWN_WRITER_PATIENCE)
    }
}

#[cfg(target_os = "linux")]
#[cfg(test)]
mod tests {
    use notify::event::DataChange;

    use super::*;

    const OPEN: EventKind = EventKind::Access(AccessKind::Open(AccessMode::Any));
    const WRITE: EventKind = EventKind::Modify(ModifyKind::Data(DataChange::Any));
    const READER_CLOSES: EventKind = EventKind::Access(AccessKind::Close(AccessMode::Read));
    const WRITER_CLOSES: EventKind = EventKind::Access(AccessKind::Close(AccessMode::Write));

    #[test]
    fn only_a_writer_who_has_the_file_open_is_waited_for_without_end() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let path = fs::canonicalize(file.path()).unwrap();
        for (events, is_open) in [
            (&[OPEN, WRITE][..], true),
            (&[OPEN, WRITE, OPEN, READER_CLOSES], true),
            (&[OPEN, OPEN, WRITE, WRITER_CLOSES], false),
            (&[OPEN], false),
            (&[WRITE], false),
        ] {
            let mut writers = Writers::default();
            for event in events {
                writers.note_event(&path, *event);
            }
            // This is how the events stand after a long silence.
            writers.activity.get_mut(&path).unwrap().written_at = None;
            writers.refresh();
            assert_eq!(writers.must_wait_for(&path), is_open, "{events:?}");
        }
    }
}
