//! The value of a field, as far as it can be read back from a message.

use std::borrow::Cow;

use crate::json::Node;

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
}
