//! Values that live outside the config, in a variable or a file, and how they are looked up.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use bytes::Bytes;
use secrecy::SecretString;
use serde::{Deserialize, Deserializer, Serialize, de};
use toml::de::{DeTable, DeValue};

use super::Source;
use crate::diagnostic::{Code, Diagnostic};
use crate::text;

/// A literal, `{ env = "NAME" }` or `{ file = "path" }`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Setting {
    Literal(String),
    Env { env: String },
    File { file: PathBuf },
}

/// A [`Setting`] that must not be a literal.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Secret(pub Setting);

impl<'de> Deserialize<'de> for Setting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_toml(&toml::Value::deserialize(deserializer)?)
            .ok_or_else(|| de::Error::custom(r#"expected a value, { env = "NAME" } or { file = "path" }"#))
    }
}

impl Setting {
    pub(super) fn from_toml(value: &toml::Value) -> Option<Self> {
        match value {
            toml::Value::String(text) => Some(Self::Literal(text.clone())),
            toml::Value::Integer(number) => Some(Self::Literal(number.to_string())),
            toml::Value::Float(number) => Some(Self::Literal(format!("{number:?}"))),
            toml::Value::Boolean(flag) => Some(Self::Literal(flag.to_string())),
            toml::Value::Datetime(date) => Some(Self::Literal(date.to_string())),
            toml::Value::Table(table) if table.len() == 1 => {
                let text = |key| table.get(key).and_then(toml::Value::as_str);
                let variable = text("env").map(|env| Self::Env { env: env.into() });
                variable.or_else(|| text("file").map(|file| Self::File { file: file.into() }))
            }
            _ => None,
        }
    }

    pub fn as_literal(&self) -> Option<&str> {
        if let Self::Literal(text) = self { Some(text) } else { None }
    }

    pub fn is_literal(&self) -> bool {
        matches!(self, Self::Literal(_))
    }
}

/// The process's variables, over those of `--dotenv` files.
#[derive(Clone, Default)]
pub struct Environment {
    dotenv: HashMap<String, String>,
}

impl Environment {
    /// A later file overrides an earlier one.
    pub fn with_dotenv(files: &[PathBuf]) -> Result<Self, String> {
        let mut dotenv = HashMap::new();
        for file in files {
            let unreadable = |error| format!("cannot read {}: {error}", file.display());
            let text = std::fs::read(file).and_then(text::decode).map_err(unreadable)?;
            for (n, entry) in dotenvy::from_read_iter(text.as_bytes()).enumerate() {
                // The library's error quotes the line, secret and all.
                let malformed =
                    |_| format!("{}: entry {} is not NAME=value; quote a value that has spaces", file.display(), n + 1);
                let (name, value) = entry.map_err(malformed)?;
                dotenv.insert(name, value);
            }
        }
        Ok(Self { dotenv })
    }

    /// An empty variable counts as not set.
    pub fn get(&self, name: &str) -> Option<String> {
        let set = |value: &String| !value.trim().is_empty();
        std::env::var(name).ok().filter(set).or_else(|| self.dotenv.get(name).cloned().filter(set))
    }

    pub fn user_state_directory(&self) -> Option<PathBuf> {
        let home = self
            .get("XDG_STATE_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(".local/state")))?;
        Some(home.join("toolgate"))
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.dotenv.keys()).finish()
    }
}

/// Reads the files that a config names, so that whoever loads it can watch them.
pub trait Files {
    fn read(&mut self, path: &Path) -> io::Result<Bytes>;
}

/// Looks up the references of one config file, and reports those that fail at their keys.
pub struct Resolver<'a> {
    pub source: &'a Source,
    /// What relative paths start from.
    pub directory: &'a Path,
    pub environment: &'a Environment,
    pub files: &'a mut dyn Files,
    pub findings: &'a mut Vec<Diagnostic>,
}

impl Resolver<'_> {
    pub fn value(&mut self, setting: &Setting, key: &[&str]) -> Option<String> {
        self.value_or(Code::Unresolved, setting, key)
    }

    pub fn secret(&mut self, secret: &Secret, key: &[&str]) -> Option<SecretString> {
        if secret.0.is_literal() {
            self.report(
                Code::LiteralSecret.says(format!("`{}` is a secret, and cannot be a literal", dotted(key))),
                key,
            );
            return None;
        }
        self.value_or(Code::CredentialMissing, &secret.0, key).map(SecretString::from)
    }

    /// Like [`Self::value`], failing with a more particular code.
    pub fn value_or(&mut self, code: Code, setting: &Setting, key: &[&str]) -> Option<String> {
        let found = match setting {
            Setting::Literal(text) => return Some(text.clone()),
            Setting::Env { env } => self.environment.get(env).ok_or_else(|| format!("the variable {env} is not set")),
            Setting::File { file } => {
                self.text_of(file).map_err(|error| format!("cannot read {}: {error}", file.display()))
            }
        };
        match found {
            // Editors and `echo` add a line break, and no credential ends in white space.
            Ok(text) => Some(text.trim().to_owned()),
            Err(cause) => {
                let finding = code.says(format!("`{}`: {cause}", dotted(key)));
                self.report(finding.remedy("set the variable, or create the file"), key);
                None
            }
        }
    }

    pub fn file(&mut self, path: &Path, key: &[&str]) -> Option<Bytes> {
        let read = self.files.read(&self.directory.join(path));
        let unreadable =
            |error| Code::Unresolved.says(format!("`{}`: cannot read {}: {error}", dotted(key), path.display()));
        read.map_err(|error| self.report(unreadable(error), key)).ok()
    }

    /// Converts a value, or reports why it is wrong.
    pub fn check<T>(&mut self, converted: Result<T, impl fmt::Display>, key: &[&str]) -> Option<T> {
        converted.map_err(|why| self.report(Code::BadValue.says(format!("`{}`: {why}", dotted(key))), key)).ok()
    }

    pub fn report(&mut self, finding: Diagnostic, key: &[&str]) {
        self.findings.push(self.source.locate(finding, key));
    }

    fn text_of(&mut self, file: &Path) -> io::Result<String> {
        let text = text::decode(self.files.read(&self.directory.join(file))?.into())?;
        if text.trim().is_empty() { Err(io::Error::other("it is empty")) } else { Ok(text) }
    }
}

fn dotted(key: &[&str]) -> String {
    key.iter().filter(|part| part.parse::<usize>().is_err()).copied().collect::<Vec<_>>().join(".")
}

/// Every file that the TOML in `text` takes a value or a private key from, even if it has mistakes.
pub fn secret_files(text: &str) -> Vec<PathBuf> {
    fn collect(value: &DeValue<'_>, files: &mut Vec<PathBuf>) {
        files.extend(["file", "key"].iter().filter_map(|key| value.get(key)?.get_ref().as_str()).map(PathBuf::from));
        let members = value.as_table().into_iter().flat_map(|table| table.values());
        members.chain(value.as_array().into_iter().flatten()).for_each(|inner| collect(inner.get_ref(), files));
    }
    let mut files = Vec::new();
    collect(&DeValue::Table(DeTable::parse_recoverable(text).0.into_inner()), &mut files);
    files
}
