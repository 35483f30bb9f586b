//! The immutable snapshot of every API, and the channel that announces a new one.
//!
//! A request loads one [`Catalog`] and keeps it to its end, so it never sees a mix of two.

mod api;
mod gateway;
mod guides;
mod listeners;
mod resources;
mod view;

use std::collections::{BTreeMap, HashMap, hash_map};
use std::sync::Arc;

use arc_swap::ArcSwap;
use tokio::sync::watch;

use crate::diagnostic::{Code, Diagnostic, has_errors};
use crate::quota::Target;
use crate::tool::Identity;
pub use api::{Api, Entry, State};
pub use gateway::Gateway;
pub use guides::{Guide, Guides};
pub use listeners::Overrides;
pub use resources::SharedResources;
pub use view::{CatalogView, ListedTool};

#[derive(Default)]
pub struct Catalog {
    pub gateway: Arc<Gateway>,
    /// What the latest reading of gateway.toml found. An error means that `gateway` is an earlier one.
    pub gateway_findings: Arc<[Diagnostic]>,
    pub entries: BTreeMap<String, Entry>,
    /// What is amiss between the files, though each is fine alone.
    pub warnings: Vec<Diagnostic>,
    has_clashes: bool,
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
        let (has_clashes, mut warnings) = (!clashes.is_empty(), clashes);
        let targets = || {
            apis.iter().flat_map(|api| {
                api.table.tools.iter().map(|tool| Target { api: &api.name, api_hash: api.hash, tool: &tool.name })
            })
        };
        for rule in gateway
            .quotas
            .rules()
            .iter()
            .filter(|rule| rule.is_filtered() && !targets().any(|target| rule.covers(target)))
        {
            warnings.push(Code::QuotaUnmatched.says(format!(
                "the quota for apis {:?} and tools {:?} matches no tool",
                rule.config.apis, rule.config.tools
            )));
        }
        warnings.extend(apis.iter().filter_map(|api| out_of_reach(api, &gateway)));
        warnings.extend(entries.is_empty().then(|| Code::NoPairs.says("the directory holds no API config")));
        Self { gateway, gateway_findings, entries, warnings, has_clashes, apis, by_name, by_prefixed_name }
    }

    pub fn apis(&self) -> &[Arc<Api>] {
        &self.apis
    }

    pub fn api(&self, name: &str) -> Option<&Arc<Api>> {
        Some(&self.apis[*self.by_name.get(name)?])
    }

    pub fn is_gateway_stale(&self) -> bool {
        has_errors(&self.gateway_findings)
    }

    pub fn tool_count(&self) -> usize {
        self.apis.iter().map(|api| api.table.tools.len()).sum()
    }
}

/// Says if an API asks of its callers what no credential of this gateway can give.
fn out_of_reach(api: &Api, gateway: &Gateway) -> Option<Diagnostic> {
    let (access_rule, access) = (&api.table.tools.first()?.access_rule, gateway.access.as_ref());
    let issuers = || access.into_iter().flat_map(|access| &access.issuers);
    let knows_orgs = || {
        issuers().any(|issuer| issuer.config.org_claim.is_some())
            || access.is_some_and(|access| access.keys.iter().any(|key| key.config.org.is_some()))
    };
    let lack = if access_rule.identity == Identity::Caller && issuers().next().is_none() {
        "it exchanges callers' tokens, and no issuer is configured"
    } else if !access_rule.orgs.is_empty() && !knows_orgs() {
        "it is limited to `orgs`, and no issuer has an `org_claim` and no key an `org`"
    } else {
        return None;
    };
    Some(Code::OutOfReach.says(format!("nobody can call `{}` over HTTP: {lack}", api.name)))
}

/// Holds the current catalog.
#[derive(Default)]
pub struct CatalogHandle {
    current: ArcSwap<Catalog>,
    changes: watch::Sender<()>,
}

impl CatalogHandle {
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
