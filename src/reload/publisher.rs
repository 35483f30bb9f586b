//! Swaps the catalog, and frees the old ones away from the serving threads.

use std::sync::Arc;

use super::notice::log_finding;
use crate::catalog::{ApiState, Catalog, CatalogHandle};

/// The one writer of the catalog handle.
pub struct Publisher {
    handle: Arc<CatalogHandle>,
    /// Earlier catalogs are held here until no request holds them, so that freeing a large API never falls to a call.
    retired: Vec<Arc<Catalog>>,
}

impl Publisher {
    pub fn new(handle: Arc<CatalogHandle>) -> Self {
        Self { handle, retired: Vec::new() }
    }

    /// Logs the catalog's new warnings, updates the gauges and swaps it in.
    pub fn publish(&mut self, new: Catalog) {
        let old = self.handle.current();
        for warning in &new.warnings {
            if !old.warnings.contains(warning) {
                log_finding("", warning);
            }
        }
        for name in old.entries.keys().chain(new.entries.keys()) {
            let is_stale = new.entries.get(name).is_some_and(|entry| entry.state() != ApiState::Ready);
            metrics::gauge!("toolgate_api_stale", "api" => name.clone()).set(u8::from(is_stale));
        }
        for api in old.mcp_apis().iter().chain(new.mcp_apis()) {
            let offerings = new.api(&api.name).and_then(|api| api.table.offerings.as_ref());
            let withheld = offerings.map_or(0, |offerings| offerings.withheld.len());
            metrics::gauge!("toolgate_mcp_withheld", "api" => api.name.clone()).set(withheld as f64);
        }
        metrics::gauge!("toolgate_gateway_stale").set(u8::from(new.is_gateway_stale()));
        self.handle.publish(new);
        self.retired.push(old);
    }

    /// Frees the earlier catalogs that no request holds any more.
    pub fn free_unused(&mut self) {
        self.retired.retain(|catalog| Arc::strong_count(catalog) > 1);
    }
}
