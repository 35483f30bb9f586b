//! The hashes of revoked API keys. A revocation is final.
//!
//! They have a file of their own, a hash a line and only ever appended to, so that losing the
//! database cannot bring a key back.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::Store;
use crate::text;

type Hash = [u8; 32];

#[derive(Default)]
pub struct Revocations {
    file: Option<PathBuf>,
    revoked: ArcSwap<HashSet<Hash>>,
    /// Those known to be in the file, and the file's length when that was so.
    saved: Mutex<(HashSet<Hash>, u64)>,
    /// How many the shared store held when it last had all of ours.
    shared: AtomicUsize,
    changes: watch::Sender<()>,
}

/// Who has heard of a revocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Everywhere,
    /// The shared store is down. The other replicas hear when it is back.
    OnlyHere,
}

impl Revocations {
    pub fn open(directory: &Path) -> Result<Self, String> {
        let file = directory.join("revoked-keys");
        let revocations = Self { file: Some(file.clone()), ..Self::default() };
        revocations
            .read()
            .map_err(|error| format!("cannot read {}, so revoked keys would work again: {error}", file.display()))?;
        Ok(revocations)
    }

    pub fn holds(&self, hash: &Hash) -> bool {
        self.revoked.load().contains(hash)
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub(super) fn all(&self) -> Arc<HashSet<Hash>> {
        self.revoked.load_full()
    }

    pub(super) fn are_shared(&self, count: usize) -> bool {
        self.shared.load(Ordering::Relaxed) == count
    }

    pub(super) fn mark_shared(&self, count: usize) {
        self.shared.store(count, Ordering::Relaxed);
    }

    /// They hold at once, and are on disk when this returns without an error. It blocks.
    pub(super) fn add(&self, hashes: impl IntoIterator<Item = Hash>) -> io::Result<()> {
        let (saved, _) = &mut *self.saved.lock();
        let new: Vec<_> = hashes.into_iter().filter(|hash| !saved.contains(hash)).collect();
        self.enforce(&new);
        if let Some(path) = self.file.as_ref().filter(|_| !new.is_empty()) {
            // Each line starts with a break too, in case a crash tore the one before.
            let lines: String = new.iter().map(|hash| format!("\n{}\n", text::hex(hash))).collect();
            let mut file = File::options().create(true).append(true).open(path)?;
            file.write_all(lines.as_bytes())?;
            file.sync_all()?;
            path.parent().map_or(Ok(()), |directory| File::open(directory)?.sync_all())?;
        }
        saved.extend(new);
        Ok(())
    }

    /// Takes in what another process with the same state directory has added.
    pub(super) fn reread(&self) {
        _ = self.read();
    }

    fn read(&self) -> io::Result<()> {
        let (saved, length) = &mut *self.saved.lock();
        let Some(path) = self.file.as_ref().filter(|path| path.metadata().is_ok_and(|file| file.len() != *length))
        else {
            return Ok(());
        };
        let bytes = fs::read(path)?;
        let hashes: Vec<_> =
            String::from_utf8_lossy(&bytes).lines().filter_map(|line| text::from_hex(line.trim())).collect();
        self.enforce(&hashes);
        saved.extend(hashes);
        *length = bytes.len() as u64;
        Ok(())
    }

    fn enforce(&self, hashes: &[Hash]) {
        if !hashes.iter().all(|hash| self.holds(hash)) {
            self.revoked.rcu(|revoked| revoked.iter().chain(hashes).copied().collect::<HashSet<_>>());
            self.changes.send_replace(());
        }
    }
}

impl Store {
    /// Revokes a key for good. It is on disk when this succeeds.
    pub async fn revoke(self: &Arc<Self>, hash: Hash) -> io::Result<Reach> {
        let store = self.clone();
        tokio::task::spawn_blocking(move || store.revocations.add([hash])).await??;
        Ok(match self.shared() {
            Some(shared) if !shared.revoke(&hash).await => Reach::OnlyHere,
            _ => Reach::Everywhere,
        })
    }
}
