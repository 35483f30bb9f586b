//! What toolgate needs to know of an API, whichever format described it.

use url::Url;

use super::graphql::{Graph, GraphqlOperation};
use super::mcp::McpServer;
use super::model::{Location, Operation};
use super::schema::Schemas;
use super::security::Security;

/// An API as its spec describes it.
#[derive(Debug, Default)]
pub struct Description {
    pub title: String,
    /// The first server's URL. It is relative if the spec gives no more and did not come from a URL.
    pub server: Option<String>,
    /// The location and name of each parameter in which a security scheme puts its key.
    pub credentials: Vec<(Location, String)>,
    pub security: Security,
    pub operations: Operations,
    /// The API has these operations too, but they are flawed or an overlay removed them. Only their routes are known.
    pub unread_operations: Vec<Operation>,
    pub schemas: Schemas,
    /// The files that the spec refers to and that could not be used, each with the reason as people are to read it.
    pub unreadable: Vec<(Url, String)>,
}

/// An API's operations, in the terms of its protocol.
#[derive(Debug)]
pub enum Operations {
    Http(Vec<Operation>),
    Graphql { graph: Graph, operations: Vec<GraphqlOperation> },
    Mcp(Box<McpServer>),
}

impl Operations {
    /// Keeps the first `count` operations. Returns the method and path of each other one, or its keyword and name.
    pub fn truncate(&mut self, count: usize) -> Vec<(String, String)> {
        match self {
            Self::Http(operations) => {
                let removed = operations.drain(count.min(operations.len())..);
                removed.map(|operation| (operation.method.to_string(), operation.path)).collect()
            }
            Self::Graphql { operations, .. } => {
                let removed = operations.drain(count.min(operations.len())..);
                removed.map(|operation| (operation.keyword().into(), operation.name().into())).collect()
            }
            Self::Mcp(server) => {
                let removed = server.tools.drain(count.min(server.tools.len())..);
                removed.map(|tool| ("tool".into(), tool.name)).collect()
            }
        }
    }
}

impl Default for Operations {
    fn default() -> Self {
        Self::Http(Vec::new())
    }
}
