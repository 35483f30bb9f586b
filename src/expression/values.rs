//! Converts JSON into the values of CEL.

use std::borrow::Cow;
use std::collections::HashMap;
use std::time::SystemTime;

use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, CelTimestamp, CelUInt,
};
use cel::common::value::Val;
use chrono::{DateTime, Utc};

use super::error::EvaluationError;
use crate::json::{Kind, Node};

/// A value that an expression names may hold this many others.
const MAX_VALUE_SIZE: usize = 100_000;

/// The value of one variable. It borrows its strings where it can.
pub struct Value<'a>(pub(super) Box<dyn Val + 'a>);

impl<'a> Value<'a> {
    pub fn boolean(is_true: bool) -> Self {
        Self(Box::new(CelBool::from(is_true)))
    }

    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self(Box::new(CelString::from(text.into())))
    }

    pub fn texts(texts: impl IntoIterator<Item = &'a String>) -> Self {
        Self::list(texts.into_iter().map(Self::text))
    }

    pub fn time(time: SystemTime) -> Self {
        Self(Box::new(CelTimestamp::from(DateTime::<Utc>::from(time).fixed_offset())))
    }

    pub fn of_node(node: Node<'a>) -> Result<Self, EvaluationError> {
        if node.size() > MAX_VALUE_SIZE {
            return Err(EvaluationError::OverBudget);
        }
        match node.kind() {
            Kind::Null => Ok(Self(Box::new(CelNull))),
            Kind::Boolean => Ok(Self::boolean(node.raw() == "true")),
            Kind::Number => Self::number(node.raw()),
            Kind::String => Ok(Self::text(node.text())),
            Kind::Array => Ok(Self::list(node.items().map(Self::of_node).collect::<Result<Vec<_>, _>>()?)),
            Kind::Object => Self::map(node.members().map(|(key, member)| (key, Self::of_node(member)))),
        }
    }

    /// Converts a value that is owned, and so copies its strings.
    pub fn of_json(json: &serde_json::Value) -> Result<Self, EvaluationError> {
        match json {
            serde_json::Value::Null => Ok(Self(Box::new(CelNull))),
            serde_json::Value::Bool(is_true) => Ok(Self::boolean(*is_true)),
            serde_json::Value::Number(number) => Self::number(number.as_str()),
            serde_json::Value::String(text) => Ok(Self::text(text.clone())),
            serde_json::Value::Array(items) => {
                Ok(Self::list(items.iter().map(Self::of_json).collect::<Result<Vec<_>, _>>()?))
            }
            serde_json::Value::Object(members) => {
                Self::map(members.iter().map(|(key, member)| (key.clone().into(), Self::of_json(member))))
            }
        }
    }

    fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self(Box::new(CelList::from(items.into_iter().map(|item| item.0).collect::<Vec<_>>())))
    }

    fn map(
        members: impl Iterator<Item = (Cow<'a, str>, Result<Self, EvaluationError>)>,
    ) -> Result<Self, EvaluationError> {
        let mut map = HashMap::new();
        for (key, member) in members {
            map.insert(CelMapKey::String(key.into()), member?.0);
        }
        Ok(Self(Box::new(CelMap::from(map))))
    }

    /// The API gets every digit, so a number that a float would round is refused.
    fn number(digits: &str) -> Result<Self, EvaluationError> {
        if let Ok(integer) = digits.parse::<i64>() {
            return Ok(Self(Box::new(CelInt::from(integer))));
        }
        if let Ok(integer) = digits.parse::<u64>() {
            return Ok(Self(Box::new(CelUInt::from(integer))));
        }
        match digits.parse::<f64>() {
            Ok(float)
                if float.is_finite() && significant_digits(digits) == significant_digits(&format!("{float:e}")) =>
            {
                Ok(Self(Box::new(CelDouble::from(float))))
            }
            _ => Err(EvaluationError::InexactNumber),
        }
    }
}

fn significant_digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
}
