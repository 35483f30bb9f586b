//! How a tool appears in a listing.

mod faithful;
pub(super) mod portable;
mod shape;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::Serialize;
use serde_json::value::RawValue;

use super::Tool;
use crate::config::{Risk, SchemaStyle};
use crate::{json, text};

/// Some clients cut a description here.
const MAX_DESCRIPTION: usize = 1024;

/// A tool's entry in a listing, ready to be sent under either of its names.
pub struct Definition {
    /// The members after `name`, and the closing brace.
    rest: Box<[u8]>,
    /// Whether parts of the schema were left out to make it fit.
    pub is_folded: bool,
    /// Differs when the entry does.
    pub digest: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Members<'a> {
    description: &'a str,
    input_schema: &'a RawValue,
    annotations: Annotations,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Annotations {
    read_only_hint: bool,
    destructive_hint: bool,
    idempotent_hint: bool,
}

impl Definition {
    pub(super) fn of(tool: &Tool) -> Self {
        let (schema, is_folded) = match tool.shared.style {
            SchemaStyle::Portable => portable::schema(&tool.signature, &tool.shared.schemas),
            SchemaStyle::Faithful => (raw(&faithful::schema(&tool.signature, &tool.shared.schemas)), false),
        };
        let is_idempotent = tool.plan.is_idempotent();
        let description =
            Some(text::abridge(&tool.shown_description(), MAX_DESCRIPTION)).filter(|text| !text.is_empty());
        Self {
            is_folded,
            ..Self::new(&description.unwrap_or_else(|| tool.route.to_string()), &schema, tool.risk, is_idempotent)
        }
    }

    pub fn new(description: &str, input_schema: &RawValue, risk: Risk, is_idempotent: bool) -> Self {
        let is_read = risk == Risk::Read;
        let annotations = Annotations {
            read_only_hint: is_read,
            destructive_hint: risk == Risk::Destructive,
            idempotent_hint: is_read || is_idempotent,
        };
        let members = json::to_string(&Members {
            description: &text::shorten(description, MAX_DESCRIPTION),
            input_schema,
            annotations,
        });
        Self {
            rest: members.as_bytes()[1..].into(),
            is_folded: false,
            digest: BuildHasherDefault::<DefaultHasher>::new().hash_one(&members),
        }
    }

    pub fn write(&self, out: &mut Vec<u8>, name: &str) {
        // A tool's name needs no escaping.
        for piece in [b"{\"name\":\"", name.as_bytes(), b"\",", &self.rest] {
            out.extend_from_slice(piece);
        }
    }

    pub fn size(&self) -> usize {
        self.rest.len()
    }
}

fn raw(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("maps have string keys")
}
