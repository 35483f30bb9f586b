//! Turns the parser's fields, arguments and variables into [`Field`]s, with their types resolved.

use apollo_compiler::{Name, Node, ast};
use serde_json::Value;

use super::graph::{Field, Graph, TypeId};

/// Why the type of a field cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum FieldError {
    #[error("the type `{0}` is not defined")]
    UndefinedType(Name),
    #[error("the type `{0}` cannot be an input")]
    NotAnInput(Name),
    #[error("the type `{0}` cannot be an output")]
    NotAnOutput(Name),
}

/// Reads a field of an object or of an interface.
pub fn output(graph: &Graph, field: &ast::FieldDefinition) -> Result<Field, FieldError> {
    let type_name = field.ty.inner_named_type();
    let type_id = resolve(graph, type_name)?;
    if graph[type_id].is_input_object() {
        return Err(FieldError::NotAnOutput(type_name.clone()));
    }
    Ok(Field {
        name: field.name.as_str().into(),
        description: prose(field.description.as_ref()),
        type_id,
        type_text: field.ty.to_string().into(),
        default: None,
        arguments: field.arguments.iter().map(|argument| input(graph, argument)).collect::<Result<_, _>>()?,
        is_deprecated: field.directives.has("deprecated"),
    })
}

/// Reads an argument, or a field of an input object.
pub fn input(graph: &Graph, input: &ast::InputValueDefinition) -> Result<Field, FieldError> {
    let type_name = input.ty.inner_named_type();
    let type_id = resolve(graph, type_name)?;
    if !graph[type_id].is_leaf() && !graph[type_id].is_input_object() {
        return Err(FieldError::NotAnInput(type_name.clone()));
    }
    Ok(Field {
        name: input.name.as_str().into(),
        description: prose(input.description.as_ref()),
        type_id,
        type_text: input.ty.to_string().into(),
        default: input.default_value.as_ref().map(|default| to_json(default).into()),
        arguments: [].into(),
        is_deprecated: input.directives.has("deprecated"),
    })
}

/// Reads a variable of a named operation.
pub fn variable(graph: &Graph, variable: &ast::VariableDefinition) -> Result<Field, FieldError> {
    let as_input = ast::InputValueDefinition {
        description: None,
        name: variable.name.clone(),
        ty: variable.ty.clone(),
        default_value: variable.default_value.clone(),
        directives: ast::DirectiveList::new(),
    };
    input(graph, &as_input)
}

/// Returns a description without the white space around it. It is empty if there is none.
pub fn prose(description: Option<&Node<str>>) -> Box<str> {
    description.map_or("", |text| text.trim()).into()
}

fn resolve(graph: &Graph, type_name: &Name) -> Result<TypeId, FieldError> {
    graph.find(type_name).ok_or_else(|| FieldError::UndefinedType(type_name.clone()))
}

fn to_json(value: &ast::Value) -> Value {
    match value {
        ast::Value::Null | ast::Value::Variable(_) => Value::Null,
        ast::Value::Enum(name) => name.as_str().into(),
        ast::Value::String(text) => text.as_str().into(),
        ast::Value::Int(_) | ast::Value::Float(_) => value.to_string().parse().unwrap_or_default(),
        ast::Value::Boolean(flag) => (*flag).into(),
        ast::Value::List(items) => items.iter().map(|item| to_json(item)).collect(),
        ast::Value::Object(fields) => fields.iter().map(|(name, value)| (name.as_str(), to_json(value))).collect(),
    }
}
