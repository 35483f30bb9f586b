//! The immutable snapshot of every API, and the channel that announces a new one.
//!
//! A request loads one [`Catalog`] and keeps it to its end, so it never sees a mix of two.

mod gateway;
pub mod search;
mod surface;

use std::collections::{BTreeMap, HashMap, hash_map};
use std::sync::Arc;
use std::time::SystemTime;

use arc_swap::ArcSwap;
use serde::Serialize;
use tokio::sync::watch;

use crate::diagnostic::{Code, Diagnostic};
use crate::tool::{Tool, ToolTable};
use crate::upstream::{Backend, Upstream};
pub use gateway::{Gateway, Overrides};
pub use surface::{Listed, Surface};

/// One pair, compiled.
pub struct Api {
    pub name: String,
    pub table: ToolTable,
    pub upstream: Upstream,
    /// A hash of its source files.
    pub revision: String,
    pub loaded_at: SystemTime,
    by_name: HashMap<String, usize>,
}

impl Api {
    pub fn new(name: String, table: ToolTable, upstream: Upstream, revision: String) -> Self {
        let by_name = table.tools.iter().enumerate().map(|(n, tool)| (tool.name.clone(), n)).collect();
        Self { name, table, upstream, revision, loaded_at: SystemTime::now(), by_name }
    }

    /// Does what would otherwise fall to the first listing and the first call.
    pub fn warm_up(&self) {
        self.table.tools.iter().for_each(|tool| _ = tool.definition());
        if let Backend::Http(client) = &self.upstream.backend
            && self.table.tools.iter().any(|tool| tool.base().scheme == http::uri::Scheme::HTTPS)
        {
            client.prepare_for_tls();
        }
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        Some(&self.table.tools[*self.by_name.get(name)?])
    }
}

/// A pair of the directory, whether or not it can be served.
#[derive(Clone, Default)]
pub struct Entry {
    /// The last version that loaded.
    pub api: Option<Arc<Api>>,
    /// Those of the latest attempt.
    pub findings: Arc<[Diagnostic]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Ready,
    /// Its files are broken, and its last good version is served.
    Stale,
    /// It has no good version yet.
    Unavailable,
}

impl Entry {
    pub fn state(&self) -> State {
        match &self.api {
            None => State::Unavailable,
            Some(_) if crate::diagnostic::has_errors(&self.findings) => State::Stale,
            Some(_) => State::Ready,
        }
    }
}

#[derive(Default)]
pub struct Catalog {
    pub gateway: Arc<Gateway>,
    /// What the latest reading of gateway.toml found. An error means that `gateway` is an earlier one.
    pub gateway_findings: Arc<[Diagnostic]>,
    pub entries: BTreeMap<String, Entry>,
    /// Prefixed names that two tools share.
    pub clashes: Vec<Diagnostic>,
    apis: Vec<Arc<Api>>,
    by_name: HashMap<String, usize>,
    /// Indexes of an API and of its tool. `None` for a name that clashes.
    by_prefixed_name: HashMap<String, Option<(usize, usize)>>,
}

impl Catalog {
    pub fn new(gateway: Arc<Gateway>, gateway_findings: Arc<[Diagnostic]>, entries: BTreeMap<String, Entry>) -> Self {
        let apis: Vec<_> = entries.values().filter_map(|entry| entry.api.clone()).collect();
        let mut by_prefixed_name = HashMap::with_capacity(apis.iter().map(|api| api.table.tools.len()).sum());
        let mut clashes = Vec::new();
        for (a, api) in apis.iter().enumerate() {
            for (t, tool) in api.table.tools.iter().enumerate() {
                match by_prefixed_name.entry(tool.prefixed_name.clone()) {
                    hash_map::Entry::Vacant(free) => _ = free.insert(Some((a, t))),
                    hash_map::Entry::Occupied(mut taken) => clashes.extend(taken.insert(None).map(|(other, _): (usize, usize)| {
                        let (name, other) = (&tool.prefixed_name, &apis[other].name);
                        Code::PrefixClash.says(format!("`{other}` and `{}` both have a tool named `{name}` on /mcp, so neither is served there", api.name))
                    })),
                }
            }
        }
        let by_name = apis.iter().enumerate().map(|(n, api)| (api.name.clone(), n)).collect();
        Self { gateway, gateway_findings, entries, clashes, apis, by_name, by_prefixed_name }
    }

    pub fn apis(&self) -> &[Arc<Api>] {
        &self.apis
    }

    pub fn api(&self, name: &str) -> Option<&Arc<Api>> {
        Some(&self.apis[*self.by_name.get(name)?])
    }

    pub fn tool_count(&self) -> usize {
        self.apis.iter().map(|api| api.table.tools.len()).sum()
    }
}

/// Holds the current catalog.
#[derive(Default)]
pub struct Hub {
    current: ArcSwap<Catalog>,
    changes: watch::Sender<()>,
}

impl Hub {
    pub fn current(&self) -> Arc<Catalog> {
        self.current.load_full()
    }

    /// Swaps first, so that whoever hears of the change finds the new catalog.
    pub fn publish(&self, catalog: Catalog) {
        self.current.store(catalog.into());
        self.changes.send_replace(());
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }
}
