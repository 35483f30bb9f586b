//! Takes secrets out of replies. Servers echo keys in errors, links and debug output, in any escaping.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue};
use memchr::memmem::Finder;
use secrecy::{ExposeSecret, SecretString};

use crate::json;

/// What is shown in place of a secret.
pub const MASK: &str = "[redacted]";
/// Anything shorter is no secret, and would match all over a reply.
const MIN_LENGTH: usize = 4;

/// A search for one secret, which replaces each occurrence by [`MASK`].
pub struct Redactor {
    secret: SecretString,
    /// The secret's longest run of letters and digits, which no escaping changes. A reply without it is clean.
    anchor: Finder<'static>,
    /// A short value also occurs within numbers and longer words, where it is not the secret.
    is_whole_word: bool,
}

impl Redactor {
    /// Returns `None` for a text that is too short to be a secret.
    pub fn new(secret: &str) -> Option<Self> {
        if secret.len() < MIN_LENGTH {
            return None;
        }
        let anchor = secret.split(|c: char| !c.is_ascii_alphanumeric()).max_by_key(|run| run.len())?;
        Some(Self { secret: secret.into(), anchor: Finder::new(anchor).into_owned(), is_whole_word: false })
    }

    /// Makes a search that masks the secret only where it stands by itself.
    pub fn of_whole_word(secret: &str) -> Option<Self> {
        Some(Self { is_whole_word: true, ..Self::new(secret)? })
    }

    /// Masks the secret in a reply's headers and body.
    pub fn redact_reply(&self, headers: &mut HeaderMap, body: &mut Bytes) {
        for value in headers.values_mut() {
            if let Some(redacted) = self.redacted(value.as_bytes()) {
                *value = HeaderValue::from_bytes(&redacted).unwrap_or(HeaderValue::from_static(""));
            }
        }
        if let Some(redacted) = self.redacted(body) {
            *body = redacted.into();
        }
    }

    /// Returns a copy of `text` with the secret masked, or `None` if `text` cannot hold the secret.
    pub fn redacted(&self, text: &[u8]) -> Option<Vec<u8>> {
        let secret = self.secret.expose_secret();
        if text.len() < secret.len() || self.anchor.find(text).is_none() {
            return None;
        }
        if self.is_whole_word {
            return Some(without_word(text, secret));
        }
        let mut redacted = Vec::with_capacity(text.len());
        let mut rest = text;
        while let Some((&first, after_first)) = rest.split_first() {
            match secret.chars().try_fold(rest, strip_character) {
                Some(after_secret) => {
                    redacted.extend_from_slice(MASK.as_bytes());
                    rest = after_secret;
                }
                None => {
                    redacted.push(first);
                    rest = after_first;
                }
            }
        }
        Some(redacted)
    }
}

/// Returns a copy of `text` with `word` masked wherever it is neither part of a longer word nor a value of JSON's own.
fn without_word(text: &[u8], word: &str) -> Vec<u8> {
    let is_scalar = json::is_number(word) || matches!(word, "true" | "false" | "null");
    let keeps_scalars = is_scalar && matches!(text.trim_ascii_start().first(), Some(b'{' | b'['));
    let mut is_in_string = false;
    let mut is_escaped = false;
    let mut redacted = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((&first, after_first)) = rest.split_first() {
        if (is_in_string || !keeps_scalars)
            && let Some(after_word) = word.chars().try_fold(rest, strip_character)
            && stands_alone(&text[..text.len() - rest.len()], after_word)
        {
            redacted.extend_from_slice(MASK.as_bytes());
            rest = after_word;
            is_escaped = false;
            continue;
        }
        if first == b'"' && !is_escaped {
            is_in_string = !is_in_string;
        }
        is_escaped = first == b'\\' && !is_escaped;
        redacted.push(first);
        rest = after_first;
    }
    redacted
}

/// Returns whether the text between `before` and `after` continues no word and no number.
fn stands_alone(before: &[u8], after: &[u8]) -> bool {
    let continues_before = match before {
        // An escape such as `\n`, `\u003d` or `%3D` ends in a letter or a digit, and sets words apart all the same.
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'\\', b'u', _, _, _, _] => false,
        [.., b'%', _, _] | [.., b'%', b'2', b'5', _, _] => false,
        [.., previous, b'-' | b'_'] => previous.is_ascii_alphanumeric(),
        [.., previous, b'.'] => previous.is_ascii_digit(),
        [.., previous] => previous.is_ascii_alphanumeric(),
        [] => false,
    };
    let continues_after = match after {
        [b'-' | b'_', next, ..] => next.is_ascii_alphanumeric(),
        [b'.', next, ..] => next.is_ascii_digit(),
        [next, ..] => next.is_ascii_alphanumeric(),
        [] => false,
    };
    !continues_before && !continues_after
}

/// Returns the rest of `text`, if it starts with `character`, either escaped or as it is.
fn strip_character(text: &[u8], character: char) -> Option<&[u8]> {
    let may_be_escaped = !character.is_ascii_alphanumeric() && matches!(text.first(), Some(b'%' | b'\\' | b'&' | b'+'));
    if may_be_escaped {
        for escape in escapes_of(character) {
            if let Some((start, rest)) = text.split_at_checked(escape.len())
                && start.eq_ignore_ascii_case(escape.as_bytes())
            {
                return Some(rest);
            }
        }
    }
    text.strip_prefix(character.encode_utf8(&mut [0; 4]).as_bytes())
}

/// Lists the ways in which a URL, JSON or HTML may write `character`.
fn escapes_of(character: char) -> impl Iterator<Item = String> {
    let code = u32::from(character);
    let json = character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
    let general = [
        percent_encoded(character, "%25"),
        percent_encoded(character, "%"),
        json,
        format!("\\{character}"),
        format!("&#{code};"),
        format!("&#x{code:x};"),
    ];
    let special: &[&str] = match character {
        '&' => &["&amp;"],
        '<' => &["&lt;"],
        '>' => &["&gt;"],
        '"' => &["&quot;"],
        ' ' => &["+"],
        _ => &[],
    };
    general.into_iter().chain(special.iter().map(ToString::to_string))
}

/// Writes each byte of `character` in hex after `prefix`, which is `%25` in a URL that was encoded twice.
fn percent_encoded(character: char, prefix: &str) -> String {
    character.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("{prefix}{byte:02x}")).collect()
}
