//! Reads what a gateway.toml still says of keys and issuers when it may not even be TOML.
//!
//! A parser gives up at a mistake, or loses what follows it. Here each line is split into tokens by itself, so a
//! mistake reaches no further than its line.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text;

const HASH_DIGITS: usize = 64;

/// What a text names outside its comments, and which keys it marks as revoked.
#[derive(Default)]
pub struct Mentions {
    words: HashSet<String>,
    hashes: HashSet<[u8; 32]>,
    revoked_hashes: HashSet<[u8; 32]>,
    /// The ids of the revoked entries that do not spell out a hash.
    revoked_ids: HashSet<String>,
}

/// A string, a bare word, a bracket or an equals sign.
struct Token {
    /// The text, without the quotes and escapes of a string.
    text: String,
    span: Range<usize>,
    is_quoted: bool,
    starts_line: bool,
}

/// The tokens of one table, which may be that of a key.
#[derive(Default)]
struct Entry<'a> {
    id: Option<&'a Token>,
    has_sha256: bool,
    /// The value of each `revoked`.
    marks: Vec<&'a Token>,
    hashes: Vec<[u8; 32]>,
    is_inline: bool,
}

impl Mentions {
    pub fn of(text: &str) -> Self {
        let tokens = tokens(text);
        let mut mentions = Self::default();
        for token in &tokens {
            mentions.words.insert(token.text.clone());
            // A lost quote joins a value to its neighbours.
            mentions.words.extend(token.text.split(is_outside_names).map(String::from));
        }
        for entry in entries(&tokens) {
            mentions.hashes.extend(&entry.hashes);
            if !entry.is_revoked() {
                continue;
            }
            mentions.revoked_hashes.extend(&entry.hashes);
            if let Some(id) = entry.id
                && entry.hashes.is_empty()
            {
                mentions.revoked_ids.insert(id.text.clone());
            }
        }
        mentions
    }

    /// Returns whether the text has this URL, path or name, and not just as a part of a longer one.
    pub fn has_word(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    pub fn has_hash(&self, hash: &[u8; 32]) -> bool {
        self.hashes.contains(hash)
    }

    /// Returns whether the text marks the key with this id and hash as revoked.
    pub fn revokes(&self, id: &str, hash: &[u8; 32]) -> bool {
        self.revoked_hashes.contains(hash) || self.revoked_ids.contains(id)
    }
}

/// Returns the text with each key of this id marked as revoked, or `None` if it has no such key.
pub fn mark_revoked(text: &str, id: &str) -> Option<String> {
    let tokens = tokens(text);
    let mut marked = None;
    // Going backwards leaves the earlier spans where they are.
    for entry in entries(&tokens).iter().rev() {
        let Some(id_token) = entry.id else { continue };
        if id_token.text != id {
            continue;
        }
        let marked: &mut String = marked.get_or_insert_with(|| text.to_owned());
        let id_end = id_token.span.end;
        if let Some(mark) = entry.marks.last() {
            marked.replace_range(mark.span.clone(), "true");
        } else if entry.is_inline {
            marked.insert_str(id_end, ", revoked = true");
        } else {
            let line_end = text[id_end..].find('\n').map_or(text.len(), |length| id_end + length);
            marked.insert_str(line_end, "\nrevoked = true");
        }
    }
    marked
}

impl Entry<'_> {
    /// Returns whether a `revoked` says anything but no. A value that is one slip away from `false` says no.
    fn is_revoked(&self) -> bool {
        self.marks.iter().any(|mark| {
            let value = mark.text.to_ascii_lowercase();
            let says_no = value == "no" || value == "0" || strsim::damerau_levenshtein(&value, "false") <= 1;
            !says_no
        })
    }
}

impl Token {
    fn is(&self, punctuation: &str) -> bool {
        !self.is_quoted && self.text == punctuation
    }
}

/// Returns the tokens outside comments. A quote that is not closed on its line is passed over.
fn tokens(text: &str) -> Vec<Token> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"\n|#[^\n]*|"(?:\\[^\n]|[^"\\\n])*"|'[^'\n]*'|[=\[\]{}]|[^\s"'#,=\[\]{}]+"#;
        Regex::new(pattern).expect("the pattern is a constant")
    });

    let mut tokens = Vec::new();
    let mut starts_line = true;
    for found in TOKEN.find_iter(text) {
        let written = found.as_str();
        if written.starts_with(['\n', '#']) {
            starts_line = true;
            continue;
        }
        let is_quoted = written.starts_with(['"', '\'']);
        let text = if is_quoted { unquote(written) } else { written.to_owned() };
        tokens.push(Token { text, span: found.range(), is_quoted, starts_line });
        starts_line = false;
    }
    tokens
}

fn unquote(quoted: &str) -> String {
    match quoted.parse() {
        Ok(toml::Value::String(text)) => text.trim().to_owned(),
        _ => quoted[1..quoted.len() - 1].to_owned(),
    }
}

/// Groups the tokens. A header, a table in an array, and a second `id` or `sha256` each begin an entry.
fn entries(tokens: &[Token]) -> Vec<Entry<'_>> {
    let mut entries = Vec::new();
    let mut entry = Entry::default();
    for (index, token) in tokens.iter().enumerate() {
        let following = &tokens[index + 1..];
        let is_value = index > 0 && tokens[index - 1].is("=");
        // A key that has a header holds no other key, so a brace in it is a slip.
        let is_in_block_of_key = entry.id.is_some() && !entry.is_inline;
        let is_inline_table = token.is("{") && !is_value && !is_in_block_of_key;
        let is_header = token.is("[") && token.starts_line && names_new_table(following);
        let field = assigned_value(following).map(|value| (token.text.as_str(), value));
        let is_repeated = match field {
            Some(("id", _)) => entry.id.is_some(),
            Some(("sha256", _)) => entry.has_sha256,
            _ => false,
        };
        if is_inline_table || is_header || is_repeated {
            let is_inline = is_inline_table || (is_repeated && entry.is_inline);
            entries.push(std::mem::replace(&mut entry, Entry { is_inline, ..Entry::default() }));
        }
        match field {
            Some(("id", value)) => entry.id = Some(value),
            Some(("sha256", _)) => entry.has_sha256 = true,
            _ => {}
        }
        if let Some(mark) = revocation_mark(token, following) {
            entry.marks.push(mark);
        }
        entry.hashes.extend(hashes_in(&token.text));
    }
    entries.push(entry);
    entries
}

/// Returns the value, if the tokens after a name assign one to it on the same line.
fn assigned_value(following: &[Token]) -> Option<&Token> {
    match following {
        [equals, value, ..] if equals.is("=") && !value.starts_line && !value.is("}") => Some(value),
        _ => None,
    }
}

/// Returns the value of a `revoked`. A `true` counts even if a colon or nothing stands for the equals sign.
fn revocation_mark<'a>(name: &Token, following: &'a [Token]) -> Option<&'a Token> {
    if !name.text.trim_end_matches(':').eq_ignore_ascii_case("revoked") {
        return None;
    }
    match following.first() {
        Some(value) if value.is("true") && !value.starts_line => Some(value),
        _ => assigned_value(following),
    }
}

/// Returns whether the tokens after a bracket that starts a line are those of a header that ends a key's block.
///
/// An array that has slipped to a line of its own does not, and nor does the table in which a key refers to its hash.
fn names_new_table(following: &[Token]) -> bool {
    let Some(name) = following.first() else { return false };
    let is_array = name.is_quoted || name.starts_line || name.is("]");
    !is_array && !name.text.ends_with(".sha256")
}

/// Returns every hash that a text spells, whatever stands around it.
fn hashes_in(text: &str) -> Vec<[u8; 32]> {
    let mut hashes = Vec::new();
    for digits in text.split(|character: char| !character.is_ascii_hexdigit()) {
        for end in HASH_DIGITS..=digits.len() {
            if let Some(hash) = text::from_hex(&digits[end - HASH_DIGITS..end]) {
                hashes.push(hash);
            }
        }
    }
    hashes
}

fn is_outside_names(character: char) -> bool {
    !character.is_alphanumeric() && !"-._~:/%@+".contains(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: [u8; 32] = [0x1a; 32];
    const SECOND: [u8; 32] = [0x2b; 32];
    const FORMS: [&str; 3] = [
        "[[access.keys]]\nid = \"a\"\nsha256 = \"FIRST\"\n\n[[access.keys]]\nid = \"b\"\nsha256 = \"SECOND\" # b's\n",
        "[[access.keys]]\nsha256 = 'FIRST'\nid = 'a'\nrevoked = false\n[[access.keys]]\nsha256 = 'SECOND'\nid = 'b'",
        "access = { keys = [{ id = \"a\", sha256 = \"FIRST\" }, { id = \"b\", sha256 = \"SECOND\" }] }",
    ];

    fn filled(form: &str) -> String {
        form.replace("FIRST", &text::hex(&FIRST)).replace("SECOND", &text::hex(&SECOND).to_uppercase())
    }

    #[test]
    fn no_slip_outside_a_hash_takes_a_key_away() {
        for form in FORMS {
            for (position, _) in form.match_indices(|character: char| !character.is_ascii_uppercase()) {
                for slip in ["", "x", "\"", "'", "[", "{"] {
                    let text = filled(&format!("{}{slip}{}", &form[..position], &form[position + 1..]));
                    let mentions = Mentions::of(&text);
                    assert!(mentions.has_hash(&FIRST) && mentions.has_hash(&SECOND), "{text}");
                    assert!(!mentions.revokes("b", &SECOND), "{text}");
                }
            }
        }
    }

    #[test]
    fn a_mark_belongs_to_its_own_key() {
        for form in FORMS {
            for (id, expected) in [("a", [true, false]), ("b", [false, true])] {
                let marked = mark_revoked(&filled(form), id).unwrap();
                assert!(marked.parse::<toml::Table>().is_ok(), "{marked}");
                let mentions = Mentions::of(&format!("open = \"\"\"\n{marked}"));
                assert_eq!([mentions.revokes("a", &FIRST), mentions.revokes("b", &SECOND)], expected, "{marked}");
            }
            assert_eq!(mark_revoked(form, "c"), None);
        }
    }

    #[test]
    fn a_slip_in_a_block_does_not_hide_its_mark() {
        for lines in [
            "scopes =\n[\"read\"]\nrevoked = true",
            "scopes\n[\n\"read\"\n]\nrevoked = true",
            "scopes = [{\"read\"]\nrevoked = true",
            "revoked: true",
            "revoked true",
            "Revoked = true",
        ] {
            let text = filled(&FORMS[0].replace("\n\n", &format!("\n{lines}\n")));
            let mentions = Mentions::of(&text);
            assert!(mentions.revokes("a", &FIRST) && !mentions.revokes("b", &SECOND), "{text}");
        }
    }

    #[test]
    fn a_comment_and_a_longer_name_mention_nothing() {
        let mentions = Mentions::of(&filled("# sha256 = 'FIRST'\nissuer = \"https://id.test/a#b\" # https://id.test"));
        assert!(!mentions.has_hash(&FIRST));
        assert!(!mentions.has_word("https://id.test"));
        assert!(mentions.has_word("https://id.test/a#b"));
    }
}
