//! The operations of an API that OpenAPI describes, with their parameters and bodies.

use http::{HeaderName, Method, StatusCode};

use super::path_template::PathTemplate;
use super::router_syntax;
use super::schema::{SchemaId, Schemas};

/// One operation of an API that OpenAPI describes.
#[derive(Debug, Default)]
pub struct Operation {
    pub id: Option<String>,
    pub method: Method,
    /// The path as the spec has it, which is a template with `{placeholders}`.
    pub path: String,
    pub path_template: PathTemplate,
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
    /// The other schemas that a successful reply may have, under another status or media type.
    pub other_returns: Vec<SchemaId>,
    /// The headers that replies are declared to have.
    pub response_headers: Vec<HeaderName>,
    /// The redirects that are among its declared responses.
    pub redirects: Vec<StatusCode>,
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
    /// How the fields are written, if the value is a form that is the whole query.
    pub fields: Vec<(String, FieldEncoding)>,
}

impl Parameter {
    /// Puts a sentence of the gateway's before what the spec says of the parameter.
    pub fn add_remark(&mut self, remark: &str, schemas: &Schemas) {
        let own = if self.description.is_empty() { &*schemas[self.schema].description } else { &self.description };
        self.description = format!("{remark} {own}").trim_end().into();
    }

    /// Returns the parameter that carries the key of a security scheme.
    pub fn for_key(name: &str, location: Location) -> Self {
        let style = match location {
            Location::Path | Location::Header => Style::Simple,
            Location::Query => Style::Form,
            Location::Cookie => Style::Cookie,
        };
        Self {
            name: name.into(),
            location,
            required: true,
            description: String::new(),
            schema: SchemaId::STRING,
            serialization: Serialization::new(style, true),
            fields: Vec::new(),
        }
    }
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
    /// The whole query string is this one value's text.
    TextQuery,
    /// The whole query string is a form, which has this one value's fields.
    FormQuery,
}

impl Serialization {
    pub const fn new(style: Style, explode: bool) -> Self {
        Self { style, explode, allow_reserved: false }
    }
}

/// The body of a request, in the media type that is sent.
#[derive(Clone, Debug)]
pub struct Body {
    pub required: bool,
    pub description: String,
    pub media_type: String,
    pub format: BodyFormat,
    pub schema: SchemaId,
    /// How the fields of a form are written, where the spec says.
    pub fields: Vec<(String, FieldEncoding)>,
    /// These fields of a multipart body have no type, or only a media type. They are files if they are given as
    /// `data:` URLs.
    pub untyped_fields: Vec<String>,
    /// How a JSON body is sent when a call gives a file.
    pub upload: Option<Upload>,
    /// What the operation takes in place of a JSON object: a JSON Patch, which is a list, or a file, which is a string.
    pub alternative: Option<Box<Body>>,
    /// If the body is a file, these are all the media types that it may have.
    pub file_types: Vec<String>,
    /// Whether the API takes the bytes as base64, so that they are not decoded.
    pub is_base64: bool,
    /// Whether it changes some fields of a resource, so that none is required.
    pub is_partial: bool,
}

/// The multipart form that an operation takes beside JSON.
#[derive(Clone, Debug)]
pub struct Upload {
    pub media_type: String,
    pub schema: SchemaId,
    /// A call that gives one of these fields is sent as the form.
    pub files: Vec<String>,
}

impl Body {
    /// Returns an optional body of which nothing else is said.
    pub fn new(media_type: &str, format: BodyFormat, schema: SchemaId) -> Self {
        Self {
            required: false,
            description: String::new(),
            media_type: media_type.into(),
            format,
            schema,
            fields: Vec::new(),
            untyped_fields: Vec::new(),
            upload: None,
            alternative: None,
            file_types: Vec::new(),
            is_base64: false,
            is_partial: false,
        }
    }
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
    /// Returns an operation of which only the route is known.
    pub fn of_route(method: Method, path: String) -> Self {
        // Its parameters are not known, so whatever looks like a router's placeholder is taken for one.
        let path_template = PathTemplate::parse(&router_syntax::with_braces(&path, &|_| true), &|_| false);
        Self { method, path_template, path, ..Self::default() }
    }

    /// Returns the path with plain placeholders, and without a fragment.
    pub fn template(&self) -> &str {
        &self.path_template.text
    }
}
