//! The query parameters of a read, and which of them choose a page.

use serde_json::Value;

use crate::config::PagingConfig;
use crate::json::Node;
use crate::spec::schema::{LimitKind, Rule, Schemas, Types};
use crate::tool::signature::Argument;

// These lists have the usual names of parameters as `is_named` compares them, the likeliest first.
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
    "paginationtoken",
    "marker",
    "skiptoken",
    "startingafter",
    "afterid",
    "pageafter",
    "after",
    "next",
];
const BACKWARD_CURSORS: &[&str] = &["endingbefore", "beforeid"];
const PAGES: &[&str] = &["page", "pagenumber", "pagenum", "pageno", "pageindex"];
const OFFSETS: &[&str] = &["offset", "skip", "startat", "startindex", "pageoffset", "start"];
const SIZES: &[&str] =
    &["perpage", "pagesize", "limit", "pagelimit", "maxresults", "maxitems", "top", "first", "size", "count"];

/// A description with one of these words says that its parameter is a time.
const TIME_WORDS: [&str; 6] = ["time", "timestamp", "date", "epoch", "seconds", "milliseconds"];

/// Compares names without case and punctuation, so that `pageSize`, `page_size` and `page[size]` are all `pagesize`.
pub fn is_named(name: &str, wanted: &str) -> bool {
    name.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase()).eq(wanted.bytes())
}

/// A query parameter, which the call for another page may have to change.
pub struct PagingParameter {
    /// The name that the API knows it by.
    pub name: Box<str>,
    /// The name of the argument that gives its value.
    argument: Box<str>,
    kind: ValueKind,
    pub default: Option<u64>,
    pub minimum: Option<u64>,
}

/// What a parameter's value is, as far as paging is concerned.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ValueKind {
    Count,
    /// The value is a number that counts nothing, as `start` often is.
    Time,
    Text,
    /// The value is an array or an object. A URL's query does not say how it would be spelt as an argument.
    Nested,
}

/// A new value for an argument of the next call.
pub struct ArgumentChange {
    pub name: String,
    /// Null takes the argument away.
    pub value: Value,
}

impl PagingParameter {
    /// Describes the query parameter `name`, whose value is given by `argument`.
    pub fn new(name: &str, argument: &Argument, schemas: &Schemas) -> Self {
        let rules = || schemas.parts_and_branches(argument.schema).flat_map(|schema| &schema.rules);
        let default = rules().find_map(|rule| match rule {
            Rule::Note("default", value) => value.as_u64(),
            _ => None,
        });
        let minimum = rules().find_map(|rule| match rule {
            Rule::Limit(LimitKind::Minimum, limit) => limit.as_u64(),
            _ => None,
        });
        let types = schemas.named_types(argument.schema);
        let kind = if types.intersects(Types::ARRAY | Types::OBJECT) {
            ValueKind::Nested
        } else if !types.intersects(Types::NUMBER) {
            ValueKind::Text
        } else if name.starts_with("start") && mentions_time(&argument.description) {
            ValueKind::Time
        } else {
            ValueKind::Count
        };
        Self { name: name.into(), argument: argument.name.as_str().into(), kind, default, minimum }
    }

    pub fn is_scalar(&self) -> bool {
        self.kind != ValueKind::Nested
    }

    /// Returns whether a call's `arguments` give this parameter a value.
    pub fn is_given(&self, arguments: Node<'_>) -> bool {
        self.given(arguments).is_some()
    }

    /// Returns the value that a call's `arguments` give this parameter, if it is a whole number.
    pub fn given_number(&self, arguments: Node<'_>) -> Option<u64> {
        self.given(arguments)?.text().parse().ok()
    }

    /// Returns the change that sets the parameter to `text`, as a number if it takes one.
    pub fn set_to(&self, text: &str) -> ArgumentChange {
        let value = match text.parse() {
            Ok(number) if self.kind != ValueKind::Text => Value::Number(number),
            _ => text.into(),
        };
        ArgumentChange { name: self.argument.to_string(), value }
    }

    /// Does what [`Self::set_to`] does, unless the call already had this value. To repeat it would make a loop.
    pub fn change_to(&self, text: &str, arguments: Node<'_>) -> Option<ArgumentChange> {
        if self.given(arguments).is_some_and(|given| given.text() == text) {
            return None;
        }
        Some(self.set_to(text))
    }

    /// Returns the change that leaves the parameter out.
    pub fn unset(&self) -> ArgumentChange {
        ArgumentChange { name: self.argument.to_string(), value: Value::Null }
    }

    fn given<'a>(&self, arguments: Node<'a>) -> Option<Node<'a>> {
        arguments.get(&self.argument).filter(|value| !value.is_null())
    }
}

fn mentions_time(description: &str) -> bool {
    let mut words = description.split(|character: char| !character.is_alphabetic());
    words.any(|word| TIME_WORDS.iter().any(|time_word| word.eq_ignore_ascii_case(time_word)))
}

/// All the query parameters of one operation. Each field after `all` is the index there of the one with that purpose.
pub struct PagingParameters {
    all: Vec<PagingParameter>,
    cursor: Option<usize>,
    backward_cursor: Option<usize>,
    page: Option<usize>,
    offset: Option<usize>,
    size: Option<usize>,
}

impl PagingParameters {
    /// Finds the purpose of each parameter: as config states it, or else by its name.
    pub fn detect(all: Vec<PagingParameter>, config: &PagingConfig) -> Self {
        use ValueKind::{Count, Text};
        let mut cursor = find_configured(&all, config.cursor.as_deref());
        let mut page = find_configured(&all, config.page.as_deref());
        let mut offset = find_configured(&all, config.offset.as_deref());
        if cursor.is_none() && page.is_none() && offset.is_none() {
            // Some APIs call their opaque cursor `page` or `offset`.
            cursor =
                find_usual(&all, CURSORS, &[Text, Count]).or_else(|| find_usual(&all, &["page", "offset"], &[Text]));
            page = find_usual(&all, PAGES, &[Count]);
            offset = find_usual(&all, OFFSETS, &[Count]);
        }
        let backward_cursor = find_usual(&all, BACKWARD_CURSORS, &[Text, Count]);
        let size = find_configured(&all, config.size.as_deref()).or_else(|| find_usual(&all, SIZES, &[Text, Count]));
        Self { all, cursor, backward_cursor, page, offset, size }
    }

    /// Returns whether any parameter is known to choose a page or its size.
    pub fn has_known_purpose(&self) -> bool {
        [self.cursor, self.backward_cursor, self.page, self.offset, self.size].iter().any(Option::is_some)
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

    /// Returns the parameters that say where a page starts.
    pub fn positions(&self) -> impl Iterator<Item = &PagingParameter> {
        [self.cursor(), self.backward_cursor(), self.page(), self.offset()].into_iter().flatten()
    }
}

fn find_configured(all: &[PagingParameter], name: Option<&str>) -> Option<usize> {
    let name = name?;
    all.iter().position(|parameter| *parameter.name == *name)
}

/// Returns the index of the parameter that has the likeliest of `names` and one of `kinds`.
fn find_usual(all: &[PagingParameter], names: &[&str], kinds: &[ValueKind]) -> Option<usize> {
    names.iter().find_map(|name| {
        all.iter().position(|parameter| kinds.contains(&parameter.kind) && is_named(&parameter.name, name))
    })
}
