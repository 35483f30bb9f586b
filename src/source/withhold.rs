//! Keeps what may be a secret out of a stored config.
//!
//! A value that is known to be a secret is never a literal. What remains is a URL's query, a header or
//! a bound value that is named like a credential, a part of an MCP server's command or address, and a comment that holds
//! one of these.

use std::collections::HashMap;
use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::address::{as_url, shown};
use crate::config::command_literals;
use crate::config::secret_literals::{self, Suspicion};

/// This stands in a stored config where something was withheld.
const MARK: &str = "[withheld]";

/// A value of a config that is neither a table nor an array.
struct Literal {
    /// The path of keys that leads to it.
    key: Vec<String>,
    span: Range<usize>,
    text: String,
    /// For an item of an array, this is the text of the item before it.
    previous: String,
}

/// New text for a part of a config.
struct Replacement {
    span: Range<usize>,
    text: String,
}

/// The present config has no fitting value for one that was withheld.
#[derive(Debug, PartialEq)]
pub struct MissingValue {
    /// The path of its keys, joined by dots.
    pub key: String,
}

/// Returns the config with a mark in place of each value and comment that may hold a secret.
pub fn withhold(config: &str) -> String {
    let literals = literals(config);
    let mut replacements = Vec::new();
    for literal in &literals {
        if let Some(placeholder) = literal.placeholder() {
            let text = toml::Value::from(placeholder).to_string();
            replacements.push(Replacement { span: literal.span.clone(), text });
        }
    }
    for span in comments(config, &literals) {
        if secret_literals::comment_may_hold_secret(&config[span.clone()]) {
            replacements.push(Replacement { span, text: format!("# {MARK}") });
        }
    }
    replace(config, replacements)
}

/// Returns the `stored` config with the values that were withheld taken from `current`, which may be broken elsewhere.
pub fn fill_in(stored: &str, current: &str) -> Result<String, MissingValue> {
    let current_literals = literals(current);
    let by_key: HashMap<_, _> = current_literals.iter().map(|literal| (&literal.key, literal)).collect();
    let mut replacements = Vec::new();
    for withheld in literals(stored).into_iter().filter(|literal| literal.text.ends_with(MARK)) {
        match by_key.get(&withheld.key) {
            Some(found) if found.fits(&withheld.text) && found.follows_same_flag(&withheld) => {
                replacements.push(Replacement { span: withheld.span, text: current[found.span.clone()].to_owned() });
            }
            _ => return Err(MissingValue { key: withheld.key.join(".") }),
        }
    }
    Ok(replace(stored, replacements))
}

impl Literal {
    /// Returns what is stored in place of this value, if it may be a secret.
    fn placeholder(&self) -> Option<String> {
        if let [.., table, name] = &*self.key
            && (table == "headers" || table == "bind")
            && secret_literals::judge(name, &self.text) >= Suspicion::Possible
        {
            return Some(MARK.into());
        }
        if self.is_secret_of_mcp_server() {
            return Some(self.mcp_placeholder());
        }
        self.url_placeholder()
    }

    fn is_secret_of_mcp_server(&self) -> bool {
        let key: Vec<_> = self.key.iter().map(String::as_str).collect();
        match key[..] {
            ["mcp", "url"] => as_url(&self.text).is_some_and(|url| command_literals::url_may_hold_key(&url)),
            ["mcp", "command", _] => command_literals::argument_may_hold_secret(&self.previous, &self.text),
            ["mcp", "env", name] => command_literals::variable_may_hold_secret(name, &self.text),
            _ => false,
        }
    }

    /// Keeps the origin of a URL or the name of a flag, so that the value of another is never taken for this one.
    fn mcp_placeholder(&self) -> String {
        if let Some(url) = as_url(&self.text) {
            return format!("{}/{MARK}", url.origin().ascii_serialization());
        }
        match command_literals::flag_of(&self.text) {
            Some(flag) => format!("{flag}={MARK}"),
            None => MARK.into(),
        }
    }

    /// An argument may have moved, and then another flag's value stands in its place.
    fn follows_same_flag(&self, stored: &Self) -> bool {
        let is_flag = stored.previous.starts_with('-') && !stored.previous.ends_with(MARK);
        !is_flag || self.previous == stored.previous
    }

    /// Returns whether this value may take the place of `placeholder` in a stored config.
    fn fits(&self, placeholder: &str) -> bool {
        // A URL whose name is suspect today may have been stored by a release that withheld only its query.
        self.placeholder().as_deref() == Some(placeholder) || self.url_placeholder().as_deref() == Some(placeholder)
    }

    /// Returns what is stored in place of this value, if it is a URL with a part that may be a secret.
    fn url_placeholder(&self) -> Option<String> {
        if self.text.contains(char::is_whitespace) {
            return None;
        }
        let url = as_url(&self.text)?;
        if secret_literals::url_may_hold_secret(&url) {
            return Some(format!("{}?{MARK}", shown(&url)));
        }
        None
    }
}

/// Returns the literals of a config, as far as it can be parsed.
fn literals(config: &str) -> Vec<Literal> {
    let (table, _errors) = DeTable::parse_recoverable(config);
    let mut found = Vec::new();
    for (name, value) in table.get_ref() {
        collect_literals(config, value, vec![name.get_ref().to_string()], "", &mut found);
    }
    found
}

fn collect_literals(
    config: &str,
    value: &Spanned<DeValue<'_>>,
    key: Vec<String>,
    previous: &str,
    found: &mut Vec<Literal>,
) {
    match value.get_ref() {
        DeValue::Table(table) => {
            for (name, inner) in table {
                collect_literals(config, inner, extended(&key, name.get_ref().to_string()), "", found);
            }
        }
        DeValue::Array(items) => {
            let mut previous = "";
            for (index, inner) in items.iter().enumerate() {
                collect_literals(config, inner, extended(&key, index.to_string()), previous, found);
                previous = inner.get_ref().as_str().unwrap_or_default();
            }
        }
        scalar => {
            let text = scalar.as_str().or(config.get(value.span())).unwrap_or_default().into();
            found.push(Literal { key, span: value.span(), text, previous: previous.into() });
        }
    }
}

fn extended(key: &[String], step: String) -> Vec<String> {
    [key, &[step]].concat()
}

/// Returns the span of each comment, from its `#` to the end of its line.
fn comments(config: &str, literals: &[Literal]) -> Vec<Range<usize>> {
    let mut comments: Vec<Range<usize>> = Vec::new();
    for (start, _) in config.match_indices('#') {
        let is_in_comment = comments.last().is_some_and(|comment| comment.contains(&start));
        if is_in_comment || literals.iter().any(|literal| literal.span.contains(&start)) {
            continue;
        }
        let end = config[start..].find(['\r', '\n']).map_or(config.len(), |length| start + length);
        // A quoted key may have a `#` too, and then its value follows on the line.
        let is_in_key = literals.iter().any(|literal| (start..end).contains(&literal.span.start));
        if !is_in_key {
            comments.push(start..end);
        }
    }
    comments
}

fn replace(config: &str, mut replacements: Vec<Replacement>) -> String {
    replacements.sort_unstable_by_key(|replacement| replacement.span.start);
    let mut config = config.to_owned();
    // Going backwards leaves the earlier spans where they are.
    for Replacement { span, text } in replacements.into_iter().rev() {
        config.replace_range(span, &text);
    }
    config
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_may_be_a_secret_is_withheld_and_comes_back_from_the_current_file() {
        for config in [
            "spec = 'https://a.test/spec.json?sig=hunter2'",
            "guides = ['docs', \"https://me:hunter2@a.test/llms.txt\"]",
            "[headers]\nX-Api-Key = '''hunter2''' # ours",
            "headers = { X-Who = 'Bearer hunter2', 'X#' = 'a' }",
            "tools.get.bind.access_token = 'hunter2'",
            "mcp.command = ['server', '--token', 'hunter2', '--api-key=hunter2', 'postgres://me:hunter2@db']",
            "[mcp.env]\nDB_PASS = 'hunter2'\nREGION = 'eu'",
            "mcp = { url = 'https://a.test/hunter2hunter2/mcp' }",
        ] {
            let stored = withhold(config);
            assert!(!stored.contains("hunter2"), "{stored}");
            assert_eq!(fill_in(&stored, &format!("{config}\n[broken")).as_deref(), Ok(config));
            assert!(fill_in(&stored, "").is_err());
        }
    }

    #[test]
    fn a_comment_that_holds_a_secret_is_withheld() {
        for comment in ["# token = \"hunter2\"", "# was https://a.test/?key=hunter2", "# password: hunter2hunter2"] {
            assert_eq!(withhold(&format!("a = '#1' {comment}\r\nb = 2")), "a = '#1' # [withheld]\r\nb = 2");
        }
    }

    #[test]
    fn references_and_plain_values_stay_as_written() {
        let config = "# auth = { token = { file = \"t\" } }\n# Keys: see the wiki\nbase_url = 'https://a.test'\n\
            [headers]\nX-Version = '2'\nX-Key = { env = 'KEY' }\n[bind]\napi_key = { claim = 'org' }\n";
        assert_eq!(withhold(config), config);
    }

    #[test]
    fn a_config_that_the_first_release_stored_is_filled_in() {
        for (stored, current) in [
            ("bind.author = \"[withheld]\"", "bind.author = 'ann'"),
            ("headers.X-Session = \"[withheld]\"", "headers.X-Session = '1'"),
            ("bind.sig = \"https://a.test/?[withheld]\"", "bind.sig = 'https://a.test/?v=1'"),
            ("bind.sig = 'plain'", "bind.sig = 'plain'"),
        ] {
            assert_eq!(fill_in(stored, current).as_deref(), Ok(current));
        }
    }

    #[test]
    fn the_value_of_one_flag_is_not_carried_over_to_another() {
        for (old, new) in [("'--token', 'a'", "'--password', 'b'"), ("'--token=a'", "'--password=b'")] {
            let stored = withhold(&format!("mcp.command = ['server', {old}]"));
            assert!(fill_in(&stored, &format!("mcp.command = ['server', {new}]")).is_err());
        }
    }

    #[test]
    fn a_query_is_not_carried_over_to_another_address() {
        let stored = withhold("base_url = 'https://old.test/?key=1'");
        assert_eq!(
            fill_in(&stored, "base_url = 'https://new.test/?key=2'"),
            Err(MissingValue { key: "base_url".into() })
        );
    }
}
