//! Reads JSON in place, and writes it.
//!
//! Requests, replies and specs stay the text that they arrived as. One scanner checks that text,
//! and either indexes it ([`Tree`]) or compacts it ([`compact()`]). Nothing is copied or converted,
//! so numbers keep their digits and a part can be forwarded as the bytes that were sent.

mod compact;
mod scan;
mod tree;
mod unescape;

pub use compact::compact;
pub use scan::{Kind, MAX_DEPTH, SyntaxError};
pub use tree::{Node, Step, Tree, max_index_bytes};

/// Returns whether `text` is exactly one JSON number.
pub fn is_number(text: &str) -> bool {
    scan::number_end(text.as_bytes(), 0) == Some(text.len())
}

/// Appends `text` as a JSON string.
pub fn write_string(out: &mut Vec<u8>, text: &str) {
    json_escape_simd::escape_into(text, out);
}

/// Returns `text` as a JSON string, with its quotes.
pub fn quote(text: &str) -> String {
    json_escape_simd::escape(text)
}

/// Appends a value that holds nothing which JSON cannot express.
pub fn write(out: &mut Vec<u8>, value: &impl serde::Serialize) {
    serde_json::to_writer(out, value).expect("maps have string keys, and a Vec takes every write");
}

/// Returns the JSON text of a value that holds nothing which JSON cannot express.
pub fn to_string(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("maps have string keys")
}
