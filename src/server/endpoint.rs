//! The paths at which MCP is served: `/mcp` and `/mcp/<api>`, each also with `/readonly` or `/public`.

use crate::access::EndpointKind;

/// An MCP endpoint, as its path describes it.
#[derive(Clone, Copy)]
pub struct Endpoint<'a> {
    pub path: &'a str,
    /// The name of the API, or `None` where all APIs are served together.
    pub api: Option<&'a str>,
    pub kind: EndpointKind,
}

impl<'a> Endpoint<'a> {
    /// Returns the endpoint at `path`, if the path has the form of one. Its API need not exist.
    pub fn at(path: &'a str) -> Option<Self> {
        let (rest, kind) = split_kind(path.strip_prefix("/mcp")?);
        if rest.is_empty() {
            return Some(Self { path, api: None, kind });
        }
        let api = rest.strip_prefix('/')?;
        if api.contains('/') {
            return None;
        }
        Some(Self { path, api: Some(api), kind })
    }
}

/// Takes the suffix that names the kind of endpoint off a path.
fn split_kind(path: &str) -> (&str, EndpointKind) {
    if let Some(rest) = path.strip_suffix("/readonly") {
        (rest, EndpointKind::ReadOnly)
    } else if let Some(rest) = path.strip_suffix("/public") {
        (rest, EndpointKind::Public)
    } else {
        (path, EndpointKind::Full)
    }
}
