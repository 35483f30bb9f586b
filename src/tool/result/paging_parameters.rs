//! The query arguments of a read, and which of them turn its pages.

use serde_json::Value;

use crate::config::PagingConfig;
use crate::json::Node;
use crate::spec::schema::{Bound, Rule, Schemas, Types};
use crate::tool::signature::Argument;

/// Names as [`is_named`] compares them, the likeliest first.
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

/// Ignores case and signs, so that `pageSize`, `page_size` and `page[size]` are all `pagesize`.
pub fn is_named(name: &str, wanted: &str) -> bool {
    name.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase()).eq(wanted.bytes())
}

/// An argument that goes into the query.
pub struct PagingParameter {
    pub parameter: Box<str>,
    argument: Box<str>,
    kind: Kind,
    pub default: Option<u64>,
    pub minimum: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Count,
    /// A number that counts nothing, as `start` often is.
    Time,
    Text,
    /// A URL's query does not say how it would be spelt as an argument.
    Nested,
}

/// A new value for an argument. Null takes the argument away.
pub type Change = (String, Value);

impl PagingParameter {
    pub fn new(parameter: &str, argument: &Argument, schemas: &Schemas) -> Self {
        let rules = || schemas.parts_and_branches(argument.schema).flat_map(|schema| &schema.rules);
        let default = rules().find_map(|rule| match rule {
            Rule::Note("default", value) => value.as_u64(),
            _ => None,
        });
        let minimum = rules().find_map(|rule| match rule {
            Rule::Bound(Bound::Minimum, limit) => limit.as_u64(),
            _ => None,
        });
        let is_time = || argument.description.split(|c: char| !c.is_alphabetic()).any(is_word_of_time);
        let kind = match schemas.named_types(argument.schema) {
            types if types.intersects(Types::ARRAY) || types.intersects(Types::OBJECT) => Kind::Nested,
            types if !types.intersects(Types::NUMBER) => Kind::Text,
            _ if parameter.starts_with("start") && is_time() => Kind::Time,
            _ => Kind::Count,
        };
        Self { parameter: parameter.into(), argument: argument.name.as_str().into(), kind, default, minimum }
    }

    pub fn is_scalar(&self) -> bool {
        self.kind != Kind::Nested
    }

    pub fn given<'a>(&self, arguments: Node<'a>) -> Option<Node<'a>> {
        arguments.get(&self.argument).filter(|value| !value.is_null())
    }

    pub fn given_number(&self, arguments: Node<'_>) -> Option<u64> {
        self.given(arguments)?.text().parse().ok()
    }

    pub fn set_to(&self, text: &str) -> Change {
        let number = text.parse().ok().filter(|_| self.kind != Kind::Text);
        (self.argument.to_string(), number.map_or_else(|| text.into(), Value::Number))
    }

    /// `None` if the call already had this value: to repeat it would make a loop.
    pub fn turned_to(&self, text: &str, arguments: Node<'_>) -> Option<Change> {
        self.given(arguments).is_none_or(|given| given.text() != text).then(|| self.set_to(text))
    }

    pub fn unset(&self) -> Change {
        (self.argument.to_string(), Value::Null)
    }
}

fn is_word_of_time(word: &str) -> bool {
    ["time", "timestamp", "date", "epoch", "seconds", "milliseconds"]
        .iter()
        .any(|known| word.eq_ignore_ascii_case(known))
}

#[derive(Clone, Copy)]
pub enum Purpose {
    Cursor,
    BackwardCursor,
    Page,
    Offset,
    Size,
}

pub struct PagingParameters {
    all: Vec<PagingParameter>,
    /// In the order of [`Purpose`].
    by_purpose: [Option<usize>; 5],
}

impl PagingParameters {
    pub fn detect(all: Vec<PagingParameter>, config: &PagingConfig) -> Self {
        let usual = |names: &[&str], kinds: &[Kind]| {
            let position =
                |name| all.iter().position(|knob| kinds.contains(&knob.kind) && is_named(&knob.parameter, name));
            names.iter().find_map(|name| position(name))
        };
        let configured = |name: &Option<String>| all.iter().position(|knob| Some(&*knob.parameter) == name.as_deref());
        let either = [Kind::Text, Kind::Count];
        let stated = [&config.cursor, &config.page, &config.offset].map(configured);
        let [cursor, page, offset] = if stated.iter().any(Option::is_some) {
            stated
        } else {
            // Some APIs call their opaque cursor `page` or `offset`.
            let cursor = usual(CURSORS, &either).or_else(|| usual(&["page", "offset"], &[Kind::Text]));
            [cursor, usual(PAGES, &[Kind::Count]), usual(OFFSETS, &[Kind::Count])]
        };
        let size = configured(&config.size).or_else(|| usual(SIZES, &either));
        Self { by_purpose: [cursor, usual(BACKWARD_CURSORS, &either), page, offset, size], all }
    }

    pub fn show_paging(&self) -> bool {
        self.by_purpose.iter().any(Option::is_some)
    }

    pub fn of(&self, purpose: Purpose) -> Option<&PagingParameter> {
        self.by_purpose[purpose as usize].map(|index| &self.all[index])
    }

    pub fn named(&self, parameter: &str) -> Option<&PagingParameter> {
        self.all.iter().find(|knob| *knob.parameter == *parameter)
    }

    /// Those that say where a page starts.
    pub fn positions(&self) -> impl Iterator<Item = &PagingParameter> {
        [Purpose::Cursor, Purpose::BackwardCursor, Purpose::Page, Purpose::Offset]
            .into_iter()
            .filter_map(|purpose| self.of(purpose))
    }
}
