//! Finds the part of a body that an agent reads a piece at a time: a list, a long string or a large map.

use crate::json::{self, Kind, Node, Step};

/// The keys under which APIs usually give their list, the likeliest first.
const USUAL_LIST_KEYS: [&str; 4] = ["data", "items", "results", "value"];

/// The path to the paged part, by which it can be found again in a projected or cut copy of the body.
pub struct PagedPart<'a>(Vec<Step<'a>>);

/// Returns the list under one of the usual keys, or else the longest list.
pub fn main_list(body: Node<'_>) -> Option<Node<'_>> {
    let mut usual = USUAL_LIST_KEYS.into_iter().filter_map(|key| body.get(key));
    usual.find(|list| list.kind() == Kind::Array).or_else(|| longest_list(body))
}

/// Returns the list with the longest text, among those that are not inside another list.
fn longest_list(node: Node<'_>) -> Option<Node<'_>> {
    if node.kind() == Kind::Array {
        return Some(node);
    }
    node.entries().filter_map(|(_, value)| longest_list(value)).max_by_key(|list| list.raw().len())
}

impl<'a> PagedPart<'a> {
    /// Takes `node`, which lies in `body`, as the paged part.
    pub fn at(body: Node<'a>, node: Node<'a>) -> Self {
        Self(body.path_to(node).map(|(step, _)| step).collect())
    }

    /// Chooses the main list if it is over a quarter of the body, or else the innermost value that is over half of it.
    pub fn of(body: Node<'a>) -> Self {
        let body_bytes = body.raw().len();
        if let Some(list) = main_list(body)
            && list.raw().len() * 4 > body_bytes
        {
            return Self::at(body, list);
        }
        let mut innermost = body;
        while let Some((_, value)) = innermost.entries().find(|(_, value)| value.raw().len() * 2 > body_bytes) {
            innermost = value;
        }
        Self::at(body, innermost)
    }

    /// Returns the part in `body`, if that still has it.
    pub fn find<'b>(&self, body: Node<'b>) -> Option<Node<'b>> {
        self.0.iter().try_fold(body, |node, step| node.step(step))
    }

    /// Counts the items, characters or members that the part has in `body`.
    pub fn count(&self, body: Node<'_>) -> usize {
        let Some(node) = self.find(body) else { return 0 };
        match node.kind() {
            Kind::String => node.text().chars().count(),
            Kind::Array => node.items().count(),
            Kind::Object => node.entries().count(),
            _ => 0,
        }
    }

    /// Returns `body`, which must be compact, without the first `count` items, characters or members of the part.
    pub fn without_first(&self, body: Node<'_>, count: usize) -> String {
        let text = body.tree().text();
        let Some(node) = self.find(body) else { return text.into() };
        let range = node.range();
        let first_kept = match node.kind() {
            Kind::Array => node.items().nth(count),
            Kind::Object => node.entries().nth(count).map(|(key, _)| key),
            Kind::String => {
                let rest: String = node.text().chars().skip(count).collect();
                return [&text[..range.start], &json::quote(&rest), &text[range.end..]].concat();
            }
            _ => return text.into(),
        };
        let closing_bracket = range.end - 1;
        let kept_from = first_kept.map_or(closing_bracket, |kept| kept.range().start);
        [&text[..=range.start], &text[kept_from..]].concat()
    }
}
