//! Looks for the names of hidden fields in text that cannot be parsed, whichever format and escaping it has.

use std::borrow::Cow;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};

/// Text is taken for binary data if more than one character in this many could not be decoded.
const CHARACTERS_PER_UNDECODED: usize = 8;

/// A search for some keys. It ignores case and the punctuation within a key, as in `First Name` for `first_name`.
pub struct KeySearch {
    /// These are `None` if the keys cannot be searched for, and then any text may hold one.
    patterns: Option<KeyPatterns>,
    has_non_ascii_key: bool,
}

struct KeyPatterns {
    anywhere: Regex,
    as_word: Regex,
    /// This matches a key only where the syntax around it shows that it names a field.
    as_member: Regex,
}

impl KeySearch {
    pub fn new(keys: &[&str]) -> Self {
        Self { patterns: KeyPatterns::new(keys), has_non_ascii_key: keys.iter().any(|key| !key.is_ascii()) }
    }

    /// Returns whether a text of unknown format may hold one of the keys.
    pub fn may_be_in(&self, text: &str) -> bool {
        let Some(patterns) = &self.patterns else { return true };
        if is_binary(text) {
            return true;
        }
        // Only ASCII can be read in text whose encoding is not known.
        if self.has_non_ascii_key && text.contains(['\0', char::REPLACEMENT_CHARACTER]) {
            return true;
        }
        // A format such as CBOR puts a length on each side of a key, and that byte may look like a letter.
        if text.contains(char::REPLACEMENT_CHARACTER) && patterns.anywhere.is_match(text) {
            return true;
        }
        patterns.as_word.is_match(text) || patterns.as_word.is_match(&without_escapes(text))
    }

    /// Returns whether prose, such as a message or a comment, quotes data that has one of the keys.
    pub fn is_quoted_in(&self, text: &str) -> bool {
        let Some(patterns) = &self.patterns else { return text.contains(['{', '<']) };
        patterns.as_member.is_match(text) || patterns.as_member.is_match(&without_escapes(text))
    }
}

impl KeyPatterns {
    fn new(keys: &[&str]) -> Option<Self> {
        let mut choices = Vec::new();
        for key in keys {
            let words: Vec<_> = key.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
            if words.is_empty() {
                return None;
            }
            choices.push(words.join("[^a-z0-9]{0,3}"));
        }
        let key = format!("(?i:{})", choices.join("|"));
        let as_word = format!("(?:^|[^A-Za-z]){key}(?:$|[^a-z])");
        let as_member = [in_object(&key), in_xml(&key), in_csv(&key), in_yaml(&key)].join("|");
        Some(Self {
            anywhere: Regex::new(&key).ok()?,
            as_word: Regex::new(&as_word).ok()?,
            as_member: Regex::new(&as_member).ok()?,
        })
    }
}

/// Returns a pattern for a key in quotes before its value, or for a field as in `User(email='a')` or `{email=a}`.
fn in_object(key: &str) -> String {
    let quoted = format!(r#"["'.\[][@$_]*{key}\]?\\*["'][ \t\r\n]*(?::|=>)"#);
    let printed = format!(r#"[({{,][ \t\r\n]*{key}(?:=[^= \t\r\n]|: ?\\*["'])"#);
    format!("{quoted}|{printed}")
}

/// Returns a pattern for the end of an element, for an element that has attributes, or for an attribute.
fn in_xml(key: &str) -> String {
    let name = format!("(?:[A-Za-z0-9_-]+:)?{key}");
    let space = r"[ \t\r\n]";
    format!(r#"</{name}{space}*>|<{name}{space}+[A-Za-z:]+=|<[A-Za-z][^<>]*{space}{name}=["']"#)
}

/// Returns a pattern for a first line that names the key among its columns. Prose has a space after each comma.
fn in_csv(key: &str) -> String {
    let column = r"(?:[^,;\t\n ][^,;\t\n]*)?";
    format!(r#"\A\x{{feff}}?(?:{column}[,;\t])*"?{key}"?(?:[,;\t]{column})*\r?\n[^\r\n]"#)
}

/// Returns a pattern for several lines that start as YAML does, one of which starts with the key.
fn in_yaml(key: &str) -> String {
    let any_member = r"[A-Za-z0-9_.-]+:[ \r\n]";
    let later = format!(r"\A(?:---|(?:- )?[A-Za-z0-9_.-]+:)(?:[ \r\n](?s:.*))?\n[ -]*{key}:[ \r\n]");
    let first = format!(r"\A(?:- )?{key}:(?:[ \r][^\n]*)?\n[ ]*(?:- |{any_member})");
    format!("{later}|{first}")
}

/// Returns whether the text is compressed or otherwise encoded, so that a key in it would not show.
fn is_binary(text: &str) -> bool {
    // UTF-16 and UTF-32 have zero bytes, terminals take escapes, and a JSON sequence has record separators.
    let is_control = |byte: u8| byte < 0x20 && !b"\0\t\n\x0c\r\x1b\x1e".contains(&byte);
    if text.bytes().any(is_control) {
        return true;
    }
    let undecoded = text.matches(char::REPLACEMENT_CHARACTER).count();
    undecoded * CHARACTERS_PER_UNDECODED > text.chars().count()
}

/// Undoes the escapes of JSON, XML and URLs, and drops the zero bytes of wide encodings.
fn without_escapes(text: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let hexadecimal = r"(?:\\+u([0-9a-fA-F]{4})|\\+x([0-9a-fA-F]{2})|&#[xX]([0-9a-fA-F]{1,6});)";
        let pattern = format!(r"{hexadecimal}|&#([0-9]{{1,7}});|(&quot;)|\\+[nrt]|\x1b\[[0-9;]*m");
        Regex::new(&pattern).expect("the pattern is a constant")
    });

    if !text.contains(['\0', '%', '\\', '&', '\x1b']) {
        return text.into();
    }
    let narrow = text.replace('\0', "");
    let decoded = percent_decode_str(&narrow).decode_utf8_lossy();
    ESCAPE.replace_all(&decoded, |escape: &Captures<'_>| escaped_character(escape).to_string()).into_owned().into()
}

/// Returns the character that an escape stands for, or a space if it only sets words apart.
fn escaped_character(escape: &Captures<'_>) -> char {
    let code = if let Some(digits) = escape.get(1).or(escape.get(2)).or(escape.get(3)) {
        u32::from_str_radix(digits.as_str(), 16).ok()
    } else if let Some(digits) = escape.get(4) {
        digits.as_str().parse().ok()
    } else if escape.get(5).is_some() {
        return '"';
    } else {
        None
    };
    code.and_then(char::from_u32).unwrap_or(' ')
}
