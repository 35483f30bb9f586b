//! Finds email addresses, in any script, by looking to both sides of each `@`.
//!
//! Neither look passes another `@`, so each character is read a bounded number of times.

use super::marks::Marks;

/// RFC 5321 allows no longer name before the `@`.
const MAX_QUOTED_NAME_CHARS: usize = 64;

pub fn mark(text: &str, marks: &mut Marks) {
    for at in memchr::memchr_iter(b'@', text.as_bytes()) {
        if let Some(domain_bytes) = domain_length(&text[at + 1..])
            && let Some(name_bytes) = name_length(&text[..at])
        {
            marks.add(at - name_bytes..at + 1 + domain_bytes);
        }
    }
}

/// Returns the length of the name that `before` ends with.
///
/// A name may also have signs such as `/`, `=` and `&`, but far more often those end what comes before an address.
fn name_length(before: &str) -> Option<usize> {
    if let Some(inside) = before.strip_suffix('"') {
        let mut nearby = inside.char_indices().rev().take(MAX_QUOTED_NAME_CHARS);
        let (start, _) = nearby.find(|(_, character)| *character == '"')?;
        // A quote that follows a word closes something else.
        let is_opening = !before[..start].ends_with(is_letter_or_digit);
        return if is_opening { Some(before.len() - start) } else { None };
    }
    let rest = before.trim_end_matches(|character| is_letter_or_digit(character) || ".%+-'’".contains(character));
    let name = before[rest.len()..].trim_start_matches(['.', '\'', '’']);
    if name.is_empty() { None } else { Some(name.len()) }
}

/// Returns the length of the domain that `after` starts with. That has two labels or more, and the last is a word.
fn domain_length(after: &str) -> Option<usize> {
    let rest = after.trim_start_matches(|character| is_letter_or_digit(character) || matches!(character, '.' | '-'));
    let mut length = None;
    let mut label_start = 0;
    for label in after[..after.len() - rest.len()].split('.').take_while(|label| !label.is_empty()) {
        let word = label.trim_end_matches(['-', '_']);
        if label_start > 0 && word.len() > 1 && word.starts_with(char::is_alphabetic) {
            length = Some(label_start + word.len());
        }
        label_start += label.len() + 1;
    }
    length
}

/// This includes `_`, combining marks, and what stands for a letter that could not be decoded.
fn is_letter_or_digit(character: char) -> bool {
    regex_syntax::is_word_character(character) || character == char::REPLACEMENT_CHARACTER
}
