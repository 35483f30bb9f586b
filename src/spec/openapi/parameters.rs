//! An operation's parameters: where each goes, and how it is written there.

use std::borrow::Cow;
use std::collections::HashSet;

use indexmap::IndexMap;

use super::{Reader, bodies, flag};
use crate::json::{self, Kind, Node};
use crate::spec::flaw::Flaw;
use crate::spec::schema::{Rule, SchemaId};
use crate::spec::{BodyFormat, Location, Operation, Parameter, Serialization, Style};

/// A parameter as the spec lists it. Swagger lists bodies and form fields too.
pub struct Declared<'a> {
    pub name: Cow<'a, str>,
    /// Its `in`, in lower case.
    pub place: String,
    pub node: Node<'a>,
}

pub fn location(name: &str) -> Option<Location> {
    [Location::Path, Location::Query, Location::Header, Location::Cookie]
        .into_iter()
        .find(|known| known.as_str().eq_ignore_ascii_case(name))
}

impl<'a> Reader<'a, '_> {
    /// Those of the path item and the operation, which overrides it.
    pub(super) fn declared_parameters(
        &mut self,
        item: Node<'a>,
        operation: Node<'a>,
    ) -> Result<Vec<Declared<'a>>, Flaw<'a>> {
        let mut declared = IndexMap::new();
        for holder in [item, operation] {
            for written in self.documents.member(holder, "parameters")?.into_iter().flat_map(Node::items) {
                let node = self.documents.follow(written)?;
                let (Some(name), Some(place)) = (node.get("name").map(Node::text), node.get_str("in")) else {
                    return Err(Flaw::new(node, "a parameter lacks `name` or `in`"));
                };
                let place = place.trim().to_ascii_lowercase();
                let key = if place == "header" { name.to_ascii_lowercase().into() } else { name.clone() };
                declared.insert((key, place.clone()), Declared { name, place, node });
            }
        }
        Ok(declared.into_values().collect())
    }

    pub(super) fn parameters(
        &mut self,
        declared: &[Declared<'a>],
        operation: &Operation,
        node: Node<'a>,
    ) -> Result<Vec<Parameter>, Flaw<'a>> {
        let placeholders: Vec<_> = operation.template_parts().filter_map(|(_, name)| name).collect();
        let in_template: HashSet<_> = placeholders.iter().flat_map(|name| Operation::names_for(name)).collect();
        let mut parameters = Vec::with_capacity(declared.len());
        for declared in declared.iter().filter(|declared| !matches!(&*declared.place, "body" | "formdata")) {
            let parameter = self.parameter(declared)?;
            let unusable = match parameter.location {
                Location::Path => (!in_template.contains(&*parameter.name)).then_some("is not in the path"),
                Location::Header => {
                    http::HeaderName::try_from(&parameter.name).is_err().then_some("cannot be a header's name")
                }
                Location::Query | Location::Cookie => parameter.name.is_empty().then_some("has no name"),
            };
            match unusable {
                Some(why) => self.flaws.push(Flaw::new(
                    declared.node,
                    format!("the parameter `{}` {why}, and is left out", parameter.name),
                )),
                None => parameters.push(parameter),
            }
        }
        // A template may go on into the query, as in `/search?q={term}`.
        let in_query = operation.template().split_once('?').map_or("", |(_, query)| query);
        let in_path = parameters.iter().filter(|known| known.location == Location::Path);
        let mut settled: HashSet<_> = in_path.map(|known| known.name.clone()).collect();
        for [name, bare] in placeholders.into_iter().map(Operation::names_for) {
            if settled.contains(bare) || !settled.insert(name.into()) {
                continue;
            }
            let mut is_declared = false;
            if in_query.contains(&format!("{{{name}}}")) {
                for known in parameters.iter_mut().filter(|known| known.name == name).take(1) {
                    (known.location, is_declared) = (Location::Path, true);
                }
            }
            if !is_declared {
                self.flaws.push(Flaw::new(
                    node,
                    format!("the placeholder `{{{name}}}` is not declared, and is taken as a string"),
                ));
                parameters.push(Parameter {
                    name: name.into(),
                    location: Location::Path,
                    required: true,
                    description: String::new(),
                    schema: SchemaId::STRING,
                    serialization: Serialization::new(Style::Simple, false),
                });
            }
        }
        parameters
            .iter_mut()
            .filter(|parameter| parameter.location == Location::Path)
            .for_each(|parameter| parameter.required = true);
        Ok(parameters)
    }

    fn parameter(&mut self, declared: &Declared<'a>) -> Result<Parameter, Flaw<'a>> {
        let node = declared.node;
        let is_whole_query = declared.place == "querystring";
        let location = location(&declared.place).or(is_whole_query.then_some(Location::Query));
        let location =
            location.ok_or_else(|| Flaw::new(node, format!("a parameter cannot be `in: {}`", declared.place)))?;
        let mut serialization = serialization(node, location);
        let schema = match self.documents.member(node, "content")?.and_then(|content| content.members().next()) {
            Some((media_type, media)) => {
                serialization.style = match (bodies::format_of(&media_type), is_whole_query) {
                    (BodyFormat::Json, true) => Style::JsonQuery,
                    (BodyFormat::Json, false) => Style::Json,
                    (BodyFormat::Form, _) | (_, false) => serialization.style,
                    _ => return Err(Flaw::new(node, format!("a query string of {media_type} cannot be written"))),
                };
                let media = self.documents.follow(media)?;
                self.root_schema(media.get("schema"))?
            }
            // Swagger writes a schema's keywords into the parameter itself.
            None => self.root_schema(node.get("schema").or(Some(node)))?,
        };
        let (required, description) = (flag(node, "required") == Some(true), self.describe(node, schema));
        Ok(Parameter { name: declared.name.to_string(), location, required, description, schema, serialization })
    }

    /// A parameter's description, with what OpenAPI 3 says of it outside its schema.
    fn describe(&mut self, node: Node<'a>, schema: SchemaId) -> String {
        let mut description = self.prose(node, "description");
        let schema = &self.schemas[schema];
        let says = |keyword| schema.rules.iter().any(|rule| matches!(rule, Rule::Note(known, _) if *known == keyword));
        let is_deprecated = flag(node, "deprecated") == Some(true) && !says("deprecated");
        let is_evident = says("example") || schema.rules.iter().any(|rule| matches!(rule, Rule::Enum(_)));
        let example = node.get("example").filter(|example| example.kind() == Kind::String && !is_evident);
        let example = example.map(Node::text).filter(|text| (1..=80).contains(&text.len()));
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
}

/// How a parameter, or a field of a form, is written.
pub fn serialization(node: Node<'_>, location: Location) -> Serialization {
    let is_pair = matches!(location, Location::Query | Location::Cookie);
    let usual = if is_pair { Style::Form } else { Style::Simple };
    let is_swagger = node.get("schema").is_none() && node.get("type").is_some();
    let (style, explodes_by_default) =
        match node.get_str("style").or_else(|| node.get_str("collectionFormat")).as_deref() {
            Some("label") if location == Location::Path => (Style::Label, false),
            Some("matrix") if location == Location::Path => (Style::Matrix, false),
            Some("deepObject") if is_pair => (Style::DeepObject, true),
            Some("cookie") if location == Location::Cookie => (Style::Cookie, true),
            Some("spaceDelimited" | "ssv") => (Style::Delimited(' '), false),
            Some("pipeDelimited" | "pipes") => (Style::Delimited('|'), false),
            Some("tsv") => (Style::Delimited('\t'), false),
            Some("csv" | "simple") => (usual, false),
            None if is_swagger => (usual, false),
            _ => (usual, is_pair),
        };
    let explode = flag(node, "explode").unwrap_or(explodes_by_default);
    Serialization { style, explode, allow_reserved: flag(node, "allowReserved") == Some(true) }
}
