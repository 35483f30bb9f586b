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
        let Some(url) = DataUrl::parse(text) else {
            return Ok(Self { name: None, media_type: None, bytes: decode_base64(text)? });
        };
        let name = url.head.split(';').find_map(|parameter| parameter.strip_prefix("name="));
        Ok(Self {
            name: name.map(|name| percent_decode_str(name).decode_utf8_lossy()),
            media_type: url.head.split(';').next().filter(|media_type| !media_type.is_empty()),
            bytes: if url.is_base64 { decode_base64(url.data)? } else { percent_decode_str(url.data).collect() },
        })
    }
}

/// The parts of a `data:` URL, as RFC 2397 has them.
struct DataUrl<'a> {
    /// This is the media type with its parameters.
    head: &'a str,
    is_base64: bool,
    data: &'a str,
}

impl<'a> DataUrl<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let url = text.strip_prefix("data:")?;
        let (head, data) = url.split_once(',')?;
        let media_type = head.split(';').next().unwrap_or_default();
        if !media_type.is_empty() && (!media_type.contains('/') || media_type.contains(' ')) {
            return None;
        }
        if let Some((head, last)) = head.rsplit_once(';')
            && last.trim().eq_ignore_ascii_case("base64")
        {
            return Some(Self { head, is_base64: true, data });
        }
        // Models leave the commas of a file's name unescaped.
        if let Some((rest_of_name, encoded)) = data.split_once(";base64,")
            && head.contains(";name=")
            && !rest_of_name.contains([':', '/', '\n'])
        {
            let head = &url[..head.len() + 1 + rest_of_name.len()];
            return Some(Self { head, is_base64: true, data: encoded });
        }
        Some(Self { head, is_base64: false, data })
    }
}

pub fn is_data_url(text: &str) -> bool {
    DataUrl::parse(text).is_some()
}

pub fn decode_base64(text: &str) -> Result<Vec<u8>, EncodeError> {
    BASE64.decode(&*standard_base64(text)).map_err(|_| EncodeError::NotBase64)
}

/// The `base64` command breaks its output into lines, and the URL-safe alphabet cannot be mistaken, so both are taken.
fn standard_base64(data: &str) -> Cow<'_, str> {
    if memchr::memchr3(b'\n', b'-', b'_', data.as_bytes()).is_none() {
        return data.into();
    }
    data.replace(['\r', '\n'], "").replace('-', "+").replace('_', "/").into()
}
