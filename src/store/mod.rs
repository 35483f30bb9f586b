//! The store keeps what outlives the process: an SQLite file in the state directory, and Redis or
//! Valkey for what replicas must agree on.
//!
//! No request waits for the disk. A store that fails is reported, and serving goes on.

mod approval_table;
mod approvals;
mod counter_table;
mod counters;
mod database;
mod error;
pub mod feedback;
mod link_secret;
mod replication;
pub mod revisions;
mod revocation_file;
mod revocations;
mod shared_store;

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

pub use approval_table::APPROVAL_LIFETIME;
use approval_table::ApprovalAction;
use approvals::Approvals;
pub use approvals::{ApprovalError, ApprovalId};
pub use counter_table::{Charge, Exhausted};
use counters::Counters;
pub use database::Database;
pub use error::{OpenError, RevocationFileError};
pub use feedback::Feedback;
use feedback::StoredFeedback;
use link_secret::LinkSecret;
use replication::Replication;
use revocations::KeyHash;
pub use revocations::Revocations;
pub use shared_store::SharedStore;

/// The counters are saved this often, so a process that is killed loses no more than this of them.
const SAVE_INTERVAL: Duration = Duration::from_secs(1);

/// All the state that a gateway keeps.
pub struct Store {
    pub database: Database,
    approvals: Approvals,
    counters: Arc<Counters>,
    pub revocations: Arc<Revocations>,
    pub link_secret: Arc<LinkSecret>,
    shared: OnceLock<Arc<SharedStore>>,
}

/// What has become of a revocation, which in any case holds in this process.
pub struct RevocationOutcome {
    /// The error says why a restart of this process would forget it. Saving is tried again each second.
    pub saved: io::Result<()>,
    pub reach: RevocationReach,
}

/// The replicas that know of a revocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RevocationReach {
    Everywhere,
    /// The shared store is down. The other replicas hear of the revocation when it is back.
    OnlyHere,
}

impl Store {
    /// Returns a store that keeps nothing beyond the process.
    pub fn in_memory() -> Arc<Self> {
        Self::start(Database::in_memory(), Counters::default(), Revocations::default(), LinkSecret::random())
    }

    /// Returns the store of a command that makes one call. The next command must open its links, so it makes no secret
    /// for them. Its user can read the API's credential, and so gains nothing by forging one.
    pub fn for_one_call() -> Arc<Self> {
        Self::start(Database::in_memory(), Counters::default(), Revocations::default(), LinkSecret::none())
    }

    /// Opens the store in a state directory.
    ///
    /// It fails only for state that must be neither used nor ignored, such as a newer release's.
    pub fn open(directory: &Path) -> Result<Arc<Self>, OpenError> {
        let database = Database::open(directory)?;
        let revocations = Revocations::open(directory);
        let counters = Counters::default();
        database.log_outcome("load the counters", counters.load(&database));
        Ok(Self::start(database, counters, revocations, LinkSecret::random()))
    }

    /// Starts the thread that saves the store. Saving also forgets idle counters, so a store in memory needs it too.
    fn start(database: Database, counters: Counters, revocations: Revocations, link_secret: LinkSecret) -> Arc<Self> {
        let store = Arc::new(Self {
            database,
            approvals: Approvals::default(),
            counters: Arc::new(counters),
            revocations: Arc::new(revocations),
            link_secret: Arc::new(link_secret),
            shared: OnceLock::new(),
        });
        let weak_store = Arc::downgrade(&store);
        std::thread::spawn(move || save_until_dropped(&weak_store));
        store
    }

    /// Shares counters, approvals, revocations and the secret of links with the other replicas from now on.
    ///
    /// It returns after the first attempt to connect, and goes on trying in the background. No key is admitted until
    /// the revocations there have been read.
    pub async fn share_through(&self, client: redis::Client) {
        let shared = self.shared.get_or_init(|| Arc::new(SharedStore::new(self.database.replica_id())));
        let replication = Replication {
            client,
            shared: shared.clone(),
            counters: self.counters.clone(),
            revocations: self.revocations.clone(),
            link_secret: self.link_secret.clone(),
            exchanged_count: AtomicUsize::new(0),
            is_damaged: AtomicBool::new(false),
        };
        replication.start().await;
    }

    /// Counts one call against each of `charges`, or against none if one has no room.
    pub async fn spend(&self, charges: &[Charge]) -> Result<(), Exhausted> {
        self.counters.spend(charges, self.shared()).await
    }

    /// Returns how many calls the counter with this key holds now.
    pub async fn spent(&self, key: u64) -> u64 {
        self.counters.spent(key, self.shared()).await
    }

    /// Opens an approval, which can be used once within [`APPROVAL_LIFETIME`].
    pub async fn open_approval(&self) -> Result<ApprovalId, ApprovalError> {
        self.approvals.open(self.shared()).await
    }

    /// Checks that an approval is open, and leaves it so.
    pub async fn check_approval(&self, id: ApprovalId) -> Result<(), ApprovalError> {
        self.approvals.apply_if_open(ApprovalAction::Check, id, self.shared()).await
    }

    /// Uses an approval up. Of all the calls on all replicas that try this, one succeeds.
    pub async fn use_approval(&self, id: ApprovalId) -> Result<(), ApprovalError> {
        self.approvals.apply_if_open(ApprovalAction::Close, id, self.shared()).await
    }

    /// Returns the shared store if one is configured, whether or not it is up.
    pub fn shared(&self) -> Option<&SharedStore> {
        self.shared.get().map(Arc::as_ref)
    }

    /// Writes the counters that have changed, forgets those that have run out, and brings the revocations in
    /// step with their file. It blocks.
    pub fn save(&self) {
        self.revocations.read_if_changed();
        // A failure is logged, and the next call tries again.
        _ = self.revocations.save();
        self.database.log_outcome("save the counters", self.counters.save(&self.database));
    }

    /// Revokes a key for good. It tells both the disk and the shared store, even if one of them fails.
    pub async fn revoke(&self, hash: KeyHash) -> RevocationOutcome {
        self.revocations.enforce(&HashSet::from([hash]));
        let mut reach = RevocationReach::Everywhere;
        if let Some(shared) = self.shared()
            && !shared.revoke(&hash).await
        {
            reach = RevocationReach::OnlyHere;
        }
        let is_in_shared_store = self.shared().is_some() && reach == RevocationReach::Everywhere;
        if !self.revocations.has_file() && !is_in_shared_store {
            let saved = Err(io::Error::other("the gateway has no state directory; give it one with --state-dir"));
            return RevocationOutcome { saved, reach };
        }
        let revocations = self.revocations.clone();
        let saving = tokio::task::spawn_blocking(move || revocations.save());
        RevocationOutcome { saved: saving.await.unwrap_or_else(|error| Err(error.into())), reach }
    }

    /// Returns the feedback whose id is below `id`, the latest first. It blocks.
    pub fn feedback_before(&self, id: i64) -> rusqlite::Result<Vec<StoredFeedback>> {
        feedback::before(&self.database, id)
    }

    /// Stores feedback on a thread that may block, and returns whether it was stored.
    pub async fn add_feedback(self: &Arc<Self>, feedback: Feedback) -> bool {
        let store = self.clone();
        let task = tokio::task::spawn_blocking(move || {
            let outcome = feedback::insert(&store.database, &feedback);
            store.database.log_outcome("store feedback", outcome).is_some()
        });
        task.await.unwrap_or(false)
    }
}

fn save_until_dropped(weak_store: &Weak<Store>) {
    while let Some(store) = weak_store.upgrade() {
        store.save();
        // This thread must not keep the store alive while it sleeps.
        drop(store);
        std::thread::sleep(SAVE_INTERVAL);
    }
}
