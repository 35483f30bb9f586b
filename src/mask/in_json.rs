//! Replaces keys, strings and numbers in valid JSON, so that it stays valid and keeps all else as it was written.

use std::borrow::Cow;
use std::collections::HashSet;

use super::escapes;
use super::marks::MASKED;
use crate::json;

/// The keys of one object that have a placeholder in them. Readers would keep only one of two that are the same.
#[derive(Default)]
struct MaskedKeys {
    taken: HashSet<String>,
    repeats: usize,
}

/// Returns the JSON with what `mask` gives for the text of each token, or `None` if that changes nothing.
///
/// If `are_plain_tokens_clear`, only tokens that may have an escape are looked at.
pub fn replace_tokens(
    json: &str,
    are_plain_tokens_clear: bool,
    mask: impl Fn(&str) -> Option<String>,
) -> Option<String> {
    let bytes = json.as_bytes();
    let mut open_objects: Vec<MaskedKeys> = Vec::new();
    let mut out = String::new();
    let mut copied_to = 0;
    let mut end = 0;
    while end < bytes.len() {
        let start = end;
        end += 1;
        let mut replacement = None;
        match bytes[start] {
            b'{' => open_objects.push(MaskedKeys::default()),
            b'}' => _ = open_objects.pop(),
            b'"' => {
                end = string_end(bytes, end);
                let content = &json[start + 1..end - 1];
                if !are_plain_tokens_clear || escapes::may_be_in(content) {
                    replacement = mask(&unescape(content));
                }
                if json[end..].trim_ascii_start().starts_with(':')
                    && let Some(keys) = open_objects.last_mut()
                {
                    replacement = keys.set_apart(content, replacement);
                }
            }
            b'-' | b'0'..=b'9' => {
                end += bytes[end..].iter().take_while(|byte| b"0123456789+-.eE".contains(byte)).count();
                if !are_plain_tokens_clear && mask(&json[start..end]).is_some() {
                    replacement = Some(MASKED.into());
                }
            }
            _ => {}
        }
        if let Some(replacement) = replacement {
            out.extend([&json[copied_to..start], &json::quote(&replacement)]);
            copied_to = end;
        }
    }
    if copied_to == 0 {
        return None;
    }
    out.push_str(&json[copied_to..]);
    Some(out)
}

/// Returns the offset after the quote that closes the string whose content begins at `position`.
fn string_end(bytes: &[u8], mut position: usize) -> usize {
    while let Some(distance) = memchr::memchr2(b'"', b'\\', &bytes[position..]) {
        position += distance + 1;
        if bytes[position - 1] == b'"' {
            return position;
        }
        position += 1;
    }
    bytes.len()
}

fn unescape(content: &str) -> Cow<'_, str> {
    if content.contains('\\') { json::unescape(content).into() } else { content.into() }
}

impl MaskedKeys {
    /// Returns what replaces a key, if anything does. It gets a number if the object already has the same.
    fn set_apart(&mut self, written: &str, mut replacement: Option<String>) -> Option<String> {
        let key = match &replacement {
            Some(masked) => masked.clone(),
            None if written.contains(MASKED) => unescape(written).into_owned(),
            None => return None,
        };
        let mut unique = key.clone();
        while self.taken.contains(&unique) {
            self.repeats += 1;
            unique = format!("{key} ({})", self.repeats + 1);
            replacement = Some(unique.clone());
        }
        self.taken.insert(unique);
        replacement
    }
}
