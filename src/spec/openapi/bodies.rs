//! Reads an operation's request body: the best of its media types, and the schema of the argument for it.

use std::borrow::Cow;

use http::Method;
use serde_json::Value;

use super::media_types::{self, format_of};
use super::parameters::{self, DeclaredParameter};
use super::reader::Reader;
use super::uploads::{self, FILE_HINT, UNTYPED_FILE_HINT};
use super::{patches, xml};
use crate::json::Node;
use crate::spec::lenient;
use crate::spec::model::{Body, BodyFormat, FieldEncoding, Location};
use crate::spec::references::BrokenReference;
use crate::spec::schema::{Object, Rule, Schema, SchemaId, Schemas, Types};

/// Of the media types that a file may have, only this many are kept.
const MAX_FILE_TYPES: usize = 64;

/// One media type in which an operation takes its body.
struct Offer<'m, 'a> {
    media_type: &'m str,
    /// The request body, or Swagger's parameter for one.
    owner: Node<'a>,
    schema: Option<Node<'a>>,
    fields: Vec<(String, FieldEncoding)>,
}

/// Reads the body of `operation`, from its `requestBody` or else from the parameters that Swagger uses for one.
pub fn read<'a>(
    reader: &mut Reader<'a>,
    operation: Node<'a>,
    method: &Method,
    declared: &[DeclaredParameter<'a>],
) -> Result<Option<Body>, BrokenReference<'a>> {
    if let Some(request_body) = reader.documents.member(operation, "requestBody")? {
        return read_request_body(reader, request_body, method);
    }
    let consumes = lenient::strings(reader.own_or_inherited(operation, "consumes"));
    let Some(parameter) = declared.iter().rfind(|parameter| parameter.is_body()) else {
        return read_swagger_form(reader, declared, &consumes);
    };
    let schema = parameter.node.get("schema");
    let mut best = consumes.iter().min_by_key(|media_type| media_types::preference(media_type));
    if let Some(json_patch) = consumes.iter().find(|media_type| media_types::is_json_patch(media_type)) {
        let schema = reader.read_schema(schema)?;
        if patches::is_json_patch(&reader.schemas, schema, method) {
            best = Some(json_patch);
        }
    }
    let media_type = best.map_or(media_types::JSON, String::as_str);
    let offer = Offer { media_type, owner: parameter.node, schema, fields: Vec::new() };
    let mut body = build_body(reader, offer, method)?;
    list_file_types(&mut body, consumes.iter());
    Ok(Some(body))
}

fn read_request_body<'a>(
    reader: &mut Reader<'a>,
    request_body: Node<'a>,
    method: &Method,
) -> Result<Option<Body>, BrokenReference<'a>> {
    let content = lenient::members(reader.documents.member(request_body, "content")?);
    let best = content.clone().min_by_key(|(media_type, _)| media_types::preference(media_type));
    let Some((media_type, media)) = best else { return Ok(None) };
    let mut body = read_media(reader, request_body, &media_type, media, method)?;

    let json_patch = content.clone().find(|(name, _)| media_types::is_json_patch(name) && *name != media_type);
    let multipart = content.clone().find(|(name, _)| format_of(name) == BodyFormat::Multipart);
    if let Some((media_type, media)) = json_patch
        && patches::is_json_patch(&reader.schemas, body.schema, method)
    {
        body = read_media(reader, request_body, &media_type, media, method)?;
    } else if let Some((media_type, media)) = multipart
        && matches!(body.format, BodyFormat::Json | BodyFormat::Form)
        && let Ok(multipart) = read_media(reader, request_body, &media_type, media, method)
    {
        if body.format == BodyFormat::Json {
            uploads::add_upload(&mut reader.schemas, &mut body, multipart);
        } else if [body.schema, multipart.schema].iter().any(|form| uploads::has_files(&reader.schemas, *form)) {
            body = multipart;
        }
    }
    list_file_types(&mut body, content.clone().map(|(media_type, _)| media_type));
    let is_object = reader.schemas.named_types(body.schema) - Types::NULL == Types::OBJECT;
    if body.format == BodyFormat::Json && is_object && !media_types::is_json_patch(&body.media_type) {
        let content: Vec<_> = content.collect();
        if method == Method::PATCH {
            body.alternative = read_json_patch(reader, &content).map(Box::new);
        } else if body.upload.is_none() {
            body.alternative = read_file(reader, &content).map(Box::new);
        }
    }
    if is_form_without_fields(&reader.schemas, &body) {
        return Ok(None);
    }
    Ok(Some(body))
}

/// Reads the JSON Patch that an operation takes in place of an object.
fn read_json_patch<'a>(reader: &mut Reader<'a>, content: &[(Cow<'a, str>, Node<'a>)]) -> Option<Body> {
    let (media_type, media) = content.iter().find(|(name, _)| media_types::is_json_patch(name))?;
    let media = reader.documents.follow(*media).ok()?;
    let declared = reader.read_schema(media.get("schema")).ok()?;
    // ASP.NET lists this media type for any body. Kubernetes gives all its patch formats one vague schema.
    let offers_merge_patch = content.iter().any(|(name, _)| name.contains("merge-patch"));
    if !offers_merge_patch && !patches::is_json_patch(&reader.schemas, declared, &Method::PATCH) {
        return None;
    }
    let schema = patches::list_schema(&mut reader.schemas, declared);
    let mut body = Body::new(media_types::to_send(media_type, BodyFormat::Json), BodyFormat::Json, schema);
    body.description = "A list is sent as a JSON Patch.".into();
    Some(body)
}

/// Reads the file that an operation takes in place of an object, such as an image in place of its URL.
fn read_file<'a>(reader: &mut Reader<'a>, content: &[(Cow<'a, str>, Node<'a>)]) -> Option<Body> {
    // Other binary types, such as protobuf, are the object in a form that the guard cannot read.
    const FILE_TYPES: [&str; 6] =
        [media_types::BYTES, "application/pdf", "application/zip", "audio/", "image/", "video/"];
    let is_file_type = |name: &str| FILE_TYPES.iter().any(|start| name.starts_with(start));

    let (media_type, media) = content.iter().find(|(name, _)| is_file_type(name))?;
    let media = reader.documents.follow(*media).ok()?;
    let declared = reader.read_schema(media.get("schema")).ok()?;
    if declared != SchemaId::ANY && !reader.schemas.holds_bytes(declared) {
        return None;
    }
    let mut body = Body::new(media_types::to_send(media_type, BodyFormat::Bytes), BodyFormat::Bytes, SchemaId::BYTES);
    body.description = "To send a file in place of the object, give it as data:<type>;base64,<bytes>.".into();
    list_file_types(&mut body, content.iter().map(|(name, _)| name).filter(|name| is_file_type(name)));
    Some(body)
}

fn list_file_types(body: &mut Body, offered: impl Iterator<Item = impl AsRef<str>>) {
    if body.format != BodyFormat::Bytes {
        return;
    }
    for media_type in offered.take(MAX_FILE_TYPES) {
        if format_of(media_type.as_ref()) == BodyFormat::Bytes {
            body.file_types.push(media_type.as_ref().to_owned());
        }
    }
}

/// Reads the body that one member of a request body's `content` describes.
fn read_media<'a>(
    reader: &mut Reader<'a>,
    request_body: Node<'a>,
    media_type: &str,
    media: Node<'a>,
    method: &Method,
) -> Result<Body, BrokenReference<'a>> {
    let media = reader.documents.follow(media)?;
    let fields = parameters::field_encodings(reader, media)?;
    build_body(reader, Offer { media_type, owner: request_body, schema: media.get("schema"), fields }, method)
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
    let schema = reader.schemas.add(Schema::new([Rule::Type(Types::OBJECT), Rule::Object(object.into())]));
    Ok(Some(Body {
        required: is_required,
        description: if has_file { FILE_HINT.into() } else { String::new() },
        fields,
        ..Body::new(media_type, format_of(media_type), schema)
    }))
}

fn build_body<'a>(reader: &mut Reader<'a>, offer: Offer<'_, 'a>, method: &Method) -> Result<Body, BrokenReference<'a>> {
    let declared = reader.read_schema(offer.schema)?;
    let (format, schema) = settle_format_and_schema(&reader.schemas, offer.media_type, declared);
    let mut body = Body::new(media_types::to_send(offer.media_type, format), format, schema);
    body.required = lenient::is_true(offer.owner, "required");
    body.fields = offer.fields;
    body.is_base64 = format == BodyFormat::Bytes && is_base64_text(&reader.schemas, declared);

    let hint = match format {
        BodyFormat::Json => settle_json_patch(&mut reader.schemas, &mut body, method).into(),
        BodyFormat::Multipart => settle_files(&mut reader.schemas, &mut body).into(),
        BodyFormat::Text | BodyFormat::Bytes => settle_raw_body(reader, &mut body, offer.schema),
        BodyFormat::Form => String::new(),
    };
    body.description = format!("{hint} {}", reader.documents.prose(offer.owner, "description")).trim().to_owned();
    Ok(body)
}

/// Gives a JSON Patch a schema that takes one, and returns the hint for the body.
fn settle_json_patch(schemas: &mut Schemas, body: &mut Body, method: &Method) -> &'static str {
    if !media_types::is_json_patch(&body.media_type) {
        return "";
    }
    if method != Method::PATCH && !patches::is_json_patch(schemas, body.schema, method) {
        return "";
    }
    body.schema = patches::json_patch_schema(schemas, body.schema);
    patches::JSON_PATCH_HINT
}

/// Finds the files of a multipart body, and returns the hint for it.
fn settle_files(schemas: &mut Schemas, body: &mut Body) -> &'static str {
    uploads::mark_files(schemas, body.schema, &body.fields);
    body.untyped_fields = uploads::untyped_fields(schemas, body.schema, &body.fields);
    if !body.untyped_fields.is_empty() || schemas.properties(body.schema).next().is_none() {
        return UNTYPED_FILE_HINT;
    }
    if uploads::has_files(schemas, body.schema) { FILE_HINT } else { "" }
}

/// Gives an XML body its outline as an example, and returns the hint for a body that the agent writes whole.
fn settle_raw_body<'a>(reader: &mut Reader<'a>, body: &mut Body, schema: Option<Node<'a>>) -> String {
    if matches!(body.media_type.as_str(), media_types::PLAIN_TEXT | media_types::BYTES) {
        return String::new();
    }
    let hint = format!("Sent as {}.", body.media_type);
    if body.format == BodyFormat::Text
        && media_types::is_xml(&body.media_type)
        && let Some(outline) = schema.and_then(|schema| xml::outline(&mut reader.documents, schema))
    {
        let example = Rule::Note("example", Value::from(outline.document).into());
        body.schema = reader.schemas.add(Schema::new([Rule::Type(Types::STRING), example]));
        return format!("{hint} {}", outline.description);
    }
    hint
}

fn is_base64_text(schemas: &Schemas, schema: SchemaId) -> bool {
    !schemas.holds_bytes(schema) && schemas.parts_and_branches(schema).any(|part| part.is_base64)
}

/// Decides how a body is written and what its argument is, where the media type and the schema leave that open
/// or disagree.
fn settle_format_and_schema(schemas: &Schemas, media_type: &str, schema: SchemaId) -> (BodyFormat, SchemaId) {
    let types = schemas.named_types(schema);
    if types == Types::STRING && schemas.holds_bytes(schema) {
        // A form is never a file by itself. The spec has left out the name of the file's field.
        if media_type == media_types::MULTIPART {
            return (BodyFormat::Multipart, SchemaId::OBJECT);
        }
        return (BodyFormat::Bytes, schema);
    }
    match format_of(media_type) {
        BodyFormat::Form if types == Types::STRING => (BodyFormat::Text, schema),
        // Any JSON text is also YAML.
        BodyFormat::Text if media_type.contains("yaml") && types.contains(Types::OBJECT) => (BodyFormat::Json, schema),
        BodyFormat::Text if types.is_empty() || types.intersects(Types::OBJECT | Types::ARRAY) => {
            (BodyFormat::Text, SchemaId::STRING)
        }
        BodyFormat::Bytes if types == Types::STRING && is_base64_text(schemas, schema) => (BodyFormat::Bytes, schema),
        BodyFormat::Bytes => (BodyFormat::Bytes, SchemaId::BYTES),
        format => (format, schema),
    }
}

/// Returns whether `body` is an optional form that can have no field. Some generators give every operation one.
fn is_form_without_fields(schemas: &Schemas, body: &Body) -> bool {
    if body.format != BodyFormat::Form || body.required {
        return false;
    }
    let Some(object) = schemas[body.schema].object() else { return false };
    object.others == SchemaId::NOTHING && object.patterns.is_empty() && schemas.properties(body.schema).next().is_none()
}
