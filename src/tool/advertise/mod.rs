//! How a tool appears in a listing.

mod faithful;
mod hints;
mod input_schema;
mod own;
mod portable;
mod shape;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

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
        let description = &text::shorten(description, MAX_DESCRIPTION);
        Self::of_members(&Members { description, input_schema: &schema.json, annotations }, schema.is_folded)
    }

    /// Makes the definition of a tool that comes with an entry of its own.
    pub(super) fn of_own(own: Map<String, Value>, description: &str, signature: &Signature, hints: Hints) -> Self {
        let abridged = abridged_description(description);
        // The rest of a long description is in `read_docs`, which is listed beside a folded tool.
        let is_folded = description.len() > MAX_DESCRIPTION;
        Self::of_members(
            &own::members(own, if is_folded { &abridged } else { description }, signature, hints),
            is_folded,
        )
    }

    fn of_members(members: &impl Serialize, is_folded: bool) -> Self {
        let members = json::to_string(members);
        let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one(&members);
        Self { rest: members.as_bytes()[1..].into(), is_folded, digest }
    }

    /// Returns the definition with another `_meta`, if it has one and `edit` says that it has changed it.
    pub fn with_meta(&self, edit: impl FnOnce(&mut Value) -> bool) -> Option<Self> {
        let mut members: Map<String, Value> = serde_json::from_slice(&[b"{", &*self.rest].concat()).ok()?;
        if edit(members.get_mut("_meta")?) { Some(Self::of_members(&members, self.is_folded)) } else { None }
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
