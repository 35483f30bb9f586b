//! Shows a request to a person, without the values that the operator put into it.

use std::fmt::Write;

use http::header::{ACCEPT, CONTENT_TYPE};
use memchr::memmem;
use sha2::{Digest, Sha256};

use super::message::HttpRequest;
use super::styles;
use super::transport::HttpTransport;
use crate::text;
use crate::upstream::Presented;

const MAX_BYTES: usize = 8000;
/// A shorter value cannot be told from other text, and is no secret.
const MIN_MASKED_BYTES: usize = 4;

/// Shows what matters to someone who must confirm the request.
pub fn for_confirmation(request: &HttpRequest, operator_values: &[&str]) -> String {
    let start = format!("{} {}", request.method, request.target);
    show(start, request, operator_values)
}

/// Shows every header and all of the body. Bytes that are not text are given by their size and their hash.
pub fn whole(request: &HttpRequest, operator_values: &[&str]) -> String {
    let mut shown = format!("{} {}", request.method, request.target);
    for (name, value) in &request.headers {
        _ = write!(shown, "\n{name}: {}", String::from_utf8_lossy(value.as_bytes()));
    }
    if !request.body.is_empty() {
        shown += "\n\n";
        match boundary_of(request) {
            Some(boundary) => write_parts(&mut shown, &request.body, boundary),
            None => write_content(&mut shown, &request.body),
        }
    }
    mask(shown, operator_values)
}

fn boundary_of(request: &HttpRequest) -> Option<&str> {
    let media_type = request.headers.get(CONTENT_TYPE)?.to_str().ok()?;
    Some(media_type.strip_prefix("multipart/")?.rsplit_once("boundary=")?.1)
}

/// Writes each part of a multipart body by itself, so that a file does not hide the fields beside it.
fn write_parts(shown: &mut String, body: &[u8], boundary: &str) {
    let delimiter = format!("\r\n--{boundary}");
    let mut start = 0;
    for end in memmem::find_iter(body, &delimiter).chain([body.len()]) {
        let part = &body[start..end];
        let head_bytes = memmem::find(part, b"\r\n\r\n").map_or(0, |position| position + 4);
        let (head, content) = part.split_at(head_bytes);
        write_content(shown, head);
        write_content(shown, content);
        start = end;
    }
}

fn write_content(shown: &mut String, content: &[u8]) {
    match std::str::from_utf8(content) {
        Ok(text) => shown.push_str(text),
        Err(_) => _ = write!(shown, "({} bytes, SHA-256 {})", content.len(), text::hex(&Sha256::digest(content))),
    }
}

/// Shows the whole URL and every header. `masked` must be a credential that holds no secret.
pub fn on_the_wire(
    request: &HttpRequest,
    transport: &HttpTransport,
    masked: &Presented<'_>,
    operator_values: &[&str],
) -> String {
    let request = transport.with_credential(request, masked);
    let accept = request.headers.get(ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or("*/*");
    let start = format!("{} {}{}\n{ACCEPT}: {accept}", request.method, transport.base_url.origin(), request.target);
    show(start, &request, operator_values)
}

/// Adds the headers other than `Accept` and the body to `start`, and masks and cuts the whole.
fn show(start: String, request: &HttpRequest, operator_values: &[&str]) -> String {
    let mut shown = start;
    for (name, value) in &request.headers {
        if name != ACCEPT {
            _ = write!(shown, "\n{name}: {}", String::from_utf8_lossy(value.as_bytes()));
        }
    }
    match std::str::from_utf8(&request.body) {
        Ok("") => {}
        Ok(body) => _ = write!(shown, "\n\n{body}"),
        Err(_) => _ = write!(shown, "\n\n({} bytes)", request.body.len()),
    }
    let shown = mask(shown, operator_values);
    if shown.len() <= MAX_BYTES {
        return shown;
    }
    format!("{} (cut; the whole is {} bytes)", text::shorten(&shown, MAX_BYTES), shown.len())
}

fn mask(mut shown: String, operator_values: &[&str]) -> String {
    let mut masked: Vec<_> = operator_values.iter().filter(|value| value.len() >= MIN_MASKED_BYTES).collect();
    // A value that is part of another must not be masked first, which would leave the rest of that one.
    masked.sort_by_key(|value| std::cmp::Reverse(value.len()));
    for value in masked {
        for spelling in styles::spellings(value) {
            shown = shown.replace(&spelling, "[set by the operator]");
        }
    }
    shown
}
