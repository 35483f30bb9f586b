//! The `management` table of gateway.toml.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ManagementConfig {
    /// How many revisions of each pair are kept.
    pub keep_revisions: Option<usize>,
}
