//! Reads an operation's parameters: where each goes, and how it is written there.

use std::borrow::Cow;
use std::collections::HashSet;

use indexmap::IndexMap;

use super::media_types::{self, format_of};
use super::placeholders;
use super::reader::Reader;
use crate::json::{self, Node};
use crate::spec::flaw::Flaw;
use crate::spec::model::{BodyFormat, FieldEncoding, Location, Parameter, Serialization, Style};
use crate::spec::path_template::PathTemplate;
use crate::spec::references::BrokenReference;
use crate::spec::schema::{Rule, Schema, SchemaId, Types};
use crate::spec::{lenient, router_syntax};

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

/// Reads the path of an operation that has these parameters.
pub fn path_template(path: &str, declared: &[DeclaredParameter<'_>]) -> PathTemplate {
    let in_path = declared.iter().filter(|parameter| parameter.location == "path");
    let names: HashSet<&str> = in_path.map(|parameter| &*parameter.name).collect();
    let is_path_parameter = |name: &str| names.contains(name);
    PathTemplate::parse(&router_syntax::with_braces(path, &is_path_parameter), &is_path_parameter)
}

/// Reads the `declared` parameters that are no part of the body, and sees to it that every placeholder of
/// `template` has one. `node` is where the operation is written.
pub fn read<'a>(
    reader: &mut Reader<'a>,
    declared: &[DeclaredParameter<'a>],
    template: &mut PathTemplate,
    node: Node<'a>,
) -> Result<Vec<Parameter>, Flaw<'a>> {
    let mut names_in_path: HashSet<&str> = template.query_variables.iter().map(|variable| &*variable.name).collect();
    for placeholder in template.placeholders() {
        names_in_path.extend([&*placeholder.name, &*placeholder.written]);
    }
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

    placeholders::cover_query(template, &mut parameters);
    for name in placeholders::cover_path(template, &mut parameters, &reader.schemas) {
        let message = format!("the placeholder `{{{name}}}` is not declared, and is taken as a string");
        reader.flaws.push(Flaw::new(node, message));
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

fn read_parameter<'a>(reader: &mut Reader<'a>, declared: &DeclaredParameter<'a>) -> Result<Parameter, Flaw<'a>> {
    let node = declared.node;
    let is_whole_query = declared.location == "querystring";
    let location = match Location::named(&declared.location) {
        Some(location) => location,
        None if is_whole_query => Location::Query,
        None => return Err(Flaw::new(node, format!("a parameter cannot be `in: {}`", declared.location))),
    };
    let mut serialization = serialization(node, location);
    let mut fields = Vec::new();
    let schema = match lenient::members(reader.documents.member(node, "content")?).next() {
        Some((media_type, media)) => {
            let media = reader.documents.follow(media)?;
            let schema = reader.read_schema(media.get("schema"))?;
            serialization.style = match (format_of(&media_type), is_whole_query) {
                (BodyFormat::Json, false) => Style::Json,
                (_, false) => serialization.style,
                (BodyFormat::Json, true) => Style::JsonQuery,
                (BodyFormat::Form, true) => Style::FormQuery,
                (_, true) => Style::TextQuery,
            };
            if serialization.style == Style::FormQuery {
                fields = field_encodings(reader, media)?;
            }
            let is_text = reader.schemas.named_types(schema) == Types::STRING;
            if serialization.style == Style::TextQuery && !is_text { SchemaId::STRING } else { schema }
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
        fields,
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

/// Reads how the fields of the form that `media` describes are written.
pub fn field_encodings<'a>(
    reader: &mut Reader<'a>,
    media: Node<'a>,
) -> Result<Vec<(String, FieldEncoding)>, BrokenReference<'a>> {
    let encodings = lenient::members(reader.documents.member(media, "encoding")?);
    Ok(encodings.map(|(name, encoding)| (name.into_owned(), field_encoding(encoding))).collect())
}

fn field_encoding(node: Node<'_>) -> FieldEncoding {
    let mut encoding = FieldEncoding::default();
    if ["style", "explode", "allowReserved"].iter().any(|key| node.get(key).is_some()) {
        encoding.serialization = Some(serialization(node, Location::Query));
    }
    if let Some(list) = node.get_str("contentType") {
        let media_type = media_types::first_of(&list);
        if media_types::fits_in_header(media_type) {
            encoding.media_type = Some(media_type.to_owned());
        }
    }
    encoding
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
