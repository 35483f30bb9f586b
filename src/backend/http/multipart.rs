//! Writes a `multipart/form-data` body, and reads it back for the guard.

use std::borrow::Cow;
use std::fmt::Write;

use memchr::memmem;
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};

use super::encode_error::{EncodeError, Limit, header_value};
use crate::text;

pub struct Multipart {
    boundary: String,
    out: Vec<u8>,
    limit: Limit,
}

/// One part of a body that [`Multipart`] wrote.
pub struct Part<'a> {
    pub name: Cow<'a, str>,
    pub is_file: bool,
    /// This is empty if the part has none.
    pub media_type: &'a str,
    pub content: &'a [u8],
}

impl Multipart {
    /// Begins a body for the fields whose JSON is given. The boundary is their hash, which they cannot hold.
    pub fn new(fields_json: &str, limit: Limit) -> Self {
        Self { boundary: text::hex(&Sha256::digest(fields_json)[..20]), out: Vec::new(), limit }
    }

    pub fn boundary(&self) -> &str {
        &self.boundary
    }

    pub fn add_part(
        &mut self,
        name: &str,
        file_name: Option<&str>,
        media_type: Option<&str>,
        content: &[u8],
    ) -> Result<(), EncodeError> {
        let mut head = format!("--{}\r\nContent-Disposition: form-data; name=\"{}\"", self.boundary, escape(name));
        if let Some(file_name) = file_name {
            head += &format!("; filename=\"{}\"", escape(file_name));
        }
        if let Some(media_type) = media_type {
            // A media type may come from a `data:` URL, so it must be fit for a header.
            header_value(media_type.into())?;
            head += &format!("\r\nContent-Type: {media_type}");
        }
        for piece in [head.as_bytes(), b"\r\n\r\n", content, b"\r\n"] {
            self.limit.check(self.out.len() + piece.len())?;
            self.out.extend_from_slice(piece);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.out.extend(format!("--{}--\r\n", self.boundary).bytes());
        self.out
    }
}

/// Returns the parts of a body that [`Multipart`] wrote, with `None` for one that cannot be read.
pub fn parts<'a>(body: &'a [u8], media_type: &str) -> impl Iterator<Item = Option<Part<'a>>> + use<'a> {
    let boundary = media_type.rsplit('=').next().unwrap_or_default();
    let delimiter = memmem::Finder::new(&format!("--{boundary}")).into_owned();
    let mut rest = body.get(delimiter.needle().len()..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (part, later) = rest.split_at(delimiter.find(rest)?);
        rest = &later[delimiter.needle().len()..];
        Some(read_part(part))
    })
}

fn read_part(part: &[u8]) -> Option<Part<'_>> {
    let (head, content) = part.split_at(memmem::find(part, b"\r\n\r\n")?);
    let (_, from_name) = str::from_utf8(head).ok()?.split_once("; name=\"")?;
    let (name, after_name) = from_name.split_once('"')?;
    Some(Part {
        name: percent_decode_str(name).decode_utf8_lossy(),
        is_file: after_name.starts_with("; filename="),
        media_type: after_name.split_once("\r\nContent-Type: ").map_or("", |(_, media_type)| media_type),
        content: content.strip_prefix(b"\r\n\r\n")?.strip_suffix(b"\r\n")?,
    })
}

/// Escapes only what would end the quoted text, as browsers do. Letters of other scripts go as UTF-8.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_ascii_control() || character == '"' || character == '\\' {
            _ = write!(escaped, "%{:02X}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}
