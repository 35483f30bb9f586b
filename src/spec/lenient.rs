//! Reads the plain values of a spec as their authors mean them, also where they are written with the wrong type.

use std::borrow::Cow;

use serde_json::Number;

use crate::json::{self, Node};

/// Returns whether the member `key` of `object` is a boolean that is true.
pub fn is_true(object: Node<'_>, key: &str) -> bool {
    object.get(key).and_then(boolean) == Some(true)
}

/// Reads a boolean, also when it is quoted or spelled as in YAML 1.1.
pub fn boolean(node: Node<'_>) -> Option<bool> {
    if node.is_container() {
        return None;
    }
    match &*node.text() {
        "true" | "True" | "yes" | "Yes" | "on" => Some(true),
        "false" | "False" | "no" | "No" | "off" => Some(false),
        _ => None,
    }
}

/// Reads a number as JSON writes it, or as only YAML does: `.5`, `+1`, `007`, `0x1F`, `1_000`.
pub fn number(text: &str) -> Option<Number> {
    if json::is_number(text) {
        return text.parse().ok();
    }
    let text = text.replace('_', "");
    let integer = match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    match integer {
        Ok(integer) => Some(integer.into()),
        Err(_) => Number::from_f64(text.parse().ok()?),
    }
}

/// Returns the text of each item of a list. A list that is missing, or is not a list, has none.
pub fn strings(list: Option<Node<'_>>) -> Vec<String> {
    items(list).map(|item| item.text().into_owned()).collect()
}

/// Returns the items of a list. A list that is missing, or is not a list, has none.
pub fn items(list: Option<Node<'_>>) -> impl Iterator<Item = Node<'_>> + Clone {
    list.into_iter().flat_map(Node::items)
}

/// Returns the members of an object. An object that is missing, or is not an object, has none.
pub fn members(object: Option<Node<'_>>) -> impl Iterator<Item = (Cow<'_, str>, Node<'_>)> + Clone {
    object.into_iter().flat_map(Node::members)
}
