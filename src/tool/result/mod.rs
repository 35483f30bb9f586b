//! An upstream's reply to what the agent reads.

mod cut;
mod fit;
mod paged_part;
mod paging;
mod paging_parameters;
mod paths;

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::header::{CONTENT_TYPE, ETAG, LOCATION, RETRY_AFTER};
use http::{HeaderMap, HeaderName, Method, StatusCode};
use serde_json::value::RawValue;

use super::{Failure, FailureCode};
use crate::config::Results;
use crate::spec::Operation;
use crate::{json, text};
pub use fit::{ResultOptions, ResultRules};
pub use paging_parameters::PagingParameter;
pub use paths::normalise;

/// Headers that tell an agent something. Cookies are never among them.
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
/// All that a `HEAD` request is for.
const HEAD_HEADERS: [&str; 4] = ["content-type", "content-length", "last-modified", "etag"];
const MAX_ERROR_BODY: usize = 4000;

/// A whole reply: unpacked, as UTF-8 if it is text, and with secrets redacted.
#[derive(Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

#[derive(Debug)]
pub struct ToolResult {
    /// `None` for an empty reply.
    pub content: Option<Content>,
    /// Lines about the reply, which go into a second block.
    pub notes: Vec<String>,
    /// Whether JSON is also given as `structuredContent`.
    pub structured: bool,
}

#[derive(Debug)]
pub enum Content {
    /// Compact.
    Json(String),
    Text(String),
    Bytes {
        media_type: String,
        bytes: Bytes,
    },
}

pub struct ReplyFormat {
    structured: bool,
    headers: Vec<HeaderName>,
}

impl ReplyFormat {
    pub fn new<'a>(results: &Results, operations: impl Iterator<Item = &'a Operation>) -> Self {
        let named = USEFUL_HEADERS.into_iter().chain(results.headers.iter().map(String::as_str));
        let mut headers: Vec<HeaderName> = named.filter_map(|name| name.parse().ok()).collect();
        headers.retain(|name| !name.as_str().contains("cookie"));
        // A tag is only noise unless some tool can send it back.
        if operations
            .flat_map(|operation| &operation.parameters)
            .any(|parameter| parameter.name.eq_ignore_ascii_case("if-match"))
        {
            headers.push(ETAG);
        }
        Self { structured: results.structured, headers }
    }

    pub fn shape(
        &self,
        reply: &Reply,
        method: &Method,
        result_rules: &ResultRules,
        options: &ResultOptions,
    ) -> Result<ToolResult, Failure> {
        if !reply.status.is_success() && reply.status != StatusCode::NOT_MODIFIED {
            return Err(failure(reply, result_rules));
        }
        Ok(self.present(content(reply), reply, method, result_rules, options))
    }

    /// `content` is the reply's body, or the part of it that is the result.
    pub fn present(
        &self,
        content: Option<Content>,
        reply: &Reply,
        method: &Method,
        result_rules: &ResultRules,
        options: &ResultOptions,
    ) -> ToolResult {
        let content = content.map(|content| result_rules.without_removed(content));
        let mut notes = Vec::new();
        if content.is_none() || !matches!(reply.status, StatusCode::OK | StatusCode::CREATED) {
            notes.push(format!("HTTP {}", reply.status));
        }
        let is_shown = |name: &HeaderName| {
            self.headers.contains(name) || (method == Method::HEAD && HEAD_HEADERS.contains(&name.as_str()))
        };
        for (name, value) in reply.headers.iter().filter(|(name, _)| is_shown(name)) {
            notes.push(format!("{name}: {}", text::shorten(&String::from_utf8_lossy(value.as_bytes()), 2000)));
        }
        let content = content.map(|content| result_rules.apply(content, reply, options, &mut notes));
        ToolResult { content, notes, structured: self.structured }
    }
}

impl ToolResult {
    pub fn of(content: Content) -> Self {
        Self { content: Some(content), notes: Vec::new(), structured: false }
    }
}

impl Reply {
    pub fn header(&self, name: impl http::header::AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// How long the upstream asks to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        let value = self.header(RETRY_AFTER)?.trim();
        let until =
            || Some(httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
        value.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into())).or_else(until)
    }
}

/// What the bytes are counts for more than their label: APIs mislabel JSON, text and files alike.
fn content(reply: &Reply) -> Option<Content> {
    if reply.body.is_empty() {
        return None;
    }
    let media_type = reply.header(CONTENT_TYPE).unwrap_or_default().split(';').next().unwrap_or_default().trim();
    let is_media =
        ["image/", "audio/", "video/", "font/", "application/pdf"].iter().any(|prefix| media_type.starts_with(prefix));
    let is_text = media_type.starts_with("text/") || media_type.ends_with("json") || media_type.ends_with("xml");
    let bytes = || {
        let media_type = if media_type.is_empty() { "application/octet-stream" } else { media_type };
        Content::Bytes { media_type: media_type.to_ascii_lowercase(), bytes: reply.body.clone() }
    };
    Some(match simdutf8::basic::from_utf8(&reply.body).map(|text| text.trim_start_matches('\u{feff}')) {
        _ if is_media && !is_text => bytes(),
        Ok(text) => match Some(text)
            .filter(|_| !media_type.starts_with("text/") || media_type.ends_with("json"))
            .map(json::compact)
        {
            Some(Ok(json)) => Content::Json(json.into_owned()),
            _ if is_text || !text.bytes().any(|byte| byte < 0x20 && !b"\t\n\r\x1b".contains(&byte)) => {
                Content::Text(text.into())
            }
            _ => bytes(),
        },
        Err(_) if is_text => Content::Text(String::from_utf8_lossy(&reply.body).into_owned()),
        Err(_) => bytes(),
    })
}

pub fn failure(reply: &Reply, result_rules: &ResultRules) -> Failure {
    let next_step = match reply.status.as_u16() {
        300..=399 => {
            "The gateway follows no redirect that leaves the API, or that would turn a write into a read. Give the user the address if they need it."
        }
        401 => "The API refused the gateway's credential. Tell the user; no change of arguments will help.",
        403 => "The API does not allow this. Do not repeat the call.",
        404 | 410 => "Check the identifiers; list or search to find the right ones.",
        409 | 412 => "Read the current state, then decide whether to try again.",
        408 | 429 | 500.. => "Try again later. If the call changes something, first check whether it took effect.",
        _ => "Read the body for what to correct, then call again.",
    };
    let redirect = reply.header(LOCATION).filter(|_| reply.status.is_redirection());
    let whither =
        redirect.map(|location| format!(" It points to {}", text::shorten(location, 2000))).unwrap_or_default();
    let mut failure =
        Failure::new(FailureCode::UpstreamError, format!("The API answered {}.{whither}", reply.status), next_step);
    failure.status = Some(reply.status.as_u16());
    failure.retry_at = reply.retry_after().map(|wait| SystemTime::now() + wait);
    failure.body = content(reply).and_then(|content| {
        let json = match result_rules.without_removed(content) {
            Content::Json(json) if json.len() <= MAX_ERROR_BODY => json,
            Content::Json(text) | Content::Text(text) => json::quote(&text::shorten(&text, MAX_ERROR_BODY)),
            Content::Bytes { media_type, bytes } => json::quote(&format!("{} bytes of {media_type}", bytes.len())),
        };
        RawValue::from_string(json).ok()
    });
    failure
}
