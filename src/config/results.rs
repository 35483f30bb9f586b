//! The `results` table of an API's config.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How replies are turned into results.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Results {
    pub structured: bool,
    pub max_chars: usize,
    /// An image or a file that is larger than this is described, and not sent.
    pub max_binary_bytes: usize,
    /// The fields that are kept, unless a call names its own `fields`.
    pub fields: Vec<String>,
    /// The fields that are never shown, whatever a call asks for.
    pub remove: Vec<String>,
    /// The headers of a reply that are shown beside the usual ones.
    pub headers: Vec<String>,
}

impl Default for Results {
    fn default() -> Self {
        Self {
            structured: false,
            max_chars: 32_000,
            max_binary_bytes: 1 << 20,
            fields: Vec::new(),
            remove: Vec::new(),
            headers: Vec::new(),
        }
    }
}
