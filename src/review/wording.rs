//! The wording that drafts, lint reports and diffs share.

use std::collections::BTreeSet;

use crate::text;

/// The most bytes of a spec's text that one line shows.
const MAX_LINE_BYTES: usize = 400;

/// Returns a spec's text as one short line, which can neither end a TOML comment nor command a terminal.
pub fn one_line(text: &str) -> String {
    let words: Vec<_> = text.split(separates_words).filter(|word| !word.is_empty()).collect();
    text::shorten(&words.join(" "), MAX_LINE_BYTES).into_owned()
}

fn separates_words(character: char) -> bool {
    let changes_direction = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    character.is_control() || character.is_whitespace() || changes_direction
}

/// Lists names in order and each once, so that equal sets read the same.
pub fn sorted_names(names: &[String]) -> String {
    if names.is_empty() {
        return "(none)".into();
    }
    let sorted: BTreeSet<_> = names.iter().map(String::as_str).collect();
    Vec::from_iter(sorted).join(", ")
}
