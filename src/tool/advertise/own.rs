//! The entry of a tool that comes with its own, as an MCP server's does. Only what config changes is rewritten.

use serde_json::{Map, Value, json};

use super::hints::Hints;
use crate::tool::signature::{ArgumentKind, Signature};

/// Returns the members of the entry, without its name.
pub fn members(
    mut own: Map<String, Value>,
    description: &str,
    signature: &Signature,
    hints: Hints,
) -> Map<String, Value> {
    own.insert("description".into(), description.into());
    hints.overrule(object_at(&mut own, "annotations"));
    let schema = object_at(&mut own, "inputSchema");
    schema.insert("type".into(), "object".into());
    // `fields` works too, but only `confirm` is needed for a call to succeed.
    if let Some(index) = signature.index_of(&ArgumentKind::Confirm) {
        let confirm = &signature.arguments[index];
        let property = json!({"type": "boolean", "description": confirm.description});
        object_at(schema, "properties").insert(confirm.name.clone(), property);
    }
    own
}

/// Returns the object under `key`, which takes the place of any other value.
fn object_at<'a>(parent: &'a mut Map<String, Value>, key: &str) -> &'a mut Map<String, Value> {
    let value = parent.entry(key).or_insert(Value::Null);
    if !value.is_object() {
        *value = Map::new().into();
    }
    value.as_object_mut().expect("it is an object")
}
