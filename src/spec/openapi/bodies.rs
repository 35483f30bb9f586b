//! An operation's request body: the best of its media types, and the schema of the argument for it.

use std::collections::HashSet;

use super::parameters::{self, Declared};
use super::{Reader, flag, texts};
use crate::json::Node;
use crate::spec::flaw::Flaw;
use crate::spec::schema::{MAX_PARTS, Object, Rule, Schema, SchemaId, Types};
use crate::spec::{Body, BodyFormat, FieldEncoding, Location};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";

/// Many APIs judge an upload by its name, and no spec says how an argument gives one.
const FILE_HINT: &str = "To name a file, give it as data:<type>;name=<name>;base64,<bytes>.";

pub fn format_of(media_type: &str) -> BodyFormat {
    let essence = media_type.split([';', ',']).next().unwrap_or_default().trim().to_ascii_lowercase();
    let (kind, subtype) = essence.split_once('/').unwrap_or(("", &essence));
    let syntax = subtype.rsplit('+').next().unwrap_or_default().trim_start_matches("x-");
    match (kind, syntax) {
        (_, "json") | ("*" | "application", "*") => BodyFormat::Json,
        _ if syntax.starts_with("amz-json") => BodyFormat::Json,
        (_, "www-form-urlencoded") => BodyFormat::Form,
        ("multipart", _) => BodyFormat::Multipart,
        ("text", _)
        | (
            _,
            "xml" | "yaml" | "ndjson" | "jsonl" | "jsonlines" | "graphql" | "sql" | "toml" | "csv" | "javascript"
            | "jwt",
        ) => BodyFormat::Text,
        _ => BodyFormat::Bytes,
    }
}

/// Lower is better. Of the patch formats, a merge patch is the one that looks like the resource.
fn rank(media_type: &str) -> (BodyFormat, u8) {
    let among_json = match media_type {
        _ if media_type.starts_with("application/json-patch") => 4,
        _ if media_type.starts_with(JSON) => 0,
        _ if media_type.starts_with("application/merge-patch") => 1,
        _ => 2 + u8::from(media_type.contains('*')),
    };
    (format_of(media_type), among_json)
}

impl<'a> Reader<'a, '_> {
    pub(super) fn body(&mut self, operation: Node<'a>, declared: &[Declared<'a>]) -> Result<Option<Body>, Flaw<'a>> {
        if let Some(body) = self.documents.member(operation, "requestBody")? {
            let content = self.documents.member(body, "content")?.into_iter().flat_map(Node::members);
            let Some((media_type, media)) = content.clone().min_by_key(|(media_type, _)| rank(media_type)) else {
                return Ok(None);
            };
            let mut best = self.body_as(body, &media_type, media)?;
            if best.format == BodyFormat::Form
                && self.has_files(best.schema)
                && let Some((media_type, media)) =
                    content.clone().find(|(name, _)| format_of(name) == BodyFormat::Multipart)
            {
                best = self.body_as(body, &media_type, media)?;
            }
            return Ok(Some(best).filter(|body| !self.is_pointless(body)));
        }
        let consumes = texts(operation.get("consumes").or_else(|| self.root.get("consumes")));
        if let Some(body) = declared.iter().rfind(|declared| declared.place == "body") {
            let schema = self.root_schema(body.node.get("schema"))?;
            let media_type = consumes.iter().min_by_key(|media_type| rank(media_type)).map_or(JSON, String::as_str);
            return Ok(Some(self.fit(body.node, media_type, schema, Vec::new())));
        }
        self.swagger_form(declared, &consumes)
    }

    fn body_as(&mut self, body: Node<'a>, media_type: &str, media: Node<'a>) -> Result<Body, Flaw<'a>> {
        let media = self.documents.follow(media)?;
        let schema = self.root_schema(media.get("schema"))?;
        let encodings = self.documents.member(media, "encoding")?.into_iter().flat_map(Node::members);
        let fields = encodings.map(|(name, encoding)| (name.into_owned(), field_encoding(encoding))).collect();
        Ok(self.fit(body, media_type, schema, fields))
    }

    fn has_files(&self, form: SchemaId) -> bool {
        self.schemas.properties(form).take(MAX_PARTS).any(|(_, field)| self.schemas.holds_bytes(field))
    }

    /// Some generators give every operation a form, even where it can have no field.
    fn is_pointless(&self, body: &Body) -> bool {
        let is_closed = self.schemas[body.schema]
            .object()
            .is_some_and(|object| object.others == SchemaId::NOTHING && object.patterns.is_empty());
        body.format == BodyFormat::Form
            && !body.required
            && is_closed
            && self.schemas.properties(body.schema).next().is_none()
    }

    fn swagger_form(&mut self, declared: &[Declared<'a>], consumes: &[String]) -> Result<Option<Body>, Flaw<'a>> {
        let (mut properties, mut required, mut fields) = (Vec::new(), Vec::new(), Vec::new());
        for field in declared.iter().filter(|declared| declared.place == "formdata") {
            properties
                .push((Box::from(&*field.name), self.root_schema(field.node.get("schema").or(Some(field.node)))?));
            required.extend((flag(field.node, "required") == Some(true)).then(|| Box::from(&*field.name)));
            let serialization = Some(parameters::serialization(field.node, Location::Query));
            fields.push((field.name.to_string(), FieldEncoding { serialization, media_type: None }));
        }
        if properties.is_empty() {
            return Ok(None);
        }
        let takes = |format| consumes.iter().any(|media_type| format_of(media_type) == format);
        let has_file = properties.iter().any(|(_, schema)| self.schemas.holds_bytes(*schema));
        let media_type =
            if has_file || (takes(BodyFormat::Multipart) && !takes(BodyFormat::Form)) { MULTIPART } else { FORM };
        let is_required = !required.is_empty();
        let object = Object {
            properties: properties.into(),
            required: required.into(),
            patterns: [].into(),
            others: SchemaId::ANY,
        };
        let schema = self.schemas.add(Schema::new([Rule::Type(Types::OBJECT), Rule::Object(object.into())]));
        Ok(Some(Body {
            required: is_required,
            description: if has_file { FILE_HINT.into() } else { String::new() },
            media_type: media_type.into(),
            format: format_of(media_type),
            schema,
            fields,
        }))
    }

    /// Settles what is sent where the media type and the schema leave it open or disagree.
    fn fit(
        &mut self,
        body: Node<'a>,
        media_type: &str,
        schema: SchemaId,
        fields: Vec<(String, FieldEncoding)>,
    ) -> Body {
        let types = self.schemas.named_types(schema);
        let is_bytes = types == Types::STRING && self.schemas.holds_bytes(schema);
        let (format, schema) = match format_of(media_type) {
            _ if is_bytes => (BodyFormat::Bytes, schema),
            BodyFormat::Form if types == Types::STRING => (BodyFormat::Text, schema),
            // JSON is YAML.
            BodyFormat::Text if media_type.contains("yaml") && types.contains(Types::OBJECT) => {
                (BodyFormat::Json, schema)
            }
            BodyFormat::Text if types.is_empty() || types.intersects(Types::OBJECT | Types::ARRAY) => {
                (BodyFormat::Text, SchemaId::STRING)
            }
            BodyFormat::Bytes => (BodyFormat::Bytes, SchemaId::BYTES),
            format => (format, schema),
        };
        if format == BodyFormat::Multipart {
            self.mark_files(schema, &fields);
        }
        let media_type = match format {
            _ if !media_type.contains('*')
                && media_type.contains('/')
                && http::HeaderValue::try_from(media_type).is_ok() =>
            {
                first_of(media_type)
            }
            BodyFormat::Json => JSON,
            BodyFormat::Form => FORM,
            BodyFormat::Multipart => MULTIPART,
            BodyFormat::Text => "text/plain",
            BodyFormat::Bytes => "application/octet-stream",
        };
        let hint = match format {
            BodyFormat::Multipart if self.has_files(schema) => FILE_HINT.into(),
            BodyFormat::Text | BodyFormat::Bytes
                if !matches!(media_type, "text/plain" | "application/octet-stream") =>
            {
                format!("Sent as {media_type}.")
            }
            _ => String::new(),
        };
        let description = format!("{hint} {}", self.prose(body, "description")).trim().to_owned();
        let required = flag(body, "required") == Some(true);
        Body { required, description, media_type: media_type.into(), format, schema, fields }
    }

    /// OpenAPI 3.1 may describe a file by nothing but the media type of its part.
    fn mark_files(&mut self, form: SchemaId, fields: &[(String, FieldEncoding)]) {
        let is_bytes = |encoding: &FieldEncoding| {
            encoding.media_type.as_deref().is_some_and(|media_type| format_of(media_type) == BodyFormat::Bytes)
        };
        let names: HashSet<_> =
            fields.iter().filter(|(_, encoding)| is_bytes(encoding)).map(|(name, _)| &**name).collect();
        let files: Vec<_> =
            self.schemas.properties(form).filter(|(name, _)| names.contains(name)).map(|(_, schema)| schema).collect();
        for file in files {
            if file != SchemaId::ANY && self.schemas.named_types(file).is_empty() {
                self.schemas[file].binary = true;
            }
        }
    }
}

fn field_encoding(node: Node<'_>) -> FieldEncoding {
    let is_styled = ["style", "explode", "allowReserved"].iter().any(|key| node.get(key).is_some());
    let media_type = node.get_str("contentType").map(|list| first_of(&list).to_owned());
    FieldEncoding {
        serialization: is_styled.then(|| parameters::serialization(node, Location::Query)),
        media_type: media_type.filter(|media_type| http::HeaderValue::try_from(media_type).is_ok()),
    }
}

fn first_of(media_types: &str) -> &str {
    media_types.split(',').next().unwrap_or_default().trim()
}
