//! Reads an operation's parameters: where each goes, and how it is written there.

use std::borrow::Cow;
use std::collections::HashSet;

use indexmap::IndexMap;

use super::media_types::format_of;
use super::reader::Reader;
use crate::json::{self, Node};
use crate::spec::flaw::Flaw;
use crate::spec::lenient;
use crate::spec::model::{BodyFormat, Location, Operation, Parameter, Serialization, Style};
use crate::spec::schema::{Rule, Schema, SchemaId};

/// The most bytes of an example that a parameter's description shows.
const MAX_EXAMPLE_BYTES: usize = 80;

/// A parameter as the spec lists it. Swagger lists bodies and form fields as parameters too.
pub struct DeclaredParameter<'a> {
    pub name: Cow<'a, str>,
    /// The value of its `in`, in lower case.
    location: String,
    pub node: Node<'a>,
}

impl DeclaredParameter<'_> {
    pub fn is_body(&self) -> bool {
        self.location == "body"
    }

    pub fn is_form_field(&self) -> bool {
        self.location == "formdata"
    }
}

/// Lists the parameters of a path item and of its operation. The operation's override the path item's.
pub fn declared<'a>(
    reader: &mut Reader<'a>,
    path_item: Node<'a>,
    operation: Node<'a>,
) -> Result<Vec<DeclaredParameter<'a>>, Flaw<'a>> {
    let mut declared = IndexMap::new();
    for owner in [path_item, operation] {
        for written in lenient::items(reader.documents.member(owner, "parameters")?) {
            let node = reader.documents.follow(written)?;
            let (Some(name), Some(location)) = (node.get("name"), node.get_str("in")) else {
                return Err(Flaw::new(node, "a parameter lacks `name` or `in`"));
            };
            let name = name.text();
            let location = location.trim().to_ascii_lowercase();
            let key = if location == "header" { name.to_ascii_lowercase().into() } else { name.clone() };
            declared.insert((key, location.clone()), DeclaredParameter { name, location, node });
        }
    }
    Ok(declared.into_values().collect())
}

/// Reads the `declared` parameters that are no part of the body, and sees to it that every placeholder in the
/// path of `operation` has one. `node` is where the operation is written.
pub fn read<'a>(
    reader: &mut Reader<'a>,
    declared: &[DeclaredParameter<'a>],
    operation: &Operation,
    node: Node<'a>,
) -> Result<Vec<Parameter>, Flaw<'a>> {
    let placeholders: Vec<_> = operation.template_parts().filter_map(|(_, name)| name).collect();
    let names_in_path: HashSet<_> = placeholders.iter().flat_map(|name| Operation::names_for(name)).collect();
    let mut parameters = Vec::with_capacity(declared.len());
    for declared in declared {
        if declared.is_body() || declared.is_form_field() {
            continue;
        }
        let parameter = read_parameter(reader, declared)?;
        if let Some(reason) = why_unusable(&parameter, &names_in_path) {
            let message = format!("the parameter `{}` {reason}, and is left out", parameter.name);
            reader.flaws.push(Flaw::new(declared.node, message));
        } else {
            parameters.push(parameter);
        }
    }

    for name in cover_placeholders(operation.template(), &placeholders, &mut parameters) {
        let message = format!("the placeholder `{{{name}}}` is not declared, and is taken as a string");
        reader.flaws.push(Flaw::new(node, message));
    }
    for parameter in &mut parameters {
        if parameter.location == Location::Path {
            parameter.required = true;
        }
    }
    Ok(parameters)
}

/// Returns the reason why a parameter cannot be sent, if there is one.
fn why_unusable(parameter: &Parameter, names_in_path: &HashSet<&str>) -> Option<&'static str> {
    match parameter.location {
        Location::Path if !names_in_path.contains(&*parameter.name) => Some("is not in the path"),
        Location::Header if http::HeaderName::try_from(&parameter.name).is_err() => Some("cannot be a header's name"),
        Location::Query | Location::Cookie if parameter.name.is_empty() => Some("has no name"),
        _ => None,
    }
}

/// Gives each placeholder of `template` a path parameter, and returns those for which one had to be made up.
fn cover_placeholders<'t>(template: &str, placeholders: &[&'t str], parameters: &mut Vec<Parameter>) -> Vec<&'t str> {
    // A template may go on into the query, as in `/search?q={term}`.
    let query = template.split_once('?').map_or("", |(_, query)| query);
    let path_parameters = parameters.iter().filter(|parameter| parameter.location == Location::Path);
    let mut covered: HashSet<_> = path_parameters.map(|parameter| parameter.name.clone()).collect();
    let mut undeclared = Vec::new();
    for placeholder in placeholders {
        let [name, bare_name] = Operation::names_for(placeholder);
        if covered.contains(bare_name) || !covered.insert(name.into()) {
            continue;
        }
        if query.contains(&format!("{{{name}}}"))
            && let Some(parameter) = parameters.iter_mut().find(|parameter| parameter.name == name)
        {
            parameter.location = Location::Path;
            continue;
        }
        undeclared.push(name);
        parameters.push(Parameter {
            name: name.into(),
            location: Location::Path,
            required: true,
            description: String::new(),
            schema: SchemaId::STRING,
            serialization: Serialization::new(Style::Simple, false),
        });
    }
    undeclared
}

fn read_parameter<'a>(reader: &mut Reader<'a>, declared: &DeclaredParameter<'a>) -> Result<Parameter, Flaw<'a>> {
    let node = declared.node;
    let is_whole_query = declared.location == "querystring";
    let location = match Location::named(&declared.location) {
        Some(location) => location,
        None if is_whole_query => Location::Query,
        None => return Err(Flaw::new(node, format!("a parameter cannot be `in: {}`", declared.location))),
    };
    let mut serialization = serialization(node, location);
    let schema = match lenient::members(reader.documents.member(node, "content")?).next() {
        Some((media_type, media)) => {
            let format = format_of(&media_type);
            if format == BodyFormat::Json {
                serialization.style = if is_whole_query { Style::JsonQuery } else { Style::Json };
            } else if is_whole_query && format != BodyFormat::Form {
                return Err(Flaw::new(node, format!("a query string of {media_type} cannot be written")));
            }
            let media = reader.documents.follow(media)?;
            reader.read_schema(media.get("schema"))?
        }
        None => reader.read_parameter_schema(node)?,
    };
    Ok(Parameter {
        name: declared.name.to_string(),
        location,
        required: lenient::is_true(node, "required"),
        description: describe(reader, node, schema),
        schema,
        serialization,
    })
}

/// Returns a parameter's description, with what OpenAPI 3 says of the parameter outside its schema.
fn describe<'a>(reader: &mut Reader<'a>, node: Node<'a>, schema: SchemaId) -> String {
    let mut description = reader.documents.prose(node, "description");
    let schema = &reader.schemas[schema];
    let is_deprecated = lenient::is_true(node, "deprecated") && !has_note(schema, "deprecated");
    let example = example_to_show(node, schema);
    if description.is_empty() && (is_deprecated || example.is_some()) {
        description = schema.description.to_string();
    }
    if is_deprecated {
        description = format!("(Deprecated) {description}").trim_end().into();
    }
    if let Some(example) = example {
        description = format!("{description}\nExample: {}", json::quote(&example)).trim_start().into();
    }
    description
}

/// Returns a parameter's example if it is a short string, and the schema does not already show what to give.
fn example_to_show<'a>(parameter: Node<'a>, schema: &Schema) -> Option<Cow<'a, str>> {
    let example = parameter.get_str("example")?;
    let has_choices = schema.rules.iter().any(|rule| matches!(rule, Rule::Enum(_)));
    if has_choices || has_note(schema, "example") || example.is_empty() || example.len() > MAX_EXAMPLE_BYTES {
        return None;
    }
    Some(example)
}

fn has_note(schema: &Schema, keyword: &str) -> bool {
    schema.rules.iter().any(|rule| matches!(rule, Rule::Note(known, _) if *known == keyword))
}

/// Reads how a parameter, or a field of a form, is written.
pub fn serialization(node: Node<'_>, location: Location) -> Serialization {
    let is_name_and_value = matches!(location, Location::Query | Location::Cookie);
    let usual_style = if is_name_and_value { Style::Form } else { Style::Simple };
    let is_swagger = node.get("schema").is_none() && node.get("type").is_some();
    let style_name = node.get_str("style").or_else(|| node.get_str("collectionFormat"));
    let mut serialization = match style_name.as_deref() {
        Some("label") if location == Location::Path => Serialization::new(Style::Label, false),
        Some("matrix") if location == Location::Path => Serialization::new(Style::Matrix, false),
        Some("deepObject") if is_name_and_value => Serialization::new(Style::DeepObject, true),
        Some("cookie") if location == Location::Cookie => Serialization::new(Style::Cookie, true),
        Some("spaceDelimited" | "ssv") => Serialization::new(Style::Delimited(' '), false),
        Some("pipeDelimited" | "pipes") => Serialization::new(Style::Delimited('|'), false),
        Some("tsv") => Serialization::new(Style::Delimited('\t'), false),
        Some("csv" | "simple") => Serialization::new(usual_style, false),
        None if is_swagger => Serialization::new(usual_style, false),
        _ => Serialization::new(usual_style, is_name_and_value),
    };
    if let Some(explode) = node.get("explode").and_then(lenient::boolean) {
        serialization.explode = explode;
    }
    serialization.allow_reserved = lenient::is_true(node, "allowReserved");
    serialization
}
