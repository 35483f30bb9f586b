//! Tells from a media type how a body is written, and which of several to prefer.

use crate::spec::model::BodyFormat;

pub const JSON: &str = "application/json";
pub const FORM: &str = "application/x-www-form-urlencoded";
pub const MULTIPART: &str = "multipart/form-data";
pub const PLAIN_TEXT: &str = "text/plain";
pub const BYTES: &str = "application/octet-stream";

/// Returns the format in which a body of this media type is written.
pub fn format_of(media_type: &str) -> BodyFormat {
    let essence = media_type.split([';', ',']).next().unwrap_or_default().trim().to_ascii_lowercase();
    let (kind, subtype) = essence.split_once('/').unwrap_or(("", &essence));
    let syntax = subtype.rsplit('+').next().unwrap_or_default().trim_start_matches("x-");
    let is_wildcard = syntax == "*" && matches!(kind, "*" | "application");
    if syntax == "json" || syntax.starts_with("amz-json") || is_wildcard {
        BodyFormat::Json
    } else if syntax == "www-form-urlencoded" {
        BodyFormat::Form
    } else if kind == "multipart" {
        BodyFormat::Multipart
    } else if kind == "text" || is_text_syntax(syntax) {
        BodyFormat::Text
    } else {
        BodyFormat::Bytes
    }
}

fn is_text_syntax(syntax: &str) -> bool {
    matches!(
        syntax,
        "xml" | "yaml" | "ndjson" | "jsonl" | "jsonlines" | "graphql" | "sql" | "toml" | "csv" | "javascript" | "jwt"
    )
}

pub fn is_json_patch(media_type: &str) -> bool {
    media_type.starts_with("application/json-patch")
}

pub fn is_xml(media_type: &str) -> bool {
    let essence = media_type.split(';').next().unwrap_or_default().trim();
    essence.ends_with("/xml") || essence.ends_with("+xml")
}

/// Returns a key that sorts media types from the most to the least preferred.
pub fn preference(media_type: &str) -> impl Ord + use<> {
    // Of the patch formats, a merge patch is the one that looks like the resource.
    let within_format = if is_json_patch(media_type) {
        4
    } else if media_type.starts_with(JSON) {
        0
    } else if media_type.starts_with("application/merge-patch") {
        1
    } else if media_type.contains('*') {
        3
    } else {
        2
    };
    (format_of(media_type), within_format)
}

/// Returns the `Content-Type` to send: the declared one, or the usual one of `format` if that is a wildcard or
/// cannot be a header.
pub fn to_send(declared: &str, format: BodyFormat) -> &str {
    if !declared.contains('*') && declared.contains('/') && fits_in_header(declared) {
        return first_of(declared);
    }
    match format {
        BodyFormat::Json => JSON,
        BodyFormat::Form => FORM,
        BodyFormat::Multipart => MULTIPART,
        BodyFormat::Text => PLAIN_TEXT,
        BodyFormat::Bytes => BYTES,
    }
}

/// Returns the first media type of a list that is separated by commas.
pub fn first_of(media_types: &str) -> &str {
    media_types.split(',').next().unwrap_or_default().trim()
}

pub fn fits_in_header(media_type: &str) -> bool {
    http::HeaderValue::try_from(media_type).is_ok()
}
