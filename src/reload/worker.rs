//! What runs on the threads that the driver starts: loading a pair, or its last good revision, ready to be served.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::after_publish::AfterPublish;
use super::event::{LoadOutcome, LoadResult, lost_file_error, panic_error};
use crate::catalog::Api;
use crate::compile::{CompileOutcome, Compiler, Job, Loaded, LoadedGateway};
use crate::config::Files;
use crate::diagnostic::Code;
use crate::history::{self, FallbackReason, UnpackedRevision};
use crate::source::{Inputs, Pair};
use crate::store::Store;
use crate::store::revisions::PackedRevision;

/// Nothing tells what a load that panicked had read, so it is simply tried again after this time.
const RETRY_AFTER_PANIC: Duration = Duration::from_secs(5);
/// Packing and indexing more bytes than this takes long enough to be worth doing after the swap.
const LARGE_API_BYTES: usize = 1 << 20;
/// A background thread has this much less claim on a core than a serving one.
const NICENESS: i32 = 10;
/// Work that takes longer than this is taken to have freed much memory.
const LONG_WORK: Duration = Duration::from_millis(5);

/// What a thread needs in order to load.
#[derive(Clone)]
pub struct Worker {
    pub compiler: Arc<Compiler>,
    /// It is `None` where no revisions are kept.
    pub store: Option<Arc<Store>>,
}

impl Worker {
    /// Loads a pair. `is_first` says that nothing of it is served yet. A panic becomes a finding.
    pub fn load(&self, job: Job, is_first: bool) -> LoadResult {
        match catch_unwind(AssertUnwindSafe(|| self.load_or_panic(job, is_first))) {
            Ok(result) => result,
            Err(_) => {
                let finding = panic_error(Code::NotASpec);
                LoadResult { findings: vec![finding], refresh_every: Some(RETRY_AFTER_PANIC), ..LoadResult::default() }
            }
        }
    }

    fn load_or_panic(&self, job: Job, is_first: bool) -> LoadResult {
        let pair = job.pair.clone();
        let mut loaded = self.compiler.load(job);
        // After a restart, only the store knows which files the spec used to have.
        if is_first
            && let Some(store) = &self.store
            && let Some(reason) = history::lost_file(&store.database, &pair, &loaded)
        {
            let finding = lost_file_error(reason);
            loaded.findings.insert(0, finding);
        }
        self.prepare_to_serve(&pair, loaded)
    }

    /// Loads the pair's last good revision, if there is one that can be served.
    pub fn load_fallback(&self, job: &Job, reason: FallbackReason) -> Option<LoadResult> {
        let store = self.store.as_ref()?;
        let result = catch_unwind(AssertUnwindSafe(|| {
            let loaded = history::load_fallback(&self.compiler, &store.database, job, reason)?;
            Some(self.prepare_to_serve(&job.pair, loaded))
        }));
        result.unwrap_or(None)
    }

    /// Loads gateway.toml. A panic becomes a finding, which stands until that file changes.
    pub fn load_gateway(&self, file: Option<&Path>) -> LoadedGateway {
        if let Ok(loaded) = catch_unwind(AssertUnwindSafe(|| self.compiler.load_gateway(file))) {
            return loaded;
        }
        let mut inputs = Inputs::default();
        if let Some(file) = file {
            _ = inputs.read(file);
        }
        LoadedGateway { gateway: None, findings: vec![panic_error(Code::BadValue)], inputs }
    }

    /// Indexes and packs an API that is served. A panic costs only its revision.
    pub fn after_publish(&self, work: AfterPublish) -> Option<PackedRevision> {
        catch_unwind(AssertUnwindSafe(|| work.run(self.store.as_deref()))).unwrap_or(None)
    }

    /// Warms the API up. A small one is also indexed and packed now, and a large one after it is published.
    fn prepare_to_serve(&self, pair: &Pair, loaded: Loaded) -> LoadResult {
        let is_large = loaded.files.iter().map(|file| file.bytes.len()).sum::<usize>() > LARGE_API_BYTES;
        let revision = if self.store.is_some() { UnpackedRevision::of(pair, &loaded).map(Box::new) } else { None };
        let Loaded { outcome, findings, inputs, copies, refresh_every, unreadable, .. } = loaded;
        let mut result = LoadResult { findings, inputs, copies, refresh_every, unreadable, ..LoadResult::default() };
        match outcome {
            CompileOutcome::Failed | CompileOutcome::Described(_) => result.outcome = LoadOutcome::Failed,
            CompileOutcome::Unchanged => result.outcome = LoadOutcome::Unchanged,
            CompileOutcome::Ready(api) => {
                let api = Arc::<Api>::from(api);
                api.warm_up();
                result.outcome = LoadOutcome::Ready(api.clone());
                let work = AfterPublish { api, revision };
                if is_large {
                    result.after_publish = Some(work);
                } else {
                    result.revision = work.run(self.store.as_deref());
                }
            }
        }
        result
    }
}

/// Whether a thread gives way to the calls that are being served.
#[derive(Clone, Copy, PartialEq)]
pub enum Priority {
    Normal,
    Background,
}

/// Runs `work` on a thread of its own. A failure to start one is logged.
pub fn spawn(priority: Priority, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let spawned = std::thread::Builder::new().name("load".into()).spawn(move || {
        // Only on Linux is niceness a thread's own, and not the whole process's.
        if priority == Priority::Background && cfg!(target_os = "linux") {
            _ = rustix::process::nice(NICENESS);
        }
        run_then_trim_heap(work);
    });
    if let Err(error) = &spawned {
        tracing::error!(%error, "cannot start a thread to load with");
    }
    spawned.map(drop)
}

/// Runs `work`, and trims the heap if it took long.
///
/// Long work has freed many megabytes, which the allocator would keep until it is next busy.
pub fn run_then_trim_heap(work: impl FnOnce()) {
    let started_at = Instant::now();
    work();
    if started_at.elapsed() > LONG_WORK {
        trim_heap();
    }
}

/// Gives the memory that has been freed back to the system.
pub fn trim_heap() {
    mimalloc::collect(true);
}
