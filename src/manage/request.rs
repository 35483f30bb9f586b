//! One request to the management API, and what its caller may see.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::Arc;

use bytes::Bytes;
use http::StatusCode;
use serde::de::DeserializeOwned;

use super::{Management, Problem, Running, ViaAdminListener, visibility};
use crate::access::{Caller, CallerKind, EndpointKind};
use crate::catalog::{Catalog, Entry};
use crate::compile::Compiler;
use crate::store::Store;
use crate::tool::Tool;

pub const ADMIN_ROLE: &str = "admin";

pub struct ManagementRequest {
    pub management: Arc<Management>,
    pub catalog: Arc<Catalog>,
    pub caller: Arc<Caller>,
    /// `None` for a tool call.
    pub direct: Option<ViaAdminListener>,
    /// Those of the path, and those of the query that the operation takes.
    pub parameters: HashMap<&'static str, String>,
    pub body: Bytes,
}

impl ManagementRequest {
    pub fn is_admin(&self) -> bool {
        match self.caller.kind {
            CallerKind::Local => true,
            // A gateway that is known by a name may stand behind a proxy, whose requests all come from loopback.
            CallerKind::Open { is_loopback } => {
                is_loopback && (self.direct.is_some() || self.catalog.gateway.hosts.is_empty())
            }
            CallerKind::Public => false,
            CallerKind::Key { .. } | CallerKind::Token(_) => self.caller.roles.iter().any(|role| role == ADMIN_ROLE),
        }
    }

    /// Whether the caller is an admin, and this is their organisation. Having none counts as one.
    pub fn administers(&self, org: Option<&str>) -> bool {
        self.is_admin() && self.caller.org.as_deref() == org
    }

    pub fn may_run(&self, tool: &Tool) -> bool {
        self.caller.may(&tool.access_rule, EndpointKind::Full).is_ok()
    }

    /// An admin sees every API but those that are kept for other organisations.
    pub fn sees(&self, name: &str, entry: &Entry) -> bool {
        match (&entry.api, self.is_admin()) {
            (Some(api), true) => self.is_among(&api.table.docs_access_rule.orgs),
            (Some(api), false) => api.table.tools.iter().any(|tool| self.may_run(tool)),
            (None, true) => self.is_above_orgs() || visibility::admits_to_broken(self, name).unwrap_or(false),
            (None, false) => false,
        }
    }

    /// Whether a config with these `orgs` lets the caller in.
    pub fn is_among(&self, orgs: &[String]) -> bool {
        orgs.is_empty() || self.is_above_orgs() || self.caller.org.as_ref().is_some_and(|org| orgs.contains(org))
    }

    fn is_above_orgs(&self) -> bool {
        matches!(self.caller.kind, CallerKind::Local | CallerKind::Open { .. })
    }

    /// The API that the path names.
    pub fn entry(&self) -> Result<(&str, &Entry), Problem> {
        let name = self.text("name");
        Ok((name, self.entry_named(name).ok_or_else(|| Problem::no_such("API", name))?))
    }

    pub fn entry_named(&self, name: &str) -> Option<&Entry> {
        self.catalog.entries.get(name).filter(|entry| self.sees(name, entry))
    }

    /// Empty if it was not given.
    pub fn text(&self, parameter: &str) -> &str {
        self.parameters.get(parameter).map_or("", String::as_str)
    }

    pub fn optional<T: FromStr<Err: std::fmt::Display>>(&self, parameter: &str) -> Result<Option<T>, Problem> {
        let parsed = self.parameters.get(parameter).map(|text| text.parse()).transpose();
        parsed.map_err(|error| Problem::bad_request(format!("`{parameter}`: {error}")))
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        serde_json::from_slice(&self.body).map_err(|error| {
            Problem::bad_request(format!("the body is wrong: {}", crate::text::shorten(&error.to_string(), 300)))
        })
    }

    pub fn running(&self) -> Result<&Running, Problem> {
        let running = self.management.running.get();
        running.ok_or_else(|| Problem::new(StatusCode::NOT_IMPLEMENTED, "only a running gateway can answer this"))
    }

    pub fn compiler(&self) -> Result<Arc<Compiler>, Problem> {
        self.running()?.compiler.upgrade().ok_or_else(|| Problem::internal("the gateway no longer loads anything"))
    }

    pub fn store(&self) -> Result<&Arc<Store>, Problem> {
        Ok(&self.running()?.services.store)
    }
}
