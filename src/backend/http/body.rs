//! Encodes the `body` argument as JSON, a form, multipart, text or bytes.

use bytes::Bytes;
use http::{HeaderValue, Method};

use super::encode_error::{EncodeError, Limit, header_value};
use super::file::{self, UploadedFile};
use super::form::FormEncoding;
use super::limited::LimitedText;
use super::multipart::Multipart;
use super::reserved::ReservedNames;
use super::styles::{self, Escape, Pairs};
use crate::backend::bound_input::{Bindings, BoundInput};
use crate::backend::guard::FieldGuard;
use crate::json::{self, Kind, Node, Tree};
use crate::spec::schema::Schemas;
use crate::spec::{Body, BodyFormat};
use crate::tool::{CheckedArguments, Failure};

const ANY_BYTES: &str = "application/octet-stream";

/// Everything about an operation's body that can be worked out before a call.
pub struct BodyPlan {
    /// This is the index of `body` in the signature.
    argument: usize,
    pub(super) format: BodyFormat,
    media_type: HeaderValue,
    encoding: FormEncoding,
    /// These fields of a multipart body are files.
    file_fields: Box<[String]>,
    /// These are files if they are given as `data:` URLs.
    untyped_fields: Box<[String]>,
    upload: Option<Box<UploadPlan>>,
    /// The API takes the bytes as base64.
    is_base64: bool,
    pub(super) bound: Vec<BoundInput>,
}

/// How a JSON body goes as multipart, when a call gives one of its `files`.
struct UploadPlan {
    media_type: HeaderValue,
    files: Vec<String>,
    /// In JSON, null would clear a field. A form cannot say that.
    null_clears: bool,
}

/// What one call's body is encoded with, beside its argument.
#[derive(Clone, Copy)]
pub struct BodyContext<'a> {
    pub bindings: Bindings<'a>,
    pub reserved: &'a ReservedNames,
    pub guard: FieldGuard<'a>,
    pub limit: Limit,
}

impl BodyPlan {
    pub fn new(body: Body, method: &Method, argument: usize, bound: Vec<BoundInput>, schemas: &Schemas) -> Self {
        let mut file_fields = Vec::new();
        if body.format == BodyFormat::Multipart || body.upload.is_some() {
            let form = body.upload.as_ref().map_or(body.schema, |upload| upload.schema);
            for (name, schema) in schemas.properties(form) {
                if schemas.holds_bytes(schema) {
                    file_fields.push(name.to_owned());
                }
            }
        }
        let as_header = |media_type: &str| media_type.parse().unwrap_or(HeaderValue::from_static(ANY_BYTES));
        let upload = body.upload.map(|upload| {
            let media_type = as_header(&upload.media_type);
            Box::new(UploadPlan { media_type, files: upload.files, null_clears: method != Method::POST })
        });
        Self {
            argument,
            format: body.format,
            media_type: as_header(&body.media_type),
            encoding: FormEncoding::new(body.fields),
            file_fields: file_fields.into(),
            untyped_fields: body.untyped_fields.into(),
            upload,
            is_base64: body.is_base64,
            bound,
        }
    }

    /// Returns the format of a body that this plan has written with `media_type`.
    pub(super) fn format_sent_as(&self, media_type: &HeaderValue) -> BodyFormat {
        if self.upload.is_some() && *media_type != self.media_type { BodyFormat::Multipart } else { self.format }
    }

    /// Returns the media type and the bytes, unless there is no body to send.
    pub fn encode(
        &self,
        arguments: &CheckedArguments<'_>,
        context: BodyContext<'_>,
    ) -> Result<Option<(HeaderValue, Bytes)>, Failure> {
        let given = arguments.value(self.argument);
        if let Some(given) = given
            && let Some((key, _)) = given.members().find(|(key, _)| context.reserved.holds_in_body(key))
        {
            return Err(EncodeError::reserved_key(&key).at("body"));
        }
        let (media_type, bytes) = if self.bound.is_empty() {
            let Some(given) = given else { return Ok(None) };
            self.encode_value(given, context)?
        } else {
            let completed = self.with_bound_fields(given, context.bindings)?;
            self.encode_value(completed.root(), context)?
        };
        context.limit.check(bytes.len()).map_err(|error| error.at("body"))?;
        Ok(Some((media_type, bytes)))
    }

    /// Only a form can be larger than its argument, so the others are measured once they are built.
    fn encode_value(&self, value: Node<'_>, context: BodyContext<'_>) -> Result<(HeaderValue, Bytes), Failure> {
        if let Some(upload) = &self.upload
            && upload.is_needed_by(value)
        {
            return self.encode_upload(upload, value, context);
        }
        match self.format {
            BodyFormat::Json => Ok((self.media_type.clone(), Bytes::copy_from_slice(value.raw().as_bytes()))),
            BodyFormat::Text => Ok((self.media_type.clone(), value.text().into_owned().into())),
            BodyFormat::Bytes if self.is_base64 => {
                self.encode_base64(&value.text(), context).map_err(|error| error.at("body"))
            }
            BodyFormat::Bytes => self.encode_file(&value.text()).map_err(|error| error.at("body")),
            BodyFormat::Form | BodyFormat::Multipart if !value.is_object() => Err(EncodeError::NotAnObject.at("body")),
            BodyFormat::Form => Ok((self.media_type.clone(), self.encode_form(value, context)?.into())),
            BodyFormat::Multipart => self.encode_multipart(&self.media_type, value, context),
        }
    }

    /// Returns the agent's object, or an empty one, with the bound fields added.
    fn with_bound_fields(&self, given: Option<Node<'_>>, bindings: Bindings<'_>) -> Result<Tree<'static>, Failure> {
        let mut object = String::from("{");
        if let Some(given) = given {
            if !given.is_object() {
                return Err(EncodeError::NotAnObject.at("body"));
            }
            for (key, value) in given.entries() {
                object.extend([key.raw(), ":", value.raw(), ","]);
            }
        }
        for input in &self.bound {
            object.extend([json::quote(&input.name).as_str(), ":", input.value(bindings)?.text(), ","]);
        }
        object.pop();
        object.push('}');
        Tree::parse(object, json::MAX_DEPTH).map_err(|_| EncodeError::NotAnObject.at("body"))
    }

    fn encode_file(&self, text: &str) -> Result<(HeaderValue, Bytes), EncodeError> {
        let file = UploadedFile::decode(text)?;
        // Where the spec takes any kind of file, a `data:` URL can say which this is.
        let media_type = match file.media_type {
            Some(own_type) if self.media_type == ANY_BYTES => file_type(own_type)?,
            _ => self.media_type.clone(),
        };
        Ok((media_type, file.bytes.into()))
    }

    /// The request will not show the bytes, so they are judged here.
    fn encode_base64(&self, text: &str, context: BodyContext<'_>) -> Result<(HeaderValue, Bytes), EncodeError> {
        context.guard.check_file(&file::decode_base64(text)?).map_err(EncodeError::Refused)?;
        Ok((self.media_type.clone(), Bytes::copy_from_slice(text.as_bytes())))
    }

    fn encode_form(&self, fields: Node<'_>, context: BodyContext<'_>) -> Result<String, Failure> {
        let mut text = LimitedText::new(context.limit);
        let mut form = Pairs::form(&mut text);
        for (name, value) in fields.members().filter(|(_, value)| !value.is_null()) {
            self.add_pairs(&mut form, &name, value, context).map_err(|error| error.at(&format!("body.{name}")))?;
        }
        Ok(text.into_string())
    }

    fn add_pairs(
        &self,
        form: &mut Pairs<'_>,
        name: &str,
        value: Node<'_>,
        context: BodyContext<'_>,
    ) -> Result<(), EncodeError> {
        let serialization = self.encoding.serialization_in_pairs(name, value);
        form.write(name, value, serialization, &|key| !context.reserved.holds_in_body(key))?;
        styles::check_keys_within(value, context.guard)
    }

    fn encode_upload(
        &self,
        upload: &UploadPlan,
        fields: Node<'_>,
        context: BodyContext<'_>,
    ) -> Result<(HeaderValue, Bytes), Failure> {
        if upload.null_clears
            && let Some((name, _)) = fields.members().find(|(_, value)| value.is_null())
        {
            return Err(EncodeError::NullBesideFile.at(&format!("body.{name}")));
        }
        self.encode_multipart(&upload.media_type, fields, context)
    }

    fn encode_multipart(
        &self,
        media_type: &HeaderValue,
        fields: Node<'_>,
        context: BodyContext<'_>,
    ) -> Result<(HeaderValue, Bytes), Failure> {
        let mut form = Multipart::new(fields.raw(), context.limit);
        for (name, value) in fields.members().filter(|(_, value)| !value.is_null()) {
            self.add_parts(&mut form, &name, value, context).map_err(|error| error.at(&format!("body.{name}")))?;
        }
        let essence = media_type.to_str().unwrap_or_default().split(';').next().unwrap_or_default();
        let media_type = header_value(format!("{essence}; boundary={}", form.boundary()));
        Ok((media_type.map_err(|error| error.at("body"))?, form.finish().into()))
    }

    /// Adds the parts that one field becomes. A list becomes a part for each item, unless the spec says otherwise.
    fn add_parts(
        &self,
        form: &mut Multipart,
        name: &str,
        value: Node<'_>,
        context: BodyContext<'_>,
    ) -> Result<(), EncodeError> {
        styles::check_name_length(name)?;
        let media_type = self.encoding.media_type_of(name).filter(|media_type| !media_type.contains('*'));
        let items = items_of(value);

        if self.is_file_field(name, value) {
            for item in items {
                let text = item.text();
                let file = UploadedFile::decode(&text)?;
                let media_type = file.media_type.or(media_type).unwrap_or(ANY_BYTES);
                form.add_part(name, Some(file.name.as_deref().unwrap_or(name)), Some(media_type), &file.bytes)?;
            }
            return Ok(());
        }
        if let Some(serialization) = self.encoding.serialization_of(name) {
            styles::check_keys_within(value, context.guard)?;
            return styles::for_each_pair(name, value, serialization, &mut |key, items, delimiter| {
                let mut content = LimitedText::new(context.limit);
                Escape::Nothing.write_list(&mut content, items, delimiter)?;
                form.add_part(key, None, None, content.as_str().as_bytes())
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

    fn is_file_field(&self, name: &str, value: Node<'_>) -> bool {
        if self.file_fields.iter().any(|field| field == name) {
            return true;
        }
        self.untyped_fields.iter().any(|field| field == name)
            && items_of(value).all(|item| item.as_str().is_some_and(|text| file::is_data_url(&text)))
    }
}

impl UploadPlan {
    fn is_needed_by(&self, fields: Node<'_>) -> bool {
        self.files.iter().filter_map(|name| fields.get(name)).flat_map(items_of).any(|file| !file.is_null())
    }
}

/// Returns the items of a list, or any other value by itself.
fn items_of(value: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let only_item = if value.kind() == Kind::Array { None } else { Some(value) };
    value.items().chain(only_item)
}

/// A framework would take the fields of a form for the request's parameters, so a file cannot be called one.
fn file_type(media_type: &str) -> Result<HeaderValue, EncodeError> {
    let lower_case = media_type.to_ascii_lowercase();
    if lower_case.contains("urlencoded") || lower_case.contains("multipart") {
        return Err(EncodeError::NotAFileType);
    }
    header_value(media_type.into())
}
