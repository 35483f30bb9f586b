//! The `management` table of gateway.toml.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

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
        let origin = url.origin().ascii_serialization();
        self.api_origins.iter().any(|allowed| allowed.0 == origin)
    }
}

/// A web origin, which is a scheme, a host and a port, and nothing else.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct WebOrigin(String);

/// The error for text that is not a [`WebOrigin`].
#[derive(Debug, thiserror::Error)]
#[error("expected an origin such as \"https://api.example.com\", with no path and no `*`")]
pub struct InvalidOrigin;

impl TryFrom<String> for WebOrigin {
    type Error = InvalidOrigin;

    fn try_from(text: String) -> Result<Self, InvalidOrigin> {
        let url = Url::parse(&text).map_err(|_| InvalidOrigin)?;
        if !matches!(url.scheme(), "http" | "https") || text.contains('*') {
            return Err(InvalidOrigin);
        }
        let origin = url.origin().ascii_serialization();
        if url.as_str() != format!("{origin}/") {
            return Err(InvalidOrigin);
        }
        Ok(Self(origin))
    }
}
