//! Every route of one API, served or not, as a tree of segments.
//!
//! The tree is built when the API is compiled. A search follows only the branches that a path fits, so its cost does
//! not depend on how many routes there are.

use foldhash::{HashMap, HashMapExt};
use http::Method;

use super::path_reading::{Segment, Segments, fold_literal};
use super::route_rules::RouteRules;
use super::route_template::RouteTemplate;
use crate::backend::guard::{FixedQuery, QueryPairs};
use crate::spec::schema::Schemas;
use crate::spec::{Location, Operation, Placeholder, Span};
use crate::text;

/// A router that takes `/export.json` usually takes `/export` too.
const FORMAT_SUFFIXES: [&str; 4] = [".json", ".xml", ".csv", ".yaml"];
/// A template is spelled out with the choices of its placeholders only while it has at most this many spellings.
const MAX_SPELLINGS: usize = 16;
const ROOT: NodeId = 0;

type NodeId = u32;
type WordId = u32;

/// The position of a route in its table.
pub type RouteId = u32;

pub struct RouteTable {
    nodes: Vec<RouteNode>,
    /// Each text that a segment of a route has is kept once. In it, `*` stands for a placeholder.
    words: HashMap<Box<str>, WordId>,
    children: HashMap<(NodeId, WordId), NodeId>,
    routes: Vec<KnownRoute>,
}

#[derive(Default)]
struct RouteNode {
    /// These are the children whose segment has a placeholder.
    patterns: Vec<(Box<str>, NodeId)>,
    /// These routes end here.
    routes: Vec<RouteId>,
    /// A route ends here with a placeholder that takes the rest of the path.
    takes_rest: bool,
}

pub struct KnownRoute {
    method: Method,
    /// One of the route's spellings ends here.
    node: NodeId,
    /// The paths that leave out optional placeholders end here.
    shorter_nodes: Box<[NodeId]>,
    pub template: RouteTemplate,
    fixed_query: FixedQuery,
    /// A placeholder has a shape such as `shelves/*`, whose slashes are literal text here and a value's elsewhere.
    has_shape: bool,
    /// A placeholder takes any number of segments.
    has_unlimited_span: bool,
    pub is_barred: bool,
    pub rules: RouteRules,
}

/// One way in which the start of a path fits the tree.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Match {
    node: NodeId,
    /// A placeholder of the next segment has begun, and has taken a slash of a value.
    is_in_placeholder: bool,
    /// A value has spelled something that the route has as literal text.
    needs_value: bool,
    /// The route has had this many bytes of literal text so far.
    literal_bytes: u32,
}

/// The ways to write one route's path.
struct Spellings {
    whole: Vec<String>,
    /// RFC 6570 lets a request leave out `{/id}` or `{.format}`. These end before such a placeholder.
    shorter: Vec<String>,
}

impl Default for RouteTable {
    fn default() -> Self {
        Self { nodes: vec![RouteNode::default()], words: HashMap::new(), children: HashMap::new(), routes: Vec::new() }
    }
}

impl RouteTable {
    /// Adds the route of an operation whose server has `base_path`.
    pub fn add(&mut self, base_path: &str, operation: &Operation, schemas: &Schemas) -> RouteId {
        let route = self.routes.len() as RouteId;
        let mut node = ROOT;
        let takes_rest = ends_with_rest_placeholder(operation);
        let spellings = spellings(base_path, operation, schemas);
        let mut shorter_nodes = Vec::new();
        for spelling in &spellings.shorter {
            shorter_nodes.push(self.add_with_and_without_format(spelling, route, takes_rest));
        }
        for spelling in &spellings.whole {
            node = self.add_with_and_without_format(spelling, route, takes_rest);
        }
        let template = &operation.path_template;
        self.routes.push(KnownRoute {
            method: operation.method.clone(),
            node,
            shorter_nodes: shorter_nodes.into(),
            template: RouteTemplate::new(base_path, operation),
            fixed_query: FixedQuery::new(&format!("{}#{}", template.text, template.fragment)),
            has_shape: template.placeholders().any(|placeholder| matches!(placeholder.span, Span::Shape(_))),
            has_unlimited_span: template.placeholders().any(|placeholder| placeholder.span.is_unlimited()),
            is_barred: false,
            rules: RouteRules::default(),
        });
        route
    }

    /// Gives back the room for more routes. Most nodes have one child, and a gateway may hold 100,000 of them.
    pub fn shrink_to_fit(&mut self) {
        for node in &mut self.nodes {
            node.patterns.shrink_to_fit();
            node.routes.shrink_to_fit();
        }
        self.nodes.shrink_to_fit();
        self.routes.shrink_to_fit();
    }

    pub fn set_rules(&mut self, route: RouteId, rules: RouteRules) {
        self.routes[route as usize].rules = rules;
    }

    pub fn rules_of(&self, route: RouteId) -> &RouteRules {
        &self.routes[route as usize].rules
    }

    /// Marks a route as one that no redirect may lead to.
    pub fn bar(&mut self, route: RouteId) {
        self.routes[route as usize].is_barred = true;
    }

    /// Returns whether no other route of the same method has a path that `own` has without its optional placeholders.
    pub fn owns_shorter_paths(&self, own: RouteId) -> bool {
        let KnownRoute { method, shorter_nodes, .. } = &self.routes[own as usize];
        // At this limit, some of them may be missing from the table.
        if shorter_nodes.len() >= MAX_SPELLINGS {
            return false;
        }
        let mut routes = shorter_nodes.iter().flat_map(|node| &self.node(*node).routes);
        routes.all(|route| *route == own || !self.routes[*route as usize].takes(method))
    }

    /// Returns whether the values in a path of the route `own` make it fit a more specific route, of any method.
    pub fn has_rival(&self, segments: &Segments<'_>, own: RouteId) -> bool {
        for found in self.search(segments, self.routes[own as usize].has_shape) {
            let routes = &self.node(found.node).routes;
            let is_rival =
                if routes.contains(&own) { self.has_rival_among(routes, segments, own) } else { found.needs_value };
            if is_rival {
                return true;
            }
        }
        false
    }

    /// Returns whether the path is that of one of `routes`, which differ from `own` at most by a last slash or by a
    /// segment that may be left out.
    fn has_rival_among(&self, routes: &[RouteId], segments: &Segments<'_>, own: RouteId) -> bool {
        if !segments.has_lost_segment && !segments.ends_with_value_slash {
            return false;
        }
        let own = &self.routes[own as usize].template;
        let mut others = routes.iter().map(|route| &self.routes[*route as usize].template);
        others.any(|other| other != own && (segments.has_lost_segment || other.ends_with_slash()))
    }

    /// Returns the fixed queries of the other routes that have the path and the method of `own`, where they ask for
    /// more than `own` and its inputs do.
    pub fn rival_queries<'a>(&self, own: RouteId, own_inputs: impl Iterator<Item = &'a str>) -> Vec<&FixedQuery> {
        let own = &self.routes[own as usize];
        let mut queries = Vec::new();
        for &route in &self.node(own.node).routes {
            let route = &self.routes[route as usize];
            if route.fixed_query.condition_count() > 0 && route.takes(&own.method) {
                queries.push(&route.fixed_query);
            }
        }
        if !queries.is_empty() {
            let own_inputs: Vec<_> = own_inputs.collect();
            queries.retain(|query| query.goes_beyond(&own.fixed_query, &own_inputs));
        }
        queries
    }

    /// Returns the route that fits a request best.
    pub fn best_route(&self, method: &Method, segments: &Segments<'_>, query: &QueryPairs) -> Option<&KnownRoute> {
        let mut ranked = Vec::new();
        let one_to_one = self.search(segments, false);
        for found in self.search(segments, true) {
            for &route in &self.node(found.node).routes {
                let route = &self.routes[route as usize];
                let fits = route.has_unlimited_span || one_to_one.contains(&found);
                if !fits || !route.takes(method) {
                    continue;
                }
                // A fragment may be only a label, so a route whose query is not met still counts, below the others.
                let fixed_query = &route.fixed_query;
                let met = if fixed_query.is_met_by(query) { Some(fixed_query.condition_count()) } else { None };
                // Of two routes that fit equally well, one that is not barred wins.
                ranked.push(((found.literal_bytes, met, !route.is_barred), route));
            }
        }
        ranked.into_iter().max_by_key(|(rank, _)| *rank).map(|(_, route)| route)
    }

    fn add_with_and_without_format(&mut self, spelling: &str, route: RouteId, takes_rest: bool) -> NodeId {
        for suffix in FORMAT_SUFFIXES {
            if let Some(bare) = spelling.strip_suffix(suffix)
                && !bare.ends_with(['*', '/'])
            {
                self.add_spelling(bare, route, false);
            }
        }
        self.add_spelling(spelling, route, takes_rest)
    }

    fn add_spelling(&mut self, spelling: &str, route: RouteId, takes_rest: bool) -> NodeId {
        let mut node = ROOT;
        for segment in spelling.split('/').filter(|segment| !segment.is_empty()) {
            node = self.add_child(node, segment);
        }
        let last = &mut self.nodes[node as usize];
        last.routes.push(route);
        last.takes_rest |= takes_rest;
        node
    }

    fn add_child(&mut self, parent: NodeId, segment: &str) -> NodeId {
        if let Some(child) = self.child(parent, segment) {
            return child;
        }
        let next_word = self.words.len() as WordId;
        let word = *self.words.entry(segment.into()).or_insert(next_word);
        let child = self.nodes.len() as NodeId;
        self.nodes.push(RouteNode::default());
        self.children.insert((parent, word), child);
        if segment.contains('*') {
            self.nodes[parent as usize].patterns.push((segment.into(), child));
        }
        child
    }

    fn node(&self, node: NodeId) -> &RouteNode {
        &self.nodes[node as usize]
    }

    fn child(&self, parent: NodeId, segment: &str) -> Option<NodeId> {
        self.children.get(&(parent, *self.words.get(segment)?)).copied()
    }

    /// Returns the ways in which the whole path fits a route. A placeholder may take the slashes of a value, and with
    /// `joins_any_slash` all others too.
    fn search(&self, segments: &Segments<'_>, joins_any_slash: bool) -> Vec<Match> {
        let start =
            Match { node: ROOT, is_in_placeholder: false, needs_value: segments.has_lost_segment, literal_bytes: 0 };
        let mut matches = vec![start];
        let mut next_matches = Vec::new();
        for (position, &segment) in segments.list.iter().enumerate() {
            let following = segments.list.get(position + 1);
            for &found in &matches {
                self.advance(found, segment, following, joins_any_slash, &mut next_matches);
            }
            next_matches.sort_unstable();
            next_matches.dedup();
            matches.clear();
            std::mem::swap(&mut matches, &mut next_matches);
        }
        matches.retain(|found| !found.is_in_placeholder && !self.node(found.node).routes.is_empty());
        matches
    }

    /// Adds to `out` each way in which `found` can take one more segment.
    fn advance(
        &self,
        mut found: Match,
        segment: Segment<'_>,
        following: Option<&Segment<'_>>,
        joins_any_slash: bool,
        out: &mut Vec<Match>,
    ) {
        let node = self.node(found.node);
        if node.takes_rest && !found.is_in_placeholder {
            out.push(found);
        }
        if segment.follows_value_slash && !found.is_in_placeholder {
            found.needs_value = true;
        }
        // A router that decodes a path after it has split it leaves a value's slashes within a placeholder.
        if following.is_some_and(|following| following.follows_value_slash || joins_any_slash)
            && !node.patterns.is_empty()
        {
            out.push(Match { is_in_placeholder: true, ..found });
        }

        let bare = if following.is_none() { segment.without_format() } else { None };
        let forms = || std::iter::once(segment).chain(bare);
        if !found.is_in_placeholder {
            for form in forms() {
                if !form.text.contains('*')
                    && let Some(child) = self.child(found.node, form.text)
                {
                    out.push(found.enter(child, form.text, form.skeleton != form.text));
                }
            }
        }
        for (pattern, child) in &node.patterns {
            let mut pattern = &**pattern;
            if found.is_in_placeholder {
                pattern = pattern.trim_start_matches(|character| character != '*');
            }
            if let Some(form) = forms().find(|form| fits(pattern, form.text)) {
                out.push(found.enter(*child, pattern, !fits(pattern, form.skeleton)));
            }
        }
    }
}

impl KnownRoute {
    fn takes(&self, method: &Method) -> bool {
        self.method == method || (self.method == Method::GET && method == Method::HEAD)
    }
}

impl Match {
    fn enter(self, child: NodeId, word: &str, needs_value: bool) -> Self {
        let literal_bytes = word.bytes().filter(|byte| *byte != b'*').count() as u32;
        Self {
            node: child,
            is_in_placeholder: false,
            needs_value: self.needs_value || needs_value,
            literal_bytes: self.literal_bytes + 1 + literal_bytes,
        }
    }
}

fn fits(pattern: &str, segment: &str) -> bool {
    pattern == "*" || text::matches_glob(pattern, segment)
}

/// Returns the operation's whole path as readings have it, with `*` for each placeholder.
///
/// Where a placeholder is a suffix with choices, as in `{sha}.{format}`, there is a spelling for each. Otherwise
/// every value with a dot would fit the route.
fn spellings(base_path: &str, operation: &Operation, schemas: &Schemas) -> Spellings {
    let mut shorter = Vec::new();
    let mut spellings = vec![fold_literal(base_path)];
    for part in &operation.path_template.parts {
        if let Some((before_query, _)) = part.literal.split_once('?') {
            append_to_each(&mut spellings, &fold_literal(before_query));
            break;
        }
        append_to_each(&mut spellings, &fold_literal(&part.literal));
        let Some(placeholder) = &part.placeholder else { continue };
        if placeholder.may_be_absent && shorter.len() < MAX_SPELLINGS {
            shorter.extend(spellings.iter().map(|spelling| spelling.trim_end_matches(['/', '.']).to_owned()));
        }
        if let Span::Shape(shape) = &placeholder.span {
            append_to_each(&mut spellings, &fold_literal(&shape.replace("**", "*")));
            continue;
        }
        let is_suffix = !part.literal.contains('/');
        let choices = if is_suffix { choices_of(placeholder, operation, schemas) } else { Vec::new() };
        if choices.is_empty() || choices.len() * spellings.len() > MAX_SPELLINGS {
            append_to_each(&mut spellings, "*");
        } else {
            spellings = with_each_ending(&spellings, &choices);
        }
    }
    Spellings { whole: spellings, shorter }
}

fn append_to_each(spellings: &mut [String], ending: &str) {
    for spelling in spellings {
        spelling.push_str(ending);
    }
}

fn with_each_ending(starts: &[String], endings: &[String]) -> Vec<String> {
    let mut spellings = Vec::new();
    for start in starts {
        spellings.extend(endings.iter().map(|ending| format!("{start}{ending}")));
    }
    spellings
}

fn choices_of(placeholder: &Placeholder, operation: &Operation, schemas: &Schemas) -> Vec<String> {
    let mut choices = Vec::new();
    for parameter in &operation.parameters {
        if parameter.location == Location::Path && parameter.name == placeholder.name {
            let texts = schemas.choices(parameter.schema).filter_map(serde_json::Value::as_str);
            choices.extend(texts.take(MAX_SPELLINGS + 1).map(fold_literal));
        }
    }
    choices
}

/// Some specs only hint at such a placeholder, with a star or by calling it a path.
fn ends_with_rest_placeholder(operation: &Operation) -> bool {
    let last = operation.path_template.parts.last();
    let Some(placeholder) = last.and_then(|part| part.placeholder.as_ref()) else { return false };
    match &placeholder.span {
        Span::Any => true,
        Span::Shape(shape) => shape.ends_with("**"),
        Span::One => placeholder.written.ends_with('*') || placeholder.written.ends_with("path"),
    }
}
