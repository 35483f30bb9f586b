//! JSON read in place.
//!
//! Requests, replies and specs stay the text that they arrived as. One scanner checks that text,
//! and either indexes it ([`Tree`]) or compacts it ([`compact`]). Nothing is copied or converted,
//! so numbers keep their digits and a part can be forwarded as the bytes that were sent.

mod scan;
mod tree;

use std::borrow::Cow;
use std::ops::Range;

pub use scan::{Kind, SyntaxError};
pub use tree::{Node, Step, Tree};

/// How deeply a document may nest, unless a limit says otherwise.
pub const MAX_DEPTH: usize = 512;

/// Checks that `text` is JSON, and returns it without the white space between its tokens.
pub fn compact(text: &str) -> Result<Cow<'_, str>, SyntaxError> {
    struct Compactor<'a> {
        text: &'a str,
        kept: String,
        copied_to: usize,
    }

    impl scan::Sink for Compactor<'_> {
        fn gap(&mut self, gap: Range<usize>) {
            if self.copied_to == 0 {
                self.kept.reserve(self.text.len());
            }
            self.kept.push_str(&self.text[self.copied_to..gap.start]);
            self.copied_to = gap.end;
        }
    }

    let text = text.trim_matches([' ', '\t', '\r', '\n']);
    let mut compactor = Compactor { text, kept: String::new(), copied_to: 0 };
    scan::scan(text, MAX_DEPTH, &mut compactor)?;
    let Compactor { kept, copied_to, .. } = compactor;
    Ok(if copied_to == 0 { Cow::Borrowed(text) } else { Cow::Owned(kept + &text[copied_to..]) })
}

/// Whether `text` is exactly one JSON number.
pub fn is_number(text: &str) -> bool {
    scan::number_end(text.as_bytes(), 0) == Some(text.len())
}

/// Appends `text` as a JSON string.
pub fn write_string(out: &mut Vec<u8>, text: &str) {
    json_escape_simd::escape_into(text, out);
}

/// `text` as a JSON string.
pub fn quote(text: &str) -> String {
    json_escape_simd::escape(text)
}

/// Appends a value that holds nothing which JSON cannot express.
pub fn write(out: &mut Vec<u8>, value: &impl serde::Serialize) {
    serde_json::to_writer(out, value).expect("maps have string keys, and a Vec takes every write");
}

/// The JSON text of a value that holds nothing which JSON cannot express.
pub fn to_string(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("maps have string keys")
}
