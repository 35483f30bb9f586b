//! Text as people save it and as they read it.

use std::borrow::Cow;
use std::io;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Decodes a file as an editor saved it: UTF-8, or what its byte order mark says.
pub fn decode(bytes: Vec<u8>) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, true) => {
            let line = text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
            Err(io::Error::other(format!("line {line} is not UTF-8")))
        }
        (Cow::Borrowed(text), ..) if text.len() == bytes.len() => String::from_utf8(bytes).map_err(io::Error::other),
        (text, ..) => Ok(text.into_owned()),
    }
}

/// At most `max` bytes of `text`, ending with a sentence if one ends late enough, else with a word and `…`.
pub fn shorten(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary(max.saturating_sub('…'.len_utf8()))];
    let sentence_end = [head.rfind(". ").map(|at| at + 1), head.rfind(".\n").map(|at| at + 1), head.rfind("\n\n")];
    match sentence_end.into_iter().flatten().max() {
        Some(end) if end > max / 4 => head[..end].trim_end().into(),
        _ if head.is_empty() => "".into(),
        _ => format!("{}…", head[..head.rfind(' ').filter(|&at| at > max / 2).unwrap_or(head.len())].trim_end()).into(),
    }
}

/// At most `max` bytes of a spec's prose, spent on words: HTML tags go, and so do the targets of
/// links if the text is too long with them.
pub fn abridge(text: &str, max: usize) -> String {
    static TAGS: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?-u)( *</?(?:p|br|div|ul|ol|li|h[1-6]|note|important) ?/?>\s*)+|</?(?:a|b|i|em|strong|code|span|tt)(?: [ -;=?-~]*)?>";
        Regex::new(pattern).expect("the pattern is a constant")
    });
    static LINKS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[([^\[\]]+)\]\((?:https?:|[/#])[^() ]*\)").expect("the pattern is a constant"));
    let mut text = Cow::from(&text[..text.floor_char_boundary(4 * max + 500)]);
    // Without a closing tag, `<code>` is more likely a placeholder.
    if text.contains("</") || text.contains("<br") {
        let replace = |tags: &Captures<'_>| if tags.get(1).is_some() { "\n" } else { "" };
        text = TAGS.replace_all(&text, replace).into_owned().into();
    }
    if text.len() > max && text.contains("](") {
        text = LINKS.replace_all(&text, "$1").into_owned().into();
    }
    shorten(text.trim(), max).into_owned()
}

/// The lower-case words of an identifier or a path. Digits stay with the word before them.
pub fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| !run.is_empty()) {
        let bytes = run.as_bytes();
        let is_lower = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
        // In `HTTPServer` a word starts at the `S`; in `userIDs` none starts at the `D`.
        let ends_acronym = |at: usize| is_lower(at + 1) && (bytes[at + 1] != b's' || is_lower(at + 2));
        let starts_word =
            |&at: &usize| bytes[at].is_ascii_uppercase() && (!bytes[at - 1].is_ascii_uppercase() || ends_acronym(at));
        let mut start = 0;
        for end in (1..run.len()).filter(starts_word).chain([run.len()]) {
            words.push(run[start..end].to_ascii_lowercase());
            start = end;
        }
    }
    words
}

/// A limit as its documentation states it.
pub fn byte_size(bytes: usize) -> String {
    const MIB: usize = 1 << 20;
    if bytes.is_multiple_of(MIB) { format!("{} MiB", bytes / MIB) } else { format!("{bytes} bytes") }
}

/// `1 tool`, `2 tools`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
