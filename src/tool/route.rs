//! What a tool calls, as data for people and for comparisons. Requests are never built from it.

use std::fmt;

use serde::{Serialize, Serializer};

/// The operation behind a tool, which is shown as `GET /orders/{id}` or `query order`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Route {
    /// The HTTP method, or GraphQL's `query` or `mutation`.
    pub verb: Box<str>,
    /// The path as the spec writes it, or the name of the GraphQL field or operation.
    pub path: Box<str>,
}

/// The server that a tool's calls go to.
#[derive(Debug, PartialEq, Eq)]
pub struct Destination {
    /// The scheme, host and port, such as `https://api.example.com`.
    pub origin: String,
    /// The path that comes before the route's own. It has no final slash.
    pub base_path: String,
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.path)
    }
}

impl Serialize for Route {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
