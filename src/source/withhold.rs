//! Keeps what may be a secret out of a stored config.
//!
//! A value that is known to be a secret is never a literal. What remains is a URL's query, a header or
//! a bound value that is named like a credential, and a comment that holds one of these.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::confine::as_url;
use super::remote;

const MARK: &str = "[withheld]";
const SECRET_WORD: &str = "auth|token|secret|passw|key|cookie|session|signature|credential";

/// A value that is neither a table nor an array.
struct Literal {
    key: Vec<String>,
    span: Range<usize>,
    text: String,
}

pub fn withhold(config: &str) -> String {
    static TELLTALE: LazyLock<Regex> = LazyLock::new(|| {
        let assigned = format!(r#"({SECRET_WORD})[\w-]*["']?\s*(=\s*["']?|:\s*["']?\S{{11}})[^\s{{\["']"#);
        pattern(&format!(r"(?i){assigned}|(bearer|basic) \S{{12}}|://\S*[?@]\S"))
    });
    let literals = literals(config);
    let mut changes: Vec<_> = literals
        .iter()
        .filter_map(|literal| Some((literal.span.clone(), toml::Value::from(literal.stand_in()?).to_string())))
        .collect();
    let mut line_end = 0;
    for (start, _) in config.match_indices('#') {
        if start >= line_end && !literals.iter().any(|literal| literal.span.contains(&start)) {
            line_end = config[start..].find(['\r', '\n']).map_or(config.len(), |length| start + length);
            // A quoted key may have a `#` too, and its value follows on the line.
            let is_comment = !literals.iter().any(|literal| (start..line_end).contains(&literal.span.start));
            if !is_comment {
                line_end = start;
            } else if TELLTALE.is_match(&config[start..line_end]) {
                changes.push((start..line_end, format!("# {MARK}")));
            }
        }
    }
    replace(config, changes)
}

/// Takes the values that were withheld from `current`, which may be broken elsewhere.
/// The error is a key that `current` no longer has a fitting value for.
pub fn fill_in(stored: &str, current: &str) -> Result<String, String> {
    let present = literals(current);
    let present: HashMap<_, _> = present.iter().map(|literal| (&literal.key, literal)).collect();
    let value = |gap: Literal| {
        let found = present.get(&gap.key).filter(|found| found.stand_in().as_ref() == Some(&gap.text));
        found.map(|found| (gap.span, current[found.span.clone()].to_owned())).ok_or(gap.key.join("."))
    };
    let gaps = literals(stored).into_iter().filter(|literal| literal.text.ends_with(MARK));
    Ok(replace(stored, gaps.map(value).collect::<Result<_, _>>()?))
}

impl Literal {
    fn stand_in(&self) -> Option<String> {
        static NAMED: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("(?i){SECRET_WORD}")));
        static SCHEME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^(bearer|basic|token) \S+$"));
        let is_sent = matches!(&*self.key, [.., table, _] if table == "headers" || table == "bind");
        if is_sent && (self.key.last().is_some_and(|name| NAMED.is_match(name)) || SCHEME.is_match(&self.text)) {
            return Some(MARK.into());
        }
        let url = as_url(&self.text).filter(|_| !self.text.contains(char::is_whitespace))?;
        let has_private_part = url.query().is_some() || url.password().is_some() || !url.username().is_empty();
        has_private_part.then(|| format!("{}?{MARK}", remote::shown(&url)))
    }
}

fn literals(config: &str) -> Vec<Literal> {
    fn collect(value: &Spanned<DeValue<'_>>, key: Vec<String>, config: &str, found: &mut Vec<Literal>) {
        let mut below = |step: String, inner| collect(inner, [&key[..], &[step]].concat(), config, found);
        match value.get_ref() {
            DeValue::Table(table) => table.iter().for_each(|(name, inner)| below(name.get_ref().to_string(), inner)),
            DeValue::Array(items) => items.iter().enumerate().for_each(|(n, inner)| below(n.to_string(), inner)),
            scalar => {
                let text = scalar.as_str().or(config.get(value.span())).unwrap_or_default().into();
                found.push(Literal { key, span: value.span(), text });
            }
        }
    }
    let mut found = Vec::new();
    for (name, value) in DeTable::parse_recoverable(config).0.get_ref() {
        collect(value, vec![name.get_ref().to_string()], config, &mut found);
    }
    found
}

fn replace(text: &str, mut changes: Vec<(Range<usize>, String)>) -> String {
    changes.sort_unstable_by_key(|(span, _)| span.start);
    let mut text = text.to_owned();
    changes.into_iter().rev().for_each(|(span, new)| text.replace_range(span, &new));
    text
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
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
    fn a_query_is_not_carried_over_to_another_address() {
        let stored = withhold("base_url = 'https://old.test/?key=1'");
        assert_eq!(fill_in(&stored, "base_url = 'https://new.test/?key=2'"), Err("base_url".into()));
    }
}
