//! What reloading writes to the log and the metrics.

use std::sync::Arc;

use crate::catalog::Api;
use crate::config::GATEWAY_FILE;
use crate::diagnostic::{Diagnostic, Severity};

/// Something that an operator should know of.
pub enum Notice {
    /// The name is empty for findings that concern no single API.
    Findings {
        api: String,
        findings: Arc<[Diagnostic]>,
    },
    Loaded(Arc<Api>),
    /// A load failed in a new way. `served` is the earlier version that stays in service.
    LoadFailed {
        api: String,
        served: Option<Arc<Api>>,
    },
    /// A load failed just as the one before it did, so it is counted but not logged.
    LoadFailedAgain {
        api: String,
    },
    ServingFallback(Arc<Api>),
    Removed {
        api: String,
    },
    GatewayReloaded,
    GatewayRejected,
}

impl Notice {
    pub fn log(&self) {
        match self {
            Self::Findings { api, findings } => {
                for finding in findings.iter() {
                    log_finding(api, finding);
                }
            }
            Self::Loaded(api) => {
                count_reload(&api.name, "ok");
                tracing::info!(api = api.name, revision = api.revision, tools = api.table.tools.len(), "loaded");
            }
            Self::LoadFailed { api, served: Some(served) } => {
                count_reload(api, "failed");
                let revision = &served.revision;
                tracing::error!(api, revision, "not reloaded; its last good revision is still served");
            }
            Self::LoadFailed { api, served: None } => {
                count_reload(api, "failed");
                tracing::error!(api, "not loaded");
            }
            Self::LoadFailedAgain { api } => count_reload(api, "failed"),
            Self::ServingFallback(api) => {
                tracing::warn!(api = api.name, revision = api.revision, "serving its last good revision");
            }
            Self::Removed { api } => tracing::info!(api, "removed"),
            Self::GatewayReloaded => {
                count_reload(GATEWAY_FILE, "ok");
                tracing::info!("gateway.toml reloaded");
            }
            Self::GatewayRejected => {
                count_reload(GATEWAY_FILE, "failed");
                tracing::error!(
                    "gateway.toml is rejected; the previous settings stay in force, but for the keys and issuers that it takes away"
                );
            }
        }
    }
}

fn count_reload(api: &str, outcome: &'static str) {
    metrics::counter!("toolgate_reloads_total", "api" => api.to_owned(), "outcome" => outcome).increment(1);
}

/// Logs a finding at the level of its severity. `api` is empty if it concerns no single API.
pub fn log_finding(api: &str, finding: &Diagnostic) {
    let place = finding.place.as_ref();
    let file = place.map(|place| place.file.as_str());
    let line = place.and_then(|place| place.line);
    let code = finding.code.id();
    let remedy = finding.remedy.as_str();
    match finding.severity {
        Severity::Error => tracing::error!(api, code, file, line, remedy, "{finding}"),
        Severity::Warning => tracing::warn!(api, code, file, line, remedy, "{finding}"),
        Severity::Note => tracing::debug!(api, code, file, line, remedy, "{finding}"),
    }
}
