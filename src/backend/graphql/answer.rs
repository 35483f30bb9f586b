//! Reads a GraphQL response: the data that was asked for, or the server's reason for giving none.

use std::ops::Range;

use super::set::ALIAS_MARK;
use crate::json::{self, Kind, Node, Tree};
use crate::mask::Masks;

const MAX_ERRORS: usize = 10;
const MAX_MESSAGE_BYTES: usize = 1000;
const MAX_DETAIL_BYTES: usize = 300;
/// Servers put an error's code under one of these keys, in its `extensions` or beside its message.
const CODE_KEYS: [&str; 4] = ["code", "type", "errorType", "errcode"];

pub fn parse(body: &str) -> Option<Tree<'_>> {
    let compact = json::compact(body.trim_start_matches('\u{feff}')).ok()?;
    Tree::parse(compact, json::MAX_DEPTH).ok()
}

/// Returns the value at the end of `path`, which leads through any groups to the root field. A named operation has
/// no path, and gives all its data.
///
/// A null is a result only if no error explains it.
pub fn data<'a>(response: Node<'a>, path: &[Box<str>]) -> Option<Node<'a>> {
    let mut data = response.get("data").filter(|data| data.is_object())?;
    for name in path {
        if !data.is_null() {
            data = data.get(name)?;
        }
    }
    let is_null = data.is_null() || (path.is_empty() && data.entries().all(|(_, value)| value.is_null()));
    if is_null && !errors(response).is_empty() {
        return None;
    }
    Some(data)
}

/// Returns the first errors in one line, if there are any.
pub fn describe_errors(response: Node<'_>, masks: &Masks) -> Option<String> {
    let errors = errors(response);
    if errors.is_empty() {
        return None;
    }
    let mut described: Vec<_> = errors.iter().take(MAX_ERRORS).map(|error| describe_error(*error, masks)).collect();
    if errors.len() > MAX_ERRORS {
        described.push(format!("and {} more", errors.len() - MAX_ERRORS));
    }
    Some(described.join("; "))
}

/// Returns whether the server got as far as executing. Only then has a response `data`, even null, or an error a path.
pub fn began_execution(response: Node<'_>) -> bool {
    let has_path = |error: &Node<'_>| error.get("path").is_some_and(|path| path.items().next().is_some());
    response.get("data").is_some() || errors(response).iter().any(has_path)
}

/// Returns whether an error happened within a root field's result, and so after that field had done its work.
pub fn failed_late(response: Node<'_>) -> bool {
    errors(response).iter().filter_map(|error| error.get("path")).any(|path| path.items().nth(1).is_some())
}

/// Returns the data's text, with each aliased field under its own name again.
pub fn without_aliases(data: Node<'_>) -> String {
    if !data.raw().contains(ALIAS_MARK) {
        return data.raw().into();
    }
    let keys = data.tree().nodes().flat_map(Node::entries).map(|(key, _)| key);
    let keys_of_data = keys.filter(|key| data.range().contains(&key.range().start));
    let mut suffixes: Vec<_> = keys_of_data.filter_map(alias_suffix).collect();
    suffixes.sort_unstable_by_key(|suffix| suffix.start);

    let whole = data.tree().text();
    let mut out = String::new();
    let mut copied_to = data.range().start;
    for suffix in suffixes {
        out.push_str(&whole[copied_to..suffix.start]);
        copied_to = suffix.end;
    }
    out.push_str(&whole[copied_to..data.range().end]);
    out
}

/// Returns where the response's text has what an alias adds to this key, such as the `__alias1` of `state__alias1`.
fn alias_suffix(key: Node<'_>) -> Option<Range<usize>> {
    let (start, number) = key.raw().strip_suffix('"')?.rsplit_once(ALIAS_MARK)?;
    number.parse::<usize>().ok()?;
    Some(key.range().start + start.len()..key.range().end - 1)
}

fn errors(response: Node<'_>) -> Vec<Node<'_>> {
    let Some(given) = response.get("errors") else { return Vec::new() };
    // Some servers give one error, or only its message, in place of the list.
    if given.kind() == Kind::String || given.entries().next().is_some() {
        return vec![given];
    }
    given.items().collect()
}

/// Returns an error's message, with its code and its path.
fn describe_error(error: Node<'_>, masks: &Masks) -> String {
    let message = error.get("message").unwrap_or(error).text();
    let message = masks.shorten(&message, MAX_MESSAGE_BYTES);
    let mut details = Vec::new();
    if let Some(code) = error.get("extensions").and_then(code_in).or_else(|| code_in(error)) {
        details.push(format!("code {}", code.text()));
    }
    if let Some(path) = error.get("path") {
        let path = path.items().map(Node::text).collect::<Vec<_>>().join(".");
        if !path.is_empty() {
            details.push(format!("at {path}"));
        }
    }
    if details.is_empty() {
        return message.into_owned();
    }
    format!("{message} ({})", masks.shorten(&details.join(", "), MAX_DETAIL_BYTES))
}

fn code_in(object: Node<'_>) -> Option<Node<'_>> {
    CODE_KEYS.into_iter().filter_map(|key| object.get(key)).find(|code| !code.is_null())
}
