//! Reads the bytes of a file from an argument.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::percent_decode_str;

use super::encode_error::EncodeError;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Bytes that were given as base64, or as a `data:` URL, which can also name the file and its type.
pub struct UploadedFile<'a> {
    pub name: Option<Cow<'a, str>>,
    pub media_type: Option<&'a str>,
    pub bytes: Vec<u8>,
}

impl<'a> UploadedFile<'a> {
    pub fn decode(text: &'a str) -> Result<Self, EncodeError> {
        let data_url = text.strip_prefix("data:").and_then(|url| url.split_once(";base64,"));
        let (head, data) = data_url.unwrap_or(("", text));
        let name = head.split(';').find_map(|parameter| parameter.strip_prefix("name="));
        Ok(Self {
            name: name.map(|name| percent_decode_str(name).decode_utf8_lossy()),
            media_type: head.split(';').next().filter(|media_type| media_type.contains('/')),
            bytes: BASE64.decode(&*standard_base64(data)).map_err(|_| EncodeError::NotBase64)?,
        })
    }
}

/// The `base64` command breaks its output into lines, and the URL-safe alphabet cannot be mistaken, so both are taken.
fn standard_base64(data: &str) -> Cow<'_, str> {
    if memchr::memchr3(b'\n', b'-', b'_', data.as_bytes()).is_none() {
        return data.into();
    }
    data.replace(['\r', '\n'], "").replace('-', "+").replace('_', "/").into()
}
