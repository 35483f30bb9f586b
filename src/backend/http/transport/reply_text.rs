//! Makes the text of a reply plain UTF-8, with letters in place of JSON's `\u` escapes.
//!
//! This comes before redaction, so that no secret can take shape after it has been looked for.

use std::ops::Range;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use http::header::CONTENT_TYPE;
use memchr::memmem::Finder;
use regex::bytes::Regex;

use crate::backend::http::message::HttpReply;
use crate::json;
use crate::tool::{image_type, is_binary_file};

/// A JSON value may follow one of these at the start of a body, an event's line or a record.
const JSON_PREFIXES: [&str; 3] = ["\u{feff}", "data:", "\x1e"];

/// Converts the body if it is text. Most bodies need nothing, and are not copied.
pub fn normalise(reply: &mut HttpReply) {
    let content_type = reply.header(CONTENT_TYPE).unwrap_or_default();
    let converted = to_utf8(&reply.body, content_type);
    let body = converted.as_ref().map_or(&reply.body[..], String::as_bytes);
    if let Some(text) = with_letters(body, content_type).or(converted) {
        reply.body = text.into();
    }
}

/// Returns the text of a body that is in another encoding. As in RFC 7303, a byte order mark counts first, then
/// the `charset`, and then what an XML document declares.
fn to_utf8(body: &[u8], content_type: &str) -> Option<String> {
    let stated = Encoding::for_bom(body).map(|(encoding, _)| encoding).or_else(|| charset(content_type));
    let encoding = stated.or_else(|| declared_encoding(body))?;
    if encoding == UTF_8 {
        return None;
    }
    // Java servers put a charset on every media type, even on that of an image.
    let is_text = is_text_type(content_type) || body.starts_with(b"<?xml");
    if !is_text || image_type(body).is_some() || is_binary_file(body) {
        return None;
    }
    // Servers name Latin-1 or ASCII by default, whatever they send. Real Latin-1 is next to never valid UTF-8.
    if encoding == WINDOWS_1252 && simdutf8::basic::from_utf8(body).is_ok() {
        return None;
    }
    let (text, _, _) = encoding.decode(body);
    let mut text = text.into_owned();
    // A document that is sent on would be misread if it still named its old encoding.
    if let Some(label) = declared_label(text.as_bytes()) {
        text.replace_range(label, UTF_8.name());
    }
    Some(text)
}

fn charset(content_type: &str) -> Option<&'static Encoding> {
    let mut parameters = content_type.split(';').skip(1).filter_map(|parameter| parameter.split_once('='));
    let (_, label) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Encoding::for_label_no_replacement(label.trim_matches(['"', ' ']).as_bytes())
}

fn declared_encoding(body: &[u8]) -> Option<&'static Encoding> {
    if body.starts_with(b"<\0?\0") {
        return Some(encoding_rs::UTF_16LE);
    }
    if body.starts_with(b"\0<\0?") {
        return Some(encoding_rs::UTF_16BE);
    }
    let encoding = Encoding::for_label_no_replacement(&body[declared_label(body)?])?;
    // .NET declares UTF-16 in documents that it sends as UTF-8. A declaration that reads as ASCII is not in UTF-16.
    Some(encoding.output_encoding())
}

/// Returns where an XML declaration names the document's encoding.
fn declared_label(body: &[u8]) -> Option<Range<usize>> {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?-u)\A<\?xml\s[^>]{0,100}?encoding\s*=\s*["']([\w.:-]+)["']"#;
        Regex::new(pattern).expect("the pattern is a constant")
    });

    if !body.starts_with(b"<?xml") {
        return None;
    }
    Some(DECLARATION.captures(body)?.get(1)?.range())
}

fn is_text_type(content_type: &str) -> bool {
    let media_type = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    media_type.ends_with("xml") || ["text/", "json", "yaml", "javascript"].iter().any(|mark| media_type.contains(mark))
}

/// Returns JSON, or a stream of it, without its `\u` escapes. In other text, such as source code, they are content.
fn with_letters(body: &[u8], content_type: &str) -> Option<String> {
    static ESCAPE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(b"\\u"));

    ESCAPE.find(body)?;
    let text = simdutf8::basic::from_utf8(body).ok()?;
    let mut out = String::with_capacity(text.len());
    if write_value(&mut out, text) {
        return Some(out);
    }
    if !content_type.contains("json") && !content_type.contains("event-stream") {
        return None;
    }
    for line in text.split_inclusive('\n') {
        if !write_value(&mut out, line) {
            out.push_str(line);
        }
    }
    Some(out)
}

/// Appends a JSON value with its prefix. Returns false, and appends nothing, for any other text.
fn write_value(out: &mut String, text: &str) -> bool {
    let length_before = out.len();
    let prefix = JSON_PREFIXES.into_iter().find(|prefix| text.starts_with(prefix)).unwrap_or_default();
    out.push_str(prefix);
    let is_json = json::write_with_letters(out, &text[prefix.len()..]);
    if !is_json {
        out.truncate(length_before);
    }
    is_json
}
