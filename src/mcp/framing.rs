//! Which protocol revision a request speaks, and the checks that 2026-07-28 puts on every request.

use http::HeaderMap;

use super::error::Error;
use super::request::Params;
use crate::json::Node;
use crate::protocol::Version;
use crate::protocol::{CAPABILITIES_KEY, VERSION_KEY, header_value};
use crate::spec::mcp::MirroredArgument;

/// What the transport knows of a request beside its body.
#[derive(Clone, Copy)]
pub enum Framing<'a> {
    /// The request has headers that repeat parts of its body, for proxies to act on.
    Headers { version: Option<&'a str>, method: Option<&'a str>, name: Option<&'a str>, all: &'a HeaderMap },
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
        let name = match method {
            "tools/call" | "prompts/get" => params.name.clone(),
            "resources/read" => params.get("uri").and_then(Node::as_str),
            _ => None,
        };
        if let Some(name) = &name
            && !header_agrees(name_header, name, version)
        {
            return Err(Error::header_mismatch("Mcp-Name"));
        }
        Ok(version)
    }

    /// Checks the header in which a client of 2026-07-28 must repeat an argument of an MCP server's tool.
    pub(super) fn check_mirrored(self, argument: &MirroredArgument, arguments: Option<Node<'_>>) -> Result<(), Error> {
        let Self::Headers { all, .. } = self else { return Ok(()) };
        let mut headers = all.get_all(&argument.header).iter().map(|header| header.to_str().ok());
        let value = arguments.and_then(|arguments| argument.value_in(arguments));
        let agrees = match (headers.next(), headers.next(), value) {
            (None, _, None) => true,
            (Some(Some(header)), None, Some(value)) => {
                // `42.0` in the body is `42` in the header.
                header_value::matches(header, &value) || value.strip_suffix(".0") == Some(header)
            }
            _ => false,
        };
        if agrees { Ok(()) } else { Err(Error::header_mismatch(argument.header.as_str())) }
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
        Some(header) => header_value::matches(header, in_body),
        None => !version.is_modern(),
    }
}
