//! An origin that config lists.

use serde::{Deserialize, Serialize};
use url::Url;

/// A web origin, which is a scheme, a host and a port, and nothing else.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct WebOrigin(String);

/// The error for text that is not a [`WebOrigin`].
#[derive(Debug, thiserror::Error)]
#[error("expected an origin such as \"https://api.example.com\", with no path and no `*`")]
pub struct InvalidOrigin;

impl WebOrigin {
    /// Returns whether `url` has this origin.
    pub fn holds(&self, url: &Url) -> bool {
        self.0 == url.origin().ascii_serialization()
    }
}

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
