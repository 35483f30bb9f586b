//! Starts the loads that are due, a few at a time, and takes in their results.

use std::sync::Arc;
use std::time::Instant;

use super::look::is_torn;
use super::slot::{Fallback, Slot};
use super::task::{self, Finished, Task};
use super::{LONGEST_WAIT, Message, Reloader, SLOW_LOAD, STALLED_LOAD, report_spawn};
use crate::catalog::{Api, State};
use crate::compile::{Job, Refresh};
use crate::history::FallbackReason;
use crate::store::revisions::Packed;

/// Loads at once.
const PARALLEL_LOADS: usize = 4;

impl Reloader {
    pub(super) fn start_loads(&mut self) {
        let now = Instant::now();
        let mut room =
            PARALLEL_LOADS.saturating_sub(self.loading.values().filter(|since| now - **since < SLOW_LOAD).count());
        for (name, slot) in &mut self.slots {
            if slot.refresh_at.is_some_and(|at| at <= now) {
                slot.ask_for_remote_files();
            }
            if slot.torn.take_if(|inputs| !inputs.paths().any(|path| self.watcher.is_being_written(path))).is_some() {
                slot.wanted = Some(Refresh::Yes);
            }
            let task = |slot: &Slot, refresh| {
                let job = Job {
                    secrets: self.secrets.clone(),
                    copies: slot.copies.clone(),
                    refresh,
                    keeps_files: true,
                    ..Job::new(slot.pair.clone(), self.gateway.limits)
                };
                (
                    Task {
                        compiler: self.compiler.clone(),
                        store: self.store.clone(),
                        job,
                        is_first: slot.entry.api.is_none(),
                    },
                    self.sender.clone(),
                    name.clone(),
                )
            };
            let is_slow = self.loading.get(name).is_some_and(|since| now - *since > STALLED_LOAD);
            if let Some(need) = slot.begin_recall(is_slow) {
                let (task, sender, api) = task(slot, Refresh::No);
                report_spawn(task::spawn(false, move || {
                    _ = sender.send(Message::Recalled(api, need, task.recall(need)))
                }));
            }
            let may_start = room > 0 && !self.loading.contains_key(name) && slot.missing_since.is_none();
            let Some(refresh) = slot.wanted.take_if(|_| may_start) else { continue };
            slot.stamps_at_load = slot.stamps();
            slot.used_copies = refresh == Refresh::No && !slot.copies.is_empty();
            let (task, sender, api) = task(slot, refresh);
            if report_spawn(task::spawn(!task.is_first, move || {
                _ = sender.send(Message::Loaded(api, now, task.load()))
            })) {
                self.loading.insert(name.clone(), now);
            } else {
                slot.wanted = Some(refresh);
            }
            room -= 1;
        }
    }

    pub(super) fn finish_load(
        &mut self,
        name: &str,
        began: Instant,
        Finished { mut loaded, revision, chores }: Finished,
    ) {
        // A stalled load may have been replaced by a later one.
        if self.loading.get(name) != Some(&began) {
            return;
        }
        self.loading.remove(name);
        let Some(slot) = self.slots.get_mut(name) else { return };
        if is_torn(&mut loaded.inputs, &self.watcher) {
            slot.torn = Some(loaded.inputs);
        } else {
            self.has_news |= slot.apply(loaded);
            if slot.entry.state() == State::Ready {
                self.unrecorded.loads.extend(revision.map(|revision| (name.to_owned(), revision)));
                self.chores.extend(slot.entry.api.clone().zip(chores));
            }
        }
        // The load may have read files in directories that are not watched yet.
        self.look_at = self.look_at.min(Instant::now() + LONGEST_WAIT);
    }

    pub(super) fn finish_recall(&mut self, name: String, need: FallbackReason, finished: Option<Box<Finished>>) {
        // A slot that is not waiting for this is a new pair of the same name.
        let Some(slot) = self.slots.get_mut(&name).filter(|slot| slot.recall != Fallback::Untried) else { return };
        if slot.recall == Fallback::Running {
            slot.recall = Fallback::Done;
        }
        if let Some(Finished { loaded, revision, chores }) = finished.map(|finished| *finished)
            && slot.stand_in(loaded, need)
        {
            self.chores.extend(slot.entry.api.clone().zip(chores));
            self.unrecorded.loads.extend(revision.map(|revision| (name, revision)));
            self.has_news = true;
        }
    }

    pub(super) fn finish_packing(&mut self, api: &Arc<Api>, packed: Option<Packed>) {
        // Storing a revision makes it the current one, which a replaced API is not.
        let served = self.slots.get(&api.name).and_then(|slot| slot.entry.api.as_ref());
        if served.is_some_and(|served| Arc::ptr_eq(served, api)) {
            self.unrecorded.loads.extend(packed.map(|packed| (api.name.clone(), packed)));
            self.record();
        }
        mimalloc::collect(true);
    }
}
