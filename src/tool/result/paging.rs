//! Works out how to get the next page, as changes to the arguments of this call.
//!
//! What the API states is believed before what can be counted: Relay's page info or a `Link` header, then a
//! next cursor or URL in the reply, then the id of the last item, and only then page numbers and offsets.

use std::borrow::Cow;

use url::form_urlencoded;

use super::answer::PageHints;
use super::paging_members;
use super::paging_parameters::{ArgumentChange, PagingParameter, PagingParameters, is_named};
use crate::config::PagingConfig;
use crate::field_path;
use crate::json::{self, Node};

/// The names of the cursor parameters that take the id of an item.
const ID_CURSORS: &[&str] = &["startingafter", "afterid", "after", "pageafter", "marker"];

/// What is known of how one operation is paged, before any call.
pub struct Paging {
    parameters: PagingParameters,
    /// The path at which config says that a reply has its next cursor, page or URL.
    next_path: Option<String>,
}

/// One reply of an operation that may be paged, with the arguments of the call that it answers.
#[derive(Clone, Copy)]
pub struct Page<'a> {
    pub paging: &'a Paging,
    pub hints: &'a PageHints,
    pub arguments: Node<'a>,
    pub body: Node<'a>,
    /// The list in the body that holds the page's items.
    pub list: Option<Node<'a>>,
}

/// Whether another page follows, and which arguments must change to get it.
pub enum NextPage {
    /// The API said that there is more.
    Certain(Vec<ArgumentChange>),
    /// The page is full, and nothing says that it is the last.
    Likely(Vec<ArgumentChange>),
    /// The API said that there is more, but no argument leads there.
    Unreachable,
    /// This page is the last.
    End,
}

/// The next cursor, page, offset or URL, as a reply states it.
struct StatedNext<'a> {
    /// The usual name that it came under, which suggests what a number means.
    name: &'static str,
    /// The text is empty on the last page.
    text: Cow<'a, str>,
}

/// The page after this one, as found by counting.
struct CountedNext {
    change: ArgumentChange,
    /// Whether the pages so far fall short of the total, if the reply gives one.
    is_short_of_total: Option<bool>,
}

/// The names that a Relay connection uses for one direction of paging.
struct RelayNames {
    has_more: &'static str,
    cursor: &'static str,
    parameter: &'static str,
}

const RELAY_FORWARDS: RelayNames = RelayNames { has_more: "hasNextPage", cursor: "endCursor", parameter: "after" };
const RELAY_BACKWARDS: RelayNames =
    RelayNames { has_more: "hasPreviousPage", cursor: "startCursor", parameter: "before" };

impl Paging {
    /// Returns `None` if the operation has no query parameter by which a page could be chosen.
    pub fn detect(parameters: Vec<PagingParameter>, config: &PagingConfig) -> Option<Self> {
        if parameters.is_empty() {
            return None;
        }
        Some(Self { parameters: PagingParameters::detect(parameters, config), next_path: config.next.clone() })
    }

    /// Returns whether a reply is worth parsing for its paging.
    pub fn may_apply_to(&self, hints: &PageHints) -> bool {
        self.parameters.has_known_purpose() || self.next_path.is_some() || hints.has_links
    }
}

impl<'a> Page<'a> {
    /// Works out whether another page follows this one, and how to ask for it.
    pub fn next(self) -> NextPage {
        if let Some(next) = self.next_by_page_info() {
            return next;
        }
        let link = self.hints.next_link.as_deref();
        if let Some(changes) = link.and_then(|url| self.changes_from_url(url)) {
            return NextPage::Certain(changes);
        }

        let has_more_flag = paging_members::has_more(self.body);
        let stated = self.stated_next();
        let links_only_back = link.is_none() && self.hints.has_other_page_links;
        let is_last = match has_more_flag {
            Some(has_more) => !has_more,
            None => links_only_back || stated.as_ref().is_some_and(|stated| stated.text.is_empty()),
        };
        if is_last {
            return NextPage::End;
        }

        if let Some(changes) = stated.as_ref().and_then(|stated| self.changes_from_stated(stated)) {
            return NextPage::Certain(changes);
        }
        let is_more_promised = has_more_flag == Some(true) || link.is_some();
        if is_more_promised && let Some(changes) = self.changes_from_item_id() {
            return NextPage::Certain(changes);
        }
        if let Some(next) = self.next_by_counting(is_more_promised) {
            return next;
        }
        if is_more_promised || stated.is_some_and(|stated| is_url(&stated.text)) {
            return NextPage::Unreachable;
        }
        NextPage::End
    }

    /// Returns the offset that goes on after `count` items of this page, unless the call is paged in another way.
    pub fn offset_after(self, count: u64) -> Option<ArgumentChange> {
        let offset = self.usable_offset()?;
        let next_offset = self.position(offset).unwrap_or(0).saturating_add(count);
        Some(offset.set_to(&next_offset.to_string()))
    }

    fn parameters(self) -> &'a PagingParameters {
        &self.paging.parameters
    }

    /// Reads the page info of a Relay connection. The cursor at the far end stays, as it bounds the range.
    fn next_by_page_info(self) -> Option<NextPage> {
        if self.paging.next_path.is_some() {
            return None;
        }
        let page_info = self.body.get("pageInfo")?;
        let names = if self.is_relay_backwards() { RELAY_BACKWARDS } else { RELAY_FORWARDS };
        let parameter = self.parameters().named(names.parameter)?;
        if page_info.get(names.has_more)?.raw() != "true" {
            return Some(NextPage::End);
        }
        let new_cursor = parameter.change_to(&page_info.get_str(names.cursor)?, self.arguments)?;
        let changes = match self.parameters().offset() {
            Some(offset) => vec![offset.unset(), new_cursor],
            None => vec![new_cursor],
        };
        Some(NextPage::Certain(changes))
    }

    /// Returns whether the call reads a Relay connection from its end.
    fn is_relay_backwards(self) -> bool {
        let is_given = |name| self.parameters().named(name).is_some_and(|parameter| parameter.is_given(self.arguments));
        self.body.get("pageInfo").is_some() && is_given("last") && !is_given("first")
    }

    /// Returns the offset parameter, unless the call goes backwards or gives its position in another way.
    fn usable_offset(self) -> Option<&'a PagingParameter> {
        let offset = self.parameters().offset()?;
        if self.is_relay_backwards() || self.other_positions(offset).any(|other| other.is_given(self.arguments)) {
            return None;
        }
        Some(offset)
    }

    fn other_positions(self, parameter: &PagingParameter) -> impl Iterator<Item = &'a PagingParameter> {
        self.parameters().positions().filter(|other| other.name != parameter.name)
    }

    /// Returns what the reply states of the next page: where config says, under a usual name, or in a header.
    fn stated_next(self) -> Option<StatedNext<'a>> {
        if let Some(path) = &self.paging.next_path {
            let text = field_path::find(self.body, path).map(text_of_next).unwrap_or_default();
            return Some(StatedNext { name: "next", text });
        }
        if let Some(member) = paging_members::next(self.body) {
            return Some(StatedNext { name: member.name, text: text_of_next(member.value) });
        }
        if let Some(cursor) = &self.hints.next_cursor {
            return Some(StatedNext { name: "nextcursor", text: cursor.into() });
        }
        let page = self.hints.next_page.as_ref()?;
        Some(StatedNext { name: "nextpage", text: page.into() })
    }

    fn changes_from_stated(self, stated: &StatedNext<'_>) -> Option<Vec<ArgumentChange>> {
        if stated.text.is_empty() {
            return None;
        }
        if is_url(&stated.text) {
            return self.changes_from_url(&stated.text);
        }
        let cursor = self.parameters().cursor();
        if !json::is_number(&stated.text) {
            return self.move_position(cursor?, &stated.text);
        }
        let page = self.parameters().page();
        let offset = self.parameters().offset();
        let parameter = match stated.name {
            "nextpage" => page.or(cursor).or(offset),
            "nextoffset" | "nextpagestart" => offset.or(cursor),
            _ => cursor.or(page).or(offset),
        };
        self.move_position(parameter?, &stated.text)
    }

    /// Takes from a URL the arguments that differ from this call's. The URL itself is never called.
    fn changes_from_url(self, url: &str) -> Option<Vec<ArgumentChange>> {
        let parameters = self.parameters();
        let (_, query) = url.split('#').next()?.split_once('?')?;
        let mut stale_positions: Vec<_> = parameters.positions().collect();
        let mut new_values = Vec::new();
        let mut leads_elsewhere = false;
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            let Some(parameter) = parameters.named(&name).filter(|parameter| parameter.is_scalar()) else { continue };
            stale_positions.retain(|position| position.name != parameter.name);
            let Some(change) = parameter.change_to(&value, self.arguments) else { continue };
            new_values.push(change);
            // A new page size alone would give the same items again.
            if parameters.size().is_none_or(|size| size.name != parameter.name) {
                leads_elsewhere = true;
            }
        }
        if !leads_elsewhere {
            return None;
        }
        Some(stale_positions.into_iter().map(PagingParameter::unset).chain(new_values).collect())
    }

    /// Goes on from the id of the last item, or from that of the first if the call goes backwards.
    fn changes_from_item_id(self) -> Option<Vec<ArgumentChange>> {
        let mut items = self.list?.items();
        if let Some(backward_cursor) = self.parameters().backward_cursor()
            && backward_cursor.is_given(self.arguments)
        {
            return self.move_position(backward_cursor, &items.next()?.get("id")?.text());
        }
        let cursor = self.parameters().cursor()?;
        if !ID_CURSORS.iter().any(|name| is_named(&cursor.name, name)) {
            return None;
        }
        self.move_position(cursor, &items.last()?.get("id")?.text())
    }

    /// Sets one position, and takes the others away, as APIs refuse two at once or add them up.
    fn move_position(self, parameter: &PagingParameter, value: &str) -> Option<Vec<ArgumentChange>> {
        let mut changes: Vec<_> = self.other_positions(parameter).map(PagingParameter::unset).collect();
        changes.push(parameter.change_to(value, self.arguments)?);
        Some(changes)
    }

    /// Counts on by offset or page number. Returns `None` if there is nothing to count with.
    fn next_by_counting(self, is_more_promised: bool) -> Option<NextPage> {
        let count = self.list?.items().count() as u64;
        let total = paging_members::total_items(self.body).or(self.hints.total_count);
        let CountedNext { change, is_short_of_total } = match self.usable_offset() {
            Some(offset) => self.count_by_offset(offset, count, total)?,
            None => self.count_by_page(self.parameters().page()?, count, total),
        };
        if count == 0 {
            return Some(NextPage::End);
        }
        if is_more_promised {
            return Some(NextPage::Certain(vec![change]));
        }
        let size = self.parameters().size().and_then(|size| size.given_number(self.arguments).or(size.default));
        let is_full = size.is_none_or(|size| count >= size);
        Some(match is_short_of_total {
            Some(true) if is_full => NextPage::Certain(vec![change]),
            Some(true) => NextPage::Likely(vec![change]),
            None if is_full => NextPage::Likely(vec![change]),
            _ => NextPage::End,
        })
    }

    fn count_by_offset(self, offset: &PagingParameter, count: u64, total: Option<u64>) -> Option<CountedNext> {
        let items_before = self.position(offset).unwrap_or(0).saturating_sub(first_position(offset).unwrap_or(0));
        let items_so_far = items_before.saturating_add(count);
        let is_short_of_total = total.map(|total| items_so_far < total);
        Some(CountedNext { change: self.offset_after(count)?, is_short_of_total })
    }

    fn count_by_page(self, page: &PagingParameter, count: u64, total: Option<u64>) -> CountedNext {
        let next_number = self.position(page).unwrap_or(1).saturating_add(1);
        let pages_so_far = next_number.saturating_sub(first_position(page).unwrap_or(1)).max(1);
        // A short page may be the last, or as long as the server allows. So this is never too high.
        let items_so_far = pages_so_far.saturating_mul(count);
        let is_short_of_total = match paging_members::total_pages(self.body) {
            Some(total_pages) => Some(pages_so_far < total_pages),
            None => total.map(|total| items_so_far < total),
        };
        CountedNext { change: page.set_to(&next_number.to_string()), is_short_of_total }
    }

    /// Returns where this page starts: as the call says, as the reply repeats, or where the spec says that pages begin.
    fn position(self, parameter: &PagingParameter) -> Option<u64> {
        if let Some(given) = parameter.given_number(self.arguments) {
            return Some(given);
        }
        match self.body.get(&parameter.name).and_then(|repeated| repeated.raw().parse().ok()) {
            Some(first @ (0 | 1)) => Some(first),
            _ => first_position(parameter),
        }
    }
}

/// Returns whether counting starts at 0 or at 1, if that is known.
fn first_position(parameter: &PagingParameter) -> Option<u64> {
    if let Some(first) = parameter.default.or(parameter.minimum) {
        return Some(first.min(1));
    }
    // By convention, a parameter of this name counts from 1.
    if is_named(&parameter.name, "startindex") { Some(1) } else { None }
}

/// Returns the text of a next cursor, page or URL. It is empty for the values by which APIs say that there is none.
fn text_of_next(node: Node<'_>) -> Cow<'_, str> {
    if matches!(node.raw(), "null" | "0" | "false") { "".into() } else { node.text() }
}

fn is_url(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://") || (text.contains('?') && text.contains('='))
}
