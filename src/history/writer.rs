//! Writes revisions to the store on a thread of their own, so that a slow database holds up no reload.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::time::Duration;

use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::store::Database;
use crate::store::revisions::PackedRevision;

/// A reload waits this long for its revisions to be stored, so that what is served can as a rule be looked up.
const MAX_WAIT: Duration = Duration::from_secs(1);
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// Gathers the changes of a reload, and hands them to the thread that writes them.
pub struct RevisionWriter {
    jobs: Sender<Job>,
    /// It has a token out for each job that has not been tried yet.
    untried: TaskTracker,
    revisions: Vec<(String, PackedRevision)>,
    has_removals: bool,
    /// This is disconnected once the last job has been tried.
    last_job: Option<Receiver<()>>,
}

struct Job {
    revisions: Vec<(String, PackedRevision)>,
    /// The names of all pairs, if any may have been removed.
    pair_names: Option<HashSet<String>>,
    keep: u32,
    waiters: Waiters,
}

/// Those who wait for a job. Dropping this tells them that it has been tried.
struct Waiters {
    _reload: Sender<()>,
    _shutdown: TaskTrackerToken,
}

/// The changes that the store has not taken yet.
#[derive(Default)]
struct Unwritten {
    /// The new revisions of each API, the oldest first.
    revisions: BTreeMap<String, VecDeque<PackedRevision>>,
    pair_names: Option<HashSet<String>>,
    keep: u32,
}

impl RevisionWriter {
    pub fn start(database: Arc<Database>, untried: TaskTracker) -> Self {
        let (sender, jobs) = mpsc::channel();
        let thread = std::thread::Builder::new().name("revisions".into());
        thread.spawn(move || write_jobs(&database, &jobs)).expect("a thread can be started");
        Self { jobs: sender, untried, revisions: Vec::new(), has_removals: false, last_job: None }
    }

    pub fn push(&mut self, api: String, revision: PackedRevision) {
        self.revisions.push((api, revision));
    }

    /// Notes that the store may have a current revision of a pair that no longer exists.
    pub fn note_removal(&mut self) {
        self.has_removals = true;
    }

    /// Has the changes written, and the latest `keep` revisions of each API kept. What fails is tried again.
    pub fn store<'a>(&mut self, keep: u32, pair_names: impl Iterator<Item = &'a String>) {
        if !self.has_removals && self.revisions.is_empty() {
            return;
        }
        // A store that is still busy with an earlier job is slow, and is not waited for again.
        let is_behind = self.last_job.as_ref().is_some_and(|job| job.try_recv() != Err(TryRecvError::Disconnected));
        let pair_names = if self.has_removals { Some(pair_names.cloned().collect()) } else { None };
        self.has_removals = false;
        let (reload, tried) = mpsc::channel();
        let waiters = Waiters { _reload: reload, _shutdown: self.untried.token() };
        let revisions = std::mem::take(&mut self.revisions);
        _ = self.jobs.send(Job { revisions, pair_names, keep, waiters });
        if !is_behind {
            _ = tried.recv_timeout(MAX_WAIT);
        }
        self.last_job = Some(tried);
    }
}

fn write_jobs(database: &Database, jobs: &Receiver<Job>) {
    let mut unwritten = Unwritten::default();
    loop {
        let first = match jobs.recv_timeout(RETRY_INTERVAL) {
            Ok(job) => Some(job),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        let mut waiters = Vec::new();
        for job in first.into_iter().chain(jobs.try_iter()) {
            unwritten.add(job.revisions, job.pair_names, job.keep);
            waiters.push(job.waiters);
        }
        unwritten.write(database);
    }
}

impl Unwritten {
    fn add(&mut self, revisions: Vec<(String, PackedRevision)>, pair_names: Option<HashSet<String>>, keep: u32) {
        self.keep = keep;
        for (api, revision) in revisions {
            // The pair may be newer than the list of names that still waits.
            if let Some(earlier_names) = &mut self.pair_names {
                earlier_names.insert(api.clone());
            }
            let waiting = self.revisions.entry(api).or_default();
            waiting.push_back(revision);
            waiting.drain(..waiting.len().saturating_sub(keep as usize));
        }
        if pair_names.is_some() {
            self.pair_names = pair_names;
        }
    }

    fn write(&mut self, database: &Database) {
        if self.pair_names.is_none() && self.revisions.is_empty() {
            return;
        }
        let outcome = database.record_revisions(self.revisions.values().flatten(), self.keep, self.pair_names.as_ref());
        if database.log_outcome("store revisions", outcome).is_some() {
            *self = Self::default();
        }
    }
}
