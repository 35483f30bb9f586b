//! One request to the management API, and the standing of its caller.

use std::collections::HashMap;
use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use bytes::Bytes;
use http::StatusCode;
use serde::de::DeserializeOwned;

use super::change_record::{Change, ChangeRecorder};
use super::problem::Problem;
use super::state::{ManagementState, RunningGateway};
use crate::access::{Caller, CallerKind, EndpointKind};
use crate::catalog::Catalog;
use crate::compile::Compiler;
use crate::store::Store;
use crate::text;
use crate::tool::Tool;

/// The values of parameters, by their names.
pub type Parameters = HashMap<&'static str, String>;

/// A request whose operation has been found, with all that a handler needs to answer it.
pub struct ManagementRequest {
    pub state: Arc<ManagementState>,
    pub catalog: Arc<Catalog>,
    pub caller: Arc<Caller>,
    /// This is `None` when the request comes from a tool call.
    pub via_admin_listener: Option<ViaAdminListener>,
    /// The parameters of the path, and those of the query that the operation takes.
    pub parameters: Parameters,
    pub body: Bytes,
    pub recorder: ChangeRecorder,
}

/// The extension that marks a request as having come to the admin listener.
#[derive(Clone)]
pub struct ViaAdminListener {
    /// The URL that clients put before `/mcp`.
    pub mcp_url: String,
}

impl ManagementRequest {
    /// Returns whether the caller is an admin.
    pub fn is_admin(&self) -> bool {
        // A gateway that is known by a name may stand behind a proxy, whose requests all come from loopback.
        self.caller.is_admin(self.via_admin_listener.is_some() || self.catalog.gateway.hosts.is_empty())
    }

    /// Returns whether the caller is an admin of `org`. Those who have no organisation count as one of their own.
    pub fn administers(&self, org: Option<&str>) -> bool {
        self.is_admin() && self.caller.org.as_deref() == org
    }

    /// Returns whether the caller may call `tool` at an endpoint that offers every tool.
    pub fn may_run(&self, tool: &Tool) -> bool {
        self.caller.may(&tool.access_rule, EndpointKind::Full).is_ok()
    }

    /// Returns whether a config with these `orgs` lets the caller in.
    pub fn is_admitted_by(&self, orgs: &[String]) -> bool {
        if orgs.is_empty() || self.is_exempt_from_orgs() {
            return true;
        }
        match &self.caller.org {
            Some(org) => orgs.contains(org),
            None => false,
        }
    }

    /// Returns whether `orgs` do not apply, as for the local user and for the callers of an open gateway.
    pub fn is_exempt_from_orgs(&self) -> bool {
        matches!(self.caller.kind, CallerKind::Local | CallerKind::Open { .. })
    }

    /// Returns the text of a parameter, which is empty if it was not given.
    pub fn parameter(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", String::as_str)
    }

    /// Parses a parameter, if it was given.
    pub fn parse_parameter<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, Problem> {
        let Some(text) = self.parameters.get(name) else { return Ok(None) };
        text.parse().map(Some).map_err(|error| Problem::bad_request(format!("`{name}`: {error}")))
    }

    /// Parses the body as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        serde_json::from_slice(&self.body).map_err(|error| {
            Problem::bad_request(format!("the body is wrong: {}", text::shorten(&error.to_string(), 300)))
        })
    }

    /// Parses a body that may be left out.
    pub fn json_or_default<T: DeserializeOwned + Default>(&self) -> Result<T, Problem> {
        if self.body.trim_ascii().is_empty() { Ok(T::default()) } else { self.json() }
    }

    /// Returns the running gateway, or a problem under any command other than `serve`.
    pub fn running(&self) -> Result<&RunningGateway, Problem> {
        let running = self.state.running.get();
        running.ok_or_else(|| Problem::new(StatusCode::NOT_IMPLEMENTED, "only a running gateway can answer this"))
    }

    pub fn compiler(&self) -> Result<Arc<Compiler>, Problem> {
        self.running()?.compiler.upgrade().ok_or_else(|| Problem::internal("the gateway no longer loads anything"))
    }

    pub fn store(&self) -> Result<&Arc<Store>, Problem> {
        Ok(&self.running()?.services.store)
    }

    /// Adds a change to the audit trail. A handler calls this as soon as it has made one.
    pub fn record_change(&self, change: &Change<'_>) {
        if let Ok(store) = self.store() {
            self.recorder.record_change(change, &self.caller, &store.trail);
        }
    }
}
