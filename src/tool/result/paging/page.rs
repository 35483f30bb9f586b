//! Works out how to get the next page, as changes to the arguments of this call.
//!
//! What the API states is believed before what can be counted: Relay's page info or a `Link` header, then a next
//! cursor or URL in the reply, then the id of the last item, and only then offsets and page numbers. A page is the
//! last only if something says so.

use super::counting::{Counted, Counter};
use super::links::{self, NextLinks};
use super::lists::{self, PagedList};
use super::operation::Paging;
use super::parameter::PagingParameter;
use super::parameters::PagingParameters;
use super::statements::{StatedNext, Statements};
use crate::field_path;
use crate::json::{self, Node};
use crate::tool::arguments::CheckedArguments;
use crate::tool::result::answer::PageHints;
use crate::tool::result::next_call::ArgumentChange;

/// The names of the cursor parameters that take the id of an item.
const ID_CURSORS: &[&str] = &["startingafter", "afterid", "after", "pageafter", "marker"];

/// One reply of an operation that may be paged, with the arguments of the call that it answers.
pub struct Page<'a> {
    paging: &'a Paging,
    hints: &'a PageHints,
    arguments: &'a CheckedArguments<'a>,
    body: Node<'a>,
    statements: Statements<'a>,
    pub list: PagedList<'a>,
}

/// Whether another page follows, and which arguments must change to get it.
pub enum NextPage {
    /// The API said that there is more.
    Certain(Vec<ArgumentChange>),
    /// Nothing says that this page is the last.
    Likely(Vec<ArgumentChange>),
    /// The next page is right if the first has this number, as is the custom.
    Assumed { first_page: u64, changes: Vec<ArgumentChange> },
    /// The API said that there is more, but no argument leads there.
    Unreachable,
    /// Nothing says that this page is the last, and no argument is known to lead on.
    Unknown,
    /// This page is the last.
    End,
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

impl<'a> Page<'a> {
    /// Reads a reply. The `body` of one that is not JSON is a string, and that of an empty one is null.
    pub fn new(paging: &'a Paging, hints: &'a PageHints, arguments: &'a CheckedArguments<'a>, body: Node<'a>) -> Self {
        let mut list = PagedList::find(body, &paging.shape);
        let mut statements = Statements::read(body, hints, &list, &paging.parameters);
        if let Some(path) = &paging.next_path {
            statements.next.clear();
            match field_path::find(body, path) {
                Some(next) => statements.next.push(StatedNext::new("next".into(), next.text(), false)),
                None if paging.may_hide_next => {}
                None => statements.next.push(StatedNext::new("next".into(), "".into(), false)),
            }
        }
        // Where nothing else tells the lists apart, the reply's own count of its items does.
        if let Some(count) = statements.count {
            list.prefer_length(count);
        }
        Self { paging, hints, arguments, body, statements, list }
    }

    /// Works out whether another page follows this one, and how to ask for it.
    pub fn next(&self, links: &dyn NextLinks) -> NextPage {
        if let Some(next) = self.next_by_page_info() {
            return next;
        }
        if let Some(url) = &self.hints.next_link
            && let Some(changes) = links::follow(url, self.parameters(), self.arguments, links)
        {
            return NextPage::Certain(changes);
        }
        if self.statements.has_more == Some(false) {
            return NextPage::End;
        }
        if let Some(changes) = self.stated_ways_on().find_map(|stated| self.changes_from_stated(stated, links)) {
            return NextPage::Certain(changes);
        }
        if self.is_empty() && self.statements.has_more.is_none() && !self.has_link() {
            return NextPage::End;
        }
        // An API that gives links need not honour the parameters that one could count with.
        if self.has_link() {
            return NextPage::Unreachable;
        }
        if self.is_stated_to_be_last() {
            return NextPage::End;
        }
        if self.is_more_promised()
            && let Some(changes) = self.changes_from_item_id()
        {
            return NextPage::Certain(changes);
        }
        self.next_by_counting().unwrap_or_else(|| self.next_without_a_way_on())
    }

    fn parameters(&self) -> &'a PagingParameters {
        &self.paging.parameters
    }

    fn counter(&self) -> Counter<'_> {
        Counter {
            parameters: self.parameters(),
            statements: &self.statements,
            arguments: self.arguments.root(),
            count: self.list.certain().map(lists::count),
        }
    }

    fn is_given(&self, parameter: Option<&PagingParameter>) -> bool {
        parameter.is_some_and(|parameter| parameter.is_given(self.arguments.root()))
    }

    /// Returns whether the call followed a link by a token, so that its arguments do not say where it is.
    fn is_continued(&self) -> bool {
        self.arguments.continuation().is_some()
    }

    fn is_more_promised(&self) -> bool {
        self.statements.has_more == Some(true)
    }

    fn stated_ways_on(&self) -> impl Iterator<Item = &StatedNext<'a>> {
        self.statements.next.iter().filter(|stated| !stated.text.is_empty())
    }

    /// In a reply that has no list, a member such as `next` may link to anything.
    fn has_link(&self) -> bool {
        let has_list = !self.list.all.is_empty();
        self.hints.next_link.is_some() || (has_list && self.stated_ways_on().any(StatedNext::is_url))
    }

    /// Returns whether the reply surely has no items.
    fn is_empty(&self) -> bool {
        if !self.list.likely.is_empty() {
            return self.list.likely.iter().all(|list| lists::count(*list) == 0);
        }
        let has_content = self.statements.has_other_content || self.body.as_str().is_some();
        !has_content || self.parameters().positions().next().is_none()
    }

    /// Reads the page info of a Relay connection. The cursor at the far end stays, as it bounds the range.
    fn next_by_page_info(&self) -> Option<NextPage> {
        if self.paging.next_path.is_some() {
            return None;
        }
        let parameters = self.parameters();
        let is_backwards = self.is_given(parameters.named("last")) && !self.is_given(parameters.named("first"));
        let names = if is_backwards { RELAY_BACKWARDS } else { RELAY_FORWARDS };
        let next = self.next_in_connection(&names);
        // Whatever else the reply says is about the pages that follow, and not about those before.
        if is_backwards && next.is_none() && parameters.named(names.parameter).is_some() {
            return Some(NextPage::Unknown);
        }
        next
    }

    fn next_in_connection(&self, names: &RelayNames) -> Option<NextPage> {
        let page_info = self.page_info()?;
        let parameter = self.parameters().named(names.parameter)?;
        if page_info.get(names.has_more)?.raw() != "true" {
            return Some(NextPage::End);
        }
        let new_cursor = parameter.change_to(&page_info.get_str(names.cursor)?, self.arguments.root())?;
        let changes = match self.parameters().offset() {
            Some(offset) => vec![offset.unset(), new_cursor],
            None => vec![new_cursor],
        };
        Some(NextPage::Certain(changes))
    }

    /// Returns the page info at the top of the body, or else that beside the paged list.
    fn page_info(&self) -> Option<Node<'a>> {
        if let Some(page_info) = self.body.get("pageInfo") {
            return Some(page_info);
        }
        self.body.path_to(self.list.certain()?).find_map(|(_, holder)| holder.get("pageInfo"))
    }

    fn changes_from_stated(&self, stated: &StatedNext<'_>, links: &dyn NextLinks) -> Option<Vec<ArgumentChange>> {
        let parameters = self.parameters();
        if stated.is_url() {
            return links::follow(&stated.text, parameters, self.arguments, links);
        }
        if self.is_continued() {
            return None;
        }
        if self.paging.next_path.is_none()
            && let Some(parameter) = parameters.continued_by(&stated.name)
            && parameter.takes(&stated.text)
        {
            return self.move_position(parameter, &stated.text);
        }
        if !json::is_number(&stated.text) || stated.may_be_echo {
            return self.move_position(parameters.cursor()?, &stated.text);
        }
        let cursor = parameters.cursor();
        let page = parameters.page();
        let offset = parameters.offset();
        let parameter = match stated.name.as_str() {
            "nextpage" | "nextpagenumber" => page.or(cursor).or(offset),
            "nextoffset" | "nextpagestart" => offset.or(cursor),
            "next" if self.counter().next().is_some_and(|counted| counted.change.is_to(&stated.text)) => {
                if self.is_given(page) { page } else { offset.or(page) }
            }
            "next" => cursor.or(page).or(offset),
            _ => cursor,
        };
        self.move_position(parameter?, &stated.text)
    }

    /// Returns whether the reply says that it is the last page, or lacks the way on that it would otherwise have.
    fn is_stated_to_be_last(&self) -> bool {
        if self.is_more_promised() {
            return false;
        }
        let counter = self.counter();
        if !self.is_continued() && counter.is_short_of_total() == Some(true) {
            return false;
        }
        if self.stated_ways_on().any(|stated| !stated.may_be_echo) {
            return false;
        }
        let can_count = counter.next().is_some() && !self.is_continued();
        let has_empty_next = |stated: &StatedNext<'_>| stated.text.is_empty() && !(stated.may_be_echo && can_count);
        if self.hints.has_other_page_links || self.statements.next.iter().any(has_empty_next) {
            return true;
        }
        if self.paging.may_hide_next {
            return false;
        }
        if self.paging.declares_next {
            // A spec may declare a link that its server never sends, so a full page is counted on from.
            let is_short = counter.count.zip(counter.asked_size()).is_some_and(|(count, size)| count < size);
            return is_short || !can_count;
        }
        // The page before this one gave a link or a cursor, so this one would too.
        let opaque_cursor = self.parameters().cursor().filter(|cursor| !cursor.is_among(ID_CURSORS));
        self.is_continued() || (self.is_given(opaque_cursor) && self.stated_ways_on().next().is_none())
    }

    /// Goes on from the id of the last item, or from that of the first if the call goes backwards.
    fn changes_from_item_id(&self) -> Option<Vec<ArgumentChange>> {
        if self.is_continued() {
            return None;
        }
        let mut items = self.list.certain()?.items();
        let backward_cursor = self.parameters().backward_cursor();
        if self.is_given(backward_cursor) {
            return self.move_position(backward_cursor?, &items.next()?.get("id")?.text());
        }
        let cursor = self.parameters().cursor()?;
        if !cursor.is_among(ID_CURSORS) {
            return None;
        }
        // The other names are given to opaque cursors too, which the reply would state if nothing hid them.
        let may_be_opaque = self.paging.may_hide_next || self.paging.declares_next || self.page_info().is_some();
        if may_be_opaque && !cursor.is_among(&["startingafter", "afterid"]) {
            return None;
        }
        self.move_position(cursor, &items.last()?.get("id")?.text())
    }

    /// Sets one position, and takes the others away, as APIs refuse two at once or add them up.
    fn move_position(&self, parameter: &PagingParameter, value: &str) -> Option<Vec<ArgumentChange>> {
        let mut changes: Vec<_> = self.parameters().other_positions(parameter).map(PagingParameter::unset).collect();
        changes.push(parameter.change_to(value, self.arguments.root())?);
        Some(changes)
    }

    fn next_by_counting(&self) -> Option<NextPage> {
        let counter = self.counter();
        if self.is_continued() || counter.count == Some(0) {
            return None;
        }
        let Counted { change, has_more, assumed_first_page } = counter.next()?;
        let has_more = self.statements.has_more.or(has_more);
        let changes = vec![change];
        Some(match (has_more, assumed_first_page) {
            (Some(false), _) => NextPage::End,
            (_, Some(first_page)) => NextPage::Assumed { first_page, changes },
            (Some(true), None) => NextPage::Certain(changes),
            (None, None) => NextPage::Likely(changes),
        })
    }

    /// Says what is known of the rest, when no call is known to lead there.
    fn next_without_a_way_on(&self) -> NextPage {
        if self.is_more_promised() {
            return NextPage::Unreachable;
        }
        if self.is_continued() {
            return NextPage::Unknown;
        }
        let has_unused_cursor = self.stated_ways_on().any(|stated| !stated.may_be_echo);
        let is_paged = self.parameters().has_known_purpose() || self.paging.declares_next || has_unused_cursor;
        let may_have_more = self.counter().is_short_of_total().unwrap_or(is_paged);
        if may_have_more { NextPage::Unknown } else { NextPage::End }
    }
}
