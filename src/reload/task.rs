//! What the reloader has a thread do: load a pair, or recall its last good revision, ready to be served.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use super::history::{self, Need};
use super::load::{Job, Loaded, Outcome, Workshop};
use super::slot;
use crate::diagnostic::Code;
use crate::store::Store;
use crate::store::revisions::Packed;

/// Nothing tells what a load that panicked had read, so it is simply tried again.
const RETRY_AFTER_PANIC: Duration = Duration::from_secs(5);

pub struct Task {
    pub workshop: Arc<Workshop>,
    /// `None` where no revisions are kept.
    pub store: Option<Arc<Store>>,
    pub job: Job,
    /// Whether nothing of the pair is served yet.
    pub is_first: bool,
}

pub struct Finished {
    pub loaded: Loaded,
    pub revision: Option<Packed>,
}

impl Task {
    pub fn load(&self) -> Box<Finished> {
        let load = || {
            let mut loaded = self.workshop.load(self.job.clone());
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
            Box::new(Finished { loaded, revision: None })
        })
    }

    pub fn recall(&self, need: Need) -> Option<Box<Finished>> {
        let database = &self.store.as_ref()?.database;
        let recall = || Some(self.finish(history::recall(&self.workshop, database, &self.job, need)?));
        catch_unwind(AssertUnwindSafe(recall)).ok()?
    }

    fn finish(&self, mut loaded: Loaded) -> Box<Finished> {
        let Outcome::Ready(api) = &loaded.outcome else { return Box::new(Finished { loaded, revision: None }) };
        let pack = || history::pack(&self.store.as_ref()?.database, &self.job.pair, api, &loaded);
        let revision = std::thread::scope(|scope| {
            scope.spawn(|| api.warm_up());
            pack()
        });
        loaded.files = Vec::new();
        Box::new(Finished { loaded, revision })
    }
}
