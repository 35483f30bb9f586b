//! Decodes the escapes in a JSON string.

use super::scan::first_backslash;

const WORD_BYTES: usize = 8;

/// Decodes the text between the quotes of a string that the scanner has checked.
///
/// JSON inside a string has an escape every few bytes. So the text is copied a word at a time, and what was copied
/// beyond a backslash is then written over.
pub fn unescape(escaped: &str) -> String {
    let bytes = escaped.as_bytes();
    // No escape is shorter than what it stands for, so `written` never passes `read`.
    let mut out = vec![0; bytes.len()];
    let mut read = 0;
    let mut written = 0;
    while read < bytes.len() {
        if let Some(word) = bytes[read..].first_chunk::<WORD_BYTES>() {
            out[written..written + WORD_BYTES].copy_from_slice(word);
            let plain_bytes = first_backslash(*word);
            read += plain_bytes;
            written += plain_bytes;
            if plain_bytes == WORD_BYTES {
                continue;
            }
        } else if bytes[read] != b'\\' {
            out[written] = bytes[read];
            read += 1;
            written += 1;
            continue;
        }
        if bytes[read + 1] == b'u' {
            let (escape_bytes, character) = unicode_escape(&escaped[read..]);
            read += escape_bytes;
            written += character.encode_utf8(&mut out[written..]).len();
        } else {
            out[written] = escaped_byte(bytes[read + 1]);
            read += 2;
            written += 1;
        }
    }
    out.truncate(written);
    String::from_utf8(out).expect("whole characters have taken the place of ASCII")
}

/// Decodes the `\uXXXX` that `text` starts with, and returns how many bytes that took.
///
/// A surrogate pair takes two escapes. Half a pair becomes U+FFFD.
fn unicode_escape(text: &str) -> (usize, char) {
    const ESCAPE_BYTES: usize = 6;
    let code_units = [0, ESCAPE_BYTES].into_iter().map_while(|start| {
        let digits = text.get(start..start + ESCAPE_BYTES)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    });
    match char::decode_utf16(code_units).next() {
        Some(Ok(character)) => (character.len_utf16() * ESCAPE_BYTES, character),
        _ => (ESCAPE_BYTES, char::REPLACEMENT_CHARACTER),
    }
}

/// Returns the byte that a backslash and `letter` stand for.
fn escaped_byte(letter: u8) -> u8 {
    match letter {
        b'b' => 0x08,
        b'f' => 0x0c,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_decoded_wherever_its_escapes_fall_in_a_word() {
        let pieces = [
            ("a", "a"),
            ("]plain text", "]plain text"),
            ("é😀", "é😀"),
            (r#"\""#, "\""),
            (r"\\u", r"\u"),
            (r"\/\b\f\n\r\t", "/\u{8}\u{c}\n\r\t"),
            (r"\u0000", "\0"),
            (r"\u20AC", "€"),
            (r"\ud83d\ude00", "😀"),
            (r"\ud83d", "\u{fffd}"),
            (r" \ude00", " \u{fffd}"),
        ];
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..5000 {
            let chosen = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]);
            let (escaped, plain): (String, String) = chosen.unzip();
            assert_eq!(unescape(&escaped), plain, "{escaped}");
        }
    }
}
