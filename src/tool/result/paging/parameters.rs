//! The inputs of a read, and which of them choose a page. They lie in its query, its headers or its body.

use super::names::{hints_at_pages, is_paging_container, usual_name};
use super::parameter::{OFFSETS, PAGES, PagingParameter, ValueKind};
use crate::config::PagingConfig;
use crate::json::Node;
use crate::spec::schema::{SchemaId, Schemas};
use crate::tool::result::next_call::ArgumentChange;
use crate::tool::signature::{Argument, ArgumentKind, Signature};

// These lists have the usual names of parameters, the likeliest first.
const CURSORS: &[&str] = &[
    "cursor",
    "pagetoken",
    "nexttoken",
    "nextpagetoken",
    "pagecursor",
    "nextcursor",
    "startcursor",
    "continue",
    "continuationtoken",
    "continuation",
    "paginationtoken",
    "pagingtoken",
    "paginationkey",
    "resumetoken",
    "cursormark",
    "marker",
    "skiptoken",
    "bookmark",
    "scrollid",
    "startingafter",
    "afterid",
    "pageafter",
    "searchafter",
    "after",
    "next",
];
const BACKWARD_CURSORS: &[&str] = &["endingbefore", "beforeid"];
/// This name is an offset only beside a page size, since it is more often the start of a range.
const OFFSETS_BESIDE_SIZE: &[&str] = &["from"];
const SIZES: &[&str] = &[
    "perpage",
    "pagesize",
    "limit",
    "pagelimit",
    "maxresults",
    "maxitems",
    "maxitemcount",
    "hitsperpage",
    "top",
    "take",
    "first",
    "size",
    "count",
];
/// Within an object that is not named for paging, only these names are taken to speak of pages.
const PLAIN_IN_ANY_OBJECT: &[&str] =
    &["cursor", "pagetoken", "nexttoken", "page", "pagenumber", "offset", "skip", "perpage", "pagesize", "limit"];
/// The fields of these objects are conditions on the items, whatever they are named.
const CONDITIONS: &[&str] = &["filter", "filters", "where", "condition", "orderby"];

/// An argument is searched to this many levels of objects.
const MAX_LEVELS: usize = 3;
/// The search of one operation's objects ends after this many fields.
const MAX_FIELDS: usize = 300;

/// Collects an operation's parameters, and the fields of its objects that may choose a page.
struct Collector<'a> {
    schemas: &'a Schemas,
    config: &'a PagingConfig,
    found: Vec<PagingParameter>,
    fields_left: usize,
}

impl<'a> Collector<'a> {
    fn add_parameter(&mut self, name: &str, argument: &'a Argument) {
        let path = [argument.name.as_str()];
        let parameter = PagingParameter::new(name, &path, argument.schema, &argument.description, self.schemas);
        let is_scalar = parameter.is_scalar();
        self.found.push(parameter);
        if !is_scalar {
            self.add_fields(name, &path, argument.schema);
        }
    }

    /// The top-level fields of a body count as parameters, unless the operator sets them.
    fn add_body(&mut self, body: &'a Argument) {
        let mut objects = Vec::new();
        for (key, schema) in self.schemas.properties(body.schema).take(MAX_FIELDS) {
            if body.hides(key) || self.schemas[schema].read_only {
                continue;
            }
            let field = PagingParameter::new(key, &[&body.name, key], schema, "", self.schemas);
            if field.is_scalar() {
                self.found.push(field);
            } else {
                objects.push((key, schema));
            }
        }
        // A large filter must not use up the search before it reaches the object that is named for paging.
        objects.sort_by_key(|(key, _)| !is_paging_container(key));
        for (key, schema) in objects {
            self.add_fields(key, &[&body.name, key], schema);
        }
    }

    /// Adds those fields of the object at `path` that are named for paging. `name` is the object's name in a query.
    fn add_fields(&mut self, name: &str, path: &[&'a str], schema: SchemaId) {
        let Some(own_key) = path.last() else { return };
        if path.len() > MAX_LEVELS || CONDITIONS.contains(&usual_name(own_key).as_str()) {
            return;
        }
        let is_for_paging = is_paging_container(own_key);
        for (key, field_schema) in self.schemas.properties(schema) {
            let Some(fields_left) = self.fields_left.checked_sub(1) else { return };
            self.fields_left = fields_left;
            let field_name = if is_for_paging { format!("{own_key}[{key}]") } else { format!("{name}[{key}]") };
            let field_path = [path, &[key]].concat();
            let field = PagingParameter::new(&field_name, &field_path, field_schema, "", self.schemas);
            if !field.is_scalar() {
                self.add_fields(&field_name, &field_path, field_schema);
            } else if is_for_paging || field.is_among(PLAIN_IN_ANY_OBJECT) || self.is_configured(&field) {
                self.found.push(field);
            }
        }
    }

    fn is_configured(&self, field: &PagingParameter) -> bool {
        configured_names(self.config).any(|name| field.is_configured_as(name))
    }
}

fn configured_names(config: &PagingConfig) -> impl Iterator<Item = &str> {
    [&config.cursor, &config.page, &config.offset, &config.size].into_iter().flatten().map(String::as_str)
}

/// The inputs of one operation. Each index is that, in `all`, of the input with that purpose.
pub struct PagingParameters {
    all: Box<[PagingParameter]>,
    cursor: Option<usize>,
    backward_cursor: Option<usize>,
    page: Option<usize>,
    offset: Option<usize>,
    size: Option<usize>,
    /// The name of some input suggests pages, whether or not its purpose is known.
    pub hint_at_pages: bool,
}

impl PagingParameters {
    /// Finds the purpose of each input: as config states it, or else by its name.
    ///
    /// Each of `candidates` is the name of a parameter, with the index of its argument.
    pub fn detect(
        candidates: &[(String, usize)],
        signature: &Signature,
        schemas: &Schemas,
        config: &PagingConfig,
    ) -> Self {
        let mut collector = Collector { schemas, config, found: Vec::new(), fields_left: MAX_FIELDS };
        for (name, index) in candidates {
            collector.add_parameter(name, &signature.arguments[*index]);
        }
        let is_body = |argument: &&Argument| matches!(argument.kind, ArgumentKind::Body { .. });
        if let Some(body) = signature.arguments.iter().find(is_body) {
            collector.add_body(body);
        }
        Self::with_purposes(collector.found.into(), config)
    }

    fn with_purposes(all: Box<[PagingParameter]>, config: &PagingConfig) -> Self {
        use ValueKind::{Count, Text};
        let usual_names: Vec<_> = all.iter().map(PagingParameter::usual_names).collect();
        let find_usual = |wanted: &[&str], kinds: &[ValueKind]| {
            wanted.iter().find_map(|wanted| {
                let has_name = |index: usize| usual_names[index].iter().any(|name| name == wanted);
                (0..all.len()).find(|index| has_name(*index) && kinds.contains(&all[*index].kind))
            })
        };
        let find_configured = |name: &Option<String>| {
            let name = name.as_deref()?;
            all.iter().position(|parameter| parameter.is_configured_as(name))
        };

        let size = find_configured(&config.size).or_else(|| find_usual(SIZES, &[Text, Count]));
        let mut cursor = find_configured(&config.cursor);
        let mut page = find_configured(&config.page);
        let mut offset = find_configured(&config.offset);
        if cursor.is_none() && page.is_none() && offset.is_none() {
            // Some APIs call their opaque cursor `page` or `offset`.
            cursor = find_usual(CURSORS, &[Text, Count]).or_else(|| find_usual(&["page", "offset"], &[Text]));
            page = find_usual(PAGES, &[Count]);
            offset = find_usual(OFFSETS, &[Count]);
            if page.is_none() && offset.is_some_and(|offset| all[offset].is_described_as_page) {
                page = offset.take();
            }
            let is_sized = size.is_some_and(|size| all[size].is_among(&["size"]));
            if is_sized && page.is_none() && offset.is_none() {
                offset = find_usual(OFFSETS_BESIDE_SIZE, &[Count]);
            }
        }
        let backward_cursor = find_usual(BACKWARD_CURSORS, &[Text, Count]);
        let hint_at_pages = usual_names.iter().flatten().any(|name| hints_at_pages(name));
        Self { all, cursor, backward_cursor, page, offset, size, hint_at_pages }
    }

    /// Returns the names in `config` that are no input's.
    pub fn unmatched<'c>(&self, config: &'c PagingConfig) -> Vec<&'c str> {
        let is_matched = |name: &str| self.all.iter().any(|parameter| parameter.is_configured_as(name));
        configured_names(config).filter(|name| !is_matched(name)).collect()
    }

    /// Returns whether any parameter is known to choose a page or its size.
    pub fn has_known_purpose(&self) -> bool {
        self.size.is_some() || self.positions().next().is_some()
    }

    pub fn cursor(&self) -> Option<&PagingParameter> {
        self.all.get(self.cursor?)
    }

    pub fn backward_cursor(&self) -> Option<&PagingParameter> {
        self.all.get(self.backward_cursor?)
    }

    pub fn page(&self) -> Option<&PagingParameter> {
        self.all.get(self.page?)
    }

    pub fn offset(&self) -> Option<&PagingParameter> {
        self.all.get(self.offset?)
    }

    pub fn size(&self) -> Option<&PagingParameter> {
        self.all.get(self.size?)
    }

    /// Returns the parameter that the API knows by exactly this name.
    pub fn named(&self, name: &str) -> Option<&PagingParameter> {
        self.all.iter().find(|parameter| *parameter.name == *name)
    }

    /// Returns the parameter whose next value a member gives, as `next_start` does for `start`.
    pub fn continued_by(&self, member_name: &str) -> Option<&PagingParameter> {
        let bare_name = member_name.strip_prefix("next")?;
        // A parameter that is only called `token` is seldom the cursor, if there is another.
        if bare_name == "token" && self.cursor.is_some() {
            return self.cursor();
        }
        self.all.iter().find(|parameter| parameter.is_scalar() && parameter.is_among(&[member_name, bare_name]))
    }

    /// Returns the parameters that say where a page starts.
    pub fn positions(&self) -> impl Iterator<Item = &PagingParameter> {
        [self.cursor(), self.backward_cursor(), self.page(), self.offset()].into_iter().flatten()
    }

    pub fn other_positions<'s>(&'s self, parameter: &'s PagingParameter) -> impl Iterator<Item = &'s PagingParameter> {
        self.positions().filter(move |other| !other.is(parameter))
    }

    pub fn is_position(&self, parameter: &PagingParameter) -> bool {
        self.positions().any(|position| position.is(parameter))
    }

    /// Sets one position, and takes the others away, as APIs refuse two at once or add them up.
    ///
    /// Returns `None` if the call's `arguments` already have that value.
    pub fn move_to(
        &self,
        parameter: &PagingParameter,
        value: &str,
        arguments: Node<'_>,
    ) -> Option<Vec<ArgumentChange>> {
        let mut changes: Vec<_> = self.other_positions(parameter).map(PagingParameter::unset).collect();
        changes.push(parameter.change_to(value, arguments)?);
        Some(changes)
    }
}
