//! The forms that a value can take in a config: a literal, or a reference to a variable or a file.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use toml::de::{DeTable, DeValue};

/// A literal, `{ env = "NAME" }` or `{ file = "path" }`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Setting {
    Literal(String),
    Env { env: String },
    File { file: PathBuf },
}

/// A [`Setting`] that must not be a literal.
///
/// A literal is still read, so that it can be refused with a finding of its own. It is never printed or serialised.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(transparent)]
pub struct Secret(pub Setting);

impl Setting {
    /// Converts a TOML value, unless it is an array or a table that is not a reference.
    pub(super) fn from_toml(value: &toml::Value) -> Option<Self> {
        match value {
            toml::Value::String(text) => Some(Self::Literal(text.clone())),
            toml::Value::Integer(number) => Some(Self::Literal(number.to_string())),
            toml::Value::Float(number) => Some(Self::Literal(format!("{number:?}"))),
            toml::Value::Boolean(flag) => Some(Self::Literal(flag.to_string())),
            toml::Value::Datetime(date) => Some(Self::Literal(date.to_string())),
            toml::Value::Table(table) if table.len() == 1 => {
                let (key, target) = table.iter().next()?;
                let target = target.as_str()?;
                match key.as_str() {
                    "env" => Some(Self::Env { env: target.into() }),
                    "file" => Some(Self::File { file: target.into() }),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    pub fn as_literal(&self) -> Option<&str> {
        match self {
            Self::Literal(text) => Some(text),
            Self::Env { .. } | Self::File { .. } => None,
        }
    }

    pub fn is_literal(&self) -> bool {
        matches!(self, Self::Literal(_))
    }
}

impl<'de> Deserialize<'de> for Setting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = toml::Value::deserialize(deserializer)?;
        Self::from_toml(&value)
            .ok_or_else(|| de::Error::custom(r#"expected a value, { env = "NAME" } or { file = "path" }"#))
    }
}

impl Secret {
    /// Returns the setting as it may be shown, which is without the text of a literal.
    fn redacted(&self) -> Setting {
        if self.0.is_literal() { Setting::Literal("redacted".into()) } else { self.0.clone() }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Secret").field(&self.redacted()).finish()
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.redacted().serialize(serializer)
    }
}

/// Returns every file that the TOML in `text` takes a value or a private key from, even if it has mistakes.
pub fn secret_files(text: &str) -> Vec<PathBuf> {
    let root = DeValue::Table(DeTable::parse_recoverable(text).0.into_inner());
    let mut files = Vec::new();
    collect_secret_files(&root, &mut files);
    files
}

fn collect_secret_files(value: &DeValue<'_>, files: &mut Vec<PathBuf>) {
    match value {
        DeValue::Table(table) => {
            for key in ["file", "key"] {
                if let Some(path) = table.get(key).and_then(|path| path.get_ref().as_str()) {
                    files.push(path.into());
                }
            }
            for member in table.values() {
                collect_secret_files(member.get_ref(), files);
            }
        }
        DeValue::Array(items) => {
            for item in items {
                collect_secret_files(item.get_ref(), files);
            }
        }
        _ => {}
    }
}
