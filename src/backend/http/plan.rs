//! Encodes checked arguments as an HTTP request.
//!
//! A value stays a value: none can change the shape of the path, or add a parameter, a header or a cookie.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};

use super::body::{BodyContext, BodyPlan};
use super::decode::ReplyFormat;
use super::encode_error::{EncodeError, Limit, header_value};
use super::form::FormEncoding;
use super::limited::LimitedText;
use super::message::{HttpReply, HttpRequest};
use super::path_guard::{PathGuard, without_query};
use super::path_values::{PathPiece, ValuePlace};
use super::reserved::ReservedNames;
use super::styles::{self, Escape, Pairs};
use crate::backend::bound_input::{Bindings, BoundInput, STAND_IN};
use crate::backend::guard::{FieldGuard, GuardedNames, Place};
use crate::config::BaseUrl;
use crate::field_path::reads_as;
use crate::json::Node;
use crate::spec::{Location, Serialization, Style};
use crate::tool::{CheckedArguments, Decoded, Failure};

/// Everything about an operation's requests that can be worked out before a call.
pub struct HttpPlan {
    pub(super) method: Method,
    pub(super) path: Box<[PathPiece]>,
    pub(super) parameters: Box<[ParameterPlan]>,
    pub(super) body: Option<Box<BodyPlan>>,
    pub(super) reserved: ReservedNames,
    pub(super) path_guard: PathGuard,
    pub(super) guarded_names: GuardedNames,
    /// These inputs reveal secrets unless a call sets them. One without a location is a field of the body.
    pub(super) switches_on_by_default: Box<[(Option<Location>, Box<str>)]>,
    pub(super) accept: HeaderValue,
    /// The spec gives these redirects as answers of the operation.
    pub(super) declared_redirects: Box<[StatusCode]>,
    pub(super) reply_format: Arc<ReplyFormat>,
}

pub struct ParameterPlan {
    pub name: String,
    pub location: Location,
    pub serialization: Serialization,
    /// This is for a parameter that is a form, and the whole query.
    pub fields: FormEncoding,
    pub source: ParameterSource,
}

/// Where a parameter's value comes from.
pub enum ParameterSource {
    /// The agent gives it, as the signature's argument with this index and name.
    Argument {
        index: usize,
        name: String,
    },
    Bound(BoundInput),
}

impl HttpPlan {
    /// Builds the request. An API that is called without a network has no `base_url`.
    pub fn encode(
        &self,
        base_url: Option<&BaseUrl>,
        arguments: &CheckedArguments<'_>,
        bindings: Bindings<'_>,
        max_body_bytes: usize,
    ) -> Result<HttpRequest, Failure> {
        let base_query = base_url.and_then(|url| url.query.as_deref());
        let encoder = Encoder { plan: self, base_query, arguments, bindings, hides_secrets: false };

        let mut target = LimitedText::with_capacity(Limit::Target, 128);
        if let Some(url) = base_url {
            target.push(&url.path).map_err(in_arguments)?;
        }
        encoder.write_path(&mut target)?;

        let mut headers = HeaderMap::with_capacity(6);
        headers.insert(ACCEPT, self.accept.clone());
        encoder.write_other_parameters(&mut target, &mut headers)?;

        let context = BodyContext {
            bindings,
            reserved: &self.reserved,
            guard: FieldGuard::new(&self.guarded_names, bindings, Place::Body),
            limit: Limit::Body { max_bytes: max_body_bytes },
        };
        let mut body = Bytes::new();
        if let Some(plan) = &self.body
            && let Some((media_type, bytes)) = plan.encode(arguments, context)?
        {
            insert_header(&mut headers, CONTENT_TYPE, media_type).map_err(|error| error.at("body"))?;
            body = bytes;
        }
        Ok(HttpRequest { method: self.method.clone(), target: target.into_string(), headers, body })
    }

    /// Returns the method and the path of a request for its audit record. That is without the base URL and the query, and
    /// with the name of each parameter that is a secret or that the operator sets in place of its value.
    pub fn route(
        &self,
        request: &HttpRequest,
        base_url: Option<&BaseUrl>,
        arguments: &CheckedArguments<'_>,
        bindings: Bindings<'_>,
    ) -> String {
        let encoder = Encoder { plan: self, base_query: None, arguments, bindings, hides_secrets: true };
        let mut path = &request.target[base_url.map_or(0, |url| url.path.len())..];
        let mut masked;
        if self.path.iter().filter_map(|piece| piece.place.as_ref()).any(|place| encoder.hides(place)) {
            masked = LimitedText::new(Limit::Target);
            // The same values have been written before, so only a path at the limit of its length can be cut short.
            _ = encoder.write_path(&mut masked);
            path = masked.as_str();
        }
        [self.method.as_str(), " ", without_query(path)].concat()
    }

    /// Returns the encoded pairs of the query that the base URL and the path template spell out.
    pub(super) fn fixed_query_pairs<'a>(&'a self, base_query: Option<&'a str>) -> impl Iterator<Item = &'a str> {
        let of_base_url = base_query.into_iter().flat_map(|query| query.split('&'));
        let of_template = self.path.iter().flat_map(|piece| piece.literal.split(['?', '&']).skip(1));
        of_base_url.chain(of_template)
    }

    pub fn decode(&self, reply: &HttpReply) -> Decoded {
        self.reply_format.decode(reply, &self.method)
    }

    pub fn bound_inputs(&self) -> Vec<&BoundInput> {
        let mut inputs = Vec::new();
        if let Some(body) = &self.body {
            inputs.extend(&body.bound);
        }
        for parameter in &self.parameters {
            if let ParameterSource::Bound(input) = &parameter.source {
                inputs.push(input);
            }
        }
        inputs
    }
}

/// Writes the parameters of one call.
struct Encoder<'a> {
    plan: &'a HttpPlan,
    base_query: Option<&'a str>,
    arguments: &'a CheckedArguments<'a>,
    bindings: Bindings<'a>,
    /// The path is written to be shown, and not to be sent.
    hides_secrets: bool,
}

impl Encoder<'_> {
    fn write_path(&self, path: &mut LimitedText) -> Result<(), Failure> {
        let mut dropped_signs = Vec::new();
        for piece in &self.plan.path {
            path.push(&piece.literal).map_err(in_arguments)?;
            let Some(place) = &piece.place else { continue };
            let parameter = &self.plan.parameters[place.parameter];
            if let Some(sign) = place.optional_sign
                && self.is_left_out(parameter)
            {
                // A path keeps its first slash.
                path.truncate((path.as_str().len() - sign.len()).max(1));
                dropped_signs.push(sign);
                continue;
            }
            if self.hides(place) {
                path.push(&format!("{{{}}}", parameter.name)).map_err(in_arguments)?;
                continue;
            }
            // The stand-in need not have the shape that the place asks of a value.
            if let ParameterSource::Bound(input) = &parameter.source
                && self.bindings.is_masked(&input.name)
            {
                path.push(&STAND_IN).map_err(in_arguments)?;
                continue;
            }
            self.with_value(parameter, |value| {
                // Only its position tells `{/b}` from `{/a}`, while `{;b}` has its name.
                if place.optional_sign.is_some_and(|sign| !sign.is_empty() && dropped_signs.contains(&sign)) {
                    return Err(EncodeError::FollowsGap);
                }
                place.write(path, &parameter.name, value, parameter.serialization)
            })?;
        }
        Ok(())
    }

    fn hides(&self, place: &ValuePlace) -> bool {
        if !self.hides_secrets {
            return false;
        }
        match &self.plan.parameters[place.parameter].source {
            ParameterSource::Bound(input) if self.bindings.is_fixed(&input.name) => true,
            _ => place.is_secret,
        }
    }

    fn is_left_out(&self, parameter: &ParameterPlan) -> bool {
        match parameter.source {
            ParameterSource::Argument { index, .. } => self.arguments.value(index).is_none(),
            ParameterSource::Bound(_) => false,
        }
    }

    /// Writes the parameters of the query, the headers and the cookies.
    fn write_other_parameters(&self, target: &mut LimitedText, headers: &mut HeaderMap) -> Result<(), Failure> {
        let mut cookies = LimitedText::new(Limit::Headers);
        let mut query = Pairs::query(target);
        if let Some(base_query) = self.base_query {
            query.literal(base_query).map_err(in_arguments)?;
        }
        for parameter in &self.plan.parameters {
            let ParameterPlan { name, serialization, .. } = parameter;
            let is_free = |key: &str| self.is_free(key, parameter);
            match parameter.location {
                Location::Path => {}
                Location::Query => self.with_value(parameter, |value| match serialization.style {
                    Style::JsonQuery => query.whole(&value.compact()),
                    Style::TextQuery => self.write_text_query(&mut query, &value.text(), &is_free),
                    Style::FormQuery => write_form_query(&mut query, &parameter.fields, value, &is_free),
                    _ => query.write(name, value, *serialization, &is_free),
                })?,
                Location::Cookie => {
                    let mut pairs = Pairs::cookies(&mut cookies);
                    self.with_value(parameter, |value| pairs.write(name, value, *serialization, &is_free))?;
                }
                Location::Header => self.with_value(parameter, |value| write_header(headers, parameter, value))?,
            }
        }
        if !cookies.as_str().is_empty() {
            let inserted = header_value(cookies.into_string()).and_then(|value| insert_header(headers, COOKIE, value));
            inserted.map_err(|error| error.at("cookies"))?;
        }
        Ok(())
    }

    /// Writes a query that is one text. To a server that looks for pairs, that is a name without a value.
    fn write_text_query(
        &self,
        query: &mut Pairs<'_>,
        text: &str,
        is_free: &dyn Fn(&str) -> bool,
    ) -> Result<(), EncodeError> {
        if !is_free(text) {
            return Err(EncodeError::reserved_key(text));
        }
        let guard = FieldGuard::new(&self.plan.guarded_names, self.bindings, Place::Parameter);
        guard.check_pair(text, "").map_err(EncodeError::Refused)?;
        query.whole(text)
    }

    /// Calls `write` with the parameter's value, unless the agent left it out.
    fn with_value(
        &self,
        parameter: &ParameterPlan,
        write: impl FnOnce(Node<'_>) -> Result<(), EncodeError>,
    ) -> Result<(), Failure> {
        match &parameter.source {
            ParameterSource::Argument { index, name } => {
                let Some(value) = self.arguments.value(*index) else { return Ok(()) };
                write(value).map_err(|error| error.at(name))?;
                let guard = FieldGuard::new(&self.plan.guarded_names, self.bindings, Place::Parameter);
                styles::check_keys_within(value, guard).map_err(|error| error.at(name))
            }
            ParameterSource::Bound(input) => {
                let value = input.value(self.bindings)?;
                write(value.root()).map_err(|_| input.cannot_be_sent(self.bindings))
            }
        }
    }

    /// Returns whether a key of the object that `owner` was given may become a parameter of its own.
    fn is_free(&self, key: &str, owner: &ParameterPlan) -> bool {
        if self.plan.reserved.holds(key) {
            return false;
        }
        for other in &self.plan.parameters {
            if !std::ptr::eq(other, owner) && other.location == owner.location && reads_as(key, &other.name) {
                return false;
            }
        }
        let mut fixed_names = self.plan.fixed_query_pairs(self.base_query).filter_map(|pair| pair.split('=').next());
        !fixed_names.any(|name| reads_as(key, name))
    }
}

fn in_arguments(error: EncodeError) -> Failure {
    error.at("arguments")
}

/// Writes a query that is one form, which is given as an object or as encoded text.
fn write_form_query(
    query: &mut Pairs<'_>,
    fields: &FormEncoding,
    form: Node<'_>,
    is_free: &dyn Fn(&str) -> bool,
) -> Result<(), EncodeError> {
    let check_name = |name: &str| if is_free(name) { Ok(()) } else { Err(EncodeError::reserved_key(name)) };
    if let Some(text) = form.as_str() {
        for (name, value) in url::form_urlencoded::parse(text.trim_start_matches('?').as_bytes()) {
            check_name(&name)?;
            query.pair(&name, &value)?;
        }
        return Ok(());
    }
    if !form.is_object() {
        return Err(EncodeError::NotAnObject);
    }
    for (name, value) in form.members().filter(|(_, value)| !value.is_null()) {
        check_name(&name)?;
        query.write(&name, value, fields.serialization_in_pairs(&name, value), is_free)?;
    }
    Ok(())
}

fn write_header(headers: &mut HeaderMap, parameter: &ParameterPlan, value: Node<'_>) -> Result<(), EncodeError> {
    let mut text = LimitedText::new(Limit::Headers);
    styles::write_plain(&mut text, &parameter.name, value, parameter.serialization, Escape::Nothing)?;
    let name = HeaderName::try_from(&parameter.name).map_err(|_| EncodeError::NotAHeader)?;
    insert_header(headers, name, header_value(text.into_string())?)
}

fn insert_header(headers: &mut HeaderMap, name: HeaderName, value: HeaderValue) -> Result<(), EncodeError> {
    headers.insert(name, value);
    Limit::Headers.check(headers.values().map(HeaderValue::len).sum())
}
