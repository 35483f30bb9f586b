//! Adds a member to JSON that may have comments and trailing commas, and keeps every other byte.

use serde_json::{Value, json};

use super::edit_error::EditError;
use crate::json::{MAX_DEPTH, Node, Tree};

/// Returns `text` with `entry` at `section.name`.
pub fn with_entry(
    text: &str,
    section: &'static str,
    name: &str,
    entry: &Value,
    may_replace: bool,
) -> Result<String, EditError> {
    let plain = as_plain_json(text);
    if plain.trim().is_empty() {
        let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        return Ok(format!("{text}{line_end}{:#}\n", json!({section: {name: entry}})));
    }
    let mut tree = Tree::parse(&*plain, MAX_DEPTH).map_err(EditError::InvalidJson)?;
    tree.keep_last_of_repeated_keys();
    let root = tree.root();
    if !root.is_object() {
        return Err(EditError::RootNotAnObject);
    }
    let editor = Editor::new(text, root);
    let Some(servers) = root.get(section) else {
        return Ok(editor.insert(root, section, &json!({name: entry})));
    };
    if !servers.is_object() {
        return Err(EditError::SectionNotAnObject(section));
    }
    match servers.get(name) {
        None => Ok(editor.insert(servers, name, entry)),
        Some(old) if old.to_value() == *entry => Ok(text.into()),
        Some(old) if may_replace => Ok(editor.replace(old, entry)),
        Some(_) => Err(EditError::NameTaken),
    }
}

/// A file's text, from which edited copies are made in the file's own indentation.
struct Editor<'a> {
    text: &'a str,
    /// One level of the file's indentation.
    indent: &'a str,
}

impl<'a> Editor<'a> {
    /// Takes the indentation from the first key of `root`, or else uses two spaces.
    fn new(text: &'a str, root: Node<'_>) -> Self {
        let first_margin = root.entries().next().map(|(key, _)| margin(text, key.range().start));
        Self { text, indent: first_margin.filter(|margin| !margin.is_empty()).unwrap_or("  ") }
    }

    /// Returns the text with a new member in `object`. The member goes first, where no comma has to be put after
    /// another's value or comment.
    fn insert(&self, object: Node<'_>, key: &str, value: &Value) -> String {
        let (before, after) = self.text.split_at(object.range().start + 1);
        let outer = margin(self.text, object.range().start);
        let inner = format!("{outer}{}", self.indent);
        let end = match object.entries().next() {
            Some(_) => ",".into(),
            None if after.starts_with('}') => format!("\n{outer}"),
            None => String::new(),
        };
        format!("{before}\n{inner}{}: {}{end}{after}", json!(key), self.format(value, &inner))
    }

    /// Returns the text with `value` in the place of `old`.
    fn replace(&self, old: Node<'_>, value: &Value) -> String {
        let range = old.range();
        let new = self.format(value, margin(self.text, range.start));
        [&self.text[..range.start], &new, &self.text[range.end..]].concat()
    }

    /// Writes a value in the file's indentation, with `margin` before each line but the first.
    fn format(&self, value: &Value, margin: &str) -> String {
        let mut lines = Vec::new();
        for line in format!("{value:#}").lines() {
            let content = line.trim_start();
            // serde_json indents by two spaces.
            let depth = (line.len() - content.len()) / 2;
            lines.push(self.indent.repeat(depth) + content);
        }
        lines.join(&format!("\n{margin}"))
    }
}

/// Returns the white space that starts the line of `offset`.
fn margin(text: &str, offset: usize) -> &str {
    let line = text[..offset].rsplit('\n').next().unwrap_or_default();
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Returns the text with spaces in place of comments and trailing commas, so that offsets hold for both texts.
pub fn as_plain_json(text: &str) -> String {
    let mut plain = text.as_bytes().to_vec();
    let mut offset = 0;
    // This is the offset of the last token, if that was a comma.
    let mut last_comma: Option<usize> = None;
    while offset < plain.len() {
        if let Some(length) = comment_length(text, offset) {
            plain[offset..offset + length].fill(b' ');
            offset += length;
            continue;
        }
        let byte = plain[offset];
        if matches!(byte, b'}' | b']')
            && let Some(comma) = last_comma
        {
            plain[comma] = b' ';
        }
        if byte == b',' {
            last_comma = Some(offset);
        } else if !byte.is_ascii_whitespace() {
            last_comma = None;
        }
        if byte == b'"' {
            offset = closing_quote(&plain, offset);
        }
        offset += 1;
    }
    String::from_utf8_lossy(&plain).into_owned()
}

/// Returns the length of the comment that starts at `offset`, if one does.
fn comment_length(text: &str, offset: usize) -> Option<usize> {
    match &text.as_bytes()[offset..] {
        [b'/', b'/', ..] => Some(text[offset..].find('\n').unwrap_or(text.len() - offset)),
        [b'/', b'*', ..] => text[offset + 2..].find("*/").map(|inner| inner + "/**/".len()),
        _ => None,
    }
}

/// Returns the offset of the quote that ends a string, or one past the text if the string never ends.
fn closing_quote(bytes: &[u8], opening_quote: usize) -> usize {
    let mut offset = opening_quote + 1;
    while offset < bytes.len() && bytes[offset] != b'"' {
        offset += if bytes[offset] == b'\\' { 2 } else { 1 };
    }
    offset
}
