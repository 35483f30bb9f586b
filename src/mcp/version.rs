//! Which protocol revision a request speaks, and the checks that 2026-07-28 puts on every request.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::jsonrpc::Error;
use crate::json::Node;

pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

impl Version {
    pub const ALL: [Self; 4] = [Self::V2026_07_28, Self::V2025_11_25, Self::V2025_06_18, Self::V2025_03_26];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|version| version.as_str() == text).ok_or_else(|| Error::unsupported_version(text))
    }

    /// Whether each request stands alone, with no `initialize` before it.
    pub fn is_modern(self) -> bool {
        self == Self::V2026_07_28
    }

    /// The answer to an `initialize` that asks for `wanted`.
    pub fn negotiate(wanted: &str) -> Self {
        Self::parse(wanted).ok().filter(|version| !version.is_modern()).unwrap_or(Self::V2025_11_25)
    }
}

/// What the transport knows of a request beside its body.
#[derive(Clone, Copy)]
pub enum Framing<'a> {
    /// Parts of the body that travel beside it too, for proxies to act on.
    Headers { version: Option<&'a str>, method: Option<&'a str>, name: Option<&'a str> },
    /// One client's stream, and what its `initialize` settled.
    Stream(Option<Version>),
}

impl Framing<'_> {
    /// The revision of a request that does not state one. Clients began to say so after 2025-03-26.
    pub fn version(self) -> Result<Version, Error> {
        match self {
            Self::Headers { version, .. } => version.map_or(Ok(Version::V2025_03_26), Version::parse),
            Self::Stream(version) => Ok(version.unwrap_or(Version::V2025_03_26)),
        }
    }

    /// `stated` and `capabilities` are what the request's `_meta` has under their keys.
    pub fn check(
        self,
        method: &str,
        name: Option<&str>,
        stated: Option<Node<'_>>,
        capabilities: Option<Node<'_>>,
    ) -> Result<Version, Error> {
        let version = match (stated.map(Node::text), self) {
            (Some(stated), Self::Headers { version, .. }) if version != Some(&stated) => {
                return Err(Error::header_mismatch("MCP-Protocol-Version"));
            }
            (Some(stated), _) => Version::parse(&stated)?,
            (None, _) if method == "initialize" => Version::V2025_11_25,
            (None, _)
                if self.version()?.is_modern() || matches!(method, "server/discover" | "subscriptions/listen") =>
            {
                return Err(Error::missing_meta(VERSION_KEY));
            }
            (None, _) => self.version()?,
        };
        if version.is_modern() && !capabilities.is_some_and(Node::is_object) {
            return Err(Error::missing_meta(CAPABILITIES_KEY));
        }
        // Earlier revisions need no such headers, but a proxy may still believe one that is there.
        let agrees = |header: Option<&str>, body: &str| {
            header.map_or(!version.is_modern(), |header| header == body || decodes_to(header, body))
        };
        match self {
            Self::Headers { method: header, .. } if !agrees(header, method) => {
                Err(Error::header_mismatch("Mcp-Method"))
            }
            Self::Headers { name: header, .. } if name.is_some_and(|name| !agrees(header, name)) => {
                Err(Error::header_mismatch("Mcp-Name"))
            }
            _ => Ok(version),
        }
    }
}

fn decodes_to(header: &str, text: &str) -> bool {
    let encoded = header.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?="));
    encoded.and_then(|encoded| STANDARD.decode(encoded).ok()).is_some_and(|decoded| decoded == text.as_bytes())
}
