//! An API's `graphql` table.

use std::collections::BTreeMap;
use std::num::{NonZeroU8, NonZeroU16};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The settings that apply only to a GraphQL API.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GraphqlConfig {
    /// Files of named operations, each of which becomes a tool.
    pub operations: Vec<PathBuf>,
    /// Each `Type.field` that may be selected although it is held back, as for a sensitive word in its name.
    pub allow: Vec<String>,
    /// What each custom scalar takes.
    pub scalars: BTreeMap<String, ScalarKind>,
    /// How many steps a path in `fields` may have.
    pub max_depth: NonZeroU8,
    /// How many fields one call may select.
    pub max_fields: NonZeroU16,
    /// How many items are asked of a connection within a result.
    pub page_size: NonZeroU16,
}

/// The kind of JSON value that a custom scalar takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
pub enum ScalarKind {
    String,
    Number,
    Integer,
    Boolean,
    Array,
    Object,
    Any,
}

impl Default for GraphqlConfig {
    fn default() -> Self {
        Self {
            operations: Vec::new(),
            allow: Vec::new(),
            scalars: BTreeMap::new(),
            max_depth: const { NonZeroU8::new(8).expect("it is not zero") },
            max_fields: const { NonZeroU16::new(200).expect("it is not zero") },
            page_size: const { NonZeroU16::new(20).expect("it is not zero") },
        }
    }
}
