//! Which protocol revision a request speaks, and the checks that 2026-07-28 puts on every request.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::error::Error;
use super::request::{CAPABILITIES_KEY, Params, VERSION_KEY};
use super::version::Version;
use crate::json::Node;

/// What the transport knows of a request beside its body.
#[derive(Clone, Copy)]
pub enum Framing<'a> {
    /// The request has headers that repeat parts of its body, for proxies to act on.
    Headers { version: Option<&'a str>, method: Option<&'a str>, name: Option<&'a str> },
    /// The request is one of a client's stream, whose `initialize` may have settled a revision.
    Stream(Option<Version>),
}

impl Framing<'_> {
    /// Returns the revision of a request whose body states none. Clients began to send the header after 2025-03-26.
    pub fn version(self) -> Result<Version, Error> {
        match self {
            Self::Headers { version: Some(header), .. } => supported_version(header),
            Self::Stream(Some(version)) => Ok(version),
            Self::Headers { version: None, .. } | Self::Stream(None) => Ok(Version::V2025_03_26),
        }
    }

    /// Returns the revision of a request, after checking that the request has what that revision demands.
    pub(super) fn check(self, method: &str, params: &Params<'_>) -> Result<Version, Error> {
        let version = match params.meta.version {
            Some(stated) => self.stated_version(&stated.text())?,
            None => self.implied_version(method)?,
        };
        if version.is_modern() && !params.meta.capabilities.is_some_and(Node::is_object) {
            return Err(Error::missing_meta(CAPABILITIES_KEY));
        }
        let Self::Headers { method: method_header, name: name_header, .. } = self else {
            return Ok(version);
        };
        if !header_agrees(method_header, method, version) {
            return Err(Error::header_mismatch("Mcp-Method"));
        }
        if method == "tools/call"
            && let Some(name) = &params.name
            && !header_agrees(name_header, name, version)
        {
            return Err(Error::header_mismatch("Mcp-Name"));
        }
        Ok(version)
    }

    /// Returns the revision of a request that states one in its `_meta`.
    fn stated_version(self, stated: &str) -> Result<Version, Error> {
        if let Self::Headers { version: header, .. } = self
            && header != Some(stated)
        {
            return Err(Error::header_mismatch("MCP-Protocol-Version"));
        }
        supported_version(stated)
    }

    /// Returns the revision of a request that states none, which only revisions before 2026-07-28 allow.
    fn implied_version(self, method: &str) -> Result<Version, Error> {
        if method == "initialize" {
            return Ok(Version::V2025_11_25);
        }
        let version = self.version()?;
        if version.is_modern() || matches!(method, "server/discover" | "subscriptions/listen") {
            return Err(Error::missing_meta(VERSION_KEY));
        }
        Ok(version)
    }
}

fn supported_version(text: &str) -> Result<Version, Error> {
    Version::parse(text).ok_or_else(|| Error::unsupported_version(text))
}

/// Returns whether a header says the same as the body. Earlier revisions need no such header, but a
/// proxy may still believe one that is there.
fn header_agrees(header: Option<&str>, in_body: &str, version: Version) -> bool {
    match header {
        Some(header) => header == in_body || decode_header(header).is_some_and(|bytes| bytes == in_body.as_bytes()),
        None => !version.is_modern(),
    }
}

/// Decodes a header of the form `=?base64?...?=`.
fn decode_header(header: &str) -> Option<Vec<u8>> {
    let encoded = header.strip_prefix("=?base64?")?.strip_suffix("?=")?;
    STANDARD.decode(encoded).ok()
}
