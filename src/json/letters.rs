//! Writes the `\u` escapes of JSON text as the characters that they stand for.

use std::fmt::Write;

use super::scan::{self, MAX_DEPTH};

/// The length of `\u00e9`.
const ESCAPE_LENGTH: usize = 6;

/// A sink for a scan that only checks.
struct Discard;

impl scan::Sink for Discard {}

/// Appends `text` to `out` with letters in place of its `\u` escapes. It is the same JSON value, in the same layout.
///
/// Returns false, and appends nothing, if the text is not JSON.
pub fn write_with_letters(out: &mut String, text: &str) -> bool {
    if scan::scan(text, MAX_DEPTH, &mut Discard).is_err() {
        return false;
    }
    // In valid JSON, each backslash that is not itself escaped starts an escape within a string.
    let mut rest = text;
    while let Some(backslash) = rest.find('\\') {
        let (plain, escaped) = rest.split_at(backslash);
        out.push_str(plain);
        match leading_character(escaped) {
            Some(character) if !stays_escaped(character) => {
                out.push(character);
                rest = &escaped[character.len_utf16() * ESCAPE_LENGTH..];
            }
            _ => {
                out.push_str(&escaped[..2]);
                rest = &escaped[2..];
            }
        }
    }
    out.push_str(rest);
    true
}

/// Returns the same JSON value for a person who must judge it: with letters in place of needless escapes, and with an
/// escape for each character that cannot be seen or that steers the direction of text. Other text stays as it is.
pub fn for_reader(text: &str) -> String {
    let mut with_letters = String::new();
    if !write_with_letters(&mut with_letters, text) {
        return text.into();
    }
    let mut shown = String::with_capacity(with_letters.len());
    for character in with_letters.chars() {
        // Ordinary prose has these too, so results show them as they are.
        let is_unseen_mark = matches!(character, '\u{ad}' | '\u{61c}' | '\u{200c}'..='\u{200f}');
        if is_unseen_mark || (character > '~' && stays_escaped(character)) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                _ = write!(shown, "\\u{unit:04x}");
            }
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Returns the character of the `\u` escape, or the pair of them, that `text` starts with. Half a pair has none.
fn leading_character(text: &str) -> Option<char> {
    let code_units = [0, ESCAPE_LENGTH].into_iter().map_while(|start| {
        let digits = text.get(start..start + ESCAPE_LENGTH)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    });
    char::decode_utf16(code_units).next()?.ok()
}

/// Returns whether JSON needs the character escaped, or a reader could not see it.
fn stays_escaped(character: char) -> bool {
    let is_invisible = matches!(
        character,
        '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}'
    );
    is_invisible || character.is_control() || matches!(character, '"' | '\\')
}
