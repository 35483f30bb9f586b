//! How a dotted path such as `items.owner.login` is spelled, and how it is stepped through.
//!
//! Each reader of paths takes only the readings that it needs:
//!
//! - [`steps`] splits at every dot. It suits names that cannot hold one, such as GraphQL's.
//! - [`match_key`] compares text with a key that is known, so the key may hold dots itself.
//! - [`below`] also takes `*` for any one key, and [`all_below`] also takes a leading `**.` for any depth.
//! - [`all_below_any_spelling`] also overlooks how a key is spelled, which suits fields that must not show.
//! - [`find_literal`] takes no wildcard, which suits values that decide on access.
//!
//! None of them takes the spellings of JSONPath and jq unless the path has been through [`to_dotted`].

use serde_json::Value;

use crate::json::Node;
use crate::text;

/// The step that stands for any one key.
pub const WILDCARD: &str = "*";
/// A path that starts with this matches at any depth.
pub const ANY_DEPTH: &str = "**.";

/// How a key matches the start of a path.
#[derive(Debug, PartialEq, Eq)]
pub enum KeyMatch<'p> {
    /// The key is all of the path.
    Whole,
    /// The key is followed by a dot, and then by `rest`.
    Prefix { rest: &'p str },
}

/// Rewrites the spellings that models borrow from JSONPath and jq, such as `$.items[*].id`, as a plain dotted path.
pub fn to_dotted(path: &str) -> String {
    let without_brackets = path.trim().replace("[*]", "").replace("[]", "");
    without_brackets.trim_start_matches("$.").trim_start_matches('.').to_owned()
}

/// Splits a path at every dot.
pub fn steps(path: &str) -> impl Iterator<Item = &str> {
    path.split('.')
}

/// Returns what comes before the first dot, or all of a path that has none.
pub fn first_step(path: &str) -> &str {
    path.split_once('.').map_or(path, |(first, _)| first)
}

/// Matches `key`, which may hold dots, with the first steps of `path`. It takes no wildcard.
#[inline]
pub fn match_key<'p>(path: &'p str, key: &str) -> Option<KeyMatch<'p>> {
    let after_key = path.strip_prefix(key)?;
    if after_key.is_empty() {
        return Some(KeyMatch::Whole);
    }
    Some(KeyMatch::Prefix { rest: after_key.strip_prefix('.')? })
}

/// Returns what is left of `path` below `key`, if the path starts with that key or with `*`.
///
/// The text is empty if the path ends at the key.
#[inline]
pub fn below<'p>(path: &'p str, key: &str) -> Option<&'p str> {
    match match_key(path, key).or_else(|| match_key(path, WILDCARD))? {
        KeyMatch::Whole => Some(""),
        KeyMatch::Prefix { rest } => Some(rest),
    }
}

/// Returns what is left of all `paths` below `key`, as [`below`] does.
///
/// A path that starts with `**.` may match at this key, and it also applies whole below every key.
pub fn all_below<'p>(paths: &[&'p str], key: &str) -> Vec<&'p str> {
    let mut inner_paths = Vec::new();
    for &path in paths {
        if let Some(rest) = below(path.trim_start_matches(ANY_DEPTH), key)
            && !inner_paths.contains(&rest)
        {
            inner_paths.push(rest);
        }
        if path.starts_with(ANY_DEPTH) {
            inner_paths.push(path);
        }
    }
    inner_paths
}

/// Does what [`all_below`] does, for any spelling of a step. A flattened key, such as `user.email` or
/// `users[0][email]`, is also read as the steps that it stands for.
pub fn all_below_any_spelling<'p>(paths: &[&'p str], key: &str) -> Vec<&'p str> {
    let mut inner_paths = all_below_step(paths, key);
    if !key.contains(['.', '[']) {
        return inner_paths;
    }
    let mut left = paths.to_vec();
    for step in key.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
        left = match step.parse() {
            Ok(position) => all_below_item(&left, position),
            Err(_) => all_below_step(&left, step),
        };
        if left.contains(&"") {
            break;
        }
    }
    for path in left {
        if !inner_paths.contains(&path) {
            inner_paths.push(path);
        }
    }
    inner_paths
}

fn all_below_step<'p>(paths: &[&'p str], key: &str) -> Vec<&'p str> {
    let mut inner_paths = Vec::new();
    for &path in paths {
        let plain_path = path.trim_start_matches(ANY_DEPTH);
        let (step, rest) = plain_path.split_once('.').unwrap_or((plain_path, ""));
        if (step == WILDCARD || is_same_name(step, key)) && !inner_paths.contains(&rest) {
            inner_paths.push(rest);
        }
        if path.starts_with(ANY_DEPTH) {
            inner_paths.push(path);
        }
    }
    inner_paths
}

/// Returns whether two names differ only in their case and in how they join words, as `first_name` and `FirstName` do.
/// `_id` is not `id`.
pub fn is_same_name(first: &str, second: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|letter| !matches!(letter, '_' | '-' | ' ')).map(text::fold_case)
    }
    letters(first).eq(letters(second)) && first.starts_with('_') == second.starts_with('_')
}

/// Returns whether some server would take `key` for the top-level field `name`.
///
/// Servers fold case, read `a[]`, `a[b]` and `a.b` as `a`, drop leading spaces and brackets, and turn dots and spaces
/// into `_`.
pub fn reads_as(key: &str, name: &str) -> bool {
    let mut rest = key.trim_start_matches([' ', '[', ']']).chars();
    for expected in name.chars() {
        if rest.next().map(fold_character) != Some(fold_character(expected)) {
            return false;
        }
    }
    matches!(rest.next(), None | Some('[' | ']' | '.' | '\0'))
}

/// Returns whether some server would take `key` for `name`, also by joining its words in another way.
pub fn may_read_as(key: &str, name: &str) -> bool {
    reads_as(key, name) || is_same_name(key, name)
}

fn fold_character(character: char) -> char {
    match character {
        '.' | ' ' | '-' => '_',
        _ => text::fold_case(character),
    }
}

/// Returns the paths that apply to the item of an array at `position`.
///
/// Every path passes through an array. One that starts with `*` or with the position may also mean the item by it.
pub fn all_below_item<'p>(paths: &[&'p str], position: usize) -> Vec<&'p str> {
    let mut inner_paths = paths.to_vec();
    for &path in paths {
        let plain_path = path.trim_start_matches(ANY_DEPTH);
        let (step, rest) = plain_path.split_once('.').unwrap_or((plain_path, ""));
        let means_item = step == WILDCARD || step.parse() == Ok(position);
        if means_item && !inner_paths.contains(&rest) {
            inner_paths.push(rest);
        }
    }
    inner_paths
}

/// Returns the first value at `path`, outside any array. Keys are matched as in [`below`].
pub fn find<'a>(node: Node<'a>, path: &str) -> Option<Node<'a>> {
    for (key, value) in node.members() {
        let Some(rest) = below(path, &key) else { continue };
        if rest.is_empty() {
            return Some(value);
        }
        if let Some(found) = find(value, rest) {
            return Some(found);
        }
    }
    None
}

/// Returns the member whose whole name is `path`, which may be a URL, or else the value that its [`steps`] lead to.
///
/// Each step must be exactly one key, and no array is entered, so a path can name only one value.
pub fn find_literal<'a>(root: &'a Value, path: &str) -> Option<&'a Value> {
    if let Some(value) = root.get(path) {
        return Some(value);
    }
    steps(path).try_fold(root, |value, step| value.get(step))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::json::{MAX_DEPTH, Tree};

    #[test]
    fn the_spellings_of_jsonpath_and_jq_become_dotted_paths() {
        for spelling in ["items.id", " items.id ", "$.items[*].id", ".items[].id", ".[].items.id", "$[*].items.id"] {
            assert_eq!(to_dotted(spelling), "items.id", "{spelling}");
        }
        for unchanged in ["$ref", "items[0].id", "*.id", "**.id"] {
            assert_eq!(to_dotted(unchanged), unchanged);
        }
    }

    #[test]
    fn steps_end_at_every_dot() {
        assert_eq!(steps("a.b..c").collect::<Vec<_>>(), ["a", "b", "", "c"]);
        assert_eq!(first_step("a.b.c"), "a");
        assert_eq!(first_step("a"), "a");
    }

    #[test]
    fn a_key_matches_whole_steps_and_may_hold_dots() {
        assert_eq!(match_key("@odata.count", "@odata.count"), Some(KeyMatch::Whole));
        assert_eq!(match_key("a.b.c", "a.b"), Some(KeyMatch::Prefix { rest: "c" }));
        assert_eq!(match_key("a.", "a"), Some(KeyMatch::Prefix { rest: "" }));
        assert_eq!(match_key("ab.c", "a"), None);
        assert_eq!(match_key("*.c", "a"), None);
    }

    #[test]
    fn a_star_stands_for_one_whole_key() {
        assert_eq!(below("*.id", "a.b"), Some("id"));
        assert_eq!(below("*", "a"), Some(""));
        assert_eq!(below("*a", "ba"), None);
        assert_eq!(below("**.id", "a"), None);
    }

    #[test]
    fn two_stars_apply_at_any_depth() {
        assert_eq!(all_below(&["**.token", "user.name", "id"], "user"), ["**.token", "name"]);
        assert_eq!(all_below(&["**.token"], "token"), ["", "**.token"]);
    }

    #[test]
    fn find_gives_the_first_value_outside_arrays() {
        let text = r#"{"list":[{"next":0}],"a":{},"b":{"next":1},"c":{"next":2},"a.b":{"c":3}}"#;
        let tree = Tree::parse(text, MAX_DEPTH).unwrap();
        let found = |path| find(tree.root(), path).map(Node::raw);
        assert_eq!(found("*.next"), Some("1"));
        assert_eq!(found("a.b.c"), Some("3"));
        assert_eq!(found("list.next"), None);
    }

    #[test]
    fn a_literal_path_prefers_a_whole_name() {
        let root = json!({"a": {"b": "nested", "c": "only"}, "a.b": "whole", "https://example.com/org": "url"});
        assert_eq!(find_literal(&root, "a.b"), Some(&json!("whole")));
        assert_eq!(find_literal(&root, "a.c"), Some(&json!("only")));
        assert_eq!(find_literal(&root, "https://example.com/org"), Some(&json!("url")));
    }

    #[test]
    fn a_literal_path_takes_no_looser_spelling() {
        let root = json!({"a": {"b": 1}, "list": [{"b": 1}], "x.y": {"b": 1}});
        for path in ["*", "*.b", "**.b", "$.a.b", ".a.b", "a.b.", " a.b", "list.b", "list[].b", "list.0.b", "x.y.b"] {
            assert_eq!(find_literal(&root, path), None, "{path}");
        }
    }
}
