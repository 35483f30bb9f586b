//! Takes the fields that config hides out of a reply, whether it is a result or an error.

use serde_json::value::RawValue;

use super::answer::{Answer, Content, Decoded};
use super::paths;
use crate::field_path;
use crate::json::{self, Tree};
use crate::text;
use crate::tool::failure::Failure;

const MAX_ERROR_BODY: usize = 4000;
const WITHHELD: &str = "[withheld: this is not valid JSON, and may hold a hidden field]";

/// A whole answer that holds no hidden field. Only this file can make one.
pub struct Sanitized(Answer);

impl Sanitized {
    pub fn into_answer(self) -> Answer {
        self.0
    }
}

pub fn sanitize(decoded: Decoded, hidden_paths: &[String]) -> Result<Sanitized, Failure> {
    match decoded {
        Decoded::Answer(mut answer) => {
            for block in &mut answer.blocks {
                remove_hidden(block, hidden_paths);
            }
            Ok(Sanitized(answer))
        }
        Decoded::Error { mut failure, body } => {
            if let Some(mut body) = body {
                remove_hidden(&mut body, hidden_paths);
                failure.body = RawValue::from_string(quote_error_body(body)).ok();
            }
            Err(failure)
        }
    }
}

/// Returns JSON that shows the start of an error's body.
fn quote_error_body(body: Content) -> String {
    match body {
        Content::Json(json) if json.len() <= MAX_ERROR_BODY => json,
        Content::Json(text) | Content::Text(text) => json::quote(&text::shorten(&text, MAX_ERROR_BODY)),
        Content::Bytes { media_type, bytes } => json::quote(&format!("{} bytes of {media_type}", bytes.len())),
    }
}

fn remove_hidden(block: &mut Content, hidden_paths: &[String]) {
    if hidden_paths.is_empty() {
        return;
    }
    let remover = Remover::new(hidden_paths);
    match block {
        Content::Json(json) => {
            if let Some(cleaned) = remover.clean_json(json) {
                *json = cleaned;
            }
        }
        Content::Text(text) => *block = remover.clean_text(text),
        Content::Bytes { .. } => {}
    }
}

struct Remover<'a> {
    paths: Vec<&'a str>,
    /// Each is the last key of a path with its closing quote, which is how it shows in JSON that cannot be parsed.
    quoted_keys: Vec<String>,
}

impl<'a> Remover<'a> {
    fn new(hidden_paths: &'a [String]) -> Self {
        let last_keys = hidden_paths.iter().map(|path| field_path::last_step(path));
        Self {
            paths: hidden_paths.iter().map(String::as_str).collect(),
            quoted_keys: last_keys.map(|key| format!("{key}\"")).collect(),
        }
    }

    /// Returns `None` unless the text is a JSON object or array.
    fn clean_json(&self, text: &str) -> Option<String> {
        let tree = Tree::parse(json::compact(text).ok()?, json::MAX_DEPTH).ok()?;
        if !tree.root().is_container() {
            return None;
        }
        let mut cleaned = String::new();
        paths::remove(tree.root(), &self.paths, &mut cleaned);
        Some(cleaned)
    }

    fn clean_text(&self, text: &str) -> Content {
        if let Some(json) = self.clean_json(text) {
            return Content::Json(json);
        }
        let first_line = text.lines().next().unwrap_or_default();
        let is_one_broken_value = text.trim_start().starts_with(['{', '[']) && self.clean_json(first_line).is_none();
        if is_one_broken_value {
            return Content::Text(self.clean_line(text));
        }
        // Logs, exports and event streams come as a JSON value on each line.
        let lines: Vec<_> = text.split('\n').map(|line| self.clean_line(line)).collect();
        Content::Text(lines.join("\n"))
    }

    fn clean_line(&self, line: &str) -> String {
        let label = if line.starts_with("data:") { "data:" } else { "" };
        if let Some(json) = self.clean_json(&line[label.len()..]) {
            return format!("{label}{json}");
        }
        // What is nearly JSON, such as Python's with `NaN`, cannot be cleaned, and so is not shown.
        if self.quoted_keys.iter().any(|key| line.contains(key)) {
            return WITHHELD.into();
        }
        line.into()
    }
}
