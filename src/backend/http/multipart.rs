//! Writes a `multipart/form-data` body.

use std::fmt::Write;

use sha2::{Digest, Sha256};

use super::encode_error::{EncodeError, header_value};
use crate::text;

pub struct Multipart {
    boundary: String,
    out: Vec<u8>,
}

impl Multipart {
    /// Begins a body for the fields whose JSON is given. The boundary is their hash, which they cannot hold.
    pub fn new(fields_json: &str) -> Self {
        Self { boundary: text::hex(&Sha256::digest(fields_json)[..20]), out: Vec::new() }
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
            self.out.extend_from_slice(piece);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.out.extend(format!("--{}--\r\n", self.boundary).bytes());
        self.out
    }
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
