//! Adds a member to JSON that may have comments and trailing commas, and keeps every other byte.

use serde_json::{Value, json};

use super::clients::NAME_TAKEN;
use crate::json::{MAX_DEPTH, Node, Tree};

/// `text`, with `entry` at `section.name`.
pub fn with_entry(text: &str, section: &str, name: &str, entry: &Value, may_replace: bool) -> Result<String, String> {
    let plain = as_plain_json(text);
    if plain.trim().is_empty() {
        let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        return Ok(format!("{text}{line_end}{:#}\n", json!({section: {name: entry}})));
    }
    let mut tree = Tree::parse(&*plain, MAX_DEPTH).map_err(|error| format!("it is not valid JSON: {error}"))?;
    tree.keep_last_of_repeated_keys();
    let root = Some(tree.root()).filter(|root| root.is_object()).ok_or("it is not a JSON object")?;
    let first_key = root.entries().next().map(|(key, _)| margin(text, key.range().start));
    let editor = Editor { text, step: first_key.filter(|step| !step.is_empty()).unwrap_or("  ") };
    let Some(servers) = root.get(section) else { return Ok(editor.inserting(root, section, &json!({name: entry}))) };
    match servers.get(name) {
        _ if !servers.is_object() => Err(format!("its `{section}` is not an object")),
        None => Ok(editor.inserting(servers, name, entry)),
        Some(old) if old.to_value() == *entry => Ok(text.into()),
        Some(old) if may_replace => {
            let (start, end) = (old.range().start, old.range().end);
            Ok([&text[..start], &editor.indented(entry, margin(text, start)), &text[end..]].concat())
        }
        Some(_) => Err(NAME_TAKEN.into()),
    }
}

struct Editor<'a> {
    text: &'a str,
    /// One level of the file's indentation.
    step: &'a str,
}

impl Editor<'_> {
    /// The member goes first, where no comma has to be put after another's value or comment.
    fn inserting(&self, object: Node<'_>, key: &str, value: &Value) -> String {
        let (before, after) = self.text.split_at(object.range().start + 1);
        let outer = margin(self.text, object.range().start);
        let inner = format!("{outer}{}", self.step);
        let end = match object.entries().next() {
            Some(_) => ",".into(),
            None if after.starts_with('}') => format!("\n{outer}"),
            None => String::new(),
        };
        format!("{before}\n{inner}{}: {}{end}{after}", json!(key), self.indented(value, &inner))
    }

    fn indented(&self, value: &Value, margin: &str) -> String {
        let line = |line: &str| self.step.repeat((line.len() - line.trim_start().len()) / 2) + line.trim_start();
        format!("{value:#}").lines().map(line).collect::<Vec<_>>().join(&format!("\n{margin}"))
    }
}

/// The white space that starts the line of `offset`.
fn margin(text: &str, offset: usize) -> &str {
    let line = text[..offset].rsplit('\n').next().unwrap_or_default();
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// With spaces in place of comments and trailing commas, so that offsets hold for both texts.
fn as_plain_json(text: &str) -> String {
    let (mut plain, mut at, mut last_comma) = (text.as_bytes().to_vec(), 0, None::<usize>);
    while at < plain.len() {
        let comment = match &plain[at..] {
            [b'/', b'/', ..] => Some(text[at..].find('\n').unwrap_or(text.len() - at)),
            [b'/', b'*', ..] => text[at + 2..].find("*/").map(|length| length + 4),
            _ => None,
        };
        if let Some(length) = comment {
            plain[at..at + length].fill(b' ');
            at += length;
            continue;
        }
        match (plain[at], last_comma) {
            (b'}' | b']', Some(comma)) => plain[comma] = b' ',
            (b'"', _) => {
                at += 1;
                while let Some(&byte) = plain.get(at).filter(|byte| **byte != b'"') {
                    at += if byte == b'\\' { 2 } else { 1 };
                }
            }
            _ => {}
        }
        if let Some(byte) = plain.get(at).filter(|byte| !byte.is_ascii_whitespace()) {
            last_comma = (*byte == b',').then_some(at);
        }
        at += 1;
    }
    String::from_utf8_lossy(&plain).into_owned()
}
