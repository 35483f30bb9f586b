//! Undoes one layer of the escapes of JSON, URLs and HTML, and tells where each part of the result came from.

use std::iter::Peekable;
use std::ops::Range;

/// No character reference that is understood here is longer.
const MAX_REFERENCE_BYTES: usize = 12;
/// HTML names a letter with an accent by the plain letter and one of these.
const ACCENTS: [&str; 10] = ["acute", "grave", "uml", "circ", "tilde", "cedil", "ring", "slash", "caron", "lig"];

struct Escape {
    range: Range<usize>,
    /// A zero byte stands for nothing, so that ASCII can be read in UTF-16 and UTF-32.
    character: Option<char>,
}

/// Leads from places in what [`undo`] gave back to places in its input.
pub struct Origins<'a> {
    escapes: Peekable<Escapes<'a>>,
    /// The escapes that have been passed are longer than their characters by this many bytes.
    shift: usize,
}

struct Escapes<'a> {
    text: &'a str,
    position: usize,
}

/// Returns false if a piece of valid JSON surely has no escape of any kind.
pub fn may_be_in(json: &str) -> bool {
    memchr::memchr3(b'\\', b'%', b'&', json.as_bytes()).is_some()
}

/// Returns the text with characters in place of its escapes, or `None` if it has none.
pub fn undo(text: &str) -> Option<String> {
    if !may_be_in(text) && !text.contains('\0') {
        return None;
    }
    let mut unescaped = String::new();
    let mut copied_to = 0;
    for escape in (Escapes { text, position: 0 }) {
        unescaped.push_str(&text[copied_to..escape.range.start]);
        unescaped.extend(escape.character);
        copied_to = escape.range.end;
    }
    if copied_to == 0 {
        return None;
    }
    unescaped.push_str(&text[copied_to..]);
    Some(unescaped)
}

impl<'a> Origins<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { escapes: Escapes { text, position: 0 }.peekable(), shift: 0 }
    }

    /// The ranges must be asked for in order.
    pub fn of(&mut self, unescaped: Range<usize>) -> Range<usize> {
        self.of_offset(unescaped.start)..self.of_offset(unescaped.end)
    }

    fn of_offset(&mut self, unescaped: usize) -> usize {
        while let Some(escape) = self.escapes.next_if(|escape| escape.range.start < unescaped + self.shift) {
            self.shift += escape.range.len() - escape.character.map_or(0, char::len_utf8);
        }
        unescaped + self.shift
    }
}

impl Iterator for Escapes<'_> {
    type Item = Escape;

    fn next(&mut self) -> Option<Escape> {
        for start in self.position..self.text.len() {
            let found = match self.text.as_bytes()[start] {
                b'\\' => backslash_escape(&self.text[start..]),
                b'%' => percent_escape(&self.text[start..]),
                b'&' => character_reference(&self.text[start..]),
                0 => Some((1, '\0')),
                _ => None,
            };
            if let Some((length, character)) = found {
                self.position = start + length;
                let character = if character == '\0' { None } else { Some(character) };
                return Some(Escape { range: start..self.position, character });
            }
        }
        self.position = self.text.len();
        None
    }
}

// Each of the next three functions returns the length of the escape that `text` starts with, and its character.

fn backslash_escape(text: &str) -> Option<(usize, char)> {
    match text.as_bytes().get(1)? {
        b'u' => {
            let units = [0, 6].into_iter().map_while(|start| hexadecimal(text.get(start..start + 6)?, "\\u"));
            let character = char::decode_utf16(units).next()?.ok()?;
            Some((6 * character.len_utf16(), character))
        }
        b'x' => Some((4, char::from_u32(hexadecimal(text.get(..4)?, "\\x")?.into())?)),
        b'n' => Some((2, '\n')),
        b'r' => Some((2, '\r')),
        b't' => Some((2, '\t')),
        sign @ (b'"' | b'\'' | b'\\' | b'/' | b'@') => Some((2, char::from(*sign))),
        _ => None,
    }
}

/// Bytes that are not UTF-8 are read as Latin-1.
fn percent_escape(text: &str) -> Option<(usize, char)> {
    let byte_at = |index: usize| u8::try_from(hexadecimal(text.get(3 * index..3 * index + 3)?, "%")?).ok();
    let first = byte_at(0)?;
    if first.is_ascii() {
        return Some((3, first.into()));
    }
    let bytes = [0, 1, 2, 3].map(|index| byte_at(index).unwrap_or_default());
    match bytes.utf8_chunks().next()?.valid().chars().next() {
        Some(character) => Some((3 * character.len_utf8(), character)),
        None => Some((3, first.into())),
    }
}

fn character_reference(text: &str) -> Option<(usize, char)> {
    let end = text.bytes().take(MAX_REFERENCE_BYTES).position(|byte| byte == b';')?;
    let name = &text[1..end];
    let character = if let Some(digits) = name.strip_prefix("#x").or_else(|| name.strip_prefix("#X")) {
        char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
    } else if let Some(digits) = name.strip_prefix('#') {
        char::from_u32(digits.parse().ok()?)?
    } else {
        named_character(name)?
    };
    Some((end + 1, character))
}

fn named_character(name: &str) -> Option<char> {
    match name {
        "amp" => Some('&'),
        "apos" => Some('\''),
        "commat" => Some('@'),
        "gt" => Some('>'),
        "lt" => Some('<'),
        "nbsp" => Some(' '),
        "ndash" => Some('-'),
        "period" => Some('.'),
        "plus" => Some('+'),
        "quot" => Some('"'),
        // The plain letter is enough to find an address.
        _ if ACCENTS.iter().any(|accent| name.ends_with(accent)) => name.chars().next(),
        _ => None,
    }
}

fn hexadecimal(escape: &str, prefix: &str) -> Option<u16> {
    let digits = escape.strip_prefix(prefix)?;
    if digits.starts_with('+') { None } else { u16::from_str_radix(digits, 16).ok() }
}
