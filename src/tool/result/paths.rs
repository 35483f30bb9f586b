//! Dotted paths into a result, which pass through arrays: those to keep, and those to remove.

use std::collections::BTreeSet;

use crate::json::{Kind, Node};

const MAX_NAMED: usize = 40;

/// Takes the spellings that models borrow from JSONPath and jq.
pub fn normalise(path: &str) -> String {
    path.trim().replace("[*]", "").replace("[]", "").trim_start_matches("$.").trim_start_matches('.').to_owned()
}

/// What is left of `path` below `key`. Comparing text, not steps, lets a key hold dots itself.
fn below<'p>(path: &'p str, key: &str) -> Option<&'p str> {
    let rest = path
        .strip_prefix(key)
        .filter(|rest| rest.is_empty() || rest.starts_with('.'))
        .or_else(|| path.strip_prefix('*'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') }
}

/// The first value at `path`, outside any array.
pub fn find<'a>(node: Node<'a>, path: &str) -> Option<Node<'a>> {
    node.members().find_map(|(key, value)| {
        below(path, &key).and_then(|rest| if rest.is_empty() { Some(value) } else { find(value, rest) })
    })
}

/// Writes a container with the items or members for which `write` returns true.
fn write_container<'a>(
    node: Node<'a>,
    out: &mut String,
    mut write: impl FnMut(Option<Node<'a>>, Node<'a>, &mut String) -> bool,
) {
    let (start, is_object) = (out.len() + 1, node.is_object());
    out.push(if is_object { '{' } else { '[' });
    for (key, value) in
        node.entries().map(|(key, value)| (Some(key), value)).chain(node.items().map(|item| (None, item)))
    {
        let before = out.len();
        out.extend((before > start).then_some(','));
        out.extend(key.into_iter().flat_map(|key| [key.raw(), ":"]));
        if !write(key, value, out) {
            out.truncate(before);
        }
    }
    out.push(if is_object { '}' } else { ']' });
}

/// `node` without what `paths` name. A path that starts with `**.` matches at any depth.
pub fn remove(node: Node<'_>, paths: &[&str], out: &mut String) {
    if paths.is_empty() || !node.is_container() {
        return out.push_str(node.raw());
    }
    write_container(node, out, |key, value, out| {
        let Some(key) = key.map(Node::text) else {
            remove(value, paths, out);
            return true;
        };
        let anywhere = paths.iter().copied().filter(|path| path.starts_with("**."));
        let inner: Vec<_> =
            paths.iter().filter_map(|path| below(path.trim_start_matches("**."), &key)).chain(anywhere).collect();
        let is_kept = !inner.contains(&"");
        if is_kept {
            remove(value, &inner, out);
        }
        is_kept
    });
}

/// Keeps only what some path names, and remembers which paths named something.
pub struct Projection<'p> {
    paths: &'p [String],
    is_found: Vec<bool>,
}

impl<'p> Projection<'p> {
    pub fn apply(node: Node<'_>, paths: &'p [String]) -> (String, Self) {
        let (mut out, mut projection) = (String::new(), Self { paths, is_found: vec![false; paths.len()] });
        projection.keep(node, &paths.iter().map(String::as_str).enumerate().collect::<Vec<_>>(), &mut out);
        (out, projection)
    }

    fn keep(&mut self, node: Node<'_>, paths: &[(usize, &str)], out: &mut String) {
        if !node.is_container() {
            return out.push_str(node.raw());
        }
        // Nothing in an empty list says that a path is wrong.
        if node.kind() == Kind::Array && node.size() == 1 {
            paths.iter().for_each(|(n, _)| self.is_found[*n] = true);
        }
        let mut inner = Vec::new();
        write_container(node, out, |key, value, out| {
            let Some(key) = key.map(Node::text) else {
                self.keep(value, paths, out);
                return true;
            };
            inner.clear();
            inner.extend(paths.iter().filter_map(|(n, path)| Some((*n, below(path, &key)?))));
            let is_whole = inner.iter().any(|(_, rest)| rest.is_empty()) || (value.is_null() && !inner.is_empty());
            if is_whole {
                inner.iter().for_each(|(n, _)| self.is_found[*n] = true);
                out.push_str(value.raw());
            } else if !inner.is_empty() && value.is_container() {
                self.keep(value, &inner, out);
            }
            is_whole || (!inner.is_empty() && value.is_container())
        });
    }

    pub fn found_any(&self) -> bool {
        self.is_found.contains(&true)
    }

    /// For each path that named nothing, a note on what is there instead.
    pub fn notes(&self, root: Node<'_>) -> impl Iterator<Item = String> {
        let missing = self.paths.iter().zip(&self.is_found).filter(|(_, is_found)| !**is_found);
        missing.take(10).map(move |(path, _)| {
            let (mut level, mut rest) = (vec![root], path.as_str());
            let members = loop {
                while level.iter().any(|node| node.kind() == Kind::Array) {
                    level = level.iter().flat_map(|node| node.items().take(50)).take(200).collect();
                }
                let members: Vec<_> = level.iter().flat_map(|node| node.members().take(500)).collect();
                let step = |(key, value): &(std::borrow::Cow<'_, str>, _)| {
                    Some((below(rest, key).filter(|_| Node::is_container(*value))?, *value))
                };
                let deeper: Vec<_> = members.iter().filter_map(step).collect();
                let Some((next, _)) = deeper.first() else { break members };
                (rest, level) = (next, deeper.iter().map(|(_, value)| *value).collect());
            };
            let names: BTreeSet<_> = members.iter().map(|(key, _)| crate::text::shorten(key, 60)).collect();
            let more = if names.len() > MAX_NAMED { ", …" } else { "" };
            let names = names.into_iter().take(MAX_NAMED).collect::<Vec<_>>().join(", ");
            let place = path[..path.len() - rest.len()]
                .strip_suffix('.')
                .map_or("The result".into(), |parent| format!("`{parent}`"));
            format!("The field `{}` matches nothing. {place} has: {names}{more}", crate::text::shorten(path, 100))
        })
    }
}
