//! Decodes an HTTP reply as content, notes and hints for paging, or as the error that it reports.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE, ETAG, LINK, LOCATION};
use http::{HeaderName, HeaderValue, Method, StatusCode};

use super::message::HttpReply;
use crate::config::Results;
use crate::json;
use crate::mask::Masks;
use crate::tool::{Answer, Content, Decoded, Failure, FailureCode, PageHints, image_type, is_binary_file};

/// These headers tell an agent something, so they are always shown.
const USEFUL_HEADERS: [&str; 11] = [
    "location",
    "link",
    "content-range",
    "operation-location",
    "retry-after",
    "x-total-count",
    "x-total",
    "x-next-page",
    "x-next-cursor",
    "deprecation",
    "sunset",
];
/// These of the useful headers speak of pages.
const PAGING_HEADERS: [&str; 4] = ["x-total-count", "x-total", "x-next-page", "x-next-cursor"];
/// These headers are all that a `HEAD` request is for.
const HEAD_HEADERS: [&str; 4] = ["content-type", "content-length", "last-modified", "etag"];
/// A signed address is of no use once it is cut, and one with a session token has some thousands of characters.
const MAX_SHOWN_HEADER: usize = 8000;
/// Files of these types stay bytes, even where they could be read as text.
const BINARY_MEDIA_TYPES: [&str; 4] = ["audio/", "video/", "font/", "application/pdf"];
/// Clients pass bytes under one of these labels to the model as an image, and the model refuses them if they are none.
const MODEL_IMAGE_TYPES: [&str; 5] = ["image/png", "image/jpeg", "image/jpg", "image/gif", "image/webp"];
const UNKNOWN_MEDIA_TYPE: &str = "application/octet-stream";

/// Says which headers of an API's replies are shown, and which are read for paging. Most of its tools share one.
#[derive(Clone)]
pub struct ReplyFormat {
    shown_headers: Arc<[HeaderName]>,
    /// An `ETag` is only noise unless some tool can send it back, which is learned as the tools are planned.
    shows_etag: Arc<AtomicBool>,
    /// One operation declares these, and they are shown beside the usual ones.
    declared_headers: Box<[HeaderName]>,
    /// One operation declares these, and they are read for paging beside the usual ones.
    paging_headers: Box<[HeaderName]>,
    /// What is shortened while it is decoded must be masked first.
    pub masks: Masks,
}

impl ReplyFormat {
    pub fn new(results: &Results) -> Self {
        let names = USEFUL_HEADERS.into_iter().chain(results.headers.iter().map(String::as_str));
        let mut shown_headers: Vec<HeaderName> = names.filter_map(|name| name.parse().ok()).collect();
        // A cookie is a credential, so not even config can show it.
        shown_headers.retain(|name| !name.as_str().contains("cookie"));
        Self {
            shown_headers: shown_headers.into(),
            shows_etag: Arc::default(),
            declared_headers: Box::default(),
            paging_headers: Box::default(),
            masks: Masks::new(&results.mask),
        }
    }

    /// Returns the format of an operation that declares headers to be shown, or to be read for paging.
    pub fn with_declared_headers(
        self: &Arc<Self>,
        declared_headers: Box<[HeaderName]>,
        paging_headers: Box<[HeaderName]>,
    ) -> Arc<Self> {
        if declared_headers.is_empty() && paging_headers.is_empty() {
            return self.clone();
        }
        Arc::new(Self { declared_headers, paging_headers, ..Self::clone(self) })
    }

    pub fn show_etag(&self) {
        self.shows_etag.store(true, Ordering::Relaxed);
    }

    pub fn shows_etag(&self) -> bool {
        self.shows_etag.load(Ordering::Relaxed)
    }

    pub fn decode(&self, reply: &HttpReply, method: &Method) -> Decoded {
        if !reply.is_success() {
            let (mut failure, body) = self.decode_error(reply);
            for (name, value) in &reply.headers {
                if self.declared_headers.contains(name) {
                    failure.message.extend(["\n", &self.header_line(name, value)]);
                }
            }
            return Decoded::Error { failure, body };
        }
        Decoded::Answer(self.answer(content(reply), reply, method))
    }

    /// Makes an answer of `content`, which is the reply's body or the part of it that is the result.
    pub fn answer(&self, content: Option<Content>, reply: &HttpReply, method: &Method) -> Answer {
        let mut notes = reply.notes.clone();
        if content.is_none() || !matches!(reply.status, StatusCode::OK | StatusCode::CREATED) {
            notes.push(format!("HTTP {}", reply.status));
        }
        let is_file = matches!(content, Some(Content::Bytes { .. }));
        let mut has_shown_header = false;
        for (name, value) in &reply.headers {
            if self.shows(name, method) {
                notes.push(self.header_line(name, value));
                has_shown_header = true;
            } else if self.declared_headers.contains(name) || (is_file && name == CONTENT_DISPOSITION) {
                notes.push(self.header_line(name, value));
            }
        }
        // Each of the usual headers that speak of pages is among those that are shown.
        let may_have_hints = has_shown_header || !self.paging_headers.is_empty();
        let page_hints = if may_have_hints { Some(Box::new(page_hints(reply, &self.paging_headers))) } else { None };
        Answer { blocks: Vec::from_iter(content), notes, page_hints, ..Answer::default() }
    }

    fn shows(&self, name: &HeaderName, method: &Method) -> bool {
        self.shown_headers.contains(name)
            || (name == ETAG && self.shows_etag())
            || (method == Method::HEAD && HEAD_HEADERS.contains(&name.as_str()))
    }

    fn header_line(&self, name: &HeaderName, value: &HeaderValue) -> String {
        let value = String::from_utf8_lossy(value.as_bytes());
        format!("{name}: {}", self.masks.shorten(&value, MAX_SHOWN_HEADER))
    }

    /// Returns the failure for a reply that is not a success, and the body that explains it.
    pub fn decode_error(&self, reply: &HttpReply) -> (Failure, Option<Content>) {
        let mut message = format!("The API answered {}.", reply.status);
        if reply.status.is_redirection()
            && let Some(location) = reply.header(LOCATION)
        {
            message += &format!(" It points to {}", self.masks.shorten(location, MAX_SHOWN_HEADER));
        }
        let mut failure = Failure::new(FailureCode::UpstreamError, message, next_step(reply.status));
        failure.next_steps.extend_from_slice(&reply.notes);
        failure.status = Some(reply.status.as_u16());
        failure.retry_at = reply.retry_after().map(|wait| SystemTime::now() + wait);
        (failure, content(reply))
    }
}

fn next_step(status: StatusCode) -> &'static str {
    match status.as_u16() {
        300..=399 => {
            "The gateway may not or could not follow this redirect. Give the user the address if they need it."
        }
        401 => "The API refused the gateway's credential. Tell the user; no change of arguments will help.",
        403 => "The API does not allow this. Do not repeat the call.",
        404 | 410 => "Check the identifiers; list or search to find the right ones.",
        409 | 412 => "Read the current state, then decide whether to try again.",
        408 | 429 | 500.. => "Try again later. If the call changes something, first check whether it took effect.",
        _ => "Read the body for what to correct, then call again.",
    }
}

/// Reads the body. What the bytes are counts for more than their label, since APIs mislabel JSON, text and files alike.
fn content(reply: &HttpReply) -> Option<Content> {
    if reply.body.is_empty() {
        return None;
    }
    let content_type = reply.header(CONTENT_TYPE).unwrap_or_default();
    let media_type = content_type.split(';').next().unwrap_or_default().trim();
    let is_labelled_json = media_type.ends_with("json");
    let is_labelled_text = is_labelled_json || media_type.starts_with("text/") || media_type.ends_with("xml");
    // A GIF's signature is plain letters, with which a text may begin too.
    if image_type(&reply.body).is_some() && (!is_labelled_text || std::str::from_utf8(&reply.body).is_err()) {
        return Some(bytes(reply, media_type));
    }
    if !is_labelled_text && BINARY_MEDIA_TYPES.iter().any(|prefix| media_type.starts_with(prefix)) {
        return Some(bytes(reply, media_type));
    }
    let Ok(text) = simdutf8::basic::from_utf8(&reply.body) else {
        if !is_labelled_text {
            return Some(bytes(reply, media_type));
        }
        if is_binary_file(&reply.body) {
            return Some(bytes(reply, UNKNOWN_MEDIA_TYPE));
        }
        return Some(Content::Text(String::from_utf8_lossy(&reply.body).into_owned()));
    };
    let text = text.trim_start_matches('\u{feff}');
    if (is_labelled_json || !media_type.starts_with("text/"))
        && let Ok(json) = json::compact(text)
    {
        return Some(Content::Json(json.into_owned()));
    }
    let is_control = |byte: u8| byte < 0x20 && !b"\t\n\r\x1b".contains(&byte);
    if is_labelled_text || !text.bytes().any(is_control) {
        return Some(Content::Text(text.into()));
    }
    Some(bytes(reply, media_type))
}

fn bytes(reply: &HttpReply, label: &str) -> Content {
    let label = label.to_ascii_lowercase();
    let media_type = match image_type(&reply.body) {
        Some(media_type) => media_type.into(),
        None if label.is_empty() || MODEL_IMAGE_TYPES.contains(&label.as_str()) => UNKNOWN_MEDIA_TYPE.into(),
        None => label,
    };
    Content::Bytes { media_type, bytes: reply.body.clone() }
}

fn page_hints(reply: &HttpReply, declared: &[HeaderName]) -> PageHints {
    let mut headers = Vec::new();
    for name in declared.iter().map(HeaderName::as_str).chain(PAGING_HEADERS) {
        if let Some(value) = reply.header(name) {
            headers.push((name.to_owned(), value.to_owned()));
        }
    }
    PageHints {
        next_link: link(reply, "next").map(Into::into),
        has_other_page_links: ["prev", "first", "last"].iter().any(|relation| link(reply, relation).is_some()),
        headers,
    }
}

/// Returns the target of the first link that has this relation (RFC 8288).
fn link<'a>(reply: &'a HttpReply, relation: &str) -> Option<&'a str> {
    for header in reply.headers.get_all(LINK) {
        let Ok(header) = str::from_utf8(header.as_bytes()) else { continue };
        for (url, parameters) in header.split('<').filter_map(|link| link.split_once('>')) {
            let values = parameters.split(';').filter_map(|parameter| parameter.trim().strip_prefix("rel="));
            let mut relations = values.flat_map(|value| value.split(['"', ' ', ',']));
            if relations.any(|name| name.eq_ignore_ascii_case(relation)) {
                return Some(url);
            }
        }
    }
    None
}
