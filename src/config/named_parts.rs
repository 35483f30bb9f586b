//! Finds the named values within one argument or variable of a command, which may be JSON or a connection string.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// JSON within a string of JSON is read to this depth.
const MAX_NESTING: usize = 3;
/// Where spaces end a value, this is what remains of `Bearer abc`.
const SCHEMES: [&str; 3] = ["basic", "bearer", "token"];

/// A member of a JSON object, or a pair such as `Password=abc`.
pub struct NamedPart {
    pub name: String,
    pub value: String,
}

/// Returns the parts of `text`, and those within them.
pub fn named_parts(text: &str) -> Vec<NamedPart> {
    let mut parts = Vec::new();
    add_parts(text, 0, &mut parts);
    parts
}

fn add_parts(text: &str, nesting: usize, parts: &mut Vec<NamedPart>) {
    if nesting > MAX_NESTING {
        return;
    }
    // JSON may follow a flag, or stand within a line for a shell.
    let json_text = &text[text.find(['{', '[']).unwrap_or(text.len())..];
    let mut values = serde_json::Deserializer::from_str(json_text).into_iter::<Value>();
    let Some(Ok(json)) = values.next() else {
        add_pairs(text, parts);
        return;
    };
    add_members("", &json, nesting, parts);
    if values.byte_offset() < text.trim().len() {
        add_pairs(text, parts);
    }
}

fn add_members(name: &str, json: &Value, nesting: usize, parts: &mut Vec<NamedPart>) {
    match json {
        Value::Object(members) => {
            for (key, member) in members {
                add_members(key, member, nesting, parts);
            }
        }
        Value::Array(items) => {
            for item in items {
                add_members(name, item, nesting, parts);
            }
        }
        Value::String(text) => {
            parts.push(NamedPart { name: name.into(), value: text.clone() });
            add_parts(text, nesting + 1, parts);
        }
        Value::Number(number) => parts.push(NamedPart { name: name.into(), value: number.to_string() }),
        Value::Bool(_) | Value::Null => {}
    }
}

/// Adds the pairs of `a=1;b=2`, whose values may have spaces, or else those of `a=1 b=2`.
fn add_pairs(text: &str, parts: &mut Vec<NamedPart>) {
    static UP_TO_SEMICOLON: LazyLock<Regex> = LazyLock::new(|| pair_pattern(r"[^;\r\n=][^;\r\n]*"));
    static UP_TO_SPACE: LazyLock<Regex> = LazyLock::new(|| pair_pattern(r"[^\s=]\S*"));

    let pattern = if text.contains(';') { &UP_TO_SEMICOLON } else { &UP_TO_SPACE };
    for pair in pattern.captures_iter(text) {
        let (_, [name, value]) = pair.extract();
        let value = value.trim();
        if !SCHEMES.iter().any(|scheme| scheme.eq_ignore_ascii_case(value)) {
            parts.push(NamedPart { name: name.into(), value: value.into() });
        }
    }
}

/// Returns the pattern of a name and its value, which is in quotes, in braces, or else matches `bare_value`.
fn pair_pattern(bare_value: &str) -> Regex {
    let pattern = format!(r#"([A-Za-z0-9_.-]+) *= *(?:"([^"]*)"|'([^']*)'|\{{([^}}]*)\}}|({bare_value}))"#);
    Regex::new(&pattern).expect("the pattern is a constant")
}
