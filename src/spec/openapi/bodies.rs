//! Reads an operation's request body: the best of its media types, and the schema of the argument for it.

use std::collections::HashSet;

use super::media_types::{self, format_of};
use super::parameters::{self, DeclaredParameter};
use super::reader::Reader;
use crate::json::Node;
use crate::spec::lenient;
use crate::spec::model::{Body, BodyFormat, FieldEncoding, Location};
use crate::spec::references::BrokenReference;
use crate::spec::schema::{MAX_PARTS, Object, Rule, Schema, SchemaId, Schemas, Types};

/// Many APIs judge an upload by its name, and no spec says how an argument gives one.
const FILE_HINT: &str = "To name a file, give it as data:<type>;name=<name>;base64,<bytes>.";

/// Reads the body of `operation`, from its `requestBody` or else from the parameters that Swagger uses for one.
pub fn read<'a>(
    reader: &mut Reader<'a>,
    operation: Node<'a>,
    declared: &[DeclaredParameter<'a>],
) -> Result<Option<Body>, BrokenReference<'a>> {
    if let Some(request_body) = reader.documents.member(operation, "requestBody")? {
        return read_request_body(reader, request_body);
    }
    let consumes = lenient::strings(reader.own_or_inherited(operation, "consumes"));
    if let Some(parameter) = declared.iter().rfind(|parameter| parameter.is_body()) {
        let schema = reader.read_schema(parameter.node.get("schema"))?;
        let best = consumes.iter().min_by_key(|media_type| media_types::preference(media_type));
        let media_type = best.map_or(media_types::JSON, String::as_str);
        return Ok(Some(build_body(reader, parameter.node, media_type, schema, Vec::new())));
    }
    read_swagger_form(reader, declared, &consumes)
}

fn read_request_body<'a>(reader: &mut Reader<'a>, request_body: Node<'a>) -> Result<Option<Body>, BrokenReference<'a>> {
    let mut content = lenient::members(reader.documents.member(request_body, "content")?);
    let best = content.clone().min_by_key(|(media_type, _)| media_types::preference(media_type));
    let Some((media_type, media)) = best else { return Ok(None) };
    let mut body = read_media(reader, request_body, &media_type, media)?;
    // A form with files goes as multipart where the operation takes that too.
    if body.format == BodyFormat::Form
        && has_files(&reader.schemas, body.schema)
        && let Some((media_type, media)) = content.find(|(name, _)| format_of(name) == BodyFormat::Multipart)
    {
        body = read_media(reader, request_body, &media_type, media)?;
    }
    if is_form_without_fields(&reader.schemas, &body) {
        return Ok(None);
    }
    Ok(Some(body))
}

/// Reads the body that one member of a request body's `content` describes.
fn read_media<'a>(
    reader: &mut Reader<'a>,
    request_body: Node<'a>,
    media_type: &str,
    media: Node<'a>,
) -> Result<Body, BrokenReference<'a>> {
    let media = reader.documents.follow(media)?;
    let schema = reader.read_schema(media.get("schema"))?;
    let encodings = lenient::members(reader.documents.member(media, "encoding")?);
    let fields = encodings.map(|(name, encoding)| (name.into_owned(), field_encoding(encoding))).collect();
    Ok(build_body(reader, request_body, media_type, schema, fields))
}

fn field_encoding(node: Node<'_>) -> FieldEncoding {
    let mut encoding = FieldEncoding::default();
    if ["style", "explode", "allowReserved"].iter().any(|key| node.get(key).is_some()) {
        encoding.serialization = Some(parameters::serialization(node, Location::Query));
    }
    if let Some(list) = node.get_str("contentType") {
        let media_type = media_types::first_of(&list);
        if media_types::fits_in_header(media_type) {
            encoding.media_type = Some(media_type.to_owned());
        }
    }
    encoding
}

/// Makes one body of the parameters that are `in: formData`, if there are any.
fn read_swagger_form<'a>(
    reader: &mut Reader<'a>,
    declared: &[DeclaredParameter<'a>],
    consumes: &[String],
) -> Result<Option<Body>, BrokenReference<'a>> {
    let mut properties = Vec::new();
    let mut required = Vec::new();
    let mut fields = Vec::new();
    for field in declared.iter().filter(|parameter| parameter.is_form_field()) {
        properties.push((Box::from(&*field.name), reader.read_parameter_schema(field.node)?));
        if lenient::is_true(field.node, "required") {
            required.push(Box::from(&*field.name));
        }
        let serialization = Some(parameters::serialization(field.node, Location::Query));
        fields.push((field.name.to_string(), FieldEncoding { serialization, media_type: None }));
    }
    if properties.is_empty() {
        return Ok(None);
    }

    let takes = |format| consumes.iter().any(|media_type| format_of(media_type) == format);
    let has_file = properties.iter().any(|(_, schema)| reader.schemas.holds_bytes(*schema));
    let is_multipart = has_file || (takes(BodyFormat::Multipart) && !takes(BodyFormat::Form));
    let media_type = if is_multipart { media_types::MULTIPART } else { media_types::FORM };
    let is_required = !required.is_empty();
    let object =
        Object { properties: properties.into(), required: required.into(), patterns: [].into(), others: SchemaId::ANY };
    Ok(Some(Body {
        required: is_required,
        description: if has_file { FILE_HINT.into() } else { String::new() },
        media_type: media_type.into(),
        format: format_of(media_type),
        schema: reader.schemas.add(Schema::new([Rule::Type(Types::OBJECT), Rule::Object(object.into())])),
        fields,
    }))
}

/// Builds the body that `node` describes, which is a request body or Swagger's parameter for one.
fn build_body<'a>(
    reader: &mut Reader<'a>,
    node: Node<'a>,
    media_type: &str,
    schema: SchemaId,
    fields: Vec<(String, FieldEncoding)>,
) -> Body {
    let (format, schema) = settle_format_and_schema(&reader.schemas, media_type, schema);
    if format == BodyFormat::Multipart {
        mark_files(&mut reader.schemas, schema, &fields);
    }
    let media_type = media_types::to_send(media_type, format);
    let is_generic = matches!(media_type, media_types::PLAIN_TEXT | media_types::BYTES);
    let hint = match format {
        BodyFormat::Multipart if has_files(&reader.schemas, schema) => FILE_HINT.into(),
        BodyFormat::Text | BodyFormat::Bytes if !is_generic => format!("Sent as {media_type}."),
        _ => String::new(),
    };
    let description = format!("{hint} {}", reader.documents.prose(node, "description")).trim().to_owned();
    let required = lenient::is_true(node, "required");
    Body { required, description, media_type: media_type.into(), format, schema, fields }
}

/// Decides how a body is written and what its argument is, where the media type and the schema leave that open
/// or disagree.
fn settle_format_and_schema(schemas: &Schemas, media_type: &str, schema: SchemaId) -> (BodyFormat, SchemaId) {
    let types = schemas.named_types(schema);
    if types == Types::STRING && schemas.holds_bytes(schema) {
        return (BodyFormat::Bytes, schema);
    }
    match format_of(media_type) {
        BodyFormat::Form if types == Types::STRING => (BodyFormat::Text, schema),
        // Any JSON text is also YAML.
        BodyFormat::Text if media_type.contains("yaml") && types.contains(Types::OBJECT) => (BodyFormat::Json, schema),
        BodyFormat::Text if types.is_empty() || types.intersects(Types::OBJECT | Types::ARRAY) => {
            (BodyFormat::Text, SchemaId::STRING)
        }
        BodyFormat::Bytes => (BodyFormat::Bytes, SchemaId::BYTES),
        format => (format, schema),
    }
}

/// Marks as bytes the fields of a form that have no type and whose part has a binary media type.
/// OpenAPI 3.1 may describe a file by nothing else.
fn mark_files(schemas: &mut Schemas, form: SchemaId, fields: &[(String, FieldEncoding)]) {
    let mut names = HashSet::new();
    for (name, encoding) in fields {
        if encoding.media_type.as_deref().map(format_of) == Some(BodyFormat::Bytes) {
            names.insert(name.as_str());
        }
    }
    let files: Vec<_> =
        schemas.properties(form).filter(|(name, _)| names.contains(name)).map(|(_, schema)| schema).collect();
    for file in files {
        if file != SchemaId::ANY && schemas.named_types(file).is_empty() {
            schemas[file].binary = true;
        }
    }
}

fn has_files(schemas: &Schemas, form: SchemaId) -> bool {
    schemas.properties(form).take(MAX_PARTS).any(|(_, field)| schemas.holds_bytes(field))
}

/// Returns whether `body` is an optional form that can have no field. Some generators give every operation one.
fn is_form_without_fields(schemas: &Schemas, body: &Body) -> bool {
    if body.format != BodyFormat::Form || body.required {
        return false;
    }
    let Some(object) = schemas[body.schema].object() else { return false };
    object.others == SchemaId::NOTHING && object.patterns.is_empty() && schemas.properties(body.schema).next().is_none()
}
