//! What the reloader has a thread do: load a pair, or recall its last good revision, ready to be served.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::slot;
use crate::catalog::Api;
use crate::compile::{Compiler, Job, Loaded, Outcome};
use crate::diagnostic::Code;
use crate::history::{self, Draft, FallbackReason};
use crate::store::Store;
use crate::store::revisions::Packed;

/// Nothing tells what a load that panicked had read, so it is simply tried again.
const RETRY_AFTER_PANIC: Duration = Duration::from_secs(5);

/// Packing and indexing more than this takes long enough to be worth doing after the swap.
const LARGE: usize = 1 << 20;
/// How much less claim on a core a background thread has than a serving one.
const NICENESS: i32 = 10;

pub struct Task {
    pub compiler: Arc<Compiler>,
    /// `None` where no revisions are kept.
    pub store: Option<Arc<Store>>,
    pub job: Job,
    /// Whether nothing of the pair is served yet.
    pub is_first: bool,
}

pub struct Finished {
    pub loaded: Loaded,
    pub revision: Option<Packed>,
    /// For a large spec, what is left to do once it is served.
    pub chores: Option<AfterPublish>,
}

impl Task {
    pub fn load(&self) -> Box<Finished> {
        let load = || {
            let mut loaded = self.compiler.load(self.job.clone());
            let store = self.store.as_ref().filter(|_| self.is_first && !loaded.unreadable.is_empty());
            if let Some(why) = store.and_then(|store| history::lost_file(&store.database, &self.job.pair, &loaded)) {
                loaded.findings.insert(0, slot::lost_file(&why));
            }
            self.finish(loaded)
        };
        catch_unwind(AssertUnwindSafe(load)).unwrap_or_else(|_| {
            let finding = Code::NotASpec
                .says("toolgate failed while compiling it")
                .remedy("this is a bug in toolgate; please report it");
            let loaded =
                Loaded { findings: vec![finding], refresh_every: Some(RETRY_AFTER_PANIC), ..Loaded::default() };
            Box::new(Finished { loaded, revision: None, chores: None })
        })
    }

    pub fn recall(&self, need: FallbackReason) -> Option<Box<Finished>> {
        let database = &self.store.as_ref()?.database;
        let recall = || Some(self.finish(history::recall(&self.compiler, database, &self.job, need)?));
        catch_unwind(AssertUnwindSafe(recall)).ok()?
    }

    fn finish(&self, mut loaded: Loaded) -> Box<Finished> {
        let (mut revision, mut chores) = (None, None);
        if let Outcome::Ready(api) = &loaded.outcome {
            api.warm_up();
            let draft = self.store.clone().map(|store| (Draft::of(&self.job.pair, api, &loaded), store));
            if loaded.files.iter().map(|file| file.bytes.len()).sum::<usize>() > LARGE {
                chores = Some(AfterPublish { draft });
            } else {
                revision = AfterPublish { draft }.run(api);
            }
        }
        loaded.files = Vec::new();
        Box::new(Finished { loaded, revision, chores })
    }
}

/// What no call has to wait for.
pub struct AfterPublish {
    draft: Option<(Draft, Arc<Store>)>,
}

impl AfterPublish {
    pub fn run(self, api: &Api) -> Option<Packed> {
        api.index();
        self.draft.and_then(|(draft, store)| draft.pack(&store.database))
    }
}

/// Runs `work` on a thread of its own. With `gives_way`, calls that are being served come first.
pub fn spawn(gives_way: bool, work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    let run = move || {
        // Only on Linux is this a thread's own, and not the whole process's.
        if gives_way && cfg!(target_os = "linux") {
            _ = rustix::process::nice(NICENESS);
        }
        tidily(work);
    };
    std::thread::Builder::new().name("load".into()).spawn(run).map(drop)
}

/// Long work has freed many megabytes, which the allocator would keep until it is next busy.
pub fn tidily(work: impl FnOnce()) {
    let began = Instant::now();
    work();
    if began.elapsed() > Duration::from_millis(5) {
        mimalloc::collect(true);
    }
}
