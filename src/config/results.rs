//! The `results` table of an API's config.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::mask::{Mask, Pattern};

pub(super) const EMAIL_SPELLINGS: [&str; 2] = ["email", "emails"];
pub(super) const CARD_SPELLINGS: [&str; 4] = ["card", "cards", "card_number", "card_numbers"];

/// How replies are turned into results.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Results {
    pub structured: bool,
    pub max_chars: usize,
    /// An image or a file that is larger than this is described, and not sent.
    pub max_binary_bytes: usize,
    /// The fields that are kept, unless a call names its own `fields`.
    pub fields: Vec<String>,
    /// The fields that are never shown, whatever a call asks for.
    pub remove: Vec<String>,
    /// The kinds of value that are hidden wherever they occur in a result.
    pub mask: Vec<Mask>,
    /// The headers of a reply that are shown beside the usual ones.
    pub headers: Vec<String>,
}

impl Default for Results {
    fn default() -> Self {
        Self {
            structured: false,
            max_chars: 32_000,
            max_binary_bytes: 1 << 20,
            fields: Vec::new(),
            remove: Vec::new(),
            mask: Vec::new(),
            headers: Vec::new(),
        }
    }
}

/// A pattern is compiled as it is read, so all the tools of an API share it.
impl<'de> Deserialize<'de> for Mask {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(MaskVisitor)
    }
}

impl Serialize for Mask {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Email | Self::Card => serializer.collect_str(self),
            Self::Pattern(pattern) => serializer.collect_map([("pattern", pattern.as_str())]),
        }
    }
}

struct MaskVisitor;

impl<'de> de::Visitor<'de> for MaskVisitor {
    type Value = Mask;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#""email", "card", or a regular expression in the form { pattern = "EMP-[0-9]{6}" }"#)
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Mask, E> {
        if EMAIL_SPELLINGS.contains(&name) {
            return Ok(Mask::Email);
        }
        if CARD_SPELLINGS.contains(&name) {
            return Ok(Mask::Card);
        }
        Err(E::invalid_value(de::Unexpected::Str(name), &self))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, table: A) -> Result<Mask, A::Error> {
        // The table is judged as a whole, so that a mistake in it is reported once.
        let table = BTreeMap::<String, toml::Value>::deserialize(de::value::MapAccessDeserializer::new(table))?;
        match table.get("pattern").and_then(toml::Value::as_str) {
            Some(written) if table.len() == 1 => {
                Ok(Mask::Pattern(Pattern::new(written).map_err(de::Error::custom)?.into()))
            }
            _ => Err(de::Error::invalid_value(de::Unexpected::Other("another table"), &self)),
        }
    }
}
