//! Encodes the `body` argument as JSON, a form, multipart, text or bytes.

use bytes::Bytes;
use http::{HeaderValue, Method};

use super::encode_error::{EncodeError, Limit, header_value};
use super::file::{self, UploadedFile};
use super::file_fields::FileFields;
use super::form::FormEncoding;
use super::limited::LimitedText;
use super::multipart::Multipart;
use super::reserved::ReservedNames;
use super::styles::{self, Escape, Pairs};
use crate::backend::bound_input::{Bindings, BoundInput};
use crate::backend::guard::FieldGuard;
use crate::json::{self, Kind, Node, Tree};
use crate::spec::schema::Schemas;
use crate::spec::{Body, BodyFormat, Serialization, Style};
use crate::tool::{CheckedArguments, Failure};

const ANY_BYTES: &str = "application/octet-stream";

/// Everything about an operation's body that can be worked out before a call.
pub struct BodyPlan {
    /// This is the index of `body` in the signature.
    argument: usize,
    pub(super) format: BodyFormat,
    media_type: HeaderValue,
    encoding: FormEncoding,
    file_fields: FileFields,
    upload: Option<Box<UploadPlan>>,
    /// This takes the list or the string that a call gives in place of a JSON object.
    alternative: Option<Box<BodyPlan>>,
    /// If the body is a file, a `data:` URL may choose among these media types.
    file_types: Box<[String]>,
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
        let file_fields = match &body.upload {
            Some(upload) => FileFields::new(upload.schema, body.untyped_fields, schemas),
            None if body.format == BodyFormat::Multipart => FileFields::new(body.schema, body.untyped_fields, schemas),
            None => FileFields::none(),
        };
        let alternative =
            body.alternative.map(|body| Box::new(Self::new(*body, method, argument, Vec::new(), schemas)));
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
            file_fields,
            upload,
            alternative,
            file_types: body.file_types.into(),
            is_base64: body.is_base64,
            bound,
        }
    }

    /// Returns the format of a body that this plan has written with `media_type`.
    pub(super) fn format_sent_as(&self, media_type: &HeaderValue) -> BodyFormat {
        if *media_type == self.media_type {
            return self.format;
        }
        match &self.alternative {
            Some(alternative) if self.upload.is_none() || *media_type == alternative.media_type => alternative.format,
            _ if self.upload.is_some() => BodyFormat::Multipart,
            _ => self.format,
        }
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
            && upload.files.iter().any(|name| value.get(name).is_some_and(|field| self.are_files(name, field)))
        {
            return self.encode_upload(upload, value, context);
        }
        if let Some(alternative) = &self.alternative
            && matches!(value.kind(), Kind::Array | Kind::String)
        {
            return alternative.encode_as_alternative(value, context);
        }
        match self.format {
            BodyFormat::Json => Ok((self.media_type.clone(), Bytes::copy_from_slice(value.raw().as_bytes()))),
            BodyFormat::Text => self.encode_text(value.text().into_owned()).map_err(|error| error.at("body")),
            BodyFormat::Bytes if self.is_base64 => {
                self.encode_base64(&value.text(), context).map_err(|error| error.at("body"))
            }
            BodyFormat::Bytes => self.encode_file(&value.text()).map_err(|error| error.at("body")),
            BodyFormat::Form | BodyFormat::Multipart if !value.is_object() => Err(EncodeError::NotAnObject.at("body")),
            BodyFormat::Form => Ok((self.media_type.clone(), self.encode_form(value, context)?.into())),
            BodyFormat::Multipart => self.encode_multipart(&self.media_type, value, context),
        }
    }

    fn encode_as_alternative(
        &self,
        value: Node<'_>,
        context: BodyContext<'_>,
    ) -> Result<(HeaderValue, Bytes), Failure> {
        let (media_type, bytes) = self.encode_value(value, context)?;
        // A file that is called JSON would be the object, without its check.
        let is_called_json = String::from_utf8_lossy(media_type.as_bytes()).to_ascii_lowercase().contains("json");
        if self.format == BodyFormat::Bytes && is_called_json {
            return Err(EncodeError::NotAFileType.at("body"));
        }
        Ok((media_type, bytes))
    }

    fn encode_text(&self, text: String) -> Result<(HeaderValue, Bytes), EncodeError> {
        if declares_other_encoding(&text) && !text.is_ascii() {
            return Err(EncodeError::XmlNotInUtf8);
        }
        Ok((self.media_type.clone(), text.into()))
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
        // Where the spec takes several kinds of file, a `data:` URL can say which this is.
        let is_offered = |own_type: &str| self.file_types.iter().any(|offered| offered.eq_ignore_ascii_case(own_type));
        let media_type = match file.media_type {
            Some(own_type) if self.media_type == ANY_BYTES || is_offered(own_type) => file_type(own_type)?,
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

        if self.are_files(name, value) {
            let mut files = items.filter(|item| !item.is_null());
            return files.try_for_each(|file| add_file(form, name, &file.text(), media_type));
        }
        let mut serialization = self.encoding.serialization_of(name);
        if self.file_fields.holds_file(name) && media_type.is_none() {
            serialization = Some(Serialization::new(Style::DeepObject, true));
        }
        if let Some(serialization) = serialization {
            styles::check_keys_within(value, context.guard)?;
            return styles::for_each_pair(name, value, serialization, &mut |key, items, delimiter| {
                let mut content = LimitedText::new(context.limit);
                Escape::Nothing.write_list(&mut content, items, delimiter)?;
                if self.file_fields.is_inner_file(key) && !content.as_str().is_empty() {
                    return add_file(form, key, content.as_str(), None);
                }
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

    /// Returns whether a field's value is a file, or a list of at least one.
    fn are_files(&self, name: &str, value: Node<'_>) -> bool {
        let mut items = items_of(value).filter(|item| !item.is_null()).peekable();
        items.peek().is_some() && items.all(|item| self.file_fields.is_file(name, &item.as_str().unwrap_or_default()))
    }
}

/// Adds a file that is given as base64 or as a `data:` URL. `usual_type` is the media type that the spec gives it.
fn add_file(form: &mut Multipart, field: &str, text: &str, usual_type: Option<&str>) -> Result<(), EncodeError> {
    let file = UploadedFile::decode(text)?;
    let media_type = file.media_type.or(usual_type).unwrap_or(ANY_BYTES);
    form.add_part(field, Some(file.name.as_deref().unwrap_or(field)), Some(media_type), &file.bytes)
}

/// Returns whether the text is XML that says that it is not in UTF-8, which every text is sent in.
fn declares_other_encoding(text: &str) -> bool {
    let Some((declaration, _)) = text.strip_prefix("<?xml ").and_then(|rest| rest.split_once("?>")) else {
        return false;
    };
    let declaration = declaration.to_ascii_lowercase();
    declaration.contains("encoding") && !declaration.contains("utf-8") && !declaration.contains("utf8")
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
