//! Telling a GraphQL endpoint from the URL of a description, with nothing in config to say which it is.

use bytes::Bytes;
use url::Url;

use crate::json::{self, Tree};
use crate::spec::graphql::introspection;
use crate::{net, text};

const FILE_ENDINGS: [&str; 7] = [".json", ".yaml", ".yml", ".graphql", ".graphqls", ".gql", ".gz"];

/// How likely it is that a spec's URL is an endpoint.
#[derive(Clone, Copy, PartialEq)]
pub enum UrlKind {
    /// It is only ever fetched.
    File,
    /// It is asked for its schema if fetching it gives no description.
    Unknown,
    /// It is asked for its schema first.
    Endpoint,
}

/// Why introspection gave no schema.
pub enum Refusal {
    /// The server speaks GraphQL, and said this.
    Said(String),
    NotGraphql(net::Error),
}

impl UrlKind {
    /// Some REST APIs serve their description at their base URL, so that alone proves nothing.
    pub fn of(url: &Url, is_base_url: bool) -> Self {
        let path = url.path().to_ascii_lowercase();
        match (is_base_url, path.contains("graphql")) {
            (true, true) => Self::Endpoint,
            (false, _) if FILE_ENDINGS.iter().any(|ending| path.ends_with(ending)) => Self::File,
            _ => Self::Unknown,
        }
    }
}

impl From<Refusal> for net::Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Said(message) => Self::Broken(format!("it refused introspection: {message}")),
            Refusal::NotGraphql(error) => error,
        }
    }
}

/// The schema alone: the rest of an answer, such as its cost, differs each time.
pub fn schema_of(response: &http::Response<Bytes>) -> Result<Bytes, Refusal> {
    let tree = std::str::from_utf8(response.body()).ok().and_then(|text| Tree::parse(text, json::MAX_DEPTH).ok());
    let answer = tree.as_ref().map(Tree::root);
    if let Some(schema) = answer.and_then(introspection::schema_in) {
        return Ok(format!(r#"{{"__schema":{}}}"#, schema.raw()).into());
    }
    Err(match answer.and_then(|answer| answer.get("errors")?.items().next()?.get_str("message")) {
        Some(message) => Refusal::Said(text::shorten(&message, 300).into()),
        None => {
            Refusal::NotGraphql(net::Error::Broken(format!("it answered introspection with {}", response.status())))
        }
    })
}
