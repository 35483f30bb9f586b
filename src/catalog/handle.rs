//! The pointer to the current catalog, which a reload swaps and every request reads.

use std::sync::Arc;

use arc_swap::ArcSwap;
use tokio::sync::watch;

use super::snapshot::Catalog;

/// Holds the current catalog, and tells its subscribers when there is a new one.
#[derive(Default)]
pub struct CatalogHandle {
    current: ArcSwap<Catalog>,
    changes: watch::Sender<()>,
}

impl CatalogHandle {
    pub fn current(&self) -> Arc<Catalog> {
        self.current.load_full()
    }

    /// Makes `catalog` the current one. It swaps first, so that whoever hears of the change finds the new catalog.
    pub fn publish(&self, catalog: Catalog) {
        self.current.store(catalog.into());
        self.changes.send_replace(());
    }

    /// Returns a receiver that wakes after each swap.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }
}
