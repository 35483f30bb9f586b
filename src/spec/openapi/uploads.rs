//! Finds the files among the fields of a multipart body.

use std::collections::{HashMap, HashSet};

use super::media_types::format_of;
use crate::spec::model::{Body, BodyFormat, FieldEncoding, Upload};
use crate::spec::schema::{MAX_PARTS, Rule, Schema, SchemaId, Schemas, Types};

/// Many APIs judge an upload by its name, and no spec says how an argument gives one.
pub const FILE_HINT: &str = "To name a file, give it as data:<type>;name=<name>;base64,<bytes>.";
pub const UNTYPED_FILE_HINT: &str = "To send a file, give it as data:<type>;name=<name>;base64,<bytes>.";

pub fn has_files(schemas: &Schemas, form: SchemaId) -> bool {
    schemas.properties(form).take(MAX_PARTS).any(|(_, field)| schemas.holds_bytes(field))
}

/// Marks as bytes the fields of a form that have no type and whose part has a binary media type.
/// OpenAPI 3.1 may describe a file by nothing else.
pub fn mark_files(schemas: &mut Schemas, form: SchemaId, fields: &[(String, FieldEncoding)]) {
    let mut names = HashSet::new();
    for (name, encoding) in fields {
        if encoding.media_type.as_deref().map(format_of) == Some(BodyFormat::Bytes) {
            names.insert(name.as_str());
        }
    }
    let binary_fields = schemas.properties(form).filter(|(name, _)| names.contains(name));
    let files: Vec<_> = binary_fields.filter_map(|(_, field)| untyped_value(schemas, field)).collect();
    for file in files {
        if file != SchemaId::ANY {
            schemas[file].binary = true;
        }
    }
}

/// Returns the names of the fields that may be files or not. One without a type is a file to OpenAPI 3.1, and any
/// value to many generators. A string with a media type is a file to some APIs, and text to others.
pub fn untyped_fields(schemas: &Schemas, form: SchemaId, encodings: &[(String, FieldEncoding)]) -> Vec<String> {
    let mut with_media_type = HashSet::new();
    for (name, encoding) in encodings {
        if matches!(encoding.media_type.as_deref().map(format_of), Some(BodyFormat::Text | BodyFormat::Bytes)) {
            with_media_type.insert(name.as_str());
        }
    }
    let mut names = Vec::new();
    for (name, field) in schemas.properties(form).take(MAX_PARTS) {
        let mut parts = schemas.parts_and_branches(value_or_items(schemas, field));
        let may_be_file = untyped_value(schemas, field).is_some()
            || with_media_type.contains(name)
            || parts.any(|part| part.has_media_type && !part.is_json_text);
        if may_be_file && !schemas.holds_bytes(field) {
            names.push(name.to_owned());
        }
    }
    names
}

/// Lets a JSON body go as `multipart` in the calls that have a file which JSON cannot hold.
pub fn add_upload(schemas: &mut Schemas, json: &mut Body, multipart: Body) {
    let types = schemas.named_types(json.schema);
    if !types.is_empty() && !types.contains(Types::OBJECT) {
        return;
    }
    let json_fields: HashMap<_, _> = schemas.properties(json.schema).take(MAX_PARTS).collect();
    let mut files = Vec::new();
    let mut has_fields_of_its_own = false;
    for (name, field) in schemas.properties(multipart.schema).take(MAX_PARTS) {
        let in_json = json_fields.get(name);
        // Where JSON has the field as text, such as a URL or base64, it has its own way to give the file.
        if schemas.holds_bytes(field) && in_json.is_none_or(|field| schemas.holds_bytes(*field)) {
            files.push(name.to_owned());
            has_fields_of_its_own |= in_json.is_none();
        }
    }
    for name in &multipart.untyped_fields {
        if !json_fields.contains_key(name.as_str()) {
            files.push(name.clone());
            has_fields_of_its_own = true;
        }
    }
    if files.is_empty() {
        return;
    }
    if has_fields_of_its_own {
        json.schema = schemas.add(Schema::new([Rule::AnyOf([json.schema, multipart.schema].into())]));
    }
    json.description = multipart.description;
    json.fields = multipart.fields;
    json.untyped_fields = multipart.untyped_fields;
    json.upload = Some(Upload { media_type: multipart.media_type, schema: multipart.schema, files });
}

/// Returns the schema of a field, or of its items, if that says nothing of what the value is.
fn untyped_value(schemas: &Schemas, field: SchemaId) -> Option<SchemaId> {
    let value = value_or_items(schemas, field);
    let is_described = rules_of(schemas, value).any(|rule| match rule {
        Rule::Type(types) => *types != Types::NULL,
        Rule::Object(_) | Rule::Items { .. } | Rule::Enum(_) => true,
        _ => false,
    });
    if is_described { None } else { Some(value) }
}

fn value_or_items(schemas: &Schemas, field: SchemaId) -> SchemaId {
    let items = rules_of(schemas, field).find_map(|rule| match rule {
        Rule::Items { rest, .. } => Some(*rest),
        _ => None,
    });
    items.unwrap_or(field)
}

fn rules_of(schemas: &Schemas, id: SchemaId) -> impl Iterator<Item = &Rule> {
    schemas.parts_and_branches(id).flat_map(|schema| &schema.rules)
}
