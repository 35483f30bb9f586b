//! The pair whose spec is `builtin:management`, which serves the gateway's own management API as tools.

use std::sync::Arc;

use bytes::Bytes;
use url::Url;

use crate::backend::{MANAGEMENT_SPEC, ManagementService};
use crate::config::{ApiConfig, Risk};
use crate::spec;
use crate::tool::{Route, ToolTable};

/// The management API, which is handed in because its handlers use the compiler themselves.
pub struct ManagementApi {
    /// Its OpenAPI document.
    pub description: &'static str,
    /// Returns whether only an admin may perform an operation.
    pub needs_admin: fn(&Route) -> bool,
    pub service: ManagementService,
}

impl ManagementApi {
    /// Marks the tools of a new table that only an admin can run.
    pub(super) fn mark_admin_tools(&self, table: &mut ToolTable) {
        for tool in &mut table.tools {
            let tool = Arc::get_mut(tool).expect("nothing shares the tools of a new table");
            tool.access_rule.needs_admin = (self.needs_admin)(&tool.route);
        }
    }

    pub(super) fn spec_file(&self) -> spec::File {
        let address = Url::parse(MANAGEMENT_SPEC).expect("the URL is a constant");
        spec::File { address, name: MANAGEMENT_SPEC.into(), bytes: Bytes::from_static(self.description.as_bytes()) }
    }
}

/// Adds what the config of such a pair has without saying so.
pub fn add_implied_config(config: &mut ApiConfig) {
    // Its calls never leave the process.
    config.base_url = None;
    // The handlers ask for these scopes, whatever the pair is named.
    config.scopes.read.get_or_insert_with(|| vec!["toolgate:read".into()]);
    config.scopes.write.get_or_insert_with(|| vec!["toolgate:write".into()]);
    // This operation is a POST only because a document does not fit into a URL.
    config.tools.entry("generate_run".into()).or_default().risk.get_or_insert(Risk::Read);
    // These operations' handlers refuse a tool call too, since an overlay can describe one again under another name.
    config.exclude.extend(["tools_try", "approvals_approve", "approvals_reject"].map(String::from));
}
