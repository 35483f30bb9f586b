//! The table `approvals` of gateway.toml.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::setting::{Secret, Setting};

/// The settings of the calls that need a second person.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ApprovalsConfig {
    /// The time within which a request must be approved and its call be repeated.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub expires: Duration,
    /// The URL at which approvers reach the admin listener.
    pub admin_url: Option<Setting>,
    pub webhook: Option<WebhookConfig>,
}

/// Where each new request is announced.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WebhookConfig {
    pub url: Setting,
    /// The key that signs each announcement: `whsec_` and 24 bytes or more in base64.
    pub secret: Secret,
}

impl Default for ApprovalsConfig {
    fn default() -> Self {
        Self { expires: Duration::from_hours(1), admin_url: None, webhook: None }
    }
}
