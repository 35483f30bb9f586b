//! Checked arguments to an HTTP request.
//!
//! A value stays a value: none can change the shape of the path, or add a parameter, header or cookie.

mod body;
mod styles;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::signature::{Divided, Signature};
use super::{Base, Failure, FailureCode, Issue};
use crate::config::{Binding, Setting};
use crate::json::{self, Node, Tree};
use crate::spec::schema::{SchemaId, Schemas, Types};
use crate::spec::{Location, Operation, Serialization, Style};
pub use body::BodyPlan;
pub use styles::spellings;
use styles::{Escape, Pairs};

/// What a spec's literal path cannot hold as it is.
const NOT_IN_URI: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'{').add(b'}').add(b'\\').add(b'^').add(b'|');

/// Few servers take a quarter of this.
const MAX_TARGET: usize = 60_000;

/// An upstream request, before its credential is added.
#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    pub base: Arc<Base>,
    /// The path and query.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// What is known of the caller, for inputs that are bound to it.
pub trait Claims {
    fn claim(&self, name: &str) -> Option<Cow<'_, str>>;
}

pub struct RequestPlan {
    pub method: Method,
    pub base: Arc<Base>,
    /// Literal text, each followed by the parameter with that index.
    template: Box<[(Box<str>, Option<usize>)]>,
    pub parameters: Vec<ParameterPlan>,
    body: Option<BodyPlan>,
    reserved: Reserved,
    accept: HeaderValue,
}

pub struct ParameterPlan {
    pub name: String,
    pub location: Location,
    pub serialization: Serialization,
    pub allow_slashes: bool,
    pub input: Input,
}

pub enum Input {
    Argument { slot: usize, name: String },
    Bound(Bound),
}

/// A parameter or body field that the operator sets.
pub struct Bound {
    pub name: String,
    pub binding: Binding,
    /// Whether its schema takes a string.
    is_text: bool,
}

impl RequestPlan {
    pub fn new(operation: Operation, base: Arc<Base>, divide: impl FnOnce(Operation) -> Divided) -> (Signature, Self) {
        let parts = operation
            .template_parts()
            .map(|(literal, name)| (utf8_percent_encode(literal, NOT_IN_URI).to_string(), name.map(str::to_owned)));
        let parts: Vec<_> = parts.collect();
        let (method, accept) = (operation.method.clone(), accept(&operation.produces));
        let Divided { signature, parameters, body, reserved } = divide(operation);
        let in_path = parameters.iter().enumerate().filter(|(_, parameter)| parameter.location == Location::Path);
        let indexes: HashMap<_, _> = in_path.map(|(index, parameter)| (parameter.name.as_str(), index)).collect();
        let index_of = |name: &str| Operation::names_for(name).iter().find_map(|name| indexes.get(name).copied());
        let template =
            parts.iter().map(|(literal, name)| (literal.as_str().into(), name.as_deref().and_then(index_of))).collect();
        (signature, Self { method, base, template, parameters, body, reserved, accept })
    }

    pub fn bound_fields(&self) -> impl Iterator<Item = &Bound> {
        self.body.iter().flat_map(|body| &body.bound)
    }

    /// `values` has one entry for each argument of the signature.
    pub fn build(&self, values: &[Option<Node<'_>>], claims: &dyn Claims) -> Result<Request, Failure> {
        let mut target = self.path(values, claims)?;
        let mut headers = HeaderMap::with_capacity(6);
        headers.insert(ACCEPT, self.accept.clone());
        let mut cookies = String::new();
        let mut query = Pairs::query(&mut target);
        if let Some(fixed) = &self.base.query {
            query.literal(fixed);
        }
        for parameter in self.parameters.iter().filter(|parameter| parameter.location != Location::Path) {
            parameter.with_value(values, claims, |value| {
                let (name, serialization) = (parameter.name.as_str(), parameter.serialization);
                let is_free = |name: &str| self.is_free(name, parameter);
                match parameter.location {
                    Location::Query if serialization.style == Style::JsonQuery => query.whole(&value.compact()),
                    Location::Query => query.write(name, value, serialization, &is_free),
                    Location::Cookie => Pairs::cookies(&mut cookies).write(name, value, serialization, &is_free),
                    _ => {
                        let mut text = String::new();
                        styles::write_plain(&mut text, name, value, serialization, Escape::Nothing);
                        headers.insert(
                            HeaderName::try_from(name).map_err(|_| EncodeError::NotAHeader)?,
                            header_value(text)?,
                        );
                        Ok(())
                    }
                }
            })?;
        }
        if target.len() > MAX_TARGET {
            return Err(Issue::new(
                "arguments",
                "they make the URL too long",
                format!("at most {MAX_TARGET} bytes of path and query"),
            )
            .into());
        }
        if !cookies.is_empty() {
            headers.insert(COOKIE, header_value(cookies).map_err(|refusal| refusal.at("cookies"))?);
        }
        let body = self.body.as_ref().map(|plan| plan.encode(values, claims, &self.reserved)).transpose()?.flatten();
        let body = body.map_or_else(Bytes::new, |(media_type, bytes)| {
            headers.insert(CONTENT_TYPE, media_type);
            bytes
        });
        Ok(Request { method: self.method.clone(), base: self.base.clone(), target, headers, body })
    }

    fn path(&self, values: &[Option<Node<'_>>], claims: &dyn Claims) -> Result<String, Failure> {
        let mut path = String::with_capacity(128);
        path.push_str(&self.base.path);
        for (literal, parameter) in &self.template {
            path.push_str(literal);
            let Some(parameter) = parameter.map(|index| &self.parameters[index]) else { continue };
            parameter.with_value(values, claims, |value| {
                let (start, segment_start) = (path.len(), path.rfind('/').map_or(0, |slash| slash + 1));
                let escape = if parameter.allow_slashes { Escape::AllButSlashes } else { Escape::All };
                styles::write_plain(&mut path, &parameter.name, value, parameter.serialization, escape);
                let is_hollow = |segment: &str| matches!(segment, "" | "." | "..");
                // Many servers decode `%2F` before they resolve dots, so those are refused behind it too.
                let climbs = |segment: &str| {
                    segment.contains("..")
                        && segment.split("%2F").flat_map(|part| part.split("%5C")).any(|part| part == "..")
                };
                let is_unsafe = path.len() == start
                    || path[segment_start..].split('/').any(|segment| is_hollow(segment) || climbs(segment));
                if is_unsafe { Err(EncodeError::ChangesPath) } else { Ok(()) }
            })?;
        }
        Ok(path)
    }

    /// Whether a key of `owner`'s object may become a parameter of this name.
    fn is_free(&self, name: &str, owner: &ParameterPlan) -> bool {
        let is_other = |other: &&ParameterPlan| !std::ptr::eq(*other, owner) && other.location == owner.location;
        let declared = self.parameters.iter().filter(is_other).map(|other| other.name.as_str());
        let mut taken = declared.chain(self.fixed_names());
        !self.reserved.holds(name) && !taken.any(|other| reads_as(name, other))
    }

    /// The query parameters that the base URL and the path template spell out.
    fn fixed_names(&self) -> impl Iterator<Item = &str> {
        let of_template = self.template.iter().flat_map(|(literal, _)| literal.split(['?', '&']).skip(1));
        let pairs = self.base.query.iter().flat_map(|query| query.split('&')).chain(of_template);
        pairs.filter_map(|pair| pair.split('=').next())
    }
}

impl ParameterPlan {
    fn with_value(
        &self,
        values: &[Option<Node<'_>>],
        claims: &dyn Claims,
        write: impl FnOnce(Node<'_>) -> Result<(), EncodeError>,
    ) -> Result<(), Failure> {
        match &self.input {
            Input::Argument { slot, name } => values[*slot].map_or(Ok(()), write).map_err(|refusal| refusal.at(name)),
            Input::Bound(bound) => write(bound.value(claims)?.root()).map_err(|_| bound.failure("cannot be sent")),
        }
    }
}

impl Bound {
    pub fn new(name: &str, binding: &Binding, schema: SchemaId, schemas: &Schemas) -> Self {
        let types = schemas.named_types(schema);
        Self { name: name.into(), binding: binding.clone(), is_text: types.is_empty() || types.contains(Types::STRING) }
    }

    pub fn value(&self, claims: &dyn Claims) -> Result<Tree<'static>, Failure> {
        let text = match &self.binding {
            Binding::Value(Setting::Literal(text)) => Some(text.into()),
            Binding::Value(_) => None,
            Binding::Claim { claim } => claims.claim(claim).filter(|text| !text.is_empty()),
        };
        let text: Cow<'_, str> = text.ok_or_else(|| self.failure("is missing"))?;
        let is_scalar = !self.is_text && (json::is_number(&text) || matches!(&*text, "true" | "false"));
        Tree::parse(if is_scalar { text.into_owned() } else { json::quote(&text) }, 1)
            .map_err(|_| self.failure("cannot be sent"))
    }

    fn failure(&self, why: &str) -> Failure {
        let message = match &self.binding {
            Binding::Claim { claim } => {
                format!("This tool needs the `{claim}` claim of your credential, which {why}. Nothing was sent.")
            }
            Binding::Value(_) => format!("A value that the operator set for this tool {why}. Nothing was sent."),
        };
        Failure::new(FailureCode::ClaimMissing, message, "Tell the user; no change of arguments will help.")
    }
}

/// An input that is bound to one of the caller's claims.
pub struct Claimed {
    pub name: String,
    pub claim: String,
}

impl Claimed {
    /// The name may come again deeper in the arguments, as in the items of a bulk request. There it
    /// can only repeat the claim.
    pub fn check(&self, arguments: Node<'_>, claims: &dyn Claims) -> Result<(), Failure> {
        let Some(own) = claims.claim(&self.claim) else { return Ok(()) };
        let nodes = (0..arguments.size() as u32).map(|n| arguments.tree().node(arguments.index() + n));
        let stray = nodes.flat_map(Node::members).find(|(key, value)| reads_as(key, &self.name) && value.text() != own);
        stray.map_or(Ok(()), |(key, _)| {
            let expected = format!("that key left out, or set to your own `{}`", self.claim);
            Err(Issue::new(
                "arguments",
                format!("`{}` is set to another value than yours", crate::text::shorten(&key, 80)),
                expected,
            )
            .into())
        })
    }
}

/// The names of credentials and bound inputs, which no key of an argument may bring back.
pub struct Reserved(Vec<(Box<str>, InBody)>);

#[derive(PartialEq)]
enum InBody {
    Refused,
    Allowed,
}

impl Reserved {
    pub fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        Self(names.map(|name| (name.into(), InBody::Refused)).collect())
    }

    pub fn allow_in_body(&mut self, is_allowed: impl Fn(&str) -> bool) {
        self.0.iter_mut().filter(|(name, _)| is_allowed(name)).for_each(|(_, in_body)| *in_body = InBody::Allowed);
    }

    fn holds(&self, name: &str) -> bool {
        self.0.iter().any(|(reserved, _)| reads_as(name, reserved))
    }

    /// Many frameworks merge a body's fields with the query's.
    fn holds_in_body(&self, name: &str) -> bool {
        self.0.iter().any(|(reserved, in_body)| *in_body == InBody::Refused && reads_as(name, reserved))
    }
}

/// Whether some server would take the key `name` for `other`: servers fold case, read `a[]` and
/// `a[b]` as `a`, drop leading spaces and brackets, and turn dots and spaces into `_`.
fn reads_as(name: &str, other: &str) -> bool {
    let fold = |c: char| match c {
        '.' | ' ' | '-' => '_',
        // Go's JSON decoder folds these two onto ASCII letters.
        'ſ' => 's',
        '\u{212a}' => 'k',
        _ => c.to_ascii_lowercase(),
    };
    let mut rest = name.trim_start_matches([' ', '[', ']']).chars();
    other.chars().all(|c| rest.next().map(fold) == Some(fold(c)))
        && matches!(rest.next(), None | Some('[' | ']' | '\0'))
}

/// Why a value that its schema allows still cannot be sent.
enum EncodeError {
    ChangesPath,
    NotAHeader,
    NotACookie,
    ReservedKey(String),
    BracketInKey(String),
    NotBase64,
    NotAnObject,
}

impl EncodeError {
    fn at(self, path: &str) -> Failure {
        let key = |key: &str| crate::text::shorten(key, 80).into_owned();
        let (problem, expected) = match self {
            Self::ChangesPath => (
                "it would change which path is called".into(),
                "a value that is not empty, with no `.` or `..` segment",
            ),
            Self::NotAHeader => ("it holds a line break or control character".into(), "text on one line"),
            Self::NotACookie => {
                ("it holds a character that a cookie cannot".into(), "no spaces, quotes, `;` or control characters")
            }
            Self::ReservedKey(name) => {
                (format!("the key `{}` cannot be set here", key(&name)), "a value without that key")
            }
            Self::BracketInKey(name) => {
                (format!("the key `{}` is empty or holds a bracket", key(&name)), "nested objects instead")
            }
            Self::NotBase64 => ("it is not base64".into(), "the bytes, encoded as base64"),
            Self::NotAnObject => ("it is not an object".into(), "an object"),
        };
        Issue::new(path, problem, expected).into()
    }
}

fn header_value(text: String) -> Result<HeaderValue, EncodeError> {
    HeaderValue::from_maybe_shared(Bytes::from(text)).map_err(|_| EncodeError::NotAHeader)
}

fn accept(produces: &[String]) -> HeaderValue {
    let json =
        produces.iter().filter(|media_type| media_type.contains("json")).min_by_key(|media_type| media_type.len());
    let listed = match json {
        Some(json) if json == "application/json" => return HeaderValue::from_static("application/json"),
        Some(json) => Some(json.clone()),
        None => produces.first().filter(|first| *first != "*/*").map(|first| format!("{first}, */*;q=0.8")),
    };
    listed.and_then(|listed| listed.parse().ok()).unwrap_or(HeaderValue::from_static("application/json, */*;q=0.8"))
}
