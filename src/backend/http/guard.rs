//! Reads an encoded request back as its API may, and refuses it if the agent has reached beyond its arguments.

use std::borrow::Cow;

use http::header::{ACCEPT, CONTENT_TYPE, COOKIE};
use percent_encoding::percent_decode_str;

use super::message::HttpRequest;
use super::multipart;
use super::path_guard::without_query;
use super::path_reading::EscapedSlash;
use super::plan::{HttpPlan, ParameterSource};
use crate::backend::bound_input::Bindings;
use crate::backend::guard::{FieldGuard, FieldValue, Place, QueryPairs, TextSyntax, Violation};
use crate::config::BaseUrl;
use crate::json::{self, Node, Tree};
use crate::spec::{BodyFormat, Location};
use crate::tool::{Failure, Issue};

/// Judges a request that `plan` has encoded for `base_url`.
pub fn check(
    plan: &HttpPlan,
    base_url: Option<&BaseUrl>,
    request: &HttpRequest,
    bindings: Bindings<'_>,
) -> Result<(), Failure> {
    let mut reader = RequestReader {
        plan,
        base_url,
        request,
        parameter_guard: FieldGuard::new(&plan.guarded_names, bindings, Place::Parameter),
        body_guard: FieldGuard::new(&plan.guarded_names, bindings, Place::Body),
        switches_left_on: plan.switches_on_by_default.iter().collect(),
    };
    reader.check_path()?;
    reader.check_fixed_queries()?;
    reader.check_query()?;
    reader.check_headers()?;
    reader.check_body().map_err(|violation| violation.at("body"))?;
    reader.check_no_switch_is_left_on()
}

struct RequestReader<'a> {
    plan: &'a HttpPlan,
    base_url: Option<&'a BaseUrl>,
    request: &'a HttpRequest,
    parameter_guard: FieldGuard<'a>,
    body_guard: FieldGuard<'a>,
    /// These reveal secrets by default, and the request has not set them so far.
    switches_left_on: Vec<&'a (Option<Location>, Box<str>)>,
}

impl RequestReader<'_> {
    fn check_path(&self) -> Result<(), Failure> {
        let base_path = self.base_url.map_or("", |url| &url.path);
        let path = without_query(&self.request.target);
        let path = path.strip_prefix(base_path).unwrap_or(path);
        let has_rival = |escaped_slash| self.plan.path_guard.has_rival(path, &self.plan.path, escaped_slash);
        let keeps_slashes = self.plan.guarded_names.keeps_escaped_slashes();
        if !has_rival(if keeps_slashes { EscapedSlash::IsKept } else { EscapedSlash::Divides }) {
            return Ok(());
        }
        // The other operation may be hidden, so nothing is said of it.
        let arguments: Vec<_> = self.arguments_in(Location::Path).map(|(_, argument)| argument).collect();
        let place = if let [only] = *arguments { only } else { "arguments" };
        let problem = "a value in the path would change which operation is called";
        let expected = if has_rival(EscapedSlash::IsKept) {
            "the name or id of one item"
        } else {
            "a value without a slash, unless the operator sets `keeps_escaped_slashes` for this API"
        };
        Err(Issue::new(place, problem, expected).into())
    }

    /// Refuses a request that has the fixed query of another operation on the same path.
    fn check_fixed_queries(&self) -> Result<(), Failure> {
        let own_inputs = self.plan.parameters.iter().map(|parameter| parameter.name.as_str());
        let rivals = self.plan.path_guard.rival_queries(own_inputs);
        if rivals.is_empty() {
            return Ok(());
        }
        let query = self.request.target.split_once('?').map_or("", |(_, query)| query);
        let base_query = self.base_url.and_then(|url| url.query.as_deref()).unwrap_or_default();
        let mut pairs = QueryPairs::default();
        for pair in query.split('&') {
            if !base_query.split('&').any(|of_base| of_base == pair) {
                pairs.add_query(pair);
            }
        }
        if self.plan.body.as_ref().is_some_and(|body| body.format == BodyFormat::Form) {
            pairs.add_form(&self.request.body, &rivals.iter().flat_map(|rival| rival.values()).collect());
        }
        if rivals.iter().any(|rival| rival.is_met_by(&pairs)) {
            let problem = "a parameter would change which operation is called";
            return Err(Issue::new("arguments", problem, "only the parameters and values of this operation").into());
        }
        Ok(())
    }

    fn check_query(&mut self) -> Result<(), Failure> {
        let Some((_, query)) = self.request.target.split_once('?') else { return Ok(()) };
        let base_query = self.base_url.and_then(|url| url.query.as_deref());
        for pair in query.split('&') {
            let (key, value) = decode_pair(pair);
            // A query that is one JSON value has no name.
            let checked = if pair.contains('=') {
                self.check_parameter(Location::Query, &key, &value)
            } else {
                self.parameter_guard.check_pair("", &key)
            };
            if let Err(violation) = checked
                && !self.plan.fixed_query_pairs(base_query).any(|fixed| fixed == pair)
            {
                return Err(violation.at(self.argument_of(Location::Query, &key)));
            }
        }
        Ok(())
    }

    fn check_headers(&mut self) -> Result<(), Failure> {
        for (name, value) in &self.request.headers {
            if name == ACCEPT || name == CONTENT_TYPE {
                continue;
            }
            let value = String::from_utf8_lossy(value.as_bytes());
            if name == COOKIE {
                self.check_cookies(&value)?;
                continue;
            }
            let name = name.as_str();
            self.check_header(name, &value)
                .map_err(|violation| violation.at(self.argument_of(Location::Header, name)))?;
        }
        Ok(())
    }

    fn check_header(&mut self, name: &str, value: &str) -> Result<(), Violation> {
        self.check_parameter(Location::Header, name, value)?;
        if self.parameter_guard.is_bound_input(name, FieldValue::Text(value)) {
            return Ok(());
        }
        if let Some(bare_name) = name.strip_prefix("x-") {
            self.parameter_guard.check_field(bare_name, FieldValue::Text(value))?;
        }
        self.parameter_guard.check_listed_pairs(value)
    }

    fn check_cookies(&mut self, header: &str) -> Result<(), Failure> {
        for cookie in header.split("; ") {
            // Older parsers also end a cookie at a comma.
            let after_commas = cookie.split(',').skip(1).filter(|piece| piece.contains('='));
            for pair in std::iter::once(cookie).chain(after_commas) {
                let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
                let name = percent_decode_str(name).decode_utf8_lossy();
                // A cookie may be written without escapes, and then a bound value must not be decoded.
                let is_as_written = self.parameter_guard.is_bound_input(&name, FieldValue::Text(value));
                let value = if is_as_written { value.into() } else { percent_decode_str(value).decode_utf8_lossy() };
                self.check_parameter(Location::Cookie, &name, &value)
                    .map_err(|violation| violation.at(self.argument_of(Location::Cookie, &name)))?;
            }
        }
        Ok(())
    }

    fn check_parameter(&mut self, location: Location, key: &str, value: &str) -> Result<(), Violation> {
        self.note_set(Some(location), key);
        self.parameter_guard.check_pair(key, value)
    }

    /// Reads the body by the media type that it is sent as, which the agent may have chosen.
    fn check_body(&mut self) -> Result<(), Violation> {
        let Some(plan) = &self.plan.body else { return Ok(()) };
        let request = self.request;
        let Some(media_type) = request.headers.get(CONTENT_TYPE) else { return Ok(()) };
        match plan.format_sent_as(media_type) {
            BodyFormat::Json => self.check_json_body(),
            BodyFormat::Form => self.check_form(&String::from_utf8_lossy(&request.body)),
            BodyFormat::Multipart => self.check_multipart(&String::from_utf8_lossy(media_type.as_bytes())),
            BodyFormat::Text | BodyFormat::Bytes => {
                let media_type = String::from_utf8_lossy(media_type.as_bytes()).to_ascii_lowercase();
                self.check_raw_body(&media_type, plan.format)
            }
        }
    }

    fn check_json_body(&mut self) -> Result<(), Violation> {
        let text = simdutf8::basic::from_utf8(&self.request.body).map_err(|_| Violation::Unreadable)?;
        // Encoding has refused the reserved names that the spec does not declare.
        let must_be_parsed = self.plan.guarded_names.may_be_in(text)
            || self.plan.reserved.has_declared_method_field()
            || !self.switches_left_on.is_empty();
        if !must_be_parsed {
            return Ok(());
        }
        let tree = Tree::parse(text, json::MAX_DEPTH).map_err(|_| Violation::Unreadable)?;
        self.check_top_members(tree.root())?;
        self.body_guard.check_json(tree.root())
    }

    fn check_form(&mut self, form: &str) -> Result<(), Violation> {
        for pair in form.split(['&', ';']) {
            let (key, value) = decode_pair(pair);
            self.check_top_field(&key, FieldValue::Text(&value))?;
            self.body_guard.check_pair(&key, &value)?;
        }
        Ok(())
    }

    fn check_multipart(&mut self, media_type: &str) -> Result<(), Violation> {
        let request = self.request;
        for part in multipart::parts(&request.body, media_type) {
            let part = part.ok_or(Violation::Unreadable)?;
            self.check_document_in(&part)?;
            if part.is_file {
                self.check_top_field(&part.name, FieldValue::Unknown)?;
                self.body_guard.check_field(&part.name, FieldValue::Unknown)?;
                // Some frameworks bind a part that is JSON to an object, even if it has a file's name.
                if part.media_type.to_ascii_lowercase().contains("json") {
                    self.body_guard.check_pair("", self.text_of(part.content)?)?;
                }
                continue;
            }
            let value = String::from_utf8_lossy(part.content);
            self.check_top_field(&part.name, FieldValue::Text(&value))?;
            self.body_guard.check_pair(&part.name, &value)?;
        }
        Ok(())
    }

    /// Searches a part that is a document for bound names. Attachments are often prose, which is not searched.
    fn check_document_in(&self, part: &multipart::Part<'_>) -> Result<(), Violation> {
        if !self.plan.guarded_names.has_pins() {
            return Ok(());
        }
        match syntax_of(&part.media_type.to_ascii_lowercase(), BodyFormat::Bytes) {
            Some(TextSyntax::Prose) | None if part.is_file => self.body_guard.check_file(part.content),
            Some(TextSyntax::Prose) | None => Ok(()),
            Some(syntax) => {
                let text = self.text_of(part.content)?.trim_start_matches('\u{feff}');
                match Tree::parse(text, json::MAX_DEPTH) {
                    Ok(tree) => self.body_guard.check_json_document(tree.root()),
                    Err(_) => self.body_guard.check_text(text, syntax),
                }
            }
        }
    }

    /// Judges a body that the agent wrote whole, as text or as a file.
    fn check_raw_body(&mut self, media_type: &str, format: BodyFormat) -> Result<(), Violation> {
        let request = self.request;
        if media_type.contains("form-urlencoded") {
            return self.check_form(&String::from_utf8_lossy(&request.body));
        }
        let Some(syntax) = syntax_of(media_type, format) else { return self.body_guard.check_file(&request.body) };
        let text = self.text_of(&request.body)?.trim_start_matches('\u{feff}');
        // Many servers parse JSON whatever the media type says.
        if let Ok(tree) = Tree::parse(text, json::MAX_DEPTH) {
            self.check_top_members(tree.root())?;
            return self.body_guard.check_json_document(tree.root());
        }
        if syntax == TextSyntax::Prose {
            // An API that reads a table or XML does so even if it is called plain text.
            self.body_guard.check_file(&request.body)?;
        }
        self.body_guard.check_text(text, syntax)
    }

    /// Bytes that are not UTF-8 could hide a bound name. If there is none to hide, they count as no text.
    fn text_of<'b>(&self, bytes: &'b [u8]) -> Result<&'b str, Violation> {
        match simdutf8::basic::from_utf8(bytes) {
            Ok(text) => Ok(text),
            Err(_) if self.plan.guarded_names.has_pins() => Err(Violation::Unreadable),
            Err(_) => Ok(""),
        }
    }

    fn check_top_members(&mut self, root: Node<'_>) -> Result<(), Violation> {
        for (key, value) in root.members() {
            self.check_top_field(&key, FieldValue::Json(value))?;
        }
        Ok(())
    }

    /// Many frameworks merge the fields at the top of a body with those of the query.
    fn check_top_field(&mut self, key: &str, value: FieldValue<'_>) -> Result<(), Violation> {
        let scalar = value.scalar();
        if scalar.is_some() {
            self.note_set(None, key);
        }
        if self.body_guard.is_bound_input(key, value) {
            return Ok(());
        }
        if self.plan.reserved.holds_in_body(key) || self.plan.reserved.overrides_method(key, scalar.as_deref()) {
            return Err(Violation::ReservedName(key.into()));
        }
        Ok(())
    }

    /// Notes that the request has this parameter, or this field of the body if there is no location.
    fn note_set(&mut self, location: Option<Location>, key: &str) {
        let is_key = |name: &str| name == key || (location == Some(Location::Header) && name.eq_ignore_ascii_case(key));
        self.switches_left_on.retain(|(place, name)| *place != location || !is_key(name));
    }

    fn check_no_switch_is_left_on(&self) -> Result<(), Failure> {
        let Some((location, name)) = self.switches_left_on.first() else { return Ok(()) };
        let place = match location {
            Some(location) => self.argument_of(*location, name),
            None => "body",
        };
        Err(Violation::SwitchLeftOn(name.to_string()).at(place))
    }

    /// Returns the name of each parameter that the agent gives in this location, with the name of its argument.
    fn arguments_in(&self, location: Location) -> impl Iterator<Item = (&str, &str)> {
        self.plan.parameters.iter().filter_map(move |parameter| match &parameter.source {
            ParameterSource::Argument { name, .. } if parameter.location == location => {
                Some((parameter.name.as_str(), name.as_str()))
            }
            _ => None,
        })
    }

    /// Returns the argument that a key came from, as far as the key shows.
    fn argument_of(&self, location: Location, key: &str) -> &str {
        let first_step = key.split('[').next().unwrap_or_default();
        for (parameter, argument) in self.arguments_in(location) {
            if parameter.eq_ignore_ascii_case(key) || parameter == first_step {
                return argument;
            }
        }
        "arguments"
    }
}

fn decode_pair(pair: &str) -> (Cow<'_, str>, Cow<'_, str>) {
    url::form_urlencoded::parse(pair.as_bytes()).next().unwrap_or_default()
}

/// Returns how a body of this media type is searched, or `None` if it is a file that has no fields.
fn syntax_of(media_type: &str, format: BodyFormat) -> Option<TextSyntax> {
    let has_any = |marks: &[&str]| marks.iter().any(|mark| media_type.contains(mark));
    // The types of office documents have `xml` in their middle.
    if has_any(&["json", "/xml", "+xml"]) {
        return Some(TextSyntax::Markup);
    }
    if has_any(&["csv", "tab-separated"]) {
        return Some(TextSyntax::Table);
    }
    if has_any(&["yaml", "toml", "multipart"]) {
        return Some(TextSyntax::Other);
    }
    if media_type.starts_with("text/") {
        return Some(TextSyntax::Prose);
    }
    if format == BodyFormat::Text { Some(TextSyntax::Other) } else { None }
}
