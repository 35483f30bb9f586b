//! Keeps the hashes of revoked API keys. A revocation is final.
//!
//! The hashes are in the records, and also in a file of their own, so that losing either cannot bring a key back. While
//! that file, PostgreSQL or Redis may hold a revocation that cannot be read, no key is admitted.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arc_swap::{ArcSwap, ArcSwapOption};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::error::RevocationFileError;
use super::revocation_file::{self, Content};
use crate::text;

pub use super::revocation_file::KeyHash;

const FILE_NAME: &str = "revoked-keys";

/// The set of revoked keys. The default one has no file.
#[derive(Default)]
pub struct Revocations {
    file: Option<PathBuf>,
    revoked: ArcSwap<Revoked>,
    file_state: Mutex<FileState>,
    /// Why the file cannot be trusted, if it cannot.
    file_error: ArcSwapOption<RevocationFileError>,
    /// This is set while PostgreSQL is configured and its revocations have not been read.
    awaits_records: AtomicBool,
    /// This is set while Redis is configured and its revocations have not all been read.
    awaits_shared_store: AtomicBool,
    has_read_shared_store: AtomicBool,
    /// This is set once PostgreSQL is known to have the revocations of Redis, so that nobody need wait for those.
    does_without_shared_store: AtomicBool,
    changes: watch::Sender<()>,
}

/// What requests are checked against.
#[derive(Clone, Default)]
struct Revoked {
    hashes: HashSet<KeyHash>,
    /// Both halves of each of the `hashes`.
    halves: HashSet<Box<[u8]>>,
    /// Every key whose hash begins with one of these is revoked.
    torn_hashes: Vec<String>,
}

/// How the file stands.
#[derive(Default)]
struct FileState {
    saved: HashSet<KeyHash>,
    /// The version of the file that was last read without an error.
    version: Option<FileVersion>,
    /// Whether the last write failed, so that what it left in the file may not be on the disk.
    has_failed_write: bool,
}

/// The metadata that changes when a file is written or replaced.
#[derive(PartialEq)]
struct FileVersion {
    inode: u64,
    length: u64,
    changed_at: (i64, i64),
}

impl Revocations {
    /// Reads the revocations in a state directory. [`Self::file_error`] says whether that worked.
    pub fn open(directory: &Path) -> Self {
        let revocations = Self { file: Some(directory.join(FILE_NAME)), ..Self::default() };
        revocations.read_if_changed();
        revocations
    }

    /// Returns whether the key with this hash is revoked.
    pub fn contains(&self, hash: &KeyHash) -> bool {
        let revoked = self.revoked.load();
        revoked.hashes.contains(hash) || revoked.torn_hashes.iter().any(|start| text::hex(hash).starts_with(start))
    }

    /// Returns whether a revoked hash has half of this one. The hashes of two keys never do, so that one is this one
    /// with damage that no checksum showed.
    pub fn contains_half_of(&self, hash: &KeyHash) -> bool {
        let revoked = self.revoked.load();
        halves(hash).any(|half| revoked.halves.contains(half))
    }

    /// Returns whether there may be revocations that could not be read, so that no key can be trusted.
    pub fn is_out_of_reach(&self) -> bool {
        self.awaits_records() || self.awaits_shared_store() || self.file_error.load().is_some()
    }

    /// Returns why the file cannot be trusted, if it cannot.
    pub fn file_error(&self) -> Option<Arc<RevocationFileError>> {
        self.file_error.load_full()
    }

    /// Returns whether PostgreSQL is configured and its revocations have not been read.
    pub fn awaits_records(&self) -> bool {
        self.awaits_records.load(Ordering::Acquire)
    }

    /// Returns whether Redis may have revocations that have not been read.
    pub fn awaits_shared_store(&self) -> bool {
        self.awaits_shared_store.load(Ordering::Acquire) && self.needs_shared_store()
    }

    /// Returns a receiver that is told whenever a key may have stopped working.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub(super) fn set_awaits_records(&self, awaits: bool) {
        if self.awaits_records.swap(awaits, Ordering::AcqRel) != awaits {
            self.changes.send_replace(());
        }
    }

    pub(super) fn has_read_shared_store(&self) -> bool {
        self.has_read_shared_store.load(Ordering::Acquire)
    }

    pub(super) fn needs_shared_store(&self) -> bool {
        !self.does_without_shared_store.load(Ordering::Acquire)
    }

    pub(super) fn do_without_shared_store(&self) {
        self.does_without_shared_store.store(true, Ordering::Release);
    }

    pub(super) fn set_awaits_shared_store(&self, awaits: bool) {
        self.has_read_shared_store.store(!awaits, Ordering::Release);
        if self.awaits_shared_store.swap(awaits, Ordering::AcqRel) != awaits {
            self.changes.send_replace(());
        }
    }

    pub(super) fn has_file(&self) -> bool {
        self.file.is_some()
    }

    pub(super) fn count(&self) -> usize {
        self.revoked.load().hashes.len()
    }

    pub(super) fn has_torn_hashes(&self) -> bool {
        !self.revoked.load().torn_hashes.is_empty()
    }

    pub(super) fn all(&self) -> HashSet<KeyHash> {
        self.revoked.load().hashes.clone()
    }

    pub(super) fn all_in_hex(&self) -> Vec<String> {
        self.revoked.load().hashes.iter().map(|hash| text::hex(hash)).collect()
    }

    /// Revokes keys in this process, at once. The next [`Self::save`] writes them.
    pub fn enforce(&self, hashes: &HashSet<KeyHash>) {
        if hashes.is_subset(&self.revoked.load().hashes) {
            return;
        }
        self.revoked.rcu(|old| {
            let mut new = Revoked::clone(old);
            new.hashes.extend(hashes);
            new.halves.extend(hashes.iter().flat_map(halves).map(Box::from));
            new
        });
        self.changes.send_replace(());
    }

    /// Writes each revocation that the file lacks, and logs the start and the end of a series of failures. It blocks.
    pub(super) fn save(&self) -> io::Result<()> {
        let Some(path) = &self.file else { return Ok(()) };
        let mut state = self.file_state.lock();
        let revoked = self.revoked.load_full();
        // Whatever is saved is also revoked.
        if revoked.hashes.len() == state.saved.len() {
            return Ok(());
        }
        let unsaved = &revoked.hashes - &state.saved;
        let outcome = revocation_file::append(path, &unsaved);
        let had_failed = std::mem::replace(&mut state.has_failed_write, outcome.is_err());
        match &outcome {
            Ok(()) => {
                state.saved.extend(unsaved);
                if had_failed {
                    tracing::info!("the revocations that could not be saved are saved now");
                }
            }
            Err(_) if had_failed => {}
            Err(error) => tracing::error!(
                file = %path.display(),
                %error,
                "cannot save a revocation; it holds in this process, and saving is tried again each second"
            ),
        }
        outcome
    }

    /// Takes in what has become of the file: another process may have added to it, damaged it or repaired it. It blocks.
    pub(super) fn read_if_changed(&self) {
        let Some(path) = &self.file else { return };
        let mut state = self.file_state.lock();
        let outcome = self.read(path, &mut state);
        if outcome.is_err() {
            state.version = None;
        }
        self.set_file_error(outcome.err());
    }

    fn read(&self, path: &Path, state: &mut FileState) -> Result<(), RevocationFileError> {
        let unreadable = |cause| RevocationFileError::Unreadable { file: path.into(), cause };
        let metadata = metadata_if_present(path).map_err(unreadable)?;
        let version = metadata.as_ref().map(FileVersion::of);
        if version.is_some() && version == state.version {
            return Ok(());
        }
        let bytes = match metadata {
            Some(metadata) if metadata.len() > 0 || metadata.is_dir() => fs::read(path).map_err(unreadable)?,
            _ => Vec::new(),
        };
        let Content { hashes, torn_hashes, damaged_line } = revocation_file::parse(&bytes);
        self.enforce(&hashes);
        self.set_torn_hashes(path, &torn_hashes);
        if !state.has_failed_write {
            state.saved = hashes;
        }
        state.version = version;
        match damaged_line {
            Some(line) => Err(RevocationFileError::Damaged { file: path.into(), line }),
            None => Ok(()),
        }
    }

    fn set_torn_hashes(&self, path: &Path, torn_hashes: &[String]) {
        if self.revoked.load().torn_hashes == torn_hashes {
            return;
        }
        for start in torn_hashes {
            tracing::warn!(
                file = %path.display(),
                "a revocation was cut short, so every key whose hash begins with `{start}` is refused; \
                 complete that line or delete it"
            );
        }
        self.revoked.rcu(|old| Revoked { torn_hashes: torn_hashes.to_vec(), ..Revoked::clone(old) });
        self.changes.send_replace(());
    }

    /// Keeps the outcome of a reading, and reports it if it differs from the last.
    fn set_file_error(&self, error: Option<RevocationFileError>) {
        let message = error.as_ref().map(ToString::to_string);
        let previous = self.file_error.swap(error.map(Arc::new));
        if previous.as_ref().map(ToString::to_string) == message {
            return;
        }
        match message {
            Some(message) => tracing::error!("{message}"),
            None => tracing::info!("the revoked keys can be read again"),
        }
        self.changes.send_replace(());
    }
}

impl FileVersion {
    fn of(file: &Metadata) -> Self {
        Self { inode: file.ino(), length: file.len(), changed_at: (file.ctime(), file.ctime_nsec()) }
    }
}

/// Returns `None` only for a file that is known not to be there. One behind a dangling link may be on a disk that is
/// not mounted.
fn metadata_if_present(path: &Path) -> io::Result<Option<Metadata>> {
    match path.metadata() {
        Ok(metadata) => Ok(Some(metadata)),
        Err(error) if path.ancestors().any(is_dangling_link) => Err(error),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}

fn is_dangling_link(path: &Path) -> bool {
    path.is_symlink() && !path.exists()
}

fn halves(hash: &KeyHash) -> impl Iterator<Item = &[u8]> {
    hash.chunks(hash.len() / 2)
}
