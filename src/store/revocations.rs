//! Keeps the hashes of revoked API keys. A revocation is final.
//!
//! The hashes have a file of their own, so that losing the database cannot bring a key back. It has
//! one hash on each line, and is only ever appended to.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::error::OpenError;
use crate::text;

const FILE_NAME: &str = "revoked-keys";

/// The SHA-256 of an API key.
pub type KeyHash = [u8; 32];

/// The set of revoked keys. The default one has no file.
#[derive(Default)]
pub struct Revocations {
    file: Option<PathBuf>,
    revoked: ArcSwap<HashSet<KeyHash>>,
    saved: Mutex<SavedHashes>,
    /// This is set while it cannot even be told whether the file exists.
    is_out_of_reach: AtomicBool,
    /// The number of hashes that the shared store held when it last had all of ours.
    shared_count: AtomicUsize,
    changes: watch::Sender<()>,
}

/// What the file is known to hold.
#[derive(Default)]
struct SavedHashes {
    hashes: HashSet<KeyHash>,
    /// The length of the file when it was last read.
    file_length: u64,
}

impl Revocations {
    /// Reads the revocations in a state directory.
    pub fn open(directory: &Path) -> Result<Self, OpenError> {
        let file = directory.join(FILE_NAME);
        let revocations = Self { file: Some(file.clone()), ..Self::default() };
        match revocations.read_if_changed() {
            Ok(()) => Ok(revocations),
            Err(cause) => Err(OpenError::UnreadableRevocations { file, cause }),
        }
    }

    /// Returns whether the key with this hash is revoked.
    pub fn contains(&self, hash: &KeyHash) -> bool {
        self.revoked.load().contains(hash)
    }

    /// Returns whether the file may hold revocations that could not be read, so that no key can be trusted.
    pub fn is_out_of_reach(&self) -> bool {
        self.is_out_of_reach.load(Ordering::Acquire)
    }

    /// Returns a receiver that is told of each new revocation.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub(super) fn all(&self) -> Arc<HashSet<KeyHash>> {
        self.revoked.load_full()
    }

    pub(super) fn shared_count(&self) -> usize {
        self.shared_count.load(Ordering::Relaxed)
    }

    pub(super) fn set_shared_count(&self, count: usize) {
        self.shared_count.store(count, Ordering::Relaxed);
    }

    /// Revokes keys at once. Their hashes are on disk when this returns without an error. It blocks.
    pub(super) fn add(&self, hashes: impl IntoIterator<Item = KeyHash>) -> io::Result<()> {
        let mut saved = self.saved.lock();
        let unsaved: Vec<_> = hashes.into_iter().filter(|hash| !saved.hashes.contains(hash)).collect();
        if unsaved.is_empty() {
            return Ok(());
        }
        self.enforce(&unsaved);
        if let Some(path) = &self.file {
            append_durably(path, &unsaved)?;
        }
        saved.hashes.extend(unsaved);
        Ok(())
    }

    /// Reads what another process with the same state directory has added.
    pub(super) fn reread(&self) {
        _ = self.read_if_changed();
    }

    fn read_if_changed(&self) -> io::Result<()> {
        let Some(path) = &self.file else {
            return Ok(());
        };
        let mut saved = self.saved.lock();
        match path.metadata() {
            Ok(metadata) if metadata.len() == saved.file_length => {}
            Ok(_) => self.read(path, &mut saved)?,
            // Only a file that is known not to be there means that nothing is revoked.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            Err(error) => {
                self.mark_out_of_reach(path, &error);
                return Ok(());
            }
        }
        self.is_out_of_reach.store(false, Ordering::Release);
        Ok(())
    }

    fn read(&self, path: &Path, saved: &mut SavedHashes) -> io::Result<()> {
        let bytes = fs::read(path)?;
        let content = String::from_utf8_lossy(&bytes);
        let hashes: Vec<_> = content.lines().filter_map(|line| text::from_hex(line.trim())).collect();
        self.enforce(&hashes);
        saved.hashes.extend(hashes);
        saved.file_length = bytes.len() as u64;
        Ok(())
    }

    fn mark_out_of_reach(&self, path: &Path, error: &io::Error) {
        let was_out_of_reach = self.is_out_of_reach.swap(true, Ordering::Release);
        if !was_out_of_reach {
            tracing::error!(
                file = %path.display(),
                %error,
                "the revoked keys are out of reach, so no API key is admitted; give the gateway access, or use another --state-dir"
            );
            self.changes.send_replace(());
        }
    }

    /// Adds hashes to the set that requests are checked against, and tells the subscribers if any is new.
    fn enforce(&self, hashes: &[KeyHash]) {
        if hashes.iter().all(|hash| self.contains(hash)) {
            return;
        }
        self.revoked.rcu(|revoked| revoked.iter().chain(hashes).copied().collect::<HashSet<_>>());
        self.changes.send_replace(());
    }
}

fn append_durably(path: &Path, hashes: &[KeyHash]) -> io::Result<()> {
    // Each line starts with a line break too, in case a crash tore the one before.
    let lines: String = hashes.iter().map(|hash| format!("\n{}\n", text::hex(hash))).collect();
    let mut file = File::options().create(true).append(true).open(path)?;
    file.write_all(lines.as_bytes())?;
    file.sync_all()?;
    if let Some(directory) = path.parent() {
        File::open(directory)?.sync_all()?;
    }
    Ok(())
}
