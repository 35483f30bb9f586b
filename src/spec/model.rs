//! The operations of an API that OpenAPI describes, with their parameters and bodies.

use http::{HeaderName, Method};

use super::schema::SchemaId;

/// One operation of an API that OpenAPI describes.
#[derive(Debug, Default)]
pub struct Operation {
    pub id: Option<String>,
    pub method: Method,
    /// The path as the spec has it, which is a template with `{placeholders}`.
    pub path: String,
    /// The operation's server. It is set only where it is not the description's.
    pub server: Option<String>,
    pub summary: String,
    pub description: String,
    pub deprecated: bool,
    /// The parameters, among which every placeholder of the path has one.
    pub parameters: Vec<Parameter>,
    pub body: Option<Body>,
    /// The media types of successful replies.
    pub produces: Vec<String>,
    /// The schema of the first successful reply that has one. It is shown, and never enforced.
    pub returns: Option<SchemaId>,
    /// The headers that successful replies are declared to have.
    pub response_headers: Vec<HeaderName>,
}

/// A value that goes into the path, the query, a header or a cookie.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub location: Location,
    pub required: bool,
    pub description: String,
    pub schema: SchemaId,
    pub serialization: Serialization,
}

/// The part of a request that a parameter goes into. Of parameters that share a name, the one with the earliest
/// location keeps it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Location {
    Path,
    Query,
    Header,
    Cookie,
}

impl Location {
    /// Returns the location that a spec calls `name`, in any case.
    pub fn named(name: &str) -> Option<Self> {
        let all = [Self::Path, Self::Query, Self::Header, Self::Cookie];
        all.into_iter().find(|location| location.as_str().eq_ignore_ascii_case(name))
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
        }
    }
}

/// How the value of a parameter or of a form's field is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Serialization {
    pub style: Style,
    /// Whether each item of an array, or member of an object, is written as a value of its own.
    pub explode: bool,
    /// Whether the characters that URLs reserve are written without percent-encoding.
    pub allow_reserved: bool,
}

/// OpenAPI's `style`, and the further ways in which a value can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Simple,
    Label,
    Matrix,
    Form,
    /// The value is written as in `Form`, with this character between the items.
    Delimited(char),
    DeepObject,
    /// The value is written as in `Form`, without percent-encoding.
    Cookie,
    /// The value is written as JSON text.
    Json,
    /// The whole query string is this one value's JSON text.
    JsonQuery,
}

impl Serialization {
    pub const fn new(style: Style, explode: bool) -> Self {
        Self { style, explode, allow_reserved: false }
    }
}

/// The body of a request, in the one media type that is sent.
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

/// The way in which a body is written. The variants go from the most to the least preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BodyFormat {
    Json,
    Form,
    Multipart,
    Text,
    Bytes,
}

/// How one field of a form is written, as far as the spec says.
#[derive(Clone, Debug, Default)]
pub struct FieldEncoding {
    pub serialization: Option<Serialization>,
    pub media_type: Option<String>,
}

impl Operation {
    /// Returns the path without the fragment that some specs add to tell operations apart.
    pub fn template(&self) -> &str {
        self.path.split('#').next().unwrap_or_default()
    }

    /// Returns the names that a placeholder's parameter may have: the placeholder itself, and its bare name.
    /// Routers add signs and patterns of their own, as in `{Key+}`, `{+name}`, `{name=books/*}` and `{id:[0-9]+}`.
    pub fn names_for(placeholder: &str) -> [&str; 2] {
        let without_pattern = placeholder.split(['=', ':']).next().unwrap_or_default();
        [placeholder, without_pattern.trim_matches(['+', '*', '?', ' '])]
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
