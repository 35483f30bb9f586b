//! Matches the placeholders of an operation's path with its parameters.

use std::collections::HashMap;

use crate::spec::model::{Location, Parameter, Serialization, Style};
use crate::spec::path_template::{Operator, PathTemplate, Placeholder};
use crate::spec::schema::{Rule, SchemaId, Schemas};
use crate::spec::span::Span;

/// The position of each parameter that is in one location, by its name.
type Positions = HashMap<String, usize>;

/// Gives each placeholder a path parameter, and returns the names for which one had to be made up.
pub fn cover_path(template: &mut PathTemplate, parameters: &mut Vec<Parameter>, schemas: &Schemas) -> Vec<String> {
    let mut undeclared = Vec::new();
    if template.placeholders().next().is_none() {
        return undeclared;
    }
    let mut in_path = positions(parameters, Location::Path);
    let in_query = positions(parameters, Location::Query);
    for placeholder in template.parts.iter_mut().filter_map(|part| part.placeholder.as_mut()) {
        let mut declared = in_path.get(&placeholder.written).or_else(|| in_path.get(&placeholder.name)).copied();
        if declared.is_none() && placeholder.is_in_query {
            declared = in_query.get(&placeholder.name).copied();
        }
        let position = declared.unwrap_or_else(|| {
            undeclared.push(placeholder.name.clone());
            in_path.insert(placeholder.name.clone(), parameters.len());
            parameters.push(made_up(&placeholder.name, Location::Path, placeholder.explodes));
            parameters.len() - 1
        });
        join(placeholder, &mut parameters[position], schemas);
    }
    undeclared
}

/// Gives each variable of an expression such as `{?colour,size}` a query parameter.
pub fn cover_query(template: &PathTemplate, parameters: &mut Vec<Parameter>) {
    if template.query_variables.is_empty() {
        return;
    }
    let in_path = positions(parameters, Location::Path);
    let mut in_query = positions(parameters, Location::Query);
    for variable in &template.query_variables {
        if in_query.contains_key(&variable.name) {
            continue;
        }
        // Some converters declare every variable of a template as a path parameter.
        let position = in_path.get(&variable.name).copied().unwrap_or_else(|| {
            parameters.push(made_up(&variable.name, Location::Query, variable.explodes));
            parameters.len() - 1
        });
        parameters[position].location = Location::Query;
        parameters[position].serialization = Serialization::new(Style::Form, variable.explodes);
        in_query.insert(variable.name.clone(), position);
    }
}

/// Makes a placeholder and its parameter agree on what either says of the value.
fn join(placeholder: &mut Placeholder, parameter: &mut Parameter, schemas: &Schemas) {
    placeholder.name.clone_from(&parameter.name);
    placeholder.is_optional = placeholder.may_be_absent && !parameter.required;
    parameter.location = Location::Path;
    parameter.required = true;

    let serialization = &mut parameter.serialization;
    let explodes = placeholder.explodes || serialization.explode;
    let delimited = |sign| Serialization::new(Style::Delimited(if explodes { sign } else { ',' }), false);
    match placeholder.operator {
        Operator::None => {}
        Operator::Reserved => serialization.allow_reserved = true,
        Operator::Segment => *serialization = delimited('/'),
        Operator::Label => *serialization = delimited('.'),
        Operator::Matrix => *serialization = Serialization::new(Style::Matrix, explodes),
    }

    if let Span::Shape(shape) = &placeholder.span {
        parameter.add_remark(&format!("Has the form {shape}."), schemas);
    } else if let Some(span) = span_by_pattern(parameter.schema, schemas) {
        placeholder.span = span;
    }
}

fn span_by_pattern(schema: SchemaId, schemas: &Schemas) -> Option<Span> {
    schemas[schema].rules.iter().find_map(|rule| match rule {
        Rule::Pattern(pattern) => Span::of_pattern(&pattern.source),
        _ => None,
    })
}

fn positions(parameters: &[Parameter], location: Location) -> Positions {
    let in_location = parameters.iter().enumerate().filter(|(_, parameter)| parameter.location == location);
    in_location.map(|(position, parameter)| (parameter.name.clone(), position)).collect()
}

fn made_up(name: &str, location: Location, takes_list: bool) -> Parameter {
    Parameter {
        name: name.into(),
        location,
        required: false,
        description: String::new(),
        schema: if takes_list { SchemaId::ANY } else { SchemaId::STRING },
        serialization: Serialization::new(Style::Simple, false),
        fields: Vec::new(),
    }
}
