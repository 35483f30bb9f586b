//! One input of a read that the call for another page may have to change.

use serde_json::Value;

use super::names::usual_name;
use crate::json::{self, Node};
use crate::spec::schema::{LimitKind, Rule, SchemaId, Schemas, Types};
use crate::text::MASK;
use crate::tool::result::next_call::ArgumentChange;

// These lists have the usual names of the parameters that count, the likeliest first.
pub const PAGES: &[&str] = &["page", "pagenumber", "pagenum", "pageno", "pageindex", "currentpage"];
pub const OFFSETS: &[&str] =
    &["offset", "skip", "startat", "startindex", "pageoffset", "skipcount", "resultoffset", "sysparmoffset", "start"];

/// A description with one of these words says that its parameter is a time.
const TIME_WORDS: [&str; 6] = ["time", "timestamp", "date", "epoch", "seconds", "milliseconds"];

/// An input that the call for another page may have to change.
pub struct PagingParameter {
    /// The name that it has in a query, such as `offset` or `page[size]`.
    pub name: Box<str>,
    /// The name of its argument, and then the keys that lead to it within that.
    pub path: Box<[Box<str>]>,
    pub kind: ValueKind,
    pub default: Option<u64>,
    /// The number that the spec gives to the first page or item, if it gives one.
    pub first: Option<u64>,
    /// The spec allows 0. That does not say whether 0 is the first page, or another way to write 1.
    pub allows_zero: bool,
    /// Its description opens by calling it the number of a page.
    pub is_described_as_page: bool,
}

/// What a parameter's value is, as far as paging is concerned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ValueKind {
    Count,
    /// The value is a moment, as that of `start` or `after` often is.
    Time,
    Text,
    /// The value is an array or an object. A URL's query does not say how it would be spelt as an argument.
    Nested,
}

impl PagingParameter {
    pub fn new(name: &str, path: &[&str], schema: SchemaId, description: &str, schemas: &Schemas) -> Self {
        let mut description = description;
        let mut types = Types::empty();
        let mut default = None;
        let mut minimum = None;
        let mut is_time = false;
        for part in schemas.parts_and_branches(schema) {
            if description.is_empty() {
                description = &part.description;
            }
            for rule in &part.rules {
                match rule {
                    Rule::Type(named) => types |= *named,
                    Rule::Note("default", value) => default = default.or(whole_number(value)),
                    Rule::Note("format", value) => is_time |= value.as_str().is_some_and(|it| it.starts_with("date")),
                    Rule::Limit(LimitKind::Minimum, limit) => minimum = limit.as_f64(),
                    Rule::Limit(LimitKind::ExclusiveMinimum, limit) => minimum = limit.as_f64().map(|it| it + 1.0),
                    _ => {}
                }
            }
        }
        let may_be_time = name.starts_with("start") || name == "from";
        let kind = if types.intersects(Types::ARRAY | Types::OBJECT) {
            ValueKind::Nested
        } else if is_time {
            ValueKind::Time
        } else if !types.intersects(Types::NUMBER) {
            ValueKind::Text
        } else if may_be_time && mentions_time(description) {
            ValueKind::Time
        } else {
            ValueKind::Count
        };
        let first = if minimum == Some(1.0) { Some(1) } else { default.filter(|default| *default <= 1) };
        let mut parameter = Self {
            name: name.into(),
            path: path.iter().map(|key| (*key).into()).collect(),
            kind,
            default,
            first,
            allows_zero: minimum == Some(0.0),
            is_described_as_page: opens_with_page_number(description),
        };
        if kind == ValueKind::Count && first.is_none() && (parameter.is_among(PAGES) || parameter.is_among(OFFSETS)) {
            parameter.first = described_first(description);
        }
        parameter
    }

    /// Returns whether its usual name, or that of its own key within an object, is one of `names`.
    pub fn is_among(&self, names: &[&str]) -> bool {
        self.usual_names().iter().any(|name| names.contains(&name.as_str()))
    }

    pub fn usual_names(&self) -> Vec<String> {
        let mut names = vec![usual_name(&self.name)];
        if let Some((_, key)) = self.name.rsplit_once('[')
            && self.path.len() > 1
        {
            names.push(usual_name(key));
        }
        names
    }

    /// Returns whether config means this parameter, by its name or by its dotted path among the arguments.
    pub fn is_configured_as(&self, name: &str) -> bool {
        *self.name == *name || self.path.join(".") == name
    }

    /// Returns whether this and `other` are one parameter.
    pub fn is(&self, other: &Self) -> bool {
        self.path == other.path
    }

    pub fn is_scalar(&self) -> bool {
        self.kind != ValueKind::Nested
    }

    /// Returns whether `text` is a value of the parameter's type.
    pub fn takes(&self, text: &str) -> bool {
        match self.kind {
            ValueKind::Count => json::is_number(text),
            ValueKind::Time | ValueKind::Text => true,
            ValueKind::Nested => false,
        }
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
        ArgumentChange { path: self.path.clone(), value }
    }

    /// Does what [`Self::set_to`] does, unless the call already had this value. To repeat it would make a loop.
    ///
    /// A value that lost a secret to redaction leads nowhere either.
    pub fn change_to(&self, text: &str, arguments: Node<'_>) -> Option<ArgumentChange> {
        if self.given(arguments).is_some_and(|given| given.text() == text) || text.contains(MASK) {
            return None;
        }
        Some(self.set_to(text))
    }

    /// Returns the change that leaves the parameter out.
    pub fn unset(&self) -> ArgumentChange {
        ArgumentChange { path: self.path.clone(), value: Value::Null }
    }

    fn given<'a>(&self, arguments: Node<'a>) -> Option<Node<'a>> {
        self.path.iter().try_fold(arguments, |node, key| node.get(key)).filter(|value| !value.is_null())
    }
}

/// Reads a number that a spec may write as `1`, `1.0` or `"1"`.
fn whole_number(value: &Value) -> Option<u64> {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
    if number < 0.0 { None } else { Some(number as u64) }
}

fn mentions_time(description: &str) -> bool {
    let mut words = description.split(|character: char| !character.is_alphabetic());
    words.any(|word| TIME_WORDS.iter().any(|time_word| word.eq_ignore_ascii_case(time_word)))
}

fn opens_with_page_number(description: &str) -> bool {
    let mut words = description.split([' ', '.', ',']).skip_while(|word| word.eq_ignore_ascii_case("the"));
    let mut is_next = |wanted: &[&str]| {
        words.next().is_some_and(|word| wanted.iter().any(|wanted| word.eq_ignore_ascii_case(wanted)))
    };
    is_next(&["page"]) && is_next(&["number", "index"])
}

/// Reads where counting starts from a spec's phrase such as "zero-based" or "starting at 1".
fn described_first(description: &str) -> Option<u64> {
    let description = description.to_ascii_lowercase();
    let words: Vec<_> = description.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    for position in 0..words.len() {
        match first_number_in_phrase(&words[position..]) {
            Some("0" | "zero") => return Some(0),
            Some("1" | "one") => return Some(1),
            _ => {}
        }
    }
    None
}

/// Returns the word that stands for the number, if `words` open with a phrase about where counting starts.
fn first_number_in_phrase<'a>(words: &[&'a str]) -> Option<&'a str> {
    match *words {
        [number, "based" | "indexed", ..]
        | ["start" | "starts" | "starting" | "begins" | "beginning", "at" | "from" | "with", number, ..]
        | ["first", "page", "is", number, ..]
        | ["defaults", "to", number, ..]
        | ["default", "is", number, ..] => Some(number),
        _ => None,
    }
}
