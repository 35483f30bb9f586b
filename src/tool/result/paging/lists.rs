//! Finds the list of a reply that is the paged one. It is an array, or a map from ids to items.

use std::borrow::Cow;

use sha2::{Digest, Sha256};

use super::names::{is_paging_container, is_side_list, is_usual_list, names_subject, usual_name};
use super::result_shape::{DeclaredList, ResultShape};
use crate::json::{Kind, Node};
use crate::text;

/// A reply is searched to this many levels of objects.
const MAX_LEVELS: usize = 6;
/// The search ends after this many lists.
const MAX_LISTS: usize = 32;
/// An object is taken for a map, or not, by this many of its members.
const MAP_SAMPLE: usize = 8;
pub const FINGERPRINT_BYTES: usize = 6;

/// The lists of one reply, and which of them may be the paged one.
pub struct PagedList<'a> {
    /// These are all the lists that do not lie in another, apart from those that only stand beside the items.
    pub(super) all: Vec<Node<'a>>,
    /// These are the lists that nothing rules out.
    pub(super) likely: Vec<Node<'a>>,
    /// The likely lists are named after the path, or have a usual name such as `data`.
    pub(super) has_fitting_name: bool,
}

/// A list, and what speaks for it.
struct Candidate<'a, 's> {
    node: Node<'a>,
    declared: Option<&'s DeclaredList>,
    is_named_after_path: bool,
    has_usual_name: bool,
}

impl<'a> PagedList<'a> {
    /// Believes the schema first, then the names of the lists, and then the type of their items.
    pub fn find(body: Node<'a>, shape: &ResultShape) -> Self {
        let mut candidates = Vec::new();
        collect(body, &mut Vec::new(), shape, &mut candidates);
        let all = candidates.iter().map(|candidate| candidate.node).collect();
        narrow(&mut candidates, |candidate| candidate.declared.is_some());
        // Beside a list of objects, a list of plain values may be anything, however usual its name.
        let has_objects = candidates.iter().any(|candidate| first_item(candidate.node).is_some_and(Node::is_object));
        let is_fitting = |candidate: &Candidate<'_, '_>| {
            let is_doubtful = has_objects && first_item(candidate.node).is_some_and(|item| !item.is_container());
            candidate.is_named_after_path || (candidate.has_usual_name && !is_doubtful)
        };
        let has_fitting_name = candidates.iter().any(is_fitting);
        narrow(&mut candidates, is_fitting);
        narrow(&mut candidates, |candidate| candidate.declared.is_some_and(|list| list.holds_subject));
        narrow(&mut candidates, |candidate| candidate.declared.is_some_and(|list| list.is_required));
        Self { all, likely: candidates.iter().map(|candidate| candidate.node).collect(), has_fitting_name }
    }

    /// Prefers the lists that have this many items.
    pub(super) fn prefer_length(&mut self, length: u64) {
        narrow(&mut self.likely, |list| count(*list) == length);
    }

    /// Returns the paged list, unless there is none or several could be it.
    pub(super) fn certain(&self) -> Option<Node<'a>> {
        match self.likely[..] {
            [list] => Some(list),
            _ => None,
        }
    }

    /// Returns the list that is shown first when a reply is cut.
    pub fn likeliest(&self) -> Option<Node<'a>> {
        self.likely.first().copied()
    }

    /// Returns a short digest of the items, by which the same page is known again.
    ///
    /// Their ids would not do, since rows about one thing may share an id, and a page that is known is left out.
    pub(super) fn fingerprint(&self) -> String {
        let mut digest = Sha256::new();
        for list in &self.likely {
            digest.update(list.raw());
        }
        text::hex(&digest.finalize()[..FINGERPRINT_BYTES])
    }

    pub fn all(&self) -> &[Node<'a>] {
        &self.all
    }
}

/// Counts the items of an array or a map.
pub fn count(list: Node<'_>) -> u64 {
    (list.items().count() + list.entries().count()) as u64
}

/// Counts the objects in the lists of those items that may be groups of rows, as they have no id of their own.
pub fn count_nested_rows(list: Node<'_>) -> u64 {
    let groups = list.items().filter(|item| item.get("id").is_none());
    let members = groups.flat_map(Node::entries).map(|(_, value)| value);
    members.flat_map(Node::items).filter(|row| row.is_object()).count() as u64
}

fn first_item(list: Node<'_>) -> Option<Node<'_>> {
    list.items().chain(list.entries().map(|(_, value)| value)).next()
}

/// Keeps only what passes `test`, unless nothing does.
fn narrow<T>(list: &mut Vec<T>, test: impl Fn(&T) -> bool) {
    if list.iter().any(&test) {
        list.retain(test);
    }
}

fn collect<'a, 's>(
    node: Node<'a>,
    path: &mut Vec<Cow<'a, str>>,
    shape: &'s ResultShape,
    found: &mut Vec<Candidate<'a, 's>>,
) {
    let key = path.last().map_or("", |key| key);
    let name = usual_name(key);
    let is_subject = names_subject(key, shape.subject.as_deref());
    if is_side_list(&name) && !is_subject {
        return;
    }
    let declared = shape.declared(path);
    let has_usual_name = is_usual_list(&name);
    let is_empty_map = (is_subject || has_usual_name) && node.raw() == "{}";
    let may_be_map = is_subject || !is_paging_container(key);
    if node.kind() == Kind::Array || (may_be_map && (declared.is_some() || is_empty_map || looks_like_map(node))) {
        found.push(Candidate { node, declared, is_named_after_path: is_subject, has_usual_name });
        return;
    }
    if path.len() == MAX_LEVELS {
        return;
    }
    for (key, value) in node.entries().filter(|(_, value)| value.is_container()) {
        if found.len() == MAX_LISTS {
            return;
        }
        path.push(key.text());
        collect(value, path, shape, found);
        path.pop();
    }
}

/// Returns whether an object's members are items: objects under their ids, or several objects of one shape.
fn looks_like_map(node: Node<'_>) -> bool {
    let Some((_, first)) = node.entries().next() else { return false };
    if !node.entries().all(|(_, value)| value.is_object()) {
        return false;
    }
    let sample = || node.members().take(MAP_SAMPLE);
    if sample().all(|(key, item)| is_id_of(&key, item)) {
        return true;
    }
    let is_wrapper = first.members().any(|(key, value)| value.kind() == Kind::Array && is_usual_list(&key));
    !is_wrapper && sample().count() > 1 && sample().all(|(_, item)| first_key(item) == first_key(first))
}

fn is_id_of(key: &str, item: Node<'_>) -> bool {
    key.contains(|character: char| character.is_ascii_digit()) || item.entries().any(|(_, value)| value.is_text(key))
}

fn first_key(object: Node<'_>) -> Option<&str> {
    object.entries().next().map(|(key, _)| key.raw())
}
