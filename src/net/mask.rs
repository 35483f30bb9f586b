//! Replaces parts of a text by a mask, in such a way that JSON stays valid.

use std::ops::Range;

use crate::json;
pub use crate::text::MASK;

/// A JSON value may follow one of these at the start of a body, an event's line or a record.
const JSON_PREFIXES: [&str; 3] = ["\u{feff}", "data:", "\x1e"];

/// What becomes of a JSON number, `true`, `false` or `null` that a part to mask falls in.
#[derive(Clone, Copy, PartialEq)]
pub enum Scalars {
    Kept,
    /// The whole value becomes a string that holds the mask.
    Masked,
}

/// Returns whether the text is a JSON object, array or string.
pub fn is_json(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    let value = JSON_PREFIXES.iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(&text);
    value.trim_start().starts_with(['{', '[', '"']) && json::compact(value).is_ok()
}

/// Appends `text` to `out` with its `parts` masked. They must be in order, and must not overlap.
pub fn write_text(text: &[u8], parts: impl Iterator<Item = Range<usize>>, out: &mut Vec<u8>) {
    let mut copied_to = 0;
    for part in parts {
        out.extend_from_slice(&text[copied_to..part.start]);
        out.extend_from_slice(MASK.as_bytes());
        copied_to = part.end;
    }
    out.extend_from_slice(&text[copied_to..]);
}

/// Does what [`write_text`] does for JSON. Punctuation stays, and an escape or a scalar is never cut in two.
pub fn write_json(text: &[u8], parts: impl Iterator<Item = Range<usize>>, scalars: Scalars, out: &mut Vec<u8>) {
    let mut parts = parts.peekable();
    let mut is_in_string = false;
    let mut follows_mask = false;
    let mut start = 0;
    while start < text.len() {
        let end = start + piece_length(&text[start..], is_in_string);
        let piece = &text[start..end];
        while parts.next_if(|part| part.end <= start).is_some() {}
        let is_in_part = parts.peek().is_some_and(|part| part.start < end);
        start = end;

        if piece == b"\"" {
            is_in_string = !is_in_string;
        } else if is_in_part && is_in_string {
            if !follows_mask {
                out.extend_from_slice(MASK.as_bytes());
            }
            follows_mask = true;
            continue;
        } else if is_in_part && scalars == Scalars::Masked && is_in_scalar(piece[0]) {
            json::write_string(out, MASK);
            continue;
        }
        out.extend_from_slice(piece);
        follows_mask = false;
    }
}

/// Returns the length of the escape, the scalar or the single byte that starts this rest of valid JSON.
fn piece_length(rest: &[u8], is_in_string: bool) -> usize {
    match rest {
        [b'\\', b'u', _, _, _, _, ..] => 6,
        [b'\\', _, ..] => 2,
        _ if is_in_string => 1,
        _ => rest.iter().take_while(|byte| is_in_scalar(**byte)).count().max(1),
    }
}

fn is_in_scalar(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.')
}
