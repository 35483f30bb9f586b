//! Decodes the escapes in a JSON string.

/// Decodes the text between the quotes of a string that the scanner has checked.
pub fn unescape(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some((plain, after_backslash)) = rest.split_once('\\') {
        text.push_str(plain);
        if after_backslash.starts_with('u') {
            rest = push_unicode_escapes(&mut text, &rest[plain.len()..]);
        } else {
            text.push(escaped_character(after_backslash.as_bytes()[0]));
            rest = &after_backslash[1..];
        }
    }
    text + rest
}

/// Decodes the run of `\uXXXX` escapes that `rest` starts with, and returns what follows them.
///
/// The run is decoded as a whole because a surrogate pair takes two escapes. Half a pair becomes U+FFFD.
fn push_unicode_escapes<'a>(text: &mut String, mut rest: &'a str) -> &'a str {
    let code_units = std::iter::from_fn(|| {
        let (digits, after) = rest.strip_prefix("\\u")?.split_at(4);
        rest = after;
        u16::from_str_radix(digits, 16).ok()
    });
    text.extend(char::decode_utf16(code_units).map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER)));
    rest
}

/// Returns the character that a backslash and `letter` stand for.
fn escaped_character(letter: u8) -> char {
    match letter {
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        other => char::from(other),
    }
}
