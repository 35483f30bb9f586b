//! Writes the pieces of a config as TOML text, with comments that a TOML serialiser would not write.

use std::fmt::Write;

use toml::Value;

use super::wording::one_line;
use crate::tool::Tool;
use crate::tool::policy::{ConcernKind, Evidence};

/// The keys and values of a TOML table, in the order in which they are written.
pub type KeyValues = Vec<(&'static str, Value)>;

/// What the names of one API's environment variables start with.
pub struct VariablePrefix(String);

impl VariablePrefix {
    pub fn of_api(name: &str) -> Self {
        let prefix = name.to_ascii_uppercase().replace(['-', '.'], "_");
        // No shell sets a variable that starts with a digit.
        if prefix.starts_with(|c: char| c.is_ascii_digit()) {
            return Self(format!("API_{prefix}"));
        }
        Self(prefix)
    }

    /// Returns the name of the API's variable for a flag, a header or the like, such as `ORDERS_API_KEY` for `--api-key`.
    pub fn name_for(&self, subject: &str) -> String {
        let upper_case = subject.to_ascii_uppercase();
        let parts = upper_case.split(|character: char| !character.is_ascii_alphanumeric());
        let ending = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_");
        let start = format!("{}_", self.0);
        if ending.starts_with(&start) { ending } else { start + &ending }
    }

    /// Returns a reference to the API's variable with this ending, such as `{ env = "ORDERS_TOKEN" }`.
    pub fn reference(&self, ending: &str) -> Value {
        variable_reference(&format!("{}_{ending}", self.0))
    }
}

/// Returns the value by which a config refers to an environment variable.
pub fn variable_reference(variable: &str) -> Value {
    Value::Table([("env".to_owned(), variable.into())].into_iter().collect())
}

/// Writes a tool's table, under a comment that says what the tool does. `settings` follow `enabled`.
pub fn write_tool(out: &mut String, tool: &Tool, is_enabled: bool, settings: &[(&'static str, Value)]) {
    let route = tool.route.to_string();
    let concern = match &tool.concern {
        Some(concern) if concern.kind == ConcernKind::Sensitive => {
            format!(", sensitive: {}", concern.evidence.subject())
        }
        Some(concern) if concern.kind == ConcernKind::ReturnsSecret => format!(", secret: {}", concern.evidence),
        Some(concern) if concern.evidence != Evidence::Method => format!(": {}", concern.evidence),
        _ => String::new(),
    };
    let summary = if tool.summary == route { String::new() } else { format!(": {}", tool.summary) };
    let comment = format!("{route} ({}{concern}){summary}", tool.risk.name());
    write_table(out, &comment, &format!("tools.{}", tool.name), &[("enabled", is_enabled.into())]);
    write_key_values(out, settings);
}

/// Writes a table under a comment. A table with no keys is left out.
pub fn write_table(out: &mut String, comment: &str, name: &str, key_values: &[(&str, Value)]) {
    if key_values.is_empty() {
        return;
    }
    out.push('\n');
    write_comment(out, comment);
    _ = writeln!(out, "[{name}]");
    write_key_values(out, key_values);
}

pub fn write_key_values(out: &mut String, key_values: &[(&str, Value)]) {
    for (key, value) in key_values {
        _ = writeln!(out, "{} = {value}", toml_edit::Key::new(*key));
    }
}

/// Writes a comment of one line, whatever `text` holds.
pub fn write_comment(out: &mut String, text: &str) {
    _ = writeln!(out, "# {}", one_line(text));
}
