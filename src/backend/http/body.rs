//! Encodes the `body` argument as JSON, a form, multipart, text or bytes.

use bytes::Bytes;
use http::HeaderValue;

use super::encode_error::{EncodeError, header_value};
use super::file::UploadedFile;
use super::multipart::Multipart;
use super::reserved::ReservedNames;
use super::styles::{self, MAX_NAME_BYTES, Pairs};
use crate::backend::bound_input::{Bindings, BoundInput};
use crate::json::{self, Kind, Node, Tree};
use crate::spec::schema::Schemas;
use crate::spec::{Body, BodyFormat, FieldEncoding, Serialization, Style};
use crate::tool::{CheckedArguments, Failure};

const ANY_BYTES: &str = "application/octet-stream";

/// Everything about an operation's body that can be worked out before a call.
pub struct BodyPlan {
    /// This is the index of `body` in the signature.
    argument: usize,
    format: BodyFormat,
    media_type: HeaderValue,
    /// The spec says how these fields of a form are written.
    encodings: Vec<(String, FieldEncoding)>,
    /// These fields of a multipart body are files.
    file_fields: Vec<String>,
    pub(super) bound: Vec<BoundInput>,
}

impl BodyPlan {
    pub fn new(body: Body, argument: usize, bound: Vec<BoundInput>, schemas: &Schemas) -> Self {
        let mut file_fields = Vec::new();
        if body.format == BodyFormat::Multipart {
            for (name, schema) in schemas.properties(body.schema) {
                if schemas.holds_bytes(schema) {
                    file_fields.push(name.to_owned());
                }
            }
        }
        let media_type = body.media_type.parse().unwrap_or(HeaderValue::from_static(ANY_BYTES));
        Self { argument, format: body.format, media_type, encodings: body.fields, file_fields, bound }
    }

    /// Returns the media type and the bytes, unless there is no body to send.
    pub fn encode(
        &self,
        arguments: &CheckedArguments<'_>,
        bindings: Bindings<'_>,
        reserved: &ReservedNames,
    ) -> Result<Option<(HeaderValue, Bytes)>, Failure> {
        let given = arguments.value(self.argument);
        if let Some(given) = given
            && let Some((key, _)) = given.members().find(|(key, _)| reserved.holds_in_body(key))
        {
            return Err(EncodeError::ReservedKey(key.into()).at("body"));
        }
        if !self.bound.is_empty() {
            let completed = self.with_bound_fields(given, bindings)?;
            return self.encode_value(completed.root(), reserved).map(Some);
        }
        match given {
            Some(value) => self.encode_value(value, reserved).map(Some),
            None => Ok(None),
        }
    }

    fn encode_value(&self, value: Node<'_>, reserved: &ReservedNames) -> Result<(HeaderValue, Bytes), Failure> {
        match self.format {
            BodyFormat::Json => Ok((self.media_type.clone(), Bytes::copy_from_slice(value.raw().as_bytes()))),
            BodyFormat::Text => Ok((self.media_type.clone(), value.text().into_owned().into())),
            BodyFormat::Bytes => self.encode_file(&value.text()).map_err(|error| error.at("body")),
            BodyFormat::Form | BodyFormat::Multipart if !value.is_object() => Err(EncodeError::NotAnObject.at("body")),
            BodyFormat::Form => Ok((self.media_type.clone(), self.encode_form(value, reserved)?.into())),
            BodyFormat::Multipart => self.encode_multipart(value, reserved),
        }
    }

    /// Returns the agent's object, or an empty one, with the bound fields added.
    fn with_bound_fields(&self, given: Option<Node<'_>>, bindings: Bindings<'_>) -> Result<Tree<'static>, Failure> {
        let mut members = Vec::new();
        if let Some(given) = given {
            if !given.is_object() {
                return Err(EncodeError::NotAnObject.at("body"));
            }
            for (key, value) in given.entries() {
                members.push(format!("{}:{}", key.raw(), value.raw()));
            }
        }
        for input in &self.bound {
            members.push(format!("{}:{}", json::quote(&input.name), input.value(bindings)?.text()));
        }
        let object = format!("{{{}}}", members.join(","));
        Tree::parse(object, json::MAX_DEPTH).map_err(|_| EncodeError::NotAnObject.at("body"))
    }

    fn encode_file(&self, text: &str) -> Result<(HeaderValue, Bytes), EncodeError> {
        let file = UploadedFile::decode(text)?;
        // Where the spec takes any kind of file, a `data:` URL can say which this is.
        let media_type = match file.media_type {
            Some(own_type) if self.media_type == ANY_BYTES => header_value(own_type.into())?,
            _ => self.media_type.clone(),
        };
        Ok((media_type, file.bytes.into()))
    }

    fn encode_form(&self, fields: Node<'_>, reserved: &ReservedNames) -> Result<String, Failure> {
        let mut text = String::new();
        let mut form = Pairs::form(&mut text);
        let is_free = |key: &str| !reserved.holds_in_body(key);
        for (name, value) in fields.members().filter(|(_, value)| !value.is_null()) {
            let is_json = value.is_object() || self.media_type_of(&name).is_some_and(|given| given.contains("json"));
            let usual_style = if is_json { Style::Json } else { Style::Form };
            let serialization = self.serialization_of(&name).unwrap_or(Serialization::new(usual_style, true));
            form.write(&name, value, serialization, &is_free).map_err(|error| error.at(&format!("body.{name}")))?;
        }
        Ok(text)
    }

    fn encode_multipart(&self, fields: Node<'_>, reserved: &ReservedNames) -> Result<(HeaderValue, Bytes), Failure> {
        let mut form = Multipart::new(fields.raw());
        for (name, value) in fields.members().filter(|(_, value)| !value.is_null()) {
            self.add_parts(&mut form, &name, value, reserved).map_err(|error| error.at(&format!("body.{name}")))?;
        }
        let essence = self.media_type.to_str().unwrap_or_default().split(';').next().unwrap_or_default();
        let media_type = header_value(format!("{essence}; boundary={}", form.boundary()));
        Ok((media_type.map_err(|error| error.at("body"))?, form.finish().into()))
    }

    /// Adds the parts that one field becomes. A list becomes a part for each item, unless the spec says otherwise.
    fn add_parts(
        &self,
        form: &mut Multipart,
        name: &str,
        value: Node<'_>,
        reserved: &ReservedNames,
    ) -> Result<(), EncodeError> {
        if name.len() > MAX_NAME_BYTES {
            return Err(EncodeError::ReservedKey(name.into()));
        }
        let media_type = self.media_type_of(name).filter(|media_type| !media_type.contains('*'));
        let items = if value.kind() == Kind::Array { value.items().collect() } else { vec![value] };

        if self.file_fields.iter().any(|field| field == name) {
            for item in items {
                let text = item.text();
                let file = UploadedFile::decode(&text)?;
                let media_type = file.media_type.or(media_type).unwrap_or(ANY_BYTES);
                form.add_part(name, Some(file.name.as_deref().unwrap_or(name)), Some(media_type), &file.bytes)?;
            }
            return Ok(());
        }
        if let Some(serialization) = self.serialization_of(name) {
            return styles::for_each_pair(name, value, serialization, &mut |key, items, delimiter| {
                if key != name && reserved.holds_in_body(key) {
                    return Err(EncodeError::ReservedKey(key.into()));
                }
                form.add_part(key, None, None, items.join(&delimiter.to_string()).as_bytes())
            });
        }
        if media_type.is_some_and(|given| given.contains("json")) {
            return form.add_part(name, None, media_type, value.compact().as_bytes());
        }
        for item in items {
            let usual_type = if item.is_container() { Some("application/json") } else { None };
            form.add_part(name, None, media_type.or(usual_type), styles::text_of(item).as_bytes())?;
        }
        Ok(())
    }

    fn encoding_of(&self, field: &str) -> Option<&FieldEncoding> {
        let (_, encoding) = self.encodings.iter().find(|(name, _)| name == field)?;
        Some(encoding)
    }

    fn media_type_of(&self, field: &str) -> Option<&str> {
        self.encoding_of(field)?.media_type.as_deref()
    }

    fn serialization_of(&self, field: &str) -> Option<Serialization> {
        self.encoding_of(field)?.serialization
    }
}
