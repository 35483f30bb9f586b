//! The part of a body that an agent reads a piece at a time: a list, a long string or a large map.

use crate::json::{self, Kind, Node, Step};

/// A place, which can be found again in a projected or cut copy of the body.
pub struct PagedPart<'a>(Vec<Step<'a>>);

/// The list under one of the usual names, or else the longest.
pub fn main_list(body: Node<'_>) -> Option<Node<'_>> {
    let mut usual = ["data", "items", "results", "value"].into_iter().filter_map(|name| body.get(name));
    usual.find(|list| list.kind() == Kind::Array).or_else(|| longest_list(body))
}

/// Of those that are not inside another.
fn longest_list(node: Node<'_>) -> Option<Node<'_>> {
    match node.kind() {
        Kind::Array => Some(node),
        _ => node.entries().filter_map(|(_, value)| longest_list(value)).max_by_key(|list| list.raw().len()),
    }
}

impl<'a> PagedPart<'a> {
    pub fn at(body: Node<'a>, node: Node<'a>) -> Self {
        Self(body.way_to(node).map(|(step, _)| step).collect())
    }

    /// The main list if it is a fair part of the body, or else the innermost value that is most of it.
    pub fn of(body: Node<'a>) -> Self {
        let is_part = |node: &Node<'_>, share: usize| node.raw().len() * share > body.raw().len();
        let most_of = |node: &Node<'a>| node.entries().map(|(_, value)| value).find(|value| is_part(value, 2));
        let list = main_list(body).filter(|list| is_part(list, 4));
        Self::at(body, list.or_else(|| std::iter::successors(Some(body), most_of).last()).unwrap_or(body))
    }

    pub fn find<'b>(&self, body: Node<'b>) -> Option<Node<'b>> {
        self.0.iter().try_fold(body, |node, step| node.step(step))
    }

    /// How many items, characters or members `body` has here.
    pub fn count(&self, body: Node<'_>) -> usize {
        self.find(body).map_or(0, |node| match node.kind() {
            Kind::String => node.text().chars().count(),
            _ => node.items().count() + node.entries().count(),
        })
    }

    /// `body`, which must be compact, without the first `count` parts here.
    pub fn without_first(&self, body: Node<'_>, count: usize) -> String {
        let text = body.tree().text();
        let Some(node) = self.find(body) else { return text.into() };
        let range = node.range();
        match node.kind() {
            Kind::String => {
                let rest: String = node.text().chars().skip(count).collect();
                [&text[..range.start], &json::quote(&rest), &text[range.end..]].concat()
            }
            Kind::Array | Kind::Object => {
                let first_kept = node.items().chain(node.entries().map(|(key, _)| key)).nth(count);
                [&text[..=range.start], &text[first_kept.map_or(range.end - 1, |part| part.range().start)..]].concat()
            }
            _ => text.into(),
        }
    }
}
