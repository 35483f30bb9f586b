//! Copies a result with only the fields that some paths name. A path passes through arrays.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::field_path;
use crate::json::{Kind, Node};
use crate::text;

/// At most this many of the paths that matched nothing get a note.
const MAX_NOTES: usize = 10;
/// A note lists at most this many of the keys that are there.
const MAX_KEYS_IN_NOTE: usize = 40;

/// A record of which paths matched something while a result was reduced to the fields that they name.
pub struct Projection<'p> {
    paths: &'p [String],
    is_found: Vec<bool>,
}

/// What is left of one of a projection's paths at some place in the result.
struct RemainingPath<'p> {
    /// The position of the whole path in the projection's list.
    index: usize,
    rest: &'p str,
}

impl<'p> Projection<'p> {
    /// Returns `node` with only the fields that `paths` name, and the record of which paths matched.
    pub fn apply(node: Node<'_>, paths: &'p [String]) -> (String, Self) {
        let whole_paths: Vec<_> = paths.iter().enumerate().map(|(index, rest)| RemainingPath { index, rest }).collect();
        let mut projection = Self { paths, is_found: vec![false; paths.len()] };
        let mut out = String::new();
        projection.keep(node, &whole_paths, &mut out);
        (out, projection)
    }

    /// Returns whether any path matched something.
    pub fn found_any(&self) -> bool {
        self.is_found.contains(&true)
    }

    /// Returns a note for each path that matched nothing, which says what is there instead.
    pub fn notes(&self, root: Node<'_>) -> impl Iterator<Item = String> {
        let missing = self.paths.iter().zip(&self.is_found).filter(|(_, is_found)| !**is_found);
        missing.take(MAX_NOTES).map(move |(path, _)| describe_missing_path(root, path))
    }

    fn keep(&mut self, node: Node<'_>, paths: &[RemainingPath<'_>], out: &mut String) {
        if !node.is_container() {
            out.push_str(node.raw());
            return;
        }
        // Nothing in an empty list says that a path is wrong.
        if node.kind() == Kind::Array && node.size() == 1 {
            self.mark_found(paths);
        }
        let mut inner_paths = Vec::new();
        write_container(node, out, |key, value, out| {
            let Some(key) = key else {
                self.keep(value, paths, out);
                return true;
            };
            let key = key.text();
            inner_paths.clear();
            for path in paths {
                if let Some(rest) = field_path::below(path.rest, &key) {
                    inner_paths.push(RemainingPath { index: path.index, rest });
                }
            }
            self.keep_member(value, &inner_paths, out)
        });
    }

    /// Writes as much of a member's value as `paths` name. Returns false if the member is to be left out.
    fn keep_member(&mut self, value: Node<'_>, paths: &[RemainingPath<'_>], out: &mut String) -> bool {
        if paths.is_empty() {
            return false;
        }
        if value.is_null() || paths.iter().any(|path| path.rest.is_empty()) {
            self.mark_found(paths);
            out.push_str(value.raw());
            return true;
        }
        if !value.is_container() {
            return false;
        }
        self.keep(value, paths, out);
        true
    }

    fn mark_found(&mut self, paths: &[RemainingPath<'_>]) {
        for path in paths {
            self.is_found[path.index] = true;
        }
    }
}

/// Writes an array or an object with the items or members for which `write_value` returns true.
///
/// `write_value` is given the key, which an item does not have, and the value.
pub fn write_container<'a>(
    node: Node<'a>,
    out: &mut String,
    mut write_value: impl FnMut(Option<Node<'a>>, Node<'a>, &mut String) -> bool,
) {
    let is_object = node.is_object();
    out.push(if is_object { '{' } else { '[' });
    let content_start = out.len();
    let members = node.entries().map(|(key, value)| (Some(key), value));
    let items = node.items().map(|item| (None, item));
    for (key, value) in members.chain(items) {
        let part_start = out.len();
        if part_start > content_start {
            out.push(',');
        }
        if let Some(key) = key {
            out.push_str(key.raw());
            out.push(':');
        }
        if !write_value(key, value, out) {
            out.truncate(part_start);
        }
    }
    out.push(if is_object { '}' } else { ']' });
}

/// Follows `path` as far as it leads, and lists the keys that are there.
fn describe_missing_path(root: Node<'_>, path: &str) -> String {
    let mut rest = path;
    let mut members = sample_members(vec![root]);
    while let Some((inner_rest, containers)) = step_into(&members, rest) {
        rest = inner_rest;
        members = sample_members(containers);
    }
    let keys: BTreeSet<_> = members.iter().map(|(key, _)| text::shorten(key, 60)).collect();
    let more = if keys.len() > MAX_KEYS_IN_NOTE { ", …" } else { "" };
    let listed_keys = keys.into_iter().take(MAX_KEYS_IN_NOTE).collect::<Vec<_>>().join(", ");
    let followed = &path[..path.len() - rest.len()];
    let place = match followed.strip_suffix('.') {
        Some(parent) => format!("`{parent}`"),
        None => "The result".into(),
    };
    format!("The field `{}` matches nothing. {place} has: {listed_keys}{more}", text::shorten(path, 100))
}

/// Returns a bounded number of the members of `nodes`, or of their items if they are arrays.
fn sample_members(mut nodes: Vec<Node<'_>>) -> Vec<(Cow<'_, str>, Node<'_>)> {
    while nodes.iter().any(|node| node.kind() == Kind::Array) {
        nodes = nodes.iter().flat_map(|node| node.items().take(50)).take(200).collect();
    }
    nodes.iter().flat_map(|node| node.members().take(500)).collect()
}

/// Takes one step of `path`. Returns what is left of it and the containers that the step leads to, if there are any.
fn step_into<'a, 'p>(members: &[(Cow<'a, str>, Node<'a>)], path: &'p str) -> Option<(&'p str, Vec<Node<'a>>)> {
    let mut first_rest = None;
    let mut containers = Vec::new();
    for (key, value) in members {
        if value.is_container()
            && let Some(rest) = field_path::below(path, key)
        {
            first_rest.get_or_insert(rest);
            containers.push(*value);
        }
    }
    Some((first_rest?, containers))
}
