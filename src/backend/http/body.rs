//! The `body` argument as JSON, a form, multipart, text or bytes.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use bytes::Bytes;
use http::HeaderValue;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use sha2::{Digest, Sha256};

use super::encode_error::{EncodeError, header_value};
use super::reserved::ReservedNames;
use super::styles::{self, Pairs};
use crate::backend::bound_input::{Bindings, BoundInput};
use crate::json::{self, Kind, Node, Tree};
use crate::spec::schema::Schemas;
use crate::spec::{Body, BodyFormat, FieldEncoding, Serialization, Style};
use crate::tool::{CheckedArguments, Failure};

pub struct BodyPlan {
    slot: usize,
    format: BodyFormat,
    media_type: HeaderValue,
    fields: Vec<(String, FieldEncoding)>,
    /// The fields of a multipart body that are files.
    files: Vec<String>,
    pub(super) bound: Vec<BoundInput>,
}

impl BodyPlan {
    pub fn new(body: Body, slot: usize, bound: Vec<BoundInput>, schemas: &Schemas) -> Self {
        let fields =
            (body.format == BodyFormat::Multipart).then(|| schemas.properties(body.schema)).into_iter().flatten();
        let files =
            fields.filter(|(_, schema)| schemas.holds_bytes(*schema)).map(|(name, _)| name.to_owned()).collect();
        let media_type = body.media_type.parse().unwrap_or(HeaderValue::from_static("application/octet-stream"));
        Self { slot, format: body.format, media_type, fields: body.fields, files, bound }
    }

    /// The media type and the bytes, unless there is no body to send.
    pub fn encode(
        &self,
        arguments: &CheckedArguments<'_>,
        bindings: Bindings<'_>,
        reserved: &ReservedNames,
    ) -> Result<Option<(HeaderValue, Bytes)>, Failure> {
        let given = arguments.value(self.slot);
        if let Some((key, _)) = given.into_iter().flat_map(Node::members).find(|(key, _)| reserved.holds_in_body(key)) {
            return Err(EncodeError::ReservedKey(key.into()).at("body"));
        }
        let completed = (!self.bound.is_empty()).then(|| self.with_bound_fields(given, bindings)).transpose()?;
        let Some(value) = completed.as_ref().map(Tree::root).or(given) else { return Ok(None) };
        let bytes = match self.format {
            BodyFormat::Json => value.raw().as_bytes().to_vec(),
            BodyFormat::Text => value.text().into_owned().into(),
            BodyFormat::Bytes => return self.file(&value.text()).map(Some).map_err(|refusal| refusal.at("body")),
            BodyFormat::Form | BodyFormat::Multipart if !value.is_object() => {
                return Err(EncodeError::NotAnObject.at("body"));
            }
            BodyFormat::Form => self.form(value, reserved)?.into(),
            BodyFormat::Multipart => return self.multipart(value, reserved).map(Some),
        };
        Ok(Some((self.media_type.clone(), bytes.into())))
    }

    /// Where the spec takes any kind of file, a `data:` URL can say which this is.
    fn file(&self, text: &str) -> Result<(HeaderValue, Bytes), EncodeError> {
        let file = File::decode(text)?;
        let own_type = file
            .media_type
            .filter(|_| self.media_type == "application/octet-stream")
            .map(|own| header_value(own.into()));
        Ok((own_type.transpose()?.unwrap_or_else(|| self.media_type.clone()), file.bytes.into()))
    }

    fn with_bound_fields(&self, given: Option<Node<'_>>, bindings: Bindings<'_>) -> Result<Tree<'static>, Failure> {
        if given.is_some_and(|given| !given.is_object()) {
            return Err(EncodeError::NotAnObject.at("body"));
        }
        let mut members: Vec<_> =
            given.into_iter().flat_map(Node::entries).map(|(key, value)| format!("{key:?}:{value:?}")).collect();
        for bound in &self.bound {
            members.push(format!("{}:{}", json::quote(&bound.name), bound.value(bindings)?.text()));
        }
        Tree::parse(format!("{{{}}}", members.join(",")), json::MAX_DEPTH)
            .map_err(|_| EncodeError::NotAnObject.at("body"))
    }

    fn encoding(&self, field: &str) -> Option<&FieldEncoding> {
        self.fields.iter().find(|(name, _)| name == field).map(|(_, encoding)| encoding)
    }

    fn form(&self, fields: Node<'_>, reserved: &ReservedNames) -> Result<String, Failure> {
        let mut text = String::new();
        let mut form = Pairs::form(&mut text);
        for (name, value) in fields.members().filter(|(_, value)| !value.is_null()) {
            let encoding = self.encoding(&name);
            let is_json = value.is_object()
                || encoding
                    .and_then(|encoding| encoding.media_type.as_ref())
                    .is_some_and(|given| given.contains("json"));
            let usual = Serialization::new(if is_json { Style::Json } else { Style::Form }, true);
            let serialization = encoding.and_then(|encoding| encoding.serialization).unwrap_or(usual);
            let written = form.write(&name, value, serialization, &|key| !reserved.holds_in_body(key));
            written.map_err(|refusal| refusal.at(&format!("body.{name}")))?;
        }
        Ok(text)
    }

    fn multipart(&self, fields: Node<'_>, reserved: &ReservedNames) -> Result<(HeaderValue, Bytes), Failure> {
        // No content can hold its own hash.
        let mut form = Multipart { boundary: crate::text::hex(&Sha256::digest(fields.raw())[..20]), out: Vec::new() };
        for (name, value) in fields.members().filter(|(_, value)| !value.is_null()) {
            self.write_field(&mut form, &name, value, reserved)
                .map_err(|refusal| refusal.at(&format!("body.{name}")))?;
        }
        let Multipart { boundary, mut out } = form;
        out.extend(format!("--{boundary}--\r\n").bytes());
        let essence = self.media_type.to_str().unwrap_or_default().split(';').next().unwrap_or_default();
        let media_type =
            header_value(format!("{essence}; boundary={boundary}")).map_err(|refusal| refusal.at("body"))?;
        Ok((media_type, out.into()))
    }

    fn write_field(
        &self,
        form: &mut Multipart,
        name: &str,
        value: Node<'_>,
        reserved: &ReservedNames,
    ) -> Result<(), EncodeError> {
        let encoding = self.encoding(name);
        let media_type =
            encoding.and_then(|encoding| encoding.media_type.as_deref()).filter(|media_type| !media_type.contains('*'));
        let mut each = value.items().chain(Some(value).filter(|value| value.kind() != Kind::Array));
        if name.len() > 1024 {
            return Err(EncodeError::ReservedKey(name.into()));
        }
        match encoding.and_then(|encoding| encoding.serialization) {
            _ if self.files.iter().any(|file| file == name) => each.try_for_each(|item| {
                let text = item.text();
                let file = File::decode(&text)?;
                let media_type = file.media_type.or(media_type).unwrap_or("application/octet-stream");
                form.part(name, Some(file.name.as_deref().unwrap_or(name)), Some(media_type), &file.bytes)
            }),
            Some(serialization) => {
                styles::for_each_pair(name, value, serialization, &mut |key, items, delimiter| match key {
                    key if key != name && reserved.holds_in_body(key) => Err(EncodeError::ReservedKey(key.into())),
                    key => form.part(key, None, None, items.join(&delimiter.to_string()).as_bytes()),
                })
            }
            None if media_type.is_some_and(|given| given.contains("json")) => {
                form.part(name, None, media_type, value.compact().as_bytes())
            }
            None => each.try_for_each(|item| {
                let media_type = media_type.or(item.is_container().then_some("application/json"));
                form.part(name, None, media_type, styles::text_of(item).as_bytes())
            }),
        }
    }
}

struct Multipart {
    boundary: String,
    out: Vec<u8>,
}

impl Multipart {
    fn part(
        &mut self,
        name: &str,
        file_name: Option<&str>,
        media_type: Option<&str>,
        content: &[u8],
    ) -> Result<(), EncodeError> {
        // As browsers do, only what would end the quoted text is escaped, and other scripts go as UTF-8.
        const ENDS_QUOTE: &AsciiSet = &CONTROLS.add(b'"').add(b'\\');
        let escape =
            |c: char| if c.is_ascii() { utf8_percent_encode(&c.to_string(), ENDS_QUOTE).to_string() } else { c.into() };
        let quoted = |text: &str| text.chars().map(escape).collect::<String>();
        let mut head = format!("--{}\r\nContent-Disposition: form-data; name=\"{}\"", self.boundary, quoted(name));
        if let Some(file_name) = file_name {
            head += &format!("; filename=\"{}\"", quoted(file_name));
        }
        if let Some(media_type) = media_type {
            header_value(media_type.into())?;
            head += &format!("\r\nContent-Type: {media_type}");
        }
        for piece in [head.as_bytes(), b"\r\n\r\n", content, b"\r\n"] {
            self.out.extend_from_slice(piece);
        }
        Ok(())
    }
}

/// Bytes given as base64, or as a `data:` URL, which can also name the file and its type.
struct File<'a> {
    name: Option<Cow<'a, str>>,
    media_type: Option<&'a str>,
    bytes: Vec<u8>,
}

impl<'a> File<'a> {
    fn decode(text: &'a str) -> Result<Self, EncodeError> {
        const BASE64: GeneralPurpose = GeneralPurpose::new(
            &base64::alphabet::STANDARD,
            GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
        );
        let (head, data) = text.strip_prefix("data:").and_then(|url| url.split_once(";base64,")).unwrap_or(("", text));
        let name = head.split(';').find_map(|parameter| parameter.strip_prefix("name="));
        // `base64` breaks its output into lines, and the URL-safe alphabet cannot be mistaken.
        let is_plain = memchr::memchr3(b'\n', b'-', b'_', data.as_bytes()).is_none();
        let data = if is_plain {
            Cow::from(data)
        } else {
            data.replace(['\r', '\n'], "").replace('-', "+").replace('_', "/").into()
        };
        Ok(Self {
            name: name.map(|name| percent_decode_str(name).decode_utf8_lossy()),
            media_type: head.split(';').next().filter(|media_type| media_type.contains('/')),
            bytes: BASE64.decode(&*data).map_err(|_| EncodeError::NotBase64)?,
        })
    }
}
