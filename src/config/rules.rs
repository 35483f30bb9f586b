//! The `[[rules]]` of an API, as they are written.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::risk::Risk;

/// A condition that calls must meet. Each filter that is given narrows the calls that the rule covers.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleConfig {
    /// The name that refusals and audit records give.
    pub name: String,
    /// The rule covers only tools of these risks.
    pub risk: Option<Vec<Risk>>,
    /// The rule covers only these tools. `*` matches any run of characters.
    pub tools: Option<Vec<String>>,
    #[serde(default)]
    pub except_tools: Vec<String>,
    /// The rule covers only callers who have one of these roles.
    pub roles: Option<Vec<String>>,
    #[serde(default)]
    pub except_roles: Vec<String>,
    /// The parameters, or fields at the top of the body, whose values must be among `one_of`.
    #[serde(default)]
    pub arguments: Vec<String>,
    pub one_of: Option<OneOf>,
    /// An expression in CEL over `args`, `caller`, `tool` and `now`, which must be true.
    pub require: Option<String>,
    /// What becomes of a call that does not meet the condition. The default is to deny it.
    pub otherwise: Option<Otherwise>,
    /// A second person who approves a call needs one of these roles.
    #[serde(default)]
    pub approvers: Vec<String>,
    /// What the agent is told of a call that does not meet the condition.
    pub message: Option<String>,
}

/// The values that a rule allows.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum OneOf {
    /// A number or a boolean is kept as its text.
    Values(#[schemars(with = "Vec<serde_json::Value>")] Vec<String>),
    Claim {
        claim: String,
    },
}

/// What becomes of a call that does not meet a rule's condition. A later variant asks for more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Otherwise {
    Confirm,
    Approve,
    #[default]
    Deny,
}

impl<'de> Deserialize<'de> for OneOf {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let one_of = match toml::Value::deserialize(deserializer)? {
            toml::Value::Array(values) => values.iter().map(scalar_text).collect::<Option<_>>().map(Self::Values),
            toml::Value::Table(table) if table.len() == 1 => {
                table.get("claim").and_then(toml::Value::as_str).map(|claim| Self::Claim { claim: claim.into() })
            }
            _ => None,
        };
        one_of.ok_or_else(|| de::Error::custom(r#"expected a list of strings or numbers, or { claim = "name" }"#))
    }
}

fn scalar_text(value: &toml::Value) -> Option<String> {
    match value {
        toml::Value::String(text) => Some(text.clone()),
        toml::Value::Integer(_) | toml::Value::Float(_) | toml::Value::Boolean(_) => Some(value.to_string()),
        toml::Value::Datetime(_) | toml::Value::Array(_) | toml::Value::Table(_) => None,
    }
}
