//! A look at the files: which pairs are new, changed or gone, and whether gateway.toml has changed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::slot::{self, Slot};
use super::{QUIET, Reloader, STALLED_LOAD};
use crate::compile::Refresh;
use crate::diagnostic::Place;
use crate::source::{Inputs, Watcher, unreadable_directory};

/// Editors and deployments remove a file just before they put it back.
const REMOVAL_GRACE: Duration = Duration::from_millis(100);
/// Time for the event of a write that has just begun to reach us.
const EVENT_DELAY: Duration = Duration::from_millis(5);

impl Reloader {
    pub(super) fn look(&mut self) {
        let inputs = self.slots.values().map(|slot| &slot.inputs).chain([&self.gateway_inputs]);
        let directories = inputs.flat_map(Inputs::paths).filter_map(std::path::Path::parent);
        self.watcher.cover(directories.chain(self.layout.gateway_file().map(|_| self.layout.directory())));
        self.watcher.forget_silent_writers();
        (self.stirred_at, self.look_at, self.secrets) =
            (None, Instant::now() + self.watcher.poll_interval(), Arc::default());

        // While the directory is being replaced there is nothing to see, and nothing is dropped.
        let pairs = self.layout.pairs();
        if let (false, Err(error)) = (std::mem::replace(&mut self.is_directory_lost, pairs.is_err()), &pairs) {
            slot::log("", &unreadable_directory(&self.layout, error).as_warning());
        }
        let Ok(mut pairs) = pairs else { return };
        self.look_at_gateway();
        let mut look_again = false;
        self.slots.retain(|name, slot| {
            if pairs.remove(name).is_some() {
                slot.missing_since = None;
                let is_due = match self.loading.get(name) {
                    None => is_due(&mut slot.inputs, &self.watcher),
                    Some(since) => since.elapsed() > STALLED_LOAD && slot.stamps() != slot.stamps_at_load,
                };
                if is_due {
                    self.loading.remove(name);
                    let was_to_refresh = slot.wanted.is_some_and(|wanted| wanted != Refresh::No);
                    slot.wanted = Some(if was_to_refresh { Refresh::Yes } else { Refresh::No });
                }
                return true;
            }
            let is_gone = slot.missing_since.get_or_insert_with(Instant::now).elapsed() >= REMOVAL_GRACE;
            if is_gone {
                tracing::info!(api = name, "removed");
                self.unrecorded.has_removals = true;
            }
            (self.has_news, look_again) = (self.has_news || is_gone, look_again || !is_gone);
            !is_gone
        });
        self.slots.extend(pairs.into_iter().map(|(name, pair)| (name, Slot::new(pair))));
        if look_again || self.gateway_missing_since.is_some() {
            self.look_at = Instant::now() + QUIET;
        }
    }

    fn look_at_gateway(&mut self) {
        let file = self.layout.gateway_file();
        let is_missing = file.as_ref().is_some_and(|file| !file.exists());
        if !is_due(&mut self.gateway_inputs, &self.watcher) {
            self.gateway_missing_since = None;
            return;
        }
        if is_missing && self.gateway_missing_since.get_or_insert_with(Instant::now).elapsed() < REMOVAL_GRACE {
            return;
        }
        let (gateway, mut findings, mut inputs) = self.compiler.load_gateway(file.as_deref());
        // A file that was truncated a moment ago is valid, and has none of its rules.
        std::thread::sleep(EVENT_DELAY);
        self.receive(Duration::ZERO);
        if is_torn(&mut inputs, &self.watcher) {
            return;
        }
        let place = Place::file(file.unwrap_or_default().display().to_string());
        let gateway = gateway.and_then(|gateway| gateway.succeeding(&self.gateway, &place, &mut findings));
        findings.iter().for_each(|finding| slot::log("", finding));
        slot::count_reload("gateway.toml", gateway.is_some());
        match gateway {
            Some(gateway) => {
                if gateway.limits.spec_bytes != self.gateway.limits.spec_bytes {
                    self.slots.values_mut().for_each(|slot| slot.wanted = Some(Refresh::No));
                }
                self.gateway = gateway.into();
                tracing::info!("gateway.toml reloaded");
            }
            None => tracing::error!("gateway.toml is rejected; the previous settings stay in force"),
        }
        (self.gateway_findings, self.gateway_inputs, self.gateway_missing_since, self.has_news) =
            (findings.into(), inputs, None, true);
    }
}

/// Whether the files have changed, and are whole.
fn is_due(inputs: &mut Inputs, watcher: &Watcher) -> bool {
    !inputs.paths().any(|path| watcher.is_being_written(path)) && inputs.have_changed()
}

/// If a file changed under a load, it may have read half a file, or some old files and some new.
pub(super) fn is_torn(inputs: &mut Inputs, watcher: &Watcher) -> bool {
    inputs.paths().any(|path| watcher.is_being_written(path)) || inputs.have_plainly_changed()
}
