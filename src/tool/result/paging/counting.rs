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
    /// This is set if the count rests on the custom that the first page has this number.
    pub assumed_first_page: Option<u64>,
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
        let next = start.saturating_add(self.count?);
        let has_more = self.is_short_of_total().or(self.is_short_by_stated_size());
        Some(Counted { change: offset.set_to(&next.to_string()), has_more, assumed_first_page: None })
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
        let first = match (known_first, given) {
            (Some(first), _) => first,
            (None, Some(0)) => 0,
            (None, None) if page.allows_zero || page.is_among(&["pageindex"]) => return None,
            // If the first page is really 0, this counts one page too few, and so never ends too early.
            (None, _) => 1,
        };
        let number = given.unwrap_or(first).max(first);
        let pages_so_far = (number - first).saturating_add(1);
        let has_more = match self.statements.total_pages {
            Some(total_pages) => Some(pages_so_far < total_pages),
            None => self.is_short_by_stated_size().or(self.is_short_after_pages(pages_so_far)),
        };
        if has_more.is_none() && self.count.is_none() && self.statements.has_more.is_none() {
            return None;
        }
        let is_assumed = known_first.is_none() && matches!(given, None | Some(0));
        Some(Counted {
            change: page.set_to(&number.saturating_add(1).to_string()),
            has_more,
            assumed_first_page: if is_assumed { Some(first) } else { None },
        })
    }

    /// Earlier pages were at least as long as this one. If they were longer, the total cannot tell.
    fn is_short_after_pages(self, pages_so_far: u64) -> Option<bool> {
        let count = self.count?;
        let is_short = self.compare_with_total(pages_so_far.saturating_mul(count))?;
        let is_exact = pages_so_far == 1 || self.asked_size() == Some(count);
        if is_short && !is_exact { None } else { Some(is_short) }
    }

    /// A page that is shorter than the reply's own page size is the last, unless that size only repeats the call's.
    fn is_short_by_stated_size(self) -> Option<bool> {
        let stated_size = self.statements.page_size?;
        let may_be_echo = self.asked_size() == Some(stated_size);
        let is_contradicted = self.is_short_of_total() == Some(true);
        if self.count? < stated_size && !may_be_echo && !is_contradicted { Some(false) } else { None }
    }

    fn compare_with_total(self, items_so_far: u64) -> Option<bool> {
        let Statements { total_items, count, .. } = *self.statements;
        if total_items.max(count).is_some_and(|total| items_so_far < total) {
            return Some(true);
        }
        // A total that is less than what has been seen counts something else. One that equals a full first page may
        // count only that page.
        let is_one_full_page = self.count == Some(items_so_far) && self.asked_size() == self.count;
        if total_items == Some(items_so_far) && !is_one_full_page { Some(false) } else { None }
    }
}

/// Returns the number of the first page or item, from the spec and from the reply to a call that asked for it.
///
/// A member that has the parameter's own name counts as that does. One with another name may count in its own way.
fn stated_first(parameter: &PagingParameter, stated: Option<&StatedNumber>) -> Option<u64> {
    match stated {
        Some(StatedNumber { name, value: first @ (0 | 1) }) if parameter.is_among(&[name]) => Some(*first),
        Some(StatedNumber { value: first @ (0 | 1), .. }) => parameter.first.or(Some(*first)),
        _ => parameter.first,
    }
}
