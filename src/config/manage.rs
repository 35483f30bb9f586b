//! The `management` table of gateway.toml.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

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
    pub fn allows(&self, url: &Url) -> bool {
        let origin = url.origin().ascii_serialization();
        self.api_origins.iter().any(|allowed| allowed.0 == origin)
    }
}

/// A scheme, a host and a port, and nothing else.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct WebOrigin(String);

impl TryFrom<String> for WebOrigin {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && !text.contains('*'));
        url.and_then(|url| {
            Some(url.origin().ascii_serialization()).filter(|origin| url.as_str() == format!("{origin}/"))
        })
        .map(Self)
        .ok_or("expected an origin such as \"https://api.example.com\", with no path and no `*`")
    }
}
