//! A TOML file, which is read into a type with every mistake reported, and kept to say where a key stands.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::{Captures, Regex};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::secret_literals;
use super::toml_error::{self, Mistake};
use crate::diagnostic::{Code, Diagnostic, Place};

const MAX_FINDINGS: usize = 100;

/// The text of one config file. The default stands for a config that has no file.
#[derive(Default)]
pub struct Source {
    name: String,
    text: String,
    /// The offset of each key's value, by the path of the key. It is built when the first finding needs it.
    offsets: OnceLock<HashMap<Vec<String>, usize>>,
}

/// Finds the entry that an error points at, and removes it from the parsed file.
struct Removal<'a> {
    /// The span that the error gives.
    span: Range<usize>,
    /// The key that the error calls unknown. A tagged table reports such a key with the span of the whole table.
    unknown_key: Option<&'a str>,
    /// The spans of the tables and arrays that have lost an entry, in this removal or an earlier one.
    shortened: &'a mut Vec<Range<usize>>,
}

/// An entry that was removed because it has a mistake.
struct RemovedEntry {
    /// The keys that lead to the entry, joined by dots.
    path: String,
    offset: usize,
}

impl Source {
    /// Wraps the text of a file. `name` is what findings call the file.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), offsets: OnceLock::new() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Reads the file as a `T`, and adds each mistake to `findings`.
    ///
    /// Serde stops at the first mistake, so each one is reported and removed until the rest can be read. That rest is
    /// good for finding more mistakes, and never for serving.
    pub fn read<T: DeserializeOwned>(&self, findings: &mut Vec<Diagnostic>) -> Option<T> {
        let mut table = match DeTable::parse(&self.text) {
            Ok(table) => table,
            Err(error) => {
                let offset = error.span().unwrap_or_default().start;
                findings.push(self.finding(Code::ConfigSyntax, error.message(), offset));
                return None;
            }
        };
        let mut shortened = Vec::new();
        for _ in 0..MAX_FINDINGS {
            let error = match T::deserialize(toml::de::Deserializer::from(table.clone())) {
                Ok(settings) => return Some(settings),
                Err(error) => error,
            };
            let span = error.span().unwrap_or_default();
            let mistake = toml_error::classify(&error);
            let unknown_key = match mistake {
                Mistake::UnknownKey { key, .. } => Some(key),
                _ => None,
            };
            let mut removal = Removal { span: span.clone(), unknown_key, shortened: &mut shortened };
            let removed = removal.remove_from_table(table.get_mut());

            // A key that is missing because an earlier round removed it has been reported already.
            let is_reported = mistake == Mistake::MissingKey && shortened.contains(&span);
            if !is_reported {
                findings.push(match &removed {
                    Some(entry) => self.explain(&error, mistake, &entry.path, entry.offset),
                    None => self.explain(&error, mistake, "", span.start),
                });
            }
            if removed.is_none() {
                break;
            }
        }
        None
    }

    /// Places a finding at the key with this path, unless it has a place already or there is no file.
    pub fn locate(&self, finding: Diagnostic, path: &[&str]) -> Diagnostic {
        if self.name.is_empty() || finding.place.is_some() {
            return finding;
        }
        finding.at(self.place_of_key(path)).with_key(path)
    }

    /// Returns whether the file has the key with this path, even if its value was dropped for a mistake.
    pub fn has_key(&self, path: &[&str]) -> bool {
        let path: Vec<_> = path.iter().map(ToString::to_string).collect();
        self.offsets().contains_key(&path)
    }

    /// Returns the finding for a mistake in the entry at `path`.
    fn explain(&self, error: &toml::de::Error, mistake: Mistake<'_>, path: &str, offset: usize) -> Diagnostic {
        if let Mistake::UnknownKey { key, known } = mistake {
            let finding = self.finding(Code::UnknownKey, &format!("unknown key `{path}`"), offset);
            return finding.remedy(format!("the keys here are: {}", known.join(", "))).suggest(key, known);
        }
        let finding = self.finding(Code::BadValue, &format!("`{path}`: {}", toml_error::describe(error)), offset);
        match mistake {
            Mistake::UnknownVariant { given, known } => finding.suggest(given, known),
            _ => finding,
        }
    }

    /// Returns where the key at `path` stands, or else the nearest table above it. An array's items are numbered.
    fn place_of_key(&self, path: &[&str]) -> Place {
        let offsets = self.offsets();
        let mut path: Vec<_> = path.iter().map(ToString::to_string).collect();
        while !path.is_empty() {
            if let Some(&offset) = offsets.get(&path) {
                return self.place_at(offset);
            }
            path.pop();
        }
        Place::file(&self.name)
    }

    fn offsets(&self) -> &HashMap<Vec<String>, usize> {
        self.offsets.get_or_init(|| {
            let root = DeValue::Table(DeTable::parse_recoverable(&self.text).0.into_inner());
            let mut offsets = HashMap::new();
            collect_offsets(&root, &[], &mut offsets);
            offsets
        })
    }

    /// Returns a finding at `offset`, whose message and source line show no secret.
    fn finding(&self, code: Code, message: &str, offset: usize) -> Diagnostic {
        let place = self.place_at(offset);
        if self.may_hold_secret(offset) || self.may_be_secret_throughout(offset) {
            return code.says(toml_error::without_quoted_string(message)).at(place);
        }
        code.says(message).at(place)
    }

    /// Returns the line at `offset`, with its values masked if one may be a secret. Findings go to logs, and a line
    /// may be wrong just because it holds a secret.
    fn place_at(&self, offset: usize) -> Place {
        let mut place = Place::at_offset(&self.name, &self.text, offset);
        if is_table_header(&place.source) {
            return place;
        }
        if self.may_be_secret_throughout(offset) {
            place.source = key_alone(&place.source);
        } else if self.may_hold_secret(offset) {
            place.source = mask_values(&place.source);
        }
        place
    }

    /// Returns whether the line at `offset` is a part of the sealing keys, or of an MCP server's command, variables or
    /// address. Any word of those may be a secret. The text need not be valid TOML.
    fn may_be_secret_throughout(&self, offset: usize) -> bool {
        static STRING_OR_COMMENT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#""(?:\\.|[^"\\])*"|'[^']*'|#.*"#).expect("the pattern is a constant"));

        let offset = self.text.floor_char_boundary(offset);
        let line_end = self.text[offset..].find('\n').map_or(self.text.len(), |length| offset + length);
        let mut is_in_table = false;
        let mut open_brackets = 0_usize;
        let mut is_secret = false;
        for line in self.text[..line_end].lines() {
            let first_key = first_key(line);
            if open_brackets == 0 && is_table_header(line) {
                is_in_table = first_key == "mcp";
            }
            // Those who copy from a client's config may put these keys anywhere.
            let starts_value = ["mcp", "command", "args", "env", "sealing_keys"].contains(&first_key);
            let is_plain_setting = ["sessions", "max_sessions", "idle_timeout", "resources"].contains(&first_key);
            is_secret = open_brackets > 0 || starts_value || (is_in_table && !is_plain_setting);
            if is_secret {
                let bare = STRING_OR_COMMENT.replace_all(line, "");
                open_brackets += bare.matches(['[', '{']).count();
                open_brackets = open_brackets.saturating_sub(bare.matches([']', '}']).count());
            }
        }
        is_secret
    }

    /// Returns whether the line at `offset`, or the table that it belongs to, may hold a secret.
    fn may_hold_secret(&self, offset: usize) -> bool {
        let line = Place::at_offset(&self.name, &self.text, offset).source;
        if secret_literals::line_may_hold_secret(&line) {
            return true;
        }
        let text_before = &self.text[..self.text.floor_char_boundary(offset)];
        let header = text_before.lines().rfind(|line| is_table_header(line)).unwrap_or_default();
        // The name of a tool, such as `list_keys`, says nothing about the values in its table.
        secret_literals::line_may_hold_secret(header) && !header.contains("tools.")
    }
}

/// The text is left out, because a secret may have been pasted into it.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("name", &self.name).finish_non_exhaustive()
    }
}

impl Removal<'_> {
    /// Removes the entry from `table`, or from a table below it.
    fn remove_from_table(&mut self, table: &mut DeTable<'_>) -> Option<RemovedEntry> {
        let mut wrong_key = None;
        for (key, value) in table.iter_mut() {
            if let Some(entry) = self.remove_from_value(value) {
                return Some(RemovedEntry { path: format!("{}.{}", key.get_ref(), entry.path), ..entry });
            }
            let has_wrong_item = match value.get_ref() {
                DeValue::Array(items) => items.iter().any(|item| item.span() == self.span),
                _ => false,
            };
            if key.span() == self.span || value.span() == self.span || has_wrong_item {
                wrong_key = Some(key.clone());
                break;
            }
        }
        let key = wrong_key?;
        table.remove(&key);
        Some(RemovedEntry { path: key.get_ref().to_string(), offset: self.span.start })
    }

    /// Removes the entry from a table within `value`.
    fn remove_from_value(&mut self, value: &mut Spanned<DeValue<'_>>) -> Option<RemovedEntry> {
        let value_span = value.span();
        let removed = match value.get_mut() {
            DeValue::Table(table) => {
                if value_span == self.span
                    && let Some(unknown_key) = self.unknown_key
                    && let Some((key, _)) = table.get_key_value(unknown_key)
                {
                    self.span = key.span();
                }
                self.remove_from_table(table)?
            }
            DeValue::Array(items) => items.iter_mut().find_map(|item| self.remove_from_value(item))?,
            _ => return None,
        };
        self.shortened.push(value_span);
        Some(removed)
    }
}

/// Records the offset of everything below `value`, which stands at `path`.
fn collect_offsets(value: &DeValue<'_>, path: &[String], offsets: &mut HashMap<Vec<String>, usize>) {
    let children: Vec<_> = match value {
        DeValue::Table(table) => table.iter().map(|(key, child)| (key.get_ref().to_string(), child)).collect(),
        DeValue::Array(items) => items.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect(),
        _ => return,
    };
    for (step, child) in children {
        let child_path = [path, &[step]].concat();
        collect_offsets(child.get_ref(), &child_path, offsets);
        offsets.insert(child_path, child.span().start);
    }
}

fn is_table_header(line: &str) -> bool {
    line.trim_start().starts_with('[')
}

/// Returns the first part of the key or the table header that a line starts with.
fn first_key(line: &str) -> &str {
    let start = line.trim_start_matches([' ', '\t', '[', '"', '\'']);
    start.split(|character: char| !character.is_ascii_alphanumeric() && character != '_').next().unwrap_or_default()
}

/// Returns a line with `…` in place of all that follows its key. A line that starts with no key is dropped whole.
fn key_alone(line: &str) -> String {
    let is_bare = |key: &str| key.chars().all(|c| c.is_ascii_alphanumeric() || "_-. \t".contains(c));
    match line.split_once('=') {
        Some((key, _)) if is_bare(key) => format!("{key}= …"),
        _ => String::new(),
    }
}

/// Replaces the values in a line by `…`. A line in which no value can be told apart is dropped whole.
fn mask_values(line: &str) -> String {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"([A-Za-z0-9_"'-]*)(\s*[=:]\s*)('''.*|""".*|"(?:\\.|[^"\\])*"?|'[^']*'?|[^\s{\[][^,}]*)"#;
        Regex::new(pattern).expect("the pattern is a constant")
    });

    if !ASSIGNMENT.is_match(line) {
        return String::new();
    }
    ASSIGNMENT.replace_all(line, mask_assignment).into_owned()
}

fn mask_assignment(assignment: &Captures<'_>) -> String {
    const HARMLESS_KEYS: [&str; 7] = ["env", "file", "type", "in", "name", "id", "enabled"];

    let key = &assignment[1];
    let separator = &assignment[2];
    if HARMLESS_KEYS.contains(&key) { assignment[0].to_owned() } else { format!("{key}{separator}…") }
}
