//! A TOML file: read into a type with every mistake reported, and kept to say where a key stands.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::diagnostic::{Code, Diagnostic, Place};

const MAX_FINDINGS: usize = 100;

#[derive(Debug, Default)]
pub struct Source {
    name: String,
    text: String,
    /// Where each key stands, by its path. Built for the first finding.
    offsets: OnceLock<HashMap<Vec<String>, usize>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), offsets: OnceLock::new() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Reads the file as a `T`. Serde stops at the first mistake, so each one is reported and taken
    /// out until the rest reads. That rest is good for finding more mistakes, never for serving.
    pub fn read<T: DeserializeOwned>(&self, findings: &mut Vec<Diagnostic>) -> Option<T> {
        let mut table = match DeTable::parse(&self.text) {
            Ok(table) => table,
            Err(error) => {
                findings.push(self.finding(
                    Code::ConfigSyntax,
                    error.message(),
                    error.span().unwrap_or_default().start,
                ));
                return None;
            }
        };
        let mut taken_from = Vec::new();
        for _ in 0..MAX_FINDINGS {
            let error = match T::deserialize(toml::de::Deserializer::from(table.clone())) {
                Ok(settings) => return Some(settings),
                Err(error) => error,
            };
            let (message, span) = (error.message(), error.span().unwrap_or_default());
            let mut quoted = message.split('`').skip(1).step_by(2);
            let unknown_key = message.starts_with("unknown field").then(|| quoted.next()).flatten();
            let taken = take(table.get_mut(), &span, unknown_key, &mut taken_from);
            let offset = taken.as_ref().map_or(span.start, |(_, offset)| *offset);
            let path = taken.as_ref().map_or("", |(path, _)| path);
            if let Some(key) = unknown_key {
                let known: Vec<_> = quoted.collect();
                let finding = self.finding(Code::UnknownKey, &format!("unknown key `{path}`"), offset);
                findings.push(finding.remedy(format!("the keys here are: {}", known.join(", "))).suggest(key, known));
            } else if !(message.starts_with("missing field") && taken_from.contains(&span)) {
                let message = &message.replace("expected a duration", r#"expected a duration such as "30s" or "5m""#);
                let message = &message
                    .replace("expected usize", "expected a whole number")
                    .replace("expected u32", "expected a whole number");
                let finding = self.finding(Code::BadValue, &format!("`{path}`: {message}"), offset);
                findings.push(match message.starts_with("unknown variant").then(|| quoted.next()).flatten() {
                    Some(given) => finding.suggest(given, quoted),
                    None => finding,
                });
            }
            taken?;
        }
        None
    }

    /// Places a finding at the key with this path, if there is a file at all.
    pub fn locate(&self, finding: Diagnostic, path: &[&str]) -> Diagnostic {
        if self.name.is_empty() || finding.place.is_some() { finding } else { finding.at(self.place(path)) }
    }

    /// Where the key at `path` stands, or else the nearest table above it. An array's items are numbered.
    fn place(&self, path: &[&str]) -> Place {
        let offsets = self.offsets.get_or_init(|| {
            let mut offsets = HashMap::new();
            index(&DeValue::Table(DeTable::parse_recoverable(&self.text).0.into_inner()), &[], &mut offsets);
            offsets
        });
        let path: Vec<_> = path.iter().map(ToString::to_string).collect();
        let offset = (1..=path.len()).rev().find_map(|length| offsets.get(&path[..length]).copied());
        offset.map_or_else(|| Place::file(&self.name), |offset| self.masked_place(offset).0)
    }

    fn finding(&self, code: Code, message: &str, offset: usize) -> Diagnostic {
        let (place, may_hold_secret) = self.masked_place(offset);
        static QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"string ".*", expected"#));
        let message = if may_hold_secret { QUOTED.replace(message, "a string, expected") } else { message.into() };
        code.says(message).at(place)
    }

    /// Findings go to logs, and a line that is wrong may be wrong because it holds a secret.
    fn masked_place(&self, offset: usize) -> (Place, bool) {
        static SECRET: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"(?i)auth|token|secret|passw|key|header|store|redis|bearer|://[^/]*@|\?[a-z_]+=")
        });
        static VALUE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r#"([A-Za-z0-9_"'-]*)(\s*[=:]\s*)('''.*|""".*|"(?:\\.|[^"\\])*"?|'[^']*'?|[^\s{\[][^,}]*)"#)
        });
        const HARMLESS: [&str; 7] = ["env", "file", "type", "in", "name", "id", "enabled"];

        let mut place = Place::at_offset(&self.name, &self.text, offset);
        let lines_so_far = self.text[..self.text.floor_char_boundary(offset)].lines();
        let section = lines_so_far.rev().find(|line| line.trim_start().starts_with('[')).unwrap_or_default();
        let may_hold_secret =
            SECRET.is_match(&place.source) || (SECRET.is_match(section) && !section.contains("tools."));
        if may_hold_secret && !place.source.trim_start().starts_with('[') {
            let masked =
                VALUE.replace_all(&place.source, |found: &regex::Captures<'_>| match HARMLESS.contains(&&found[1]) {
                    true => found[0].to_owned(),
                    false => format!("{}{}…", &found[1], &found[2]),
                });
            place.source = if VALUE.is_match(&place.source) { masked.into_owned() } else { String::new() };
        }
        (place, may_hold_secret)
    }
}

fn index(value: &DeValue<'_>, path: &[String], offsets: &mut HashMap<Vec<String>, usize>) {
    let members = value.as_table().into_iter().flatten().map(|(key, inner)| (key.get_ref().to_string(), inner));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(n, inner)| (n.to_string(), inner));
    for (step, inner) in members.chain(items) {
        let path = [path, &[step]].concat();
        index(inner.get_ref(), &path, offsets);
        offsets.insert(path, inner.span().start);
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

/// Removes the entry that an error points at. Returns its dotted path and offset, and notes the
/// tables that lost an entry. A tagged table reports an unknown key at the table, hence `unknown_key`.
fn take(
    table: &mut DeTable<'_>,
    span: &Range<usize>,
    unknown_key: Option<&str>,
    taken_from: &mut Vec<Range<usize>>,
) -> Option<(String, usize)> {
    let mut culprit = None;
    for (key, value) in table.iter_mut() {
        if let Some((path, offset)) = take_below(value, span, unknown_key, taken_from) {
            return Some((format!("{}.{path}", key.get_ref()), offset));
        }
        let is_item = value.get_ref().as_array().is_some_and(|items| items.iter().any(|item| item.span() == *span));
        if key.span() == *span || value.span() == *span || is_item {
            culprit = Some(key.clone());
            break;
        }
    }
    let key = culprit?;
    table.remove(&key);
    Some((key.get_ref().to_string(), span.start))
}

fn take_below(
    value: &mut Spanned<DeValue<'_>>,
    span: &Range<usize>,
    unknown_key: Option<&str>,
    taken_from: &mut Vec<Range<usize>>,
) -> Option<(String, usize)> {
    let own_span = value.span();
    let taken = match value.get_mut() {
        DeValue::Table(table) => {
            let named = unknown_key.filter(|_| own_span == *span).and_then(|key| table.get_key_value(key));
            let span = named.map_or_else(|| span.clone(), |(key, _)| key.span());
            take(table, &span, unknown_key, taken_from)
        }
        DeValue::Array(items) => items.iter_mut().find_map(|item| take_below(item, span, unknown_key, taken_from)),
        _ => None,
    }?;
    taken_from.push(own_span);
    Some(taken)
}
