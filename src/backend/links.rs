//! Reads and follows the links to next pages, for the backends that have them.

use super::dispatch::Outbound;
use crate::tool::LinkQuery;

impl Outbound<'_> {
    /// Returns the query of a link in the reply to this message, if the backend can follow links.
    pub fn link_query(&self, link: &str) -> Option<LinkQuery> {
        match self {
            Self::Http(http, request) => http.link_query(link, request),
            Self::Graphql(..) | Self::Management(..) | Self::Mcp(..) | Self::BuiltIn(_) => None,
        }
    }

    /// Makes the message ask for what a query from [`Self::link_query`] does.
    pub fn follow_link(&mut self, query: &str, judged_names: &[&str]) {
        match self {
            Self::Http(http, request) => http.follow_link(query, judged_names, request),
            Self::Graphql(..) | Self::Management(..) | Self::Mcp(..) | Self::BuiltIn(_) => {}
        }
    }
}
