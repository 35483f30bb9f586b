//! The value of a field, as far as it can be read back from a message.

use std::borrow::Cow;

use serde_json::Value;

use crate::json::{self, Node};
use crate::tool::names_in;

#[derive(Clone, Copy)]
pub enum FieldValue<'a> {
    Text(&'a str),
    Json(Node<'a>),
    /// The field is changed in a way that shows no value, as when a patch moves it.
    Unknown,
}

impl<'a> FieldValue<'a> {
    /// Returns the text of a string, a number or a boolean.
    pub fn scalar(self) -> Option<Cow<'a, str>> {
        match self {
            Self::Text(text) => Some(text.into()),
            Self::Json(node) if !node.is_container() && !node.is_null() => Some(node.text()),
            Self::Json(_) | Self::Unknown => None,
        }
    }

    /// Returns whether this is a claim as a list or an object is written, or is some of the names that the claim has.
    pub fn stays_within(self, claim: &Value) -> bool {
        let names = names_in(claim);
        match self {
            Self::Text(text) => {
                let is_whole_list = [",", "|", " ", "\t"].iter().any(|separator| text == names.join(separator));
                let is_json = text == json::to_string(claim) || text == json::to_string(&names);
                !names.is_empty() && (names.contains(&text.into()) || is_whole_list || is_json)
            }
            Self::Json(node) if node.is_object() => claim.is_object() && node.to_value() == *claim,
            Self::Json(node) if node.is_container() => {
                let is_name =
                    |item: Node<'_>| FieldValue::Json(item).scalar().is_some_and(|text| names.contains(&text));
                node.items().next().is_some() && node.items().all(is_name)
            }
            Self::Json(_) => self.scalar().is_some_and(|text| names.contains(&text)),
            Self::Unknown => false,
        }
    }
}
