//! Says how each field of a form is written, whether the form is a body or a whole query.

use crate::json::Node;
use crate::spec::{FieldEncoding, Serialization, Style};

/// The encodings that the spec gives to fields of one form.
pub struct FormEncoding(Box<[(String, FieldEncoding)]>);

impl FormEncoding {
    pub fn new(fields: Vec<(String, FieldEncoding)>) -> Self {
        Self(fields.into())
    }

    pub fn media_type_of(&self, field: &str) -> Option<&str> {
        self.encoding_of(field)?.media_type.as_deref()
    }

    pub fn serialization_of(&self, field: &str) -> Option<Serialization> {
        self.encoding_of(field)?.serialization
    }

    /// Returns how a field of a URL-encoded form is written. An object is JSON, unless the spec gives it a style.
    pub fn serialization_in_pairs(&self, field: &str, value: Node<'_>) -> Serialization {
        let is_json = value.is_object() || self.media_type_of(field).is_some_and(|given| given.contains("json"));
        let usual_style = if is_json { Style::Json } else { Style::Form };
        self.serialization_of(field).unwrap_or(Serialization::new(usual_style, true))
    }

    fn encoding_of(&self, field: &str) -> Option<&FieldEncoding> {
        let (_, encoding) = self.0.iter().find(|(name, _)| name == field)?;
        Some(encoding)
    }
}
