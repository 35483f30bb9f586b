//! Decides which parameter takes the next cursor, page or offset that a reply states.

use super::counting::Counter;
use super::names::is_cursor_like;
use super::parameter::PagingParameter;
use super::parameters::PagingParameters;
use super::statements::StatedNext;
use crate::json::{self, Node};
use crate::tool::result::next_call::ArgumentChange;

/// Follows the members that are named after parameters, as `next_start` is after `start`.
///
/// Some APIs give one position in several parts, such as `NextKeyMarker` and `NextVersionIdMarker`.
pub fn follow_named(
    stated: &[StatedNext<'_>],
    parameters: &PagingParameters,
    arguments: Node<'_>,
) -> Option<Vec<ArgumentChange>> {
    let mut named = Vec::new();
    for stated in stated {
        if let Some(parameter) = parameter_named_by(stated, parameters) {
            named.push((parameter, &*stated.text));
        }
    }
    // A known position comes before any other parameter, which might be a filter.
    named.sort_by_key(|(parameter, _)| !parameters.is_position(parameter));
    let (main, _) = *named.iter().find(|(_, value)| !value.is_empty())?;
    let is_further_part = |parameter: &PagingParameter| {
        !parameters.is_position(parameter) && parameter.usual_names().iter().any(|name| is_cursor_like(name))
    };

    let mut changes: Vec<_> = parameters.other_positions(main).map(PagingParameter::unset).collect();
    let mut leads_elsewhere = false;
    for (parameter, value) in named {
        let is_main = parameter.is(main);
        if !is_main && !is_further_part(parameter) {
            continue;
        }
        if value.is_empty() {
            if !is_main {
                changes.push(parameter.unset());
            }
        } else if let Some(change) = parameter.change_to(value, arguments) {
            changes.push(change);
            leads_elsewhere = true;
        }
    }
    if leads_elsewhere { Some(changes) } else { None }
}

/// Returns the parameter that a member is named after, if that can take its value.
pub fn parameter_named_by<'p>(
    stated: &StatedNext<'_>,
    parameters: &'p PagingParameters,
) -> Option<&'p PagingParameter> {
    if stated.is_url() {
        return None;
    }
    parameters.continued_by(&stated.name).filter(|parameter| stated.text.is_empty() || parameter.takes(&stated.text))
}

/// Follows a member that is named after no parameter, by what its name and its value suggest.
pub fn follow_unnamed(stated: &StatedNext<'_>, counter: Counter<'_>) -> Option<Vec<ArgumentChange>> {
    let Counter { parameters, arguments, .. } = counter;
    let cursor = parameters.cursor();
    let page = parameters.page();
    let offset = parameters.offset();
    let parameter = match stated.name.as_str() {
        _ if stated.may_be_echo || !json::is_number(&stated.text) => cursor,
        "nextpage" | "nextpagenumber" => page.or(cursor).or(offset),
        "nextoffset" | "nextpagestart" => offset.or(cursor),
        // A bare `next` that agrees with the count is for the parameter that was counted with.
        "next" if counter.next().is_some_and(|counted| counted.change.is_to(&stated.text)) => {
            if page.is_some_and(|page| page.is_given(arguments)) { page } else { offset.or(page) }
        }
        "next" => cursor.or(page).or(offset),
        _ => cursor,
    };
    parameters.move_to(parameter?, &stated.text, arguments)
}
