//! The fields that `remove` hides in one tool's replies, and how they are taken out of JSON.

use std::borrow::Cow;
use std::sync::{LazyLock, OnceLock};

use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};

use super::key_search::KeySearch;
use super::paths::write_container;
use crate::field_path::{self, ANY_DEPTH, WILDCARD};
use crate::json::{self, Kind, Node, Tree};

/// What is shown in place of anything that may hold a hidden field and cannot be cleaned.
pub const WITHHELD: &str = "[withheld: this cannot be parsed, and may hold a hidden field]";
/// What is shown in place of the value of a hidden parameter in a URL.
pub const REMOVED: &str = "[removed]";
/// JSON within a string is cleaned through this many layers of strings, and to this depth in each.
const MAX_STRING_LAYERS: usize = 3;
const MAX_DEPTH_IN_STRING: usize = 64;

/// Matches a parameter of a URL or a form. The groups are all that comes before the value, and the name.
static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)((?:^|[?&#;])([\w.\[\]%+-]+)=)[^&#\s<>"]+"#).expect("the pattern is a constant")
});

/// The paths of one tool's hidden fields.
#[derive(Default)]
pub struct HiddenFields {
    paths: Box<[String]>,
    search: OnceLock<Box<KeySearch>>,
    search_at_any_depth: OnceLock<Box<KeySearch>>,
}

/// How much is known of where the hidden fields are in a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// The value is a result, so the paths start at its root.
    Result,
    /// The value may wrap a result, as an error does, so the paths start anywhere.
    Wrapper,
    /// The value may be any part of a result, so only the last key of each path can be told.
    Fragment,
}

/// Takes hidden fields out of values of one shape.
pub struct Remover<'a> {
    paths: Vec<String>,
    hidden: &'a HiddenFields,
    shape: Shape,
}

impl HiddenFields {
    /// `is_selective` says that callers choose the shape of a result, as they do in GraphQL.
    pub fn new<'a>(written_paths: impl Iterator<Item = &'a String>, is_selective: bool) -> Self {
        let paths = written_paths.flat_map(|written| readings(written, is_selective)).collect();
        Self { paths, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    pub fn search(&self) -> &KeySearch {
        self.search.get_or_init(|| {
            let keys: Vec<_> = self.paths.iter().map(|path| last_key(path)).collect();
            Box::new(KeySearch::new(&keys))
        })
    }

    /// Returns a search for only those keys whose paths start at any depth.
    fn search_at_any_depth(&self) -> &KeySearch {
        self.search_at_any_depth.get_or_init(|| {
            let paths = self.paths.iter().filter(|path| path.starts_with(ANY_DEPTH));
            let keys: Vec<_> = paths.map(|path| last_key(path)).collect();
            Box::new(KeySearch::new(&keys))
        })
    }

    /// Returns whether a path leads through a member of this JSON object to something below that.
    pub fn has_path_from_root_of(&self, json: &str) -> bool {
        let Ok(tree) = Tree::parse(json, json::MAX_DEPTH) else { return true };
        let paths: Vec<_> = self.paths.iter().map(|path| path.trim_start_matches(ANY_DEPTH)).collect();
        let leads_below =
            |key: &str| field_path::all_below_any_spelling(&paths, key).iter().any(|rest| !rest.is_empty());
        tree.root().members().any(|(key, _)| leads_below(&key))
    }

    pub fn remover(&self, shape: Shape) -> Remover<'_> {
        let paths = self.paths.iter().map(|path| match shape {
            Shape::Result => path.clone(),
            Shape::Wrapper => at_any_depth(path),
            Shape::Fragment => at_any_depth(last_key(path)),
        });
        Remover { paths: paths.collect(), hidden: self, shape }
    }
}

/// Returns the dotted paths that a path of config stands for.
pub fn readings(written: &str, is_selective: bool) -> Vec<String> {
    let path = field_path::to_dotted(written);
    if !is_selective {
        return vec![path];
    }
    // A caller can select the same field again further down, and a connection gives its items in two ways.
    let path = at_any_depth(&path);
    let mut paths = vec![path.replace(".nodes.", ".edges.node."), path.replace(".edges.node.", ".nodes.")];
    if !paths.contains(&path) {
        paths.push(path);
    }
    paths.dedup();
    paths
}

/// Returns the last step of a path that names a key, or `*` if none does.
pub fn last_key(path: &str) -> &str {
    let mut steps = path.trim_start_matches(ANY_DEPTH).rsplit('.');
    steps.find(|step| *step != WILDCARD && step.parse::<usize>().is_err()).unwrap_or(WILDCARD)
}

fn at_any_depth(path: &str) -> String {
    format!("{ANY_DEPTH}{}", path.trim_start_matches(ANY_DEPTH))
}

impl Remover<'_> {
    /// Returns compact JSON without the hidden fields, or `None` if the text is not JSON.
    pub fn clean(&self, text: &str) -> Option<String> {
        let tree = Tree::parse(json::compact(text).ok()?, json::MAX_DEPTH).ok()?;
        let paths: Vec<_> = self.paths.iter().map(String::as_str).collect();
        let mut cleaned = String::new();
        self.write(tree.root(), &paths, MAX_STRING_LAYERS, &mut cleaned);
        Some(cleaned)
    }

    /// Does what [`Self::clean`] does, but only for an object or an array.
    pub fn clean_container(&self, text: &str) -> Option<String> {
        if text.trim_start().starts_with(['{', '[']) { self.clean(text) } else { None }
    }

    /// Returns the text without the values of hidden parameters in its URLs.
    pub fn clean_urls<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let paths: Vec<_> = self.paths.iter().map(String::as_str).collect();
        without_hidden_parameters(text, &paths)
    }

    fn write(&self, node: Node<'_>, paths: &[&str], layers_left: usize, out: &mut String) {
        if paths.is_empty() {
            out.push_str(node.raw());
        } else if node.is_container() {
            self.write_parts(node, paths, layers_left, out);
        } else if node.kind() == Kind::String {
            self.write_string(node, paths, layers_left, out);
        } else {
            out.push_str(node.raw());
        }
    }

    fn write_parts(&self, node: Node<'_>, paths: &[&str], layers_left: usize, out: &mut String) {
        let mut position = 0;
        write_container(node, out, |key, value, out| {
            let inner_paths = match key {
                Some(key) => field_path::all_below_any_spelling(paths, &key.text()),
                None => field_path::all_below_item(paths, position),
            };
            position += 1;
            if inner_paths.contains(&"") {
                return false;
            }
            self.write(value, &inner_paths, layers_left, out);
            true
        });
    }

    /// Writes a string, in which an API may have put JSON or other data.
    fn write_string(&self, node: Node<'_>, paths: &[&str], layers_left: usize, out: &mut String) {
        let may_hold_data = node.raw().contains(['\\', '\'', '<', '%', '&', '=']);
        if !may_hold_data {
            out.push_str(node.raw());
            return;
        }
        let text = node.text();
        let cleaned = self.clean_string(&text, paths, layers_left);
        if cleaned == text {
            out.push_str(node.raw());
        } else {
            out.push_str(&json::quote(&cleaned));
        }
    }

    fn clean_string<'t>(&self, text: &'t str, paths: &[&str], layers_left: usize) -> Cow<'t, str> {
        if layers_left > 0
            && text.trim_start().starts_with(['{', '[', '"'])
            && let Ok(tree) = Tree::parse(text, MAX_DEPTH_IN_STRING)
        {
            let mut cleaned = String::new();
            self.write(tree.root(), paths, layers_left - 1, &mut cleaned);
            // JSON that has lost nothing keeps its white space too.
            return if cleaned == tree.root().compact() { text.into() } else { cleaned.into() };
        }
        if self.search_for(paths).is_quoted_in(text) {
            return WITHHELD.into();
        }
        without_hidden_parameters(text, paths)
    }

    /// Returns the search for a place that `paths` lead to. The key of a path that leads elsewhere is no secret there.
    fn search_for(&self, paths: &[&str]) -> &KeySearch {
        if self.shape == Shape::Result && paths.iter().all(|path| path.starts_with(ANY_DEPTH)) {
            return self.hidden.search_at_any_depth();
        }
        self.hidden.search()
    }
}

fn without_hidden_parameters<'t>(text: &'t str, paths: &[&str]) -> Cow<'t, str> {
    if !text.contains('=') {
        return text.into();
    }
    PARAMETER.replace_all(text, |parameter: &Captures<'_>| {
        let name = percent_decode_str(&parameter[2]).decode_utf8_lossy().replace('+', " ");
        if field_path::all_below_any_spelling(paths, &name).contains(&"") {
            return format!("{}{REMOVED}", &parameter[1]);
        }
        parameter[0].to_owned()
    })
}
