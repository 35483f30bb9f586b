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
    let name = without_leading_prose(&before[rest.len()..]).trim_start_matches(['.', '\'', '’']);
    if name.is_empty() { None } else { Some(name.len()) }
}

/// Chinese and Japanese prose runs into an address with no space. So a name that ends in other letters begins after it.
fn without_leading_prose(name: &str) -> &str {
    let end = name.rsplit(is_written_without_spaces).next().unwrap_or(name);
    if end.contains(char::is_alphanumeric) { end } else { name }
}

/// Returns the length of the domain that `after` starts with. That has two labels or more, and the last is a word.
fn domain_length(after: &str) -> Option<usize> {
    let rest = after.trim_start_matches(|character| is_letter_or_digit(character) || matches!(character, '.' | '-'));
    let mut length = None;
    let mut label_start = 0;
    for label in after[..after.len() - rest.len()].split('.').take_while(|label| !label.is_empty()) {
        // Prose may follow a domain that is whole without it.
        let before_prose = label.split(is_written_without_spaces).next().unwrap_or(label);
        if label_start > 0 && before_prose.len() < label.len() {
            if let Some(word) = top_level_word(before_prose) {
                return Some(label_start + word.len());
            }
            if length.is_some() && after[..label_start].is_ascii() {
                return length;
            }
        }
        if label_start > 0
            && let Some(word) = top_level_word(label)
        {
            length = Some(label_start + word.len());
        }
        label_start += label.len() + 1;
    }
    length
}

/// Returns the label without its final signs, if a domain can end with it.
fn top_level_word(label: &str) -> Option<&str> {
    let word = label.trim_end_matches(['-', '_']);
    if word.len() > 1 && word.starts_with(char::is_alphabetic) { Some(word) } else { None }
}

/// Returns whether the character is of a script that puts no space next to a foreign word.
fn is_written_without_spaces(character: char) -> bool {
    matches!(
        character,
        // Thai and Lao, Burmese, and Khmer
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'
        // Chinese and Japanese
        | '\u{3000}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}'
        // Korean
        | '\u{ac00}'..='\u{d7af}'
    )
}

/// This includes `_`, combining marks, and what stands for a letter that could not be decoded.
fn is_letter_or_digit(character: char) -> bool {
    regex_syntax::is_word_character(character) || character == char::REPLACEMENT_CHARACTER
}
