//! Works out how to get the next page, as changes to the arguments of this call.
//!
//! What the API states is believed before what can be counted: Relay's page info or a `Link` header, then a next
//! cursor or URL in the reply, then the id of the last item, and only then offsets and page numbers. A page is the
//! last only if something says so.

use super::counting::{Counted, CountedBy, Counter};
use super::cursors;
use super::links::{self, NextLinks};
use super::lists::{self, FINGERPRINT_BYTES, PagedList};
use super::next_page::NextPage;
use super::operation::Paging;
use super::parameter::PagingParameter;
use super::parameters::PagingParameters;
use super::relay;
use super::statements::{StatedNext, Statements};
use crate::field_path;
use crate::json::Node;
use crate::mask::MASKED;
use crate::text;
use crate::tool::arguments::CheckedArguments;
use crate::tool::result::answer::PageHints;
use crate::tool::result::next_call::ArgumentChange;
use crate::tool::signature::SKIP;

/// The names of the cursor parameters that take the id of an item.
const ID_CURSORS: &[&str] = &["startingafter", "afterid", "after", "pageafter", "marker"];
/// A value of `_skip` that starts with this gives the fingerprint of a page that has been shown.
const SEEN: &str = "seen-";

/// One reply of an operation that may be paged, with the arguments of the call that it answers.
pub struct Page<'a> {
    paging: &'a Paging,
    hints: &'a PageHints,
    arguments: &'a CheckedArguments<'a>,
    links: &'a dyn NextLinks,
    body: Node<'a>,
    statements: Statements<'a>,
    pub list: PagedList<'a>,
}

impl<'a> Page<'a> {
    /// Reads a reply. The `body` of one that is not JSON is a string, and that of an empty one is null.
    pub fn new(
        paging: &'a Paging,
        hints: &'a PageHints,
        arguments: &'a CheckedArguments<'a>,
        links: &'a dyn NextLinks,
        body: Node<'a>,
    ) -> Self {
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
        let mut page = Self { paging, hints, arguments, links, body, statements, list };
        if let Some(size) = page.counter().own_page_size() {
            page.list.prefer_length(size);
        }
        page
    }

    /// Returns whether this is the very page that was shown before, by the fingerprint in the call's `_skip`.
    pub fn has_been_shown(&self) -> bool {
        let skip = self.arguments.skip().and_then(Node::as_str);
        skip.is_some_and(|skip| skip.starts_with(SEEN) && skip == self.as_seen())
    }

    /// Returns the value of `_skip` that stands for this page.
    fn as_seen(&self) -> String {
        let fingerprint = self.list.fingerprint();
        if self.paging.masks.is_empty() {
            return format!("{SEEN}{fingerprint}");
        }
        // A plain hash of the items would let the agent test guesses at their masked values.
        let mut signature = self.links.sign(&fingerprint).unwrap_or_default();
        signature.truncate(FINGERPRINT_BYTES);
        format!("{SEEN}{}", text::hex(&signature))
    }

    /// Works out whether another page follows this one, and how to ask for it.
    pub fn next(&self) -> NextPage {
        match self.next_despite_masks() {
            NextPage::Certain(changes) | NextPage::Likely(changes) | NextPage::Trial(changes)
                if changes.iter().any(|change| self.is_masked(change)) =>
            {
                NextPage::Masked
            }
            next => next,
        }
    }

    fn is_masked(&self, change: &ArgumentChange) -> bool {
        let masks = &self.paging.masks;
        // The gateway's own tokens show nothing, even if a pattern happens to match one.
        let is_own = |name: &str| name == SKIP || Some(name) == self.arguments.continuation_argument();
        if masks.is_empty() || change.path.first().is_some_and(|name| is_own(name)) {
            return false;
        }
        change.text().is_some_and(|value| value.contains(MASKED) || masks.in_text(value).is_some())
    }

    fn follow(&self, url: &str) -> Option<Vec<ArgumentChange>> {
        links::follow(url, self.parameters(), self.arguments, self.links, &self.paging.masks)
    }

    fn next_despite_masks(&self) -> NextPage {
        if self.paging.next_path.is_none()
            && let Some(next) = relay::next(self.page_info(), self.parameters(), self.arguments.root())
        {
            return next;
        }
        if let Some(url) = &self.hints.next_link
            && let Some(changes) = self.follow(url)
        {
            return NextPage::Certain(changes);
        }
        if self.statements.has_more == Some(false) {
            return NextPage::End;
        }
        if let Some(changes) = self.stated_ways_on().find_map(|stated| self.changes_from_stated(stated)) {
            return NextPage::Certain(changes);
        }
        if self.is_empty() && self.statements.has_more.is_none() && !self.has_link() && !self.is_more_counted() {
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

    /// Returns whether the reply's totals suggest that items or pages have not been seen.
    fn is_more_counted(&self) -> bool {
        let counter = self.counter();
        let has_more = counter.is_short_of_total().or_else(|| counter.next()?.has_more);
        // An API that counts its pages and takes an offset may mean a page's number by that.
        let may_have_overshot = self.is_given(self.parameters().offset()) && self.statements.total_pages > Some(1);
        !self.is_continued() && has_more.unwrap_or(may_have_overshot)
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

    fn page_info(&self) -> Option<Node<'a>> {
        relay::page_info(self.body, &self.list)
    }

    fn changes_from_stated(&self, stated: &StatedNext<'_>) -> Option<Vec<ArgumentChange>> {
        let parameters = self.parameters();
        if stated.is_url() {
            return self.follow(&stated.text);
        }
        if self.is_continued() {
            return None;
        }
        // Where config names the member, its name says nothing of the parameter.
        if self.paging.next_path.is_some() {
            return cursors::follow_unnamed(stated, self.counter());
        }
        // A member that is named after a position is believed before any whose purpose must be guessed.
        let is_named = cursors::parameter_named_by(stated, parameters).is_some();
        let names_position = |other: &StatedNext<'_>| {
            cursors::parameter_named_by(other, parameters).is_some_and(|parameter| parameters.is_position(parameter))
        };
        if is_named || self.stated_ways_on().any(names_position) {
            return cursors::follow_named(&self.statements.next, parameters, self.arguments.root());
        }
        cursors::follow_unnamed(stated, self.counter())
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
        if self.paging.may_hide_next || self.statements.has_unknown_cursor {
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
            return self.parameters().move_to(
                backward_cursor?,
                &items.next()?.get("id")?.text(),
                self.arguments.root(),
            );
        }
        let cursor = self.parameters().cursor()?;
        if !cursor.is_among(ID_CURSORS) {
            return None;
        }
        // The other names are given to opaque cursors too, which the reply states in a way that was hidden or not understood.
        let may_be_opaque = self.paging.may_hide_next
            || self.statements.has_unknown_cursor
            || self.paging.declares_next
            || self.page_info().is_some();
        if may_be_opaque && !cursor.is_among(&["startingafter", "afterid"]) {
            return None;
        }
        self.parameters().move_to(cursor, &items.last()?.get("id")?.text(), self.arguments.root())
    }

    fn next_by_counting(&self) -> Option<NextPage> {
        if self.is_continued() {
            return None;
        }
        let counter = self.counter();
        // Page 1 may be the first page again. A later one that repeats shows that the count has stopped moving.
        let asked_page = self.parameters().page().and_then(|page| page.given_number(counter.arguments));
        let has_moved_on = asked_page > Some(1) || self.is_given(self.parameters().offset());
        if has_moved_on && self.has_been_shown() {
            return None;
        }
        if counter.is_behind_call() {
            return Some(NextPage::Stuck);
        }
        let Counted { change, has_more, by } = counter.next()?;
        let has_more = self.statements.has_more.or(has_more);
        let unless_seen = || ArgumentChange::of(SKIP, self.as_seen().into());
        match (by, has_more) {
            (_, Some(false)) => Some(NextPage::End),
            (CountedBy::Offset, _) if self.may_count_nested_rows() => None,
            // Without a list there would be no telling whether the trial gave this page again.
            (CountedBy::TrialOfPageOne, _) if self.list.likely.is_empty() => None,
            (CountedBy::TrialOfPageOne, _) => Some(NextPage::Trial(vec![change, unless_seen()])),
            (_, Some(true)) => Some(NextPage::Certain(vec![change])),
            // Many servers give their last page for any later one, and some ignore the parameter.
            (_, None) => Some(NextPage::Likely(vec![change, unless_seen()])),
        }
    }

    /// Returns whether the page's size or the total fits the rows within the items, and not the items themselves.
    /// An offset may then count either, and the wrong guess would repeat rows or lose them.
    fn may_count_nested_rows(&self) -> bool {
        let Some(list) = self.list.certain() else { return false };
        let counter = self.counter();
        let size = self.statements.page_size.or(counter.asked_size());
        if size == counter.count {
            return false;
        }
        let rows = lists::count_nested_rows(list);
        rows > lists::count(list) && [size, self.statements.total_items].contains(&Some(rows))
    }

    /// Says what is known of the rest, when no call is known to lead there.
    fn next_without_a_way_on(&self) -> NextPage {
        if self.is_more_promised() {
            return NextPage::Unreachable;
        }
        if self.is_continued() || self.statements.is_incomplete {
            return NextPage::Unknown;
        }
        let may_have_more = match self.counter().is_short_of_total() {
            // Without a sign of pages, a total may count something else than a list that happens to lie beside it.
            Some(is_short) => is_short && (self.has_sign_of_pages() || self.list.has_fitting_name),
            None => self.has_sign_of_pages(),
        };
        if may_have_more { NextPage::Unknown } else { NextPage::End }
    }

    fn has_sign_of_pages(&self) -> bool {
        let has_unused_cursor = self.stated_ways_on().any(|stated| !stated.may_be_echo);
        let describes_page = self.statements.page_number.is_some() && self.statements.page_size.is_some();
        self.parameters().has_known_purpose()
            || self.parameters().hint_at_pages
            || self.paging.declares_next
            || has_unused_cursor
            || describes_page
    }
}
