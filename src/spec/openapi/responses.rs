//! Reads what an operation's successful responses say of its result.

use http::{HeaderName, StatusCode};

use super::reader::Reader;
use crate::json::Node;
use crate::spec::lenient;
use crate::spec::references::reference_in;
use crate::spec::schema::SchemaId;

/// No more headers than this are read of one operation.
const MAX_HEADERS: usize = 64;
const REDIRECTS: [StatusCode; 5] = [
    StatusCode::MOVED_PERMANENTLY,
    StatusCode::FOUND,
    StatusCode::SEE_OTHER,
    StatusCode::TEMPORARY_REDIRECT,
    StatusCode::PERMANENT_REDIRECT,
];

/// Returns the media types of the successful responses.
pub fn media_types<'a>(reader: &mut Reader<'a>, operation: Node<'a>) -> Vec<String> {
    let mut media_types = lenient::strings(reader.own_or_inherited(operation, "produces"));
    for response in successful_responses(reader, operation) {
        for (media_type, _) in lenient::members(response.get("content")) {
            media_types.push(media_type.into_owned());
        }
    }
    media_types
}

/// Returns the headers that the responses declare, each once. Those of successful responses come first.
pub fn headers<'a>(reader: &mut Reader<'a>, operation: Node<'a>) -> Vec<HeaderName> {
    let mut headers = Vec::new();
    let mut responses = successful_responses(reader, operation);
    responses.extend(other_responses(reader, operation));
    for response in responses {
        for (name, _) in lenient::members(response.get("headers")) {
            if headers.len() == MAX_HEADERS {
                return headers;
            }
            if let Ok(name) = HeaderName::try_from(&*name)
                && !headers.contains(&name)
            {
                headers.push(name);
            }
        }
    }
    headers
}

/// Returns the redirects that an operation declares, each by its status or all as `3XX`.
pub fn redirects<'a>(reader: &mut Reader<'a>, operation: Node<'a>) -> Vec<StatusCode> {
    let mut redirects = Vec::new();
    for (key, _) in lenient::members(reader.documents.usable_member(operation, "responses")) {
        for status in REDIRECTS {
            if (key == status.as_str() || key.eq_ignore_ascii_case("3XX")) && !redirects.contains(&status) {
                redirects.push(status);
            }
        }
    }
    redirects
}

/// Reads the schema of the first successful response that has one.
pub fn schema<'a>(reader: &mut Reader<'a>, operation: Node<'a>) -> Option<SchemaId> {
    let node = successful_responses(reader, operation).into_iter().find_map(schema_node)?;
    read_quietly(reader, node)
}

/// Reads the schemas of successful responses that [`schema`] does not give. Where no response is called a success, as
/// some Java generators write it, the default one counts.
pub fn other_schemas<'a>(reader: &mut Reader<'a>, operation: Node<'a>) -> Vec<SchemaId> {
    let mut responses = successful_responses(reader, operation);
    let first = responses.iter().copied().find_map(schema_node);
    if responses.is_empty()
        && let Some(default) = reader.documents.usable_member(operation, "responses").and_then(|all| all.get("default"))
    {
        responses.extend(reader.documents.follow(default).ok());
    }
    let mut nodes = Vec::new();
    for response in responses {
        nodes.extend(response.get("schema"));
        nodes.extend(lenient::members(response.get("content")).filter_map(|(_, media)| media.get("schema")));
    }
    // Specs repeat one schema for each media type.
    nodes.retain(|node| first.is_none_or(|first| first.raw() != node.raw()));
    nodes.dedup_by_key(|node| node.raw());
    nodes.into_iter().filter_map(|node| read_quietly(reader, node)).collect()
}

fn read_quietly<'a>(reader: &mut Reader<'a>, node: Node<'a>) -> Option<SchemaId> {
    // No call depends on this schema, so its flaws are not worth a warning.
    let flaws_before = reader.flaws.len();
    let schema = reader.read_schema(Some(node)).ok();
    reader.flaws.truncate(flaws_before);
    schema
}

fn successful_responses<'a>(reader: &mut Reader<'a>, operation: Node<'a>) -> Vec<Node<'a>> {
    lenient::members(reader.documents.usable_member(operation, "responses"))
        .filter(|(status, _)| status.starts_with('2'))
        .filter_map(|(_, response)| reader.documents.follow(response).ok())
        .collect()
}

/// No call depends on these responses, so no further file is opened for them.
fn other_responses<'a>(reader: &mut Reader<'a>, operation: Node<'a>) -> Vec<Node<'a>> {
    let mut responses = Vec::new();
    for (status, response) in lenient::members(reader.documents.usable_member(operation, "responses")) {
        if status.starts_with('2') {
            continue;
        }
        match reference_in(response) {
            None => responses.push(response),
            Some(reference) if reference.text().starts_with('#') => {
                responses.extend(reader.documents.target(reference).ok());
            }
            Some(_) => {}
        }
    }
    responses
}

/// Returns the schema of a response's JSON content, or else of its first. Swagger has it in the response itself.
fn schema_node(response: Node<'_>) -> Option<Node<'_>> {
    let preferred =
        lenient::members(response.get("content")).min_by_key(|(media_type, _)| !media_type.contains("json"));
    match preferred {
        Some((_, media)) => media.get("schema"),
        None => response.get("schema"),
    }
}
