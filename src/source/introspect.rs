//! Tells a GraphQL endpoint from the URL of a description, with nothing in config to say which it is.

use bytes::Bytes;
use url::Url;

use crate::json::{self, Tree};
use crate::spec::graphql::introspection;
use crate::{net, text};

const FILE_ENDINGS: [&str; 7] = [".json", ".yaml", ".yml", ".graphql", ".graphqls", ".gql", ".gz"];
/// A server's error message is quoted up to this length.
const MAX_QUOTED: usize = 300;

/// How likely it is that a spec's URL is a GraphQL endpoint.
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
pub enum IntrospectionError {
    /// The server speaks GraphQL, and answered with this error message.
    Refused(String),
    NotGraphql(net::Error),
}

impl UrlKind {
    /// Judges a spec's URL by its path, and by whether it is the API's base URL too.
    pub fn of(url: &Url, is_base_url: bool) -> Self {
        let path = url.path().to_ascii_lowercase();
        // Some REST APIs serve their description at their base URL, so that alone proves nothing.
        if is_base_url && path.contains("graphql") {
            Self::Endpoint
        } else if !is_base_url && FILE_ENDINGS.iter().any(|ending| path.ends_with(ending)) {
            Self::File
        } else {
            Self::Unknown
        }
    }
}

impl From<IntrospectionError> for net::Error {
    fn from(error: IntrospectionError) -> Self {
        match error {
            IntrospectionError::Refused(message) => Self::Broken(format!("it refused introspection: {message}").into()),
            IntrospectionError::NotGraphql(error) => error,
        }
    }
}

/// Returns the schema in an answer, and only that: the rest, such as the query's cost, differs each time.
pub fn schema_of(response: &http::Response<Bytes>) -> Result<Bytes, IntrospectionError> {
    if let Ok(body) = std::str::from_utf8(response.body())
        && let Ok(tree) = Tree::parse(body, json::MAX_DEPTH)
    {
        let answer = tree.root();
        if let Some(schema) = introspection::schema_in(answer) {
            return Ok(format!(r#"{{"__schema":{}}}"#, schema.raw()).into());
        }
        let first_error = answer.get("errors").and_then(|errors| errors.items().next());
        if let Some(message) = first_error.and_then(|error| error.get_str("message")) {
            return Err(IntrospectionError::Refused(text::shorten(&message, MAX_QUOTED).into()));
        }
    }
    let message = format!("it answered introspection with {}", response.status());
    Err(IntrospectionError::NotGraphql(net::Error::Broken(message.into())))
}
