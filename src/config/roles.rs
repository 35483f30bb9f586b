//! The `roles` of an API, which are one list or a list for each risk.

use std::fmt;

use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::risk::Risk;

/// In the list of a risk, this stands for every caller.
const EVERYONE: &str = "*";

/// The roles of which a caller needs one.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Roles {
    /// An empty list admits every caller.
    ForAnyRisk(Vec<String>),
    ByRisk(RolesByRisk),
}

/// The roles for each risk. A risk that has none is open to nobody, and `"*"` opens it to every caller.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RolesByRisk {
    read: Vec<String>,
    write: Vec<String>,
    destructive: Vec<String>,
}

impl Roles {
    /// Returns the roles for tools of this risk, or `None` if those are open to nobody. An empty list admits everyone.
    pub fn of(&self, risk: Risk) -> Option<&[String]> {
        let by_risk = match self {
            Self::ForAnyRisk(roles) => return Some(roles),
            Self::ByRisk(by_risk) => by_risk,
        };
        let roles = match risk {
            Risk::Read => &by_risk.read,
            Risk::Write => &by_risk.write,
            Risk::Destructive => &by_risk.destructive,
        };
        if roles.is_empty() {
            return None;
        }
        self.of_tool(risk, Some(roles))
    }

    /// Returns what [`Self::of`] does for a tool that may have roles of its own.
    pub fn of_tool<'a>(&'a self, risk: Risk, own: Option<&'a [String]>) -> Option<&'a [String]> {
        let Some(own) = own else { return self.of(risk) };
        if matches!(self, Self::ByRisk(_)) && own.iter().any(|role| role == EVERYONE) { Some(&[]) } else { Some(own) }
    }

    pub fn admits_everyone(&self) -> bool {
        matches!(self, Self::ForAnyRisk(roles) if roles.is_empty())
    }
}

impl Default for Roles {
    fn default() -> Self {
        Self::ForAnyRisk(Vec::new())
    }
}

impl<'de> Deserialize<'de> for Roles {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RolesVisitor)
    }
}

/// Unlike an untagged enum, a visitor reports a mistake within either form at its own key.
struct RolesVisitor;

impl<'de> Visitor<'de> for RolesVisitor {
    type Value = Roles;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(r#"a list of roles, or a table such as { read = ["staff"], write = ["dev"] }"#)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Roles, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list)).map(Roles::ForAnyRisk)
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Roles, A::Error> {
        RolesByRisk::deserialize(MapAccessDeserializer::new(table)).map(Roles::ByRisk)
    }
}
