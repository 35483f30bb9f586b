//! An API's `graphql` table.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GraphqlConfig {
    /// Files of named operations, each of which becomes a tool.
    pub operations: Vec<std::path::PathBuf>,
}
