//! Finds the arguments that a tool's schema marks with `x-mcp-header`, which 2026-07-28 repeats in headers.

use std::borrow::Cow;

use http::HeaderName;
use serde_json::Value;

use crate::json::{Kind, Node};

const MARK: &str = "x-mcp-header";
/// The values of these keywords are data, in which the mark means nothing.
const DATA_KEYWORDS: [&str; 5] = ["const", "default", "enum", "example", "examples"];
/// The keys of these keywords' values are names, and not keywords.
const NAMING_KEYWORDS: [&str; 5] = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];

#[derive(Clone, Debug)]
pub struct MirroredArgument {
    /// These keys lead from the arguments to the value.
    pub path: Vec<String>,
    pub header: HeaderName,
}

/// The specification forbids a client to offer a tool that has one of these.
#[derive(Debug, thiserror::Error)]
pub enum MarkError {
    #[error("an `x-mcp-header` is not the name of a header")]
    BadName,
    #[error("two arguments have the same `x-mcp-header`")]
    Repeated,
    #[error("an `x-mcp-header` is on something other than a string, an integer or a boolean")]
    BadType,
    #[error("an `x-mcp-header` is not reached by `properties` alone")]
    Unreachable,
}

impl MirroredArgument {
    /// Returns the text that its header stands for, if the arguments have a value for it.
    pub fn value_in<'a>(&self, arguments: Node<'a>) -> Option<Cow<'a, str>> {
        let value = self.path.iter().try_fold(arguments, |node, key| node.get(key))?;
        match value.kind() {
            Kind::String | Kind::Boolean | Kind::Number => Some(value.text()),
            Kind::Null | Kind::Array | Kind::Object => None,
        }
    }
}

pub fn find(schema: &Value) -> Result<Vec<MirroredArgument>, MarkError> {
    let mut found = Vec::new();
    visit(schema, Some(&[]), &mut found)?;
    Ok(found)
}

/// `path` is `None` for a schema that `properties` alone does not lead to.
fn visit(schema: &Value, path: Option<&[String]>, found: &mut Vec<MirroredArgument>) -> Result<(), MarkError> {
    let members = match schema {
        Value::Object(members) => members,
        Value::Array(items) => return items.iter().try_for_each(|item| visit(item, None, found)),
        _ => return Ok(()),
    };
    for (keyword, value) in members {
        if keyword == MARK {
            let argument = marked(schema, value, path)?;
            if found.iter().any(|other| other.header == argument.header) {
                return Err(MarkError::Repeated);
            }
            found.push(argument);
        } else if NAMING_KEYWORDS.contains(&keyword.as_str()) {
            for (name, inner) in value.as_object().into_iter().flatten() {
                let inner_path = match path {
                    Some(path) if keyword == "properties" => Some([path, std::slice::from_ref(name)].concat()),
                    _ => None,
                };
                visit(inner, inner_path.as_deref(), found)?;
            }
        } else if !DATA_KEYWORDS.contains(&keyword.as_str()) {
            visit(value, None, found)?;
        }
    }
    Ok(())
}

fn marked(schema: &Value, name: &Value, path: Option<&[String]>) -> Result<MirroredArgument, MarkError> {
    let path = path.filter(|path| !path.is_empty()).ok_or(MarkError::Unreachable)?;
    let name = name.as_str().filter(|name| !name.is_empty()).ok_or(MarkError::BadName)?;
    let header = HeaderName::try_from(format!("mcp-param-{name}")).map_err(|_| MarkError::BadName)?;
    let is_primitive = |name: &Value| matches!(name.as_str(), Some("string" | "integer" | "boolean"));
    let has_primitive_type = match &schema["type"] {
        Value::Array(names) => {
            names.iter().any(is_primitive) && names.iter().all(|name| is_primitive(name) || name == "null")
        }
        name => is_primitive(name),
    };
    if !has_primitive_type {
        return Err(MarkError::BadType);
    }
    Ok(MirroredArgument { path: path.into(), header })
}
