//! Keeps a request on the route of its own operation.

use std::collections::HashMap;
use std::sync::Arc;

use http::Method;

use super::path_reading::{EscapedSlash, PathReading, Segments, Trimming};
use super::path_values::{PathPiece, ValuePlace};
use super::route_rules::RouteRules;
use super::routes::{RouteId, RouteTable};
use crate::backend::addresses::Addresses;
use crate::backend::bound_input::Bindings;
use crate::backend::guard::{FixedQuery, QueryPairs};
use crate::config::BaseUrl;
use crate::spec::Operation;
use crate::spec::schema::Schemas;
use crate::tool::Route;

/// A value may be decoded this many times on its way: by a load balancer, a proxy and the server.
const MAX_DECODINGS: usize = 3;

/// The routes of one API while its tools are made. Each tool takes its [`PathGuard`] from here.
pub struct PathGuards {
    table: Arc<RouteTable>,
    places: HashMap<Route, (RouteId, Option<Arc<BaseUrl>>)>,
}

/// One operation's place among the routes of its API.
pub struct PathGuard {
    table: Arc<RouteTable>,
    route: RouteId,
    /// The table has the route under this URL, even if the tool has a `base_url` of its own.
    usual_base_url: Option<Arc<BaseUrl>>,
    /// If a value must have a shape such as `shelves/*`, this is the template with the shape's text as its own.
    shaped_template: Option<Box<[PathPiece]>>,
}

impl PathGuards {
    /// `unread` are the operations that the API has and that cannot become tools. They are barred.
    pub fn new(
        operations: &[Operation],
        unread: &[Operation],
        mut addresses: Option<&mut Addresses<'_>>,
        schemas: &Schemas,
    ) -> Self {
        let mut table = RouteTable::default();
        let mut places = HashMap::with_capacity(operations.len());
        for (position, operation) in operations.iter().chain(unread).enumerate() {
            let base_url = addresses.as_mut().and_then(|addresses| addresses.usual(operation.server.as_deref()));
            let route = table.add(base_url.as_ref().map_or("", |url| &url.path), operation, schemas);
            if position < operations.len() {
                places.insert(route_of(operation), (route, base_url));
            } else {
                table.bar(route);
            }
        }
        table.shrink_to_fit();
        Self { table: Arc::new(table), places }
    }

    /// Keeps redirects from an operation, unless they start at one whose rules are as strict.
    pub fn set_rules(&mut self, route: &Route, rules: RouteRules) {
        let table = Arc::get_mut(&mut self.table).expect("rules are set before any operation is planned");
        table.set_rules(self.places[route].0, rules);
    }

    /// Keeps redirects from an operation.
    pub fn bar(&mut self, route: &Route) {
        let table = Arc::get_mut(&mut self.table).expect("operations are barred before any is planned");
        table.bar(self.places[route].0);
    }

    /// Returns whether the operation's path, without its optional placeholders, is still no other operation's.
    pub fn can_be_shortened(&self, operation: &Operation) -> bool {
        operation.path_template.placeholders().any(|placeholder| placeholder.is_optional)
            && self.table.owns_shorter_paths(self.places[&route_of(operation)].0)
    }

    pub fn of(&self, operation: &Operation, template: &[PathPiece]) -> PathGuard {
        let (route, usual_base_url) = self.places[&route_of(operation)].clone();
        PathGuard {
            table: self.table.clone(),
            route,
            usual_base_url,
            shaped_template: with_shapes_written_out(template),
        }
    }
}

impl PathGuard {
    /// Returns whether some router would give this path, which was written from `template`, to another operation,
    /// or let a value climb out of its place. The path is without its base URL's.
    pub fn has_rival(&self, path: &str, template: &[PathPiece], escaped_slash: EscapedSlash) -> bool {
        let template = self.shaped_template.as_deref().unwrap_or(template);
        if template.iter().all(|piece| piece.place.is_none()) {
            return false;
        }
        let read = |decodings| self.read(path, template, decodings, escaped_slash);
        any_reading(path, read, |segments| segments.has_climbed || self.table.has_rival(segments, self.route))
    }

    /// Returns the fixed queries that would give a request on this route to another operation.
    pub fn rival_queries<'a>(&self, own_inputs: impl Iterator<Item = &'a str>) -> Vec<&FixedQuery> {
        self.table.rival_queries(self.route, own_inputs)
    }

    /// Returns whether a tool that has `base_url` may follow a redirect to this target. It may not if that reaches a
    /// barred operation or one with stricter rules, or has another value where the operation's path has a bound name.
    ///
    /// `is_same_call` says that the target has the same values as the request, which the tool's rules have judged.
    pub fn allows_redirect(
        &self,
        method: &Method,
        target: &str,
        is_same_call: bool,
        base_url: &BaseUrl,
        bindings: Bindings<'_>,
    ) -> bool {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let (base_path, path) = match path.strip_prefix(&base_url.path) {
            Some(rest) if rest.starts_with('/') => (self.usual_base_path(), rest),
            _ => ("", path),
        };
        let mut pairs = QueryPairs::default();
        pairs.add_query(query);
        for escaped_slash in [EscapedSlash::Divides, EscapedSlash::IsKept] {
            let read = |_| {
                let mut reading = PathReading::with_capacity(base_path.len() + path.len(), escaped_slash);
                reading.push_literal(base_path);
                reading.push_literal(path);
                reading
            };
            let is_refused = |segments: &Segments<'_>| {
                let Some(route) = self.table.best_route(method, segments, &pairs) else { return false };
                let own_rules = self.table.rules_of(self.route);
                let has_been_judged = is_same_call && std::ptr::eq(own_rules, &route.rules);
                if !has_been_judged && !own_rules.cover(&route.rules, bindings.caller.standing().roles) {
                    return true;
                }
                // A bound value that has a slash is whole only where the slash is kept.
                route.is_barred
                    || (escaped_slash == EscapedSlash::IsKept && !route.template.has_bound_values(segments, bindings))
            };
            if any_reading(path, read, is_refused) {
                return false;
            }
        }
        true
    }

    /// Divides the path between the template's literal text and the values.
    fn read(&self, path: &str, template: &[PathPiece], decodings: usize, escaped_slash: EscapedSlash) -> PathReading {
        let mut reading = PathReading::with_capacity(self.usual_base_path().len() + path.len(), escaped_slash);
        reading.push_literal(self.usual_base_path());
        let mut rest = path;
        // This is the place whose value comes next.
        let mut place: Option<&ValuePlace> = None;
        for piece in template {
            let literal = without_query(&piece.literal);
            let ends_path = piece.place.is_none() || literal.len() < piece.literal.len();
            // Where a value of several segments may hold the literal text too, all that is left counts as a value.
            if !ends_path
                && place.is_some_and(|place| place.spans_segments)
                && rest.find(literal) != rest.rfind(literal)
            {
                break;
            }
            let split = if ends_path && place.is_some() { rest.rsplit_once(literal) } else { rest.split_once(literal) };
            let Some((value, after_literal)) = split else {
                // Where the last values are left out, the path ends with this literal text less its sign.
                if let Some(sign) = piece.place.as_ref().and_then(|place| place.optional_sign)
                    && let Some(ending) = literal.strip_suffix(sign)
                    && let Some(value) = rest.strip_suffix(ending)
                {
                    reading.push_value(value, decodings);
                    reading.push_literal(ending);
                    return reading;
                }
                break;
            };
            reading.push_value(with_root_shown(value, place), decodings);
            reading.push_literal(literal);
            rest = after_literal;
            if ends_path {
                place = None;
                break;
            }
            place = piece.place.as_ref();
        }
        reading.push_value(with_root_shown(rest, place), decodings);
        reading
    }

    fn usual_base_path(&self) -> &str {
        self.usual_base_url.as_ref().map_or("", |url| &url.path)
    }
}

pub fn route_of(operation: &Operation) -> Route {
    Route { verb: operation.method.as_str().into(), path: operation.path.as_str().into() }
}

pub fn without_query(target: &str) -> &str {
    target.split_once('?').map_or(target, |(path, _)| path)
}

/// Returns a slash for the empty value that names the root folder, so that a reading shows which segment is lost.
fn with_root_shown<'a>(value: &'a str, place: Option<&ValuePlace>) -> &'a str {
    if value.is_empty() && place.is_some_and(|place| place.takes_root) { "/" } else { value }
}

/// Returns the template with a place for each wildcard of each shape, unless it has no shape.
fn with_shapes_written_out(template: &[PathPiece]) -> Option<Box<[PathPiece]>> {
    if template.iter().filter_map(|piece| piece.place.as_ref()).all(|place| place.shape.is_none()) {
        return None;
    }
    let mut pieces = Vec::new();
    let mut literal = String::new();
    for piece in template {
        literal.push_str(&piece.literal);
        let Some(place) = &piece.place else { continue };
        let Some(shape) = &place.shape else {
            pieces.push(PathPiece { literal: std::mem::take(&mut literal).into(), place: Some(place.clone()) });
            continue;
        };
        for (position, segment) in shape.split('/').enumerate() {
            if position > 0 {
                literal.push('/');
            }
            if !segment.starts_with('*') {
                literal.push_str(segment);
                continue;
            }
            let place = ValuePlace { spans_segments: segment == "**", ..ValuePlace::default() };
            pieces.push(PathPiece { literal: std::mem::take(&mut literal).into(), place: Some(place) });
        }
    }
    if !literal.is_empty() {
        pieces.push(PathPiece { literal: literal.into(), place: None });
    }
    Some(pieces.into())
}

/// Returns whether `is_refused` holds for any way to read the path. `read` decodes it a given number of times.
fn any_reading(path: &str, read: impl Fn(usize) -> PathReading, is_refused: impl Fn(&Segments<'_>) -> bool) -> bool {
    let max_decodings = if path.contains("%25") { MAX_DECODINGS } else { 1 };
    for decodings in 1..=max_decodings {
        let reading = read(decodings);
        if is_refused(&reading.segments(Trimming::EmptySegments)) {
            return true;
        }
        if reading.may_have_empty_segments() && is_refused(&reading.segments(Trimming::Nothing)) {
            return true;
        }
        if reading.can_be_trimmed() && is_refused(&reading.segments(Trimming::Parameters)) {
            return true;
        }
    }
    false
}
