//! Reads the page info of a Relay connection.

use super::lists::PagedList;
use super::next_page::NextPage;
use super::parameters::PagingParameters;
use crate::json::Node;

/// The names that a connection uses for one direction of paging.
struct Direction {
    has_more: &'static str,
    cursor: &'static str,
    parameter: &'static str,
}

const FORWARDS: Direction = Direction { has_more: "hasNextPage", cursor: "endCursor", parameter: "after" };
const BACKWARDS: Direction = Direction { has_more: "hasPreviousPage", cursor: "startCursor", parameter: "before" };

/// Returns the page info at the top of the body, or else that beside the paged list.
pub fn page_info<'a>(body: Node<'a>, list: &PagedList<'a>) -> Option<Node<'a>> {
    if let Some(page_info) = body.get("pageInfo") {
        return Some(page_info);
    }
    body.path_to(list.certain()?).find_map(|(_, holder)| holder.get("pageInfo"))
}

/// Returns `None` if the page info does not tell. The cursor at the far end stays, as it bounds the range.
pub fn next(page_info: Option<Node<'_>>, parameters: &PagingParameters, arguments: Node<'_>) -> Option<NextPage> {
    let is_given = |name: &str| parameters.named(name).is_some_and(|parameter| parameter.is_given(arguments));
    if !is_given("last") || is_given("first") {
        return next_towards(&FORWARDS, page_info?, parameters, arguments);
    }
    parameters.named(BACKWARDS.parameter)?;
    let next = page_info.and_then(|page_info| next_towards(&BACKWARDS, page_info, parameters, arguments));
    // Whatever else the reply says is about the pages that follow, and not about those before.
    Some(next.unwrap_or(NextPage::Unknown))
}

fn next_towards(
    direction: &Direction,
    page_info: Node<'_>,
    parameters: &PagingParameters,
    arguments: Node<'_>,
) -> Option<NextPage> {
    let parameter = parameters.named(direction.parameter)?;
    if page_info.get(direction.has_more)?.raw() != "true" {
        return Some(NextPage::End);
    }
    let new_cursor = parameter.change_to(&page_info.get_str(direction.cursor)?, arguments)?;
    let changes = match parameters.offset() {
        Some(offset) => vec![offset.unset(), new_cursor],
        None => vec![new_cursor],
    };
    Some(NextPage::Certain(changes))
}
