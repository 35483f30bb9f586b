//! What outlives the process: an SQLite file in the state directory, and Redis or Valkey for what
//! replicas must agree on.
//!
//! No request waits for the disk. A store that fails is reported, and serving goes on.

mod counter_table;
mod counters;
mod database;
pub mod feedback;
pub mod revisions;
mod revocations;
mod shared_store;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use counters::{Charge, Counters, Exhausted};
pub use database::Database;
pub use feedback::Feedback;
pub use revocations::{Reach, Revocations};
pub use shared_store::SharedStore;

/// A kill loses no more than this of the counters.
const SAVE_EVERY: Duration = Duration::from_secs(1);

pub struct Store {
    pub database: Database,
    pub counters: Counters,
    pub revocations: Revocations,
    shared: std::sync::OnceLock<Arc<SharedStore>>,
}

impl Store {
    /// Keeps nothing beyond the process.
    pub fn in_memory() -> Arc<Self> {
        Self::with(Database::in_memory(), Revocations::default()).kept_up()
    }

    /// The error is for state that must not be used or ignored, such as a newer release's.
    pub fn open(directory: &Path) -> Result<Arc<Self>, String> {
        let database = Database::open(directory)?;
        let store = Self::with(database, Revocations::open(directory)?);
        store.database.report("load the counters", store.counters.load(&store.database));
        Ok(store.kept_up())
    }

    /// Saving also forgets idle counters, so a store in memory needs it too.
    fn kept_up(self: Arc<Self>) -> Arc<Self> {
        let keeper = Arc::downgrade(&self);
        std::thread::spawn(move || {
            while keeper.upgrade().map(|store| store.save()).is_some() {
                std::thread::sleep(SAVE_EVERY);
            }
        });
        self
    }

    fn with(database: Database, revocations: Revocations) -> Arc<Self> {
        Arc::new(Self { database, counters: Counters::default(), revocations, shared: Default::default() })
    }

    /// From now on, counters and revocations are shared with the other replicas.
    pub async fn share_through(self: &Arc<Self>, client: redis::Client) {
        let shared = self.shared.get_or_init(|| SharedStore::new(client, self.database.replica_id()).into());
        shared.clone().stay_connected(self.clone()).await;
    }

    pub fn shared(&self) -> Option<&SharedStore> {
        self.shared.get().map(|shared| &**shared)
    }

    /// Writes the counters that have changed, and forgets those that have run out. It blocks.
    pub fn save(&self) {
        self.database.report("save the counters", self.counters.save(&self.database));
        self.revocations.reread();
    }
}
