//! A GraphQL response to the data that was asked for, or to the server's reason for giving none.

use super::set::ALIAS_MARK;
use crate::json::{self, Kind, Node, Tree};
use crate::text;

const MAX_ERRORS: usize = 10;

pub fn parse(body: &str) -> Option<Tree<'_>> {
    Tree::parse(json::compact(body.trim_start_matches('\u{feff}')).ok()?, json::MAX_DEPTH).ok()
}

/// `field` is the root field, whose value is the result. Without one, all the data is.
pub fn data<'a>(response: Node<'a>, field: Option<&str>) -> Option<Node<'a>> {
    let data = response.get("data").filter(|data| data.is_object())?;
    let data = field.map_or(Some(data), |field| data.get(field))?;
    let is_hollow = data.is_null() || (field.is_none() && data.entries().all(|(_, value)| value.is_null()));
    (!is_hollow || errors(response).next().is_none()).then_some(data)
}

/// Each error's message, with its code and where it struck.
pub fn describe_errors(response: Node<'_>) -> Option<String> {
    let describe = |error: Node<'_>| {
        let message = text::shorten(&error.get("message").unwrap_or(error).text(), 1000).into_owned();
        let codes = [error.get("extensions"), Some(error)].into_iter().flatten();
        let code = codes.flat_map(|holder| ["code", "type", "errorType", "errcode"].map(|key| holder.get(key)));
        let code = code.flatten().find(|code| !code.is_null()).map(|code| format!("code {}", code.text()));
        let path = error.get("path").map(|path| path.items().map(Node::text).collect::<Vec<_>>().join("."));
        let path = path.filter(|path| !path.is_empty()).map(|path| format!("at {path}"));
        let facts = code.into_iter().chain(path).collect::<Vec<_>>().join(", ");
        if facts.is_empty() { message } else { format!("{message} ({})", text::shorten(&facts, 300)) }
    };
    let mut described: Vec<_> = errors(response).take(MAX_ERRORS).map(describe).collect();
    let more = errors(response).skip(MAX_ERRORS).count();
    described.extend((more > 0).then(|| format!("and {more} more")));
    (!described.is_empty()).then(|| described.join("; "))
}

/// Whether an error struck within a root field's result, and so after that field had done its work.
pub fn failed_late(response: Node<'_>) -> bool {
    errors(response).filter_map(|error| error.get("path")).any(|path| path.items().nth(1).is_some())
}

/// Some servers give one error, or only its message, in place of the list.
fn errors(response: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let given = response.get("errors");
    let single = given.filter(|given| given.kind() == Kind::String || given.entries().next().is_some());
    given.into_iter().flat_map(Node::items).chain(single)
}

/// The data's text, with each field under its own name again.
pub fn without_aliases(data: Node<'_>) -> String {
    if !data.raw().contains(ALIAS_MARK) {
        return data.raw().into();
    }
    let keys = data.tree().nodes().flat_map(Node::entries).map(|(key, _)| key);
    let mut suffixes: Vec<_> = keys
        .filter(|key| data.range().contains(&key.range().start))
        .filter_map(|key| {
            let (name, number) = key.raw().strip_suffix('"')?.rsplit_once(ALIAS_MARK)?;
            number.parse::<usize>().ok().map(|_| key.range().start + name.len()..key.range().end - 1)
        })
        .collect();
    suffixes.sort_unstable_by_key(|suffix| suffix.start);
    let (whole, mut out, mut copied_to) = (data.tree().text(), String::new(), data.range().start);
    for suffix in suffixes {
        out.push_str(&whole[copied_to..suffix.start]);
        copied_to = suffix.end;
    }
    out + &whole[copied_to..data.range().end]
}
