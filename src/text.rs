//! Text as people save it and as they read it.

use std::borrow::Cow;
use std::io;

use sha2::{Digest, Sha256};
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

/// Whether a header, parameter or setting of this name is likely to hold a credential.
pub fn names_a_secret(name: &str) -> bool {
    const WORDS: [&str; 11] = [
        "apikey",
        "auth",
        "authorization",
        "cookie",
        "credential",
        "key",
        "password",
        "secret",
        "sig",
        "signature",
        "token",
    ];
    words(name).iter().any(|word| WORDS.contains(&word.as_str()))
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
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)]))
        .collect()
}

pub fn from_hex<const N: usize>(text: &str) -> Option<[u8; N]> {
    let digit = |at: usize| char::from(text.as_bytes()[at]).to_digit(16).map(|digit| digit as u8);
    let bytes = (0..N).map(|n| Some(digit(2 * n)? << 4 | digit(2 * n + 1)?));
    (text.len() == 2 * N).then(|| bytes.collect::<Option<Vec<_>>>())??.try_into().ok()
}

/// The same in every process and release, so it can be stored and shared.
pub fn short_hash(parts: &[&str]) -> u64 {
    let digest = parts.iter().fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update([0xff])).finalize();
    digest.iter().take(8).fold(0, |hash, byte| hash << 8 | u64::from(*byte))
}

/// `*` matches any run of characters.
pub fn matches_glob(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    between.and_then(|name| middle.split('*').try_fold(name, |name, part| Some(name.split_once(part)?.1))).is_some()
}
