//! Collects what a reply says of its own pages, in its members and in its headers.

use std::borrow::Cow;

use super::lists::PagedList;
use super::names::{Meaning, is_cursor_like, is_paging_container, meaning_of, usual_name};
use super::parameters::PagingParameters;
use crate::json::{self, Kind, Node};
use crate::tool::result::answer::PageHints;

/// The search goes through this many levels of objects, of which the body is the first.
const MAX_LEVELS: usize = 7;
/// At most this many members are taken to lead to the next page.
const MAX_NEXT: usize = 16;
/// Within an object such as `next`, each of these members holds the way there.
const WITHIN_NEXT: [&str; 10] =
    ["href", "url", "uri", "link", "cursor", "token", "after", "startingafter", "offset", "page"];

/// What one reply says of its pages.
#[derive(Default)]
pub struct Statements<'a> {
    /// Those that are surely about the next page come first.
    pub next: Vec<StatedNext<'a>>,
    pub has_more: Option<bool>,
    /// If the reply has several totals, this is the greatest.
    pub total_items: Option<u64>,
    /// This counts either all the items or those of this page.
    pub count: Option<u64>,
    pub total_pages: Option<u64>,
    pub page_number: Option<StatedNumber>,
    pub offset: Option<StatedNumber>,
    pub page_size: Option<u64>,
    /// The reply says that something was left out.
    pub is_incomplete: bool,
    /// The reply has something that looks like a cursor, under a name that does not say what it is for.
    pub has_unknown_cursor: bool,
    /// The body holds something that is neither a list nor about its pages.
    pub has_other_content: bool,
}

/// The next cursor, page, offset or URL, as a reply states it.
pub struct StatedNext<'a> {
    /// The usual name that it came under, which suggests what it is for.
    pub name: String,
    /// The text is empty on the last page.
    pub text: Cow<'a, str>,
    /// Its name leaves open whether it leads on, or repeats what was sent.
    pub may_be_echo: bool,
}

/// The position of this page, as a reply states it.
pub struct StatedNumber {
    pub name: String,
    pub value: u64,
}

/// How an object of the body stands to the paged list.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// The object holds the list, or is named for paging within one that does.
    AboutList,
    /// The object is about the next page, as `links.next` is.
    AboutNext,
    /// The object's totals and numbers are about something else, as those of `summary` are.
    Elsewhere,
}

impl<'a> Statements<'a> {
    pub fn read(body: Node<'a>, hints: &'a PageHints, list: &PagedList<'a>, parameters: &PagingParameters) -> Self {
        let mut reader = Reader { list, parameters, statements: Self::default() };
        reader.read_object(body, Place::AboutList, 1);
        for (name, value) in &hints.headers {
            let name = usual_name(name);
            match reader.meaning_of(&name, value) {
                Some(meaning) => reader.add(meaning, name, value.into()),
                None => reader.note_unknown(&name, value),
            }
        }
        let mut statements = reader.statements;
        // Beside `"next_cursor": null`, a `cursor` can only be that of this page.
        if statements.next.iter().any(|stated| !stated.may_be_echo && stated.text.is_empty()) {
            statements.next.retain(|stated| !stated.may_be_echo);
        }
        statements.next.sort_by_key(|stated| stated.may_be_echo);
        statements
    }
}

impl<'a> StatedNext<'a> {
    pub fn new(name: String, text: Cow<'a, str>, may_be_echo: bool) -> Self {
        // By these values APIs say that there is no next page.
        let text = if matches!(&*text, "null" | "0" | "-1" | "false") { "".into() } else { text };
        Self { name, text, may_be_echo }
    }

    pub fn is_url(&self) -> bool {
        let text = &self.text;
        let is_named_as_url = ["url", "uri", "link", "href"].iter().any(|ending| self.name.ends_with(ending));
        text.starts_with("https://")
            || text.starts_with("http://")
            || (text.contains('?') && text.contains('='))
            || (is_named_as_url && text.starts_with('/'))
    }
}

struct Reader<'a, 'r> {
    list: &'r PagedList<'a>,
    parameters: &'r PagingParameters,
    statements: Statements<'a>,
}

impl<'a> Reader<'a, '_> {
    fn read_object(&mut self, object: Node<'a>, place: Place, level: usize) {
        if level > MAX_LEVELS || self.list.all.iter().any(|list| list.index() == object.index()) {
            return;
        }
        for (key, value) in object.members() {
            match value.kind() {
                Kind::Object => {
                    if let Some(inner_place) = self.place_of(&key, value, place) {
                        self.read_object(value, inner_place, level + 1);
                    }
                }
                Kind::Array if usual_name(&key).starts_with("link") && place == Place::AboutList => {
                    self.read_links(value);
                }
                Kind::Array => {}
                _ => self.read_scalar(&key, value, place),
            }
        }
    }

    /// Returns `None` for an object that holds another list, since what it says of pages is about that one.
    fn place_of(&self, key: &str, object: Node<'a>, outer: Place) -> Option<Place> {
        let holds_any = |lists: &[Node<'_>]| lists.iter().any(|list| object.range().contains(&list.range().start));
        if holds_any(&self.list.likely) {
            return Some(Place::AboutList);
        }
        if outer == Place::AboutList && meaning_of(&usual_name(key)) == Some(Meaning::Next) {
            return Some(Place::AboutNext);
        }
        if outer == Place::AboutList && is_paging_container(key) {
            return Some(Place::AboutList);
        }
        if holds_any(&self.list.all) { None } else { Some(Place::Elsewhere) }
    }

    /// Reads links that are given as a list, such as `[{"rel": "next", "href": "…"}]`.
    fn read_links(&mut self, links: Node<'a>) {
        for link in links.items() {
            let relation = link.get("rel").or_else(|| link.get("relation"));
            if relation.is_some_and(|relation| relation.is_text("next"))
                && let Some(url) = link.get_str("href").or_else(|| link.get_str("url"))
            {
                self.add(Meaning::Next, "nexthref".into(), url);
            }
        }
    }

    fn read_scalar(&mut self, key: &str, value: Node<'a>, place: Place) {
        let name = usual_name(key);
        if place == Place::AboutNext {
            if WITHIN_NEXT.contains(&name.as_str()) || is_cursor_like(&name) {
                self.add(Meaning::Next, format!("next{name}"), value.text());
            }
            return;
        }
        let Some(meaning) = self.meaning_of(&name, value.raw().trim_matches('"')) else {
            self.statements.has_other_content = true;
            self.note_unknown(&name, value.raw().trim_matches('"'));
            return;
        };
        let leads_on = match meaning {
            Meaning::Next => name != "next" && !value.is_null(),
            Meaning::HasMore => name != "more" && value.raw() == "true",
            _ => false,
        };
        if place == Place::AboutList || leads_on {
            self.add(meaning, name, value.text());
        }
    }

    /// Reads the usual name of a member or a header, in the light of the operation's own parameters.
    fn meaning_of(&self, name: &str, text: &str) -> Option<Meaning> {
        let is_named_as_cursor = self.parameters.cursor().is_some_and(|cursor| cursor.is_among(&[name]));
        match meaning_of(name) {
            None if self.parameters.continued_by(name).is_some() => Some(Meaning::Next),
            None if is_named_as_cursor => Some(Meaning::Cursor),
            // Some APIs call their opaque cursor `page` or `offset`.
            Some(Meaning::PageNumber | Meaning::Offset) if is_named_as_cursor && !json::is_number(text) => {
                Some(Meaning::Cursor)
            }
            meaning => meaning,
        }
    }

    fn note_unknown(&mut self, name: &str, text: &str) {
        if is_cursor_like(name) && !matches!(text, "" | "null" | "false") {
            self.statements.has_unknown_cursor = true;
        }
    }

    fn add(&mut self, meaning: Meaning, name: String, text: Cow<'a, str>) {
        let statements = &mut self.statements;
        let number = text.parse::<u64>().ok();
        let flag = text.parse::<bool>().ok();
        match meaning {
            // Some APIs say only whether there is a next page.
            Meaning::Next if flag == Some(true) => statements.has_more = flag,
            Meaning::Next | Meaning::Cursor => {
                if statements.next.len() < MAX_NEXT {
                    statements.next.push(StatedNext::new(name, text, meaning == Meaning::Cursor));
                }
            }
            Meaning::HasMore => statements.has_more = statements.has_more.max(flag),
            Meaning::IsLast => statements.has_more = statements.has_more.max(flag.map(|is_last| !is_last)),
            Meaning::IsIncomplete => statements.is_incomplete |= flag == Some(true),
            Meaning::Range if ends_before_total(&text) == Some(true) => statements.has_more = Some(true),
            Meaning::Range => {}
            Meaning::TotalItems => statements.total_items = statements.total_items.max(number),
            Meaning::Count => statements.count = statements.count.max(number),
            Meaning::TotalPages => statements.total_pages = statements.total_pages.max(number),
            Meaning::PageSize => statements.page_size = statements.page_size.or(number),
            Meaning::PageNumber => keep_first(&mut statements.page_number, name, number),
            Meaning::Offset => keep_first(&mut statements.offset, name, number),
        }
    }
}

/// Reads a range of items, such as `0-29/95` or `items 0-29/95`.
fn ends_before_total(range: &str) -> Option<bool> {
    if range.starts_with("bytes") {
        return None;
    }
    let (positions, total) = range.split_once('/')?;
    let last: u64 = positions.rsplit_once('-')?.1.parse().ok()?;
    let total: u64 = total.parse().ok()?;
    Some(last.saturating_add(1) < total)
}

fn keep_first(slot: &mut Option<StatedNumber>, name: String, number: Option<u64>) {
    if slot.is_none()
        && let Some(value) = number
    {
        *slot = Some(StatedNumber { name, value });
    }
}
