//! What either style of schema gives for a listing.

use serde_json::value::RawValue;

/// The JSON Schema of a tool's arguments, as it is listed.
pub struct InputSchema {
    pub json: Box<RawValue>,
    /// A folded schema has more than descriptions left out to make it fit.
    pub is_folded: bool,
}
