//! Writes a request as text for a person.

use std::fmt::Write;

use http::HeaderValue;
use http::header::{ACCEPT, CONTENT_TYPE};
use memchr::memmem;
use sha2::{Digest, Sha256};

use super::message::HttpRequest;
use super::transport::HttpTransport;
use crate::backend::bound_input::STAND_IN;
use crate::upstream::Presented;
use crate::{json, text};

/// How much of a request's head is shown.
#[derive(Clone, Copy)]
pub enum Detail<'a> {
    /// The headers that the call sets are shown, but for `Accept`.
    Brief,
    Whole,
    /// The origin is shown too, and all that the transport adds with this credential.
    OnTheWire(&'a Presented<'a>),
}

/// Shows a request, with a stand-in for each part of its base URL that may be a key.
pub fn show(request: &HttpRequest, transport: Option<&HttpTransport>, detail: Detail<'_>) -> String {
    let mut request = request.clone();
    if let Some(transport) = transport {
        request.target = transport.base_url.mask_in(&request.target, &STAND_IN);
        if let Detail::OnTheWire(credential) = detail {
            request = transport.with_credential(&request, credential);
            request.headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
            request.target.insert_str(0, &transport.base_url.origin());
        }
    }
    let mut shown = format!("{} {}", request.method, request.target);
    for (name, value) in &request.headers {
        if name != ACCEPT || !matches!(detail, Detail::Brief) {
            _ = write!(shown, "\n{name}: {}", String::from_utf8_lossy(value.as_bytes()));
        }
    }
    if !request.body.is_empty() {
        shown += "\n\n";
        let media_type = request.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        match media_type.strip_prefix("multipart/").and_then(|rest| rest.rsplit_once("boundary=")) {
            Some((_, boundary)) => write_parts(&mut shown, &request.body, boundary),
            None => write_content(&mut shown, &request.body, media_type),
        }
    }
    shown
}

/// Writes each part of a multipart body by itself, so that a file does not hide the fields beside it.
fn write_parts(shown: &mut String, body: &[u8], boundary: &str) {
    let delimiter = format!("\r\n--{boundary}");
    let mut start = 0;
    for end in memmem::find_iter(body, &delimiter).chain([body.len()]) {
        let part = &body[start..end];
        let head_bytes = memmem::find(part, b"\r\n\r\n").map_or(0, |position| position + 4);
        let (head, content) = part.split_at(head_bytes);
        let head = String::from_utf8_lossy(head);
        shown.push_str(&head);
        let media_type = head.lines().find_map(|line| line.strip_prefix("Content-Type: ")).unwrap_or_default();
        write_content(shown, content, media_type);
        start = end;
    }
}

/// Writes text, and gives other bytes by their size and their hash.
fn write_content(shown: &mut String, content: &[u8], media_type: &str) {
    let essence = media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let is_json = essence.ends_with("json");
    let is_text = is_json || essence.starts_with("text/") || essence.ends_with("xml");
    match std::str::from_utf8(content) {
        Ok(text) if is_json => shown.push_str(&json::for_reader(text)),
        Ok(text) => shown.push_str(text),
        Err(_) if is_text => write_with_escapes(shown, content),
        Err(_) => _ = write!(shown, "({} bytes, SHA-256 {})", content.len(), text::hex(&Sha256::digest(content))),
    }
}

fn write_with_escapes(shown: &mut String, content: &[u8]) {
    shown.push_str("(This text is not all UTF-8. `\\xNN` stands for a byte, and `\\\\` for a backslash.)\n");
    for chunk in content.utf8_chunks() {
        shown.push_str(&chunk.valid().replace('\\', "\\\\"));
        shown.extend(chunk.invalid().escape_ascii().map(char::from));
    }
}
