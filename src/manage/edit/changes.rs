//! What a request may change in a pair.

use std::collections::BTreeMap;

use serde::Deserialize;

/// The part of the body that a request to create a pair and a request to update one have in common.
#[derive(Deserialize)]
pub struct Changes {
    /// The text of a new spec.
    pub spec: Option<String>,
    /// The URL from which a new spec is fetched, once.
    pub spec_url: Option<String>,
    /// The texts of the overlays that replace the present ones.
    pub overlays: Option<Vec<String>>,
    /// Whether each of these tools is to be enabled, by the name under which it is served.
    #[serde(default)]
    pub tools: BTreeMap<String, bool>,
    #[serde(default)]
    pub dry_run: bool,
}

impl Changes {
    pub fn has_spec(&self) -> bool {
        self.spec.is_some() || self.spec_url.is_some()
    }

    /// Returns whether the changes do nothing but disable tools.
    pub fn only_disables(&self) -> bool {
        !self.has_spec() && self.overlays.is_none() && self.tools.values().all(|is_enabled| !is_enabled)
    }
}
