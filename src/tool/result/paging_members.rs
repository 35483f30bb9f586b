//! Finds, by their usual names, the members of a reply that say whether there is another page and where it is.

use std::borrow::Cow;

use super::paging_parameters::is_named;
use crate::json::{Kind, Node};

// These lists have the usual names of members as `is_named` compares them, the likeliest first. A name that is too
// plain alone, such as `href` in `next`, is given with its parent's.
const NEXT: &[&str] = &[
    "nextcursor",
    "nextpagetoken",
    "nexttoken",
    "nextpagecursor",
    "nextmarker",
    "endcursor",
    "continue",
    "continuationtoken",
    "nextpageurl",
    "nextpageuri",
    "nexturl",
    "nextlink",
    "odatanextlink",
    "nextoffset",
    "nextpagestart",
    "nextpage",
    "next",
    "nexthref",
    "after",
    "cursor",
];
const HAS_MORE: &[&str] = &["hasmore", "hasnextpage", "hasnext", "more", "istruncated"];
const IS_LAST: &[&str] = &["islast", "islastpage", "last"];
const TOTAL_ITEMS: &[&str] = &["totalcount", "total", "totalresults", "totalitems", "totalelements", "odatacount"];
const TOTAL_PAGES: &[&str] = &["totalpages", "pagecount"];

/// The search goes through this many levels of objects, of which the body is the first.
const MAX_LEVELS: usize = 3;
/// The search reads this many members of each object.
const MAX_MEMBERS: usize = 100;

/// A member of a reply that has one of the usual names.
pub struct PagingMember<'a> {
    /// The name as it stands in this file's lists.
    pub name: &'static str,
    pub value: Node<'a>,
}

/// Returns the member that holds the next cursor, page or URL.
pub fn next(body: Node<'_>) -> Option<PagingMember<'_>> {
    find(body, NEXT, &[Kind::String, Kind::Number, Kind::Null])
}

/// Returns whether there is another page, if the reply has a flag that says so.
pub fn has_more(body: Node<'_>) -> Option<bool> {
    find_flag(body, HAS_MORE).or_else(|| find_flag(body, IS_LAST).map(|is_last| !is_last))
}

pub fn total_items(body: Node<'_>) -> Option<u64> {
    find_number(body, TOTAL_ITEMS)
}

pub fn total_pages(body: Node<'_>) -> Option<u64> {
    find_number(body, TOTAL_PAGES)
}

fn find_flag(body: Node<'_>, names: &[&'static str]) -> Option<bool> {
    Some(find(body, names, &[Kind::Boolean])?.value.raw() == "true")
}

fn find_number(body: Node<'_>, names: &[&'static str]) -> Option<u64> {
    find(body, names, &[Kind::Number, Kind::String])?.value.text().parse().ok()
}

/// Returns the member with the likeliest of `names` and one of `kinds`, at the top of the body or in an object near it.
fn find<'a>(body: Node<'a>, names: &[&'static str], kinds: &[Kind]) -> Option<PagingMember<'a>> {
    let mut best = None;
    let mut likelier_names = names;
    let mut objects = vec![(Cow::from(""), body)];
    for _ in 0..MAX_LEVELS {
        let mut inner_objects = Vec::new();
        for (parent_key, object) in &objects {
            for (key, value) in object.members().take(MAX_MEMBERS) {
                if value.is_object() {
                    inner_objects.push((key, value));
                } else if kinds.contains(&value.kind())
                    && let Some(rank) = rank_among(likelier_names, parent_key, &key)
                {
                    best = Some(PagingMember { name: names[rank], value });
                    likelier_names = &names[..rank];
                }
            }
        }
        objects = inner_objects;
    }
    best
}

/// Returns the position in `names` of a member's name. Within a member such as `next`, the two keys also count as one.
fn rank_among(names: &[&str], parent_key: &str, key: &str) -> Option<usize> {
    if !parent_key.starts_with("next") {
        return names.iter().position(|name| is_named(key, name));
    }
    let both_keys = format!("{parent_key}{key}");
    names.iter().position(|name| is_named(key, name) || is_named(&both_keys, name))
}
