//! What toolgate needs to know of an API, whichever format described it.

use http::Method;
use url::Url;

use super::graphql::{Graph, GraphqlOperation};
use super::schema::{SchemaId, Schemas};

#[derive(Debug, Default)]
pub struct Description {
    pub title: String,
    /// The first server's URL. It is relative if the spec gives no more and did not come from a URL.
    pub server: Option<String>,
    /// Where the security schemes put their keys.
    pub credentials: Vec<(Location, String)>,
    pub security: super::security::Security,
    pub operations: Operations,
    pub schemas: Schemas,
    /// Files that the spec refers to and that could not be used, and why.
    pub unreadable: Vec<(Url, String)>,
}

/// An API's operations, in the terms of its protocol.
#[derive(Debug)]
pub enum Operations {
    Http(Vec<Operation>),
    Graphql { graph: Graph, operations: Vec<GraphqlOperation> },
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
        }
    }
}

impl Default for Operations {
    fn default() -> Self {
        Self::Http(Vec::new())
    }
}

/// One operation of an API that OpenAPI describes.
#[derive(Debug, Default)]
pub struct Operation {
    pub id: Option<String>,
    pub method: Method,
    /// A template with `{placeholders}`, as the spec has it.
    pub path: String,
    /// Set only where it is not the description's.
    pub server: Option<String>,
    pub summary: String,
    pub description: String,
    pub deprecated: bool,
    /// Every placeholder of the path has one.
    pub parameters: Vec<Parameter>,
    pub body: Option<Body>,
    /// The media types of successful replies.
    pub produces: Vec<String>,
    /// The schema of the first successful reply that has one. It is shown, and never enforced.
    pub returns: Option<SchemaId>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub location: Location,
    pub required: bool,
    pub description: String,
    pub schema: SchemaId,
    pub serialization: Serialization,
}

/// In the order in which parameters of one name may keep it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Location {
    Path,
    Query,
    Header,
    Cookie,
}

impl Location {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Serialization {
    pub style: Style,
    pub explode: bool,
    pub allow_reserved: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Simple,
    Label,
    Matrix,
    Form,
    /// Like `Form`, with this character between the items.
    Delimited(char),
    DeepObject,
    /// Like `Form`, without percent-encoding.
    Cookie,
    /// The value's JSON text.
    Json,
    /// The whole query string is this one value's JSON text.
    JsonQuery,
}

impl Serialization {
    pub const fn new(style: Style, explode: bool) -> Self {
        Self { style, explode, allow_reserved: false }
    }
}

#[derive(Clone, Debug)]
pub struct Body {
    pub required: bool,
    pub description: String,
    pub media_type: String,
    pub format: BodyFormat,
    pub schema: SchemaId,
    /// How the fields of a form are written, where the spec says.
    pub fields: Vec<(String, FieldEncoding)>,
}

/// From the most to the least preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BodyFormat {
    Json,
    Form,
    Multipart,
    Text,
    Bytes,
}

#[derive(Clone, Debug, Default)]
pub struct FieldEncoding {
    pub serialization: Option<Serialization>,
    pub media_type: Option<String>,
}

impl Operation {
    /// The path without the fragment that some specs add to tell operations apart.
    pub fn template(&self) -> &str {
        self.path.split('#').next().unwrap_or_default()
    }

    /// The names that a placeholder's parameter may have. Routers add signs and patterns of their own,
    /// as in `{Key+}`, `{+name}`, `{name=shelves/*}` and `{id:[0-9]+}`.
    pub fn names_for(placeholder: &str) -> [&str; 2] {
        [placeholder, placeholder.split(['=', ':']).next().unwrap_or_default().trim_matches(['+', '*', '?', ' '])]
    }

    /// Splits the template into pairs of literal text and the placeholder that follows it.
    pub fn template_parts(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.template().split_inclusive('}').map(|part| {
            match part.strip_suffix('}').and_then(|open| open.rsplit_once('{')) {
                Some((literal, name)) => (literal, Some(name)),
                None => (part, None),
            }
        })
    }
}
