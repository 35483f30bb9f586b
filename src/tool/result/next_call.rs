//! Makes the arguments of the next call from those of this one.

use serde_json::{Map, Value};

use crate::json::Node;
use crate::tool::signature::SKIP;

/// A new value for an argument of the next call, or for a field within one.
pub struct ArgumentChange {
    /// The name of the argument, and then the keys that lead to the field.
    pub path: Box<[Box<str>]>,
    /// Null takes the value away.
    pub value: Value,
}

impl ArgumentChange {
    pub fn of(argument: &str, value: Value) -> Self {
        Self { path: [argument.into()].into(), value }
    }

    /// Returns the new value as text, unless the change takes the value away.
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Number(number) => Some(number.as_str()),
            other => other.as_str(),
        }
    }

    /// Returns whether the new value is the number that `text` spells.
    pub fn is_to(&self, text: &str) -> bool {
        self.value.as_number().is_some_and(|number| number.as_str() == text)
    }
}

/// Returns the arguments of the next call: those of this one without `_skip`, with the changes made.
pub fn with_changes(arguments: Node<'_>, changes: Vec<ArgumentChange>) -> Value {
    let kept = arguments.members().filter(|(name, _)| name != SKIP);
    let mut next: Map<_, _> = kept.map(|(name, value)| (name.into_owned(), value.to_value())).collect();
    for ArgumentChange { path, value } in changes {
        set(&mut next, &path, value);
    }
    Value::Object(next)
}

fn set(object: &mut Map<String, Value>, path: &[Box<str>], value: Value) {
    let Some((key, inner_path)) = path.split_first() else { return };
    if inner_path.is_empty() {
        if value.is_null() {
            object.shift_remove(&**key);
        } else {
            object.insert(key.to_string(), value);
        }
        return;
    }
    if !value.is_null() && !object.get(&**key).is_some_and(Value::is_object) {
        object.insert(key.to_string(), Map::new().into());
    }
    if let Some(Value::Object(inner)) = object.get_mut(&**key) {
        set(inner, inner_path, value);
    }
}
