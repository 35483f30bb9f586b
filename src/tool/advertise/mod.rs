//! How a tool appears in a listing.

mod faithful;
mod hints;
mod input_schema;
mod portable;
mod shape;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::Serialize;
use serde_json::value::RawValue;

use super::signature::Signature;
use crate::config::SchemaStyle;
use crate::spec::schema::Schemas;
use crate::{json, text};
pub use hints::{Hints, names_overwrite};
use input_schema::InputSchema;
use shape::MAX_DESCRIPTION;

/// A tool's entry in a listing, ready to be sent under either of its names.
pub struct Definition {
    /// These bytes are the members after `name`, and the closing brace.
    rest: Box<[u8]>,
    /// A folded schema has parts left out to make it fit.
    pub is_folded: bool,
    /// The digest changes whenever the entry does.
    pub digest: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Members<'a> {
    description: &'a str,
    input_schema: &'a RawValue,
    annotations: Hints,
}

pub fn input_schema(signature: &Signature, schemas: &Schemas, style: SchemaStyle) -> InputSchema {
    match style {
        SchemaStyle::Portable => portable::schema(signature, schemas),
        SchemaStyle::Faithful => faithful::schema(signature, schemas),
    }
}

/// Returns as much of a description as every client takes.
pub fn abridged_description(description: &str) -> String {
    text::abridge(description, MAX_DESCRIPTION)
}

impl Definition {
    pub(super) fn new(description: &str, schema: &InputSchema, annotations: Hints) -> Self {
        let members = json::to_string(&Members {
            description: &text::shorten(description, MAX_DESCRIPTION),
            input_schema: &schema.json,
            annotations,
        });
        Self {
            rest: members.as_bytes()[1..].into(),
            is_folded: schema.is_folded,
            digest: BuildHasherDefault::<DefaultHasher>::new().hash_one(&members),
        }
    }

    /// Appends the entry as JSON. A tool's name never needs escaping.
    pub fn write(&self, out: &mut Vec<u8>, name: &str) {
        for piece in [b"{\"name\":\"", name.as_bytes(), b"\",", &self.rest] {
            out.extend_from_slice(piece);
        }
    }

    /// Returns the entry's length in bytes, without its name.
    pub fn size(&self) -> usize {
        self.rest.len()
    }
}
