//! The `management` table of gateway.toml.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::web_origin::WebOrigin;

/// The settings of the management API and of revisions.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ManagementConfig {
    /// How many revisions of each pair are kept.
    pub keep_revisions: NonZeroU32,
    /// Whether admins may create, update and delete pairs through the management API.
    pub edit_apis: bool,
    /// The only origins that such an edit may fetch a spec from, or send calls to.
    #[schemars(with = "Vec<String>")]
    pub api_origins: Vec<WebOrigin>,
}

impl Default for ManagementConfig {
    fn default() -> Self {
        Self { keep_revisions: const { NonZeroU32::new(20).unwrap() }, edit_apis: false, api_origins: Vec::new() }
    }
}

impl ManagementConfig {
    /// Returns whether the origin of `url` is one of `api_origins`.
    pub fn allows(&self, url: &Url) -> bool {
        self.api_origins.iter().any(|origin| origin.holds(url))
    }
}
