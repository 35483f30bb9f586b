//! Reads JSON in place, and writes it.
//!
//! Requests, replies and specs stay the text that they arrived as. One scanner checks that text,
//! and either indexes it ([`Tree`]) or compacts it ([`compact()`]). Nothing is copied or converted,
//! so numbers keep their digits and a part can be forwarded as the bytes that were sent.

mod compact;
mod letters;
mod lines;
mod scan;
mod tree;
mod unescape;

pub use compact::compact;
pub use letters::{for_reader, write_with_letters};
pub use lines::{is_line_of_stream, split_label};
pub use scan::{Kind, MAX_DEPTH, SyntaxError};
pub use tree::{Node, Step, Tree, max_index_bytes};
pub(crate) use unescape::unescape;

/// Returns whether `text` is exactly one JSON number.
pub fn is_number(text: &str) -> bool {
    scan::number_end(text.as_bytes(), 0) == Some(text.len())
}

/// Appends `text` as a JSON string.
pub fn write_string(out: &mut Vec<u8>, text: &str) {
    /// The library reserves six times what it is given, so a long text is escaped in pieces of this size.
    const PIECE_BYTES: usize = 8 << 10;
    let (first, mut rest) = text.split_at(text.floor_char_boundary(PIECE_BYTES));
    json_escape_simd::escape_into(first, out);
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
        // Each piece comes in quotes. The earlier one loses its closing quote, and its last byte replaces the opening one.
        let seam = out.len() - 2;
        let last_byte = out[seam];
        out.truncate(seam);
        json_escape_simd::escape_into(piece, out);
        out[seam] = last_byte;
        rest = after;
    }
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_string_is_written_as_serde_writes_it_wherever_its_pieces_end() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet = ['a', '"', '\\', '\n', '\u{1}', 'é', '€', '😀'];
        for _ in 0..40 {
            let length = random.usize(..20_000);
            let text: String = (0..length).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let mut out = b"[".to_vec();
            super::write_string(&mut out, &text);
            assert_eq!(out, format!("[{}", super::to_string(&text)).as_bytes());
        }
    }
}
