//! Finds the next page by counting: by an offset, or by the number of the page.
//!
//! A short page does not end the count, since a server may cap the size that was asked for without saying so.

use super::parameter::PagingParameter;
use super::parameters::PagingParameters;
use super::statements::{StatedNumber, Statements};
use crate::json::Node;
use crate::tool::result::next_call::ArgumentChange;

/// One page of an operation that is paged by counting.
#[derive(Clone, Copy)]
pub struct Counter<'a> {
    pub parameters: &'a PagingParameters,
    pub statements: &'a Statements<'a>,
    pub arguments: Node<'a>,
    /// The number of items on this page is known only if it is known which list is the paged one.
    pub count: Option<u64>,
}

/// The page after this one, as found by counting.
pub struct Counted {
    pub change: ArgumentChange,
    /// This is whether more follows, if the reply's own numbers tell.
    pub has_more: Option<bool>,
    pub by: CountedBy,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CountedBy {
    Offset,
    PageNumber,
    /// The call asks for page 1, and nothing says whether that is the second page or the first once more.
    TrialOfPageOne,
}

impl<'a> Counter<'a> {
    /// Returns `None` if there is nothing to count with, or no telling where the count starts.
    pub fn next(self) -> Option<Counted> {
        match self.usable(self.parameters.offset()) {
            Some(offset) => self.next_offset(offset),
            None => self.next_page(self.usable(self.parameters.page())?),
        }
    }

    /// Returns whether more follows by the reply's total, where it is known exactly how many items came before.
    pub fn is_short_of_total(self) -> Option<bool> {
        let is_first_page = !self.parameters.positions().any(|position| position.is_given(self.arguments));
        if is_first_page {
            return self.compare_with_total(self.count?);
        }
        let offset = self.usable(self.parameters.offset())?;
        let items_before = offset.given_number(self.arguments)?.saturating_sub(self.first_offset(offset).unwrap_or(1));
        self.compare_with_total(items_before.saturating_add(self.count?))
    }

    /// Returns whether the reply puts itself before the position that was asked for. A server does so when it ignores
    /// the parameter, or gives its last page for any later one.
    pub fn is_behind_call(self) -> bool {
        let lag = |parameter: Option<&PagingParameter>, stated: &Option<StatedNumber>| {
            let given = parameter?.given_number(self.arguments)?;
            given.checked_sub(under_own_name(parameter?, stated.as_ref())?)
        };
        let page = self.parameters.page();
        // A reply may count from 0 where its parameter counts from 1, as Spring's `pageNumber` does.
        let allowed_page_lag = if page.is_some_and(|page| page.is_among(&["page"])) { 0 } else { 1 };
        lag(page, &self.statements.page_number).is_some_and(|lag| lag > allowed_page_lag)
            || lag(self.parameters.offset(), &self.statements.offset).is_some_and(|lag| lag > 1)
    }

    /// Returns the size that the call asked for, or else that which the spec promises.
    pub fn asked_size(self) -> Option<u64> {
        let size = self.parameters.size()?;
        size.given_number(self.arguments).or(size.default)
    }

    /// Returns the parameter, unless the call gives its position in another way.
    fn usable(self, parameter: Option<&'a PagingParameter>) -> Option<&'a PagingParameter> {
        let parameter = parameter?;
        if self.parameters.other_positions(parameter).any(|other| other.is_given(self.arguments)) {
            return None;
        }
        Some(parameter)
    }

    fn next_offset(self, offset: &PagingParameter) -> Option<Counted> {
        let start = match offset.given_number(self.arguments) {
            Some(given) => given.max(offset.first.unwrap_or(0)),
            None => stated_first(offset, self.statements.offset.as_ref()).or(self.first_offset(offset))?,
        };
        let count = self.count.filter(|count| *count > 0)?;
        let mut next = start.saturating_add(count);
        // Some APIs give the next offset under the parameter's own name, and it is an id rather than a count.
        if let Some(stated) = under_own_name(offset, self.statements.offset.as_ref())
            && stated > next
        {
            if self.statements.has_more != Some(true) {
                return None;
            }
            next = stated;
        }
        let has_more = self.is_short_of_total().or(self.is_short_by_stated_size());
        Some(Counted { change: offset.set_to(&next.to_string()), has_more, by: CountedBy::Offset })
    }

    fn first_offset(self, offset: &PagingParameter) -> Option<u64> {
        if offset.first.is_some() {
            return offset.first;
        }
        if !offset.is_among(&["startindex"]) || offset.allows_zero {
            return Some(0);
        }
        // SCIM and OpenSearch count from 1 under this name, and always give a total. Others count from 0.
        self.statements.total_items.map(|_| 1)
    }

    fn next_page(self, page: &PagingParameter) -> Option<Counted> {
        let stated = self.statements.page_number.as_ref();
        let given = page.given_number(self.arguments);
        let known_first = match given {
            None | Some(0) => stated_first(page, stated),
            Some(_) => page.first,
        };
        // If the first page is really 0, this counts one page too few, and so never ends too early.
        let first = known_first.unwrap_or(1);
        let number = given.unwrap_or(first).max(first);
        let pages_so_far = (number - first).saturating_add(1);
        let has_more_pages = self.statements.total_pages.map(|total_pages| pages_so_far < total_pages);
        // A server that filters after paging may give an empty page before its last.
        if self.count == Some(0) && has_more_pages != Some(true) {
            return None;
        }
        let has_more = has_more_pages.or(self.is_short_by_stated_size()).or(self.is_short_after_pages(pages_so_far));
        if has_more.is_none() && self.count.is_none() && self.statements.has_more.is_none() {
            return None;
        }
        if known_first.is_none() && matches!(given, None | Some(0)) {
            return Some(Counted { change: page.set_to("1"), has_more, by: CountedBy::TrialOfPageOne });
        }
        let change = page.set_to(&number.saturating_add(1).to_string());
        Some(Counted { change, has_more, by: CountedBy::PageNumber })
    }

    /// Earlier pages were at least as long as this one. If they were longer, the total tells only if their size is known.
    fn is_short_after_pages(self, pages_so_far: u64) -> Option<bool> {
        let count = self.count?;
        if let Some(size) = self.own_page_size()
            && count < size
            && self.statements.total_items == Some((pages_so_far - 1).saturating_mul(size).saturating_add(count))
        {
            return Some(false);
        }
        let is_short = self.compare_with_total(pages_so_far.saturating_mul(count))?;
        let is_exact = pages_so_far == 1 || self.asked_size() == Some(count);
        if is_short && !is_exact { None } else { Some(is_short) }
    }

    /// Returns the page size that the reply states, unless that may only repeat the call's.
    pub fn own_page_size(self) -> Option<u64> {
        self.statements.page_size.filter(|size| Some(*size) != self.asked_size())
    }

    /// Where no total tells more, a page that is shorter than the reply's own page size is the last.
    fn is_short_by_stated_size(self) -> Option<bool> {
        if self.statements.total_items.is_some() || self.is_short_of_total() == Some(true) {
            return None;
        }
        if self.count? < self.own_page_size()? && !self.may_be_full() { Some(false) } else { None }
    }

    /// Returns whether this page is as long as was asked for, or has a round length that may be a server's own cap.
    fn may_be_full(self) -> bool {
        self.count.is_some_and(|count| Some(count) == self.asked_size() || (count >= 10 && count % 5 == 0))
    }

    fn compare_with_total(self, items_so_far: u64) -> Option<bool> {
        let Statements { total_items, count, .. } = *self.statements;
        if total_items.max(count).is_some_and(|total| items_so_far < total) {
            return Some(true);
        }
        // A total that is less than what has been seen counts something else.
        if total_items != Some(items_so_far) {
            return None;
        }
        // A total that equals a full first page may count only that page.
        let has_room = self.own_page_size().is_some_and(|size| size > items_so_far);
        if self.count == Some(items_so_far) && self.may_be_full() && !has_room { None } else { Some(false) }
    }
}

/// Returns the number that a reply states, if it does so under the name of `parameter`.
fn under_own_name(parameter: &PagingParameter, stated: Option<&StatedNumber>) -> Option<u64> {
    let stated = stated?;
    if parameter.is_among(&[&stated.name]) { Some(stated.value) } else { None }
}

/// Returns the number of the first page or item, from the spec and from the reply to a call that asked for it.
fn stated_first(parameter: &PagingParameter, stated: Option<&StatedNumber>) -> Option<u64> {
    let stated = stated.filter(|stated| stated.value <= 1);
    match under_own_name(parameter, stated) {
        // A spec's 0 may stand for "not given", and a reply may count from 0 where its parameter does not.
        Some(first) => Some(first.max(parameter.first.unwrap_or(0))),
        // A member with another name may count in its own way, so the spec comes first.
        None => parameter.first.or(stated.map(|stated| stated.value)),
    }
}
