//! Why a value that its schema allows still cannot be put into a request.

use bytes::Bytes;
use http::HeaderValue;

use crate::backend::guard::Violation;
use crate::text;
use crate::tool::{Failure, Issue};

/// Few servers take a URL, or headers, a quarter as long as this.
const MAX_HEAD_BYTES: usize = 60_000;
/// The path of an issue may quote the agent's keys, so it is cut at this length.
const MAX_PATH_BYTES: usize = 200;

/// How large one part of a request may be.
#[derive(Clone, Copy)]
pub enum Limit {
    Target,
    Headers,
    Body { max_bytes: usize },
}

impl Limit {
    pub fn check(self, bytes: usize) -> Result<(), EncodeError> {
        if bytes > self.max_bytes() {
            return Err(EncodeError::TooLarge(self));
        }
        Ok(())
    }

    fn max_bytes(self) -> usize {
        match self {
            Self::Target | Self::Headers => MAX_HEAD_BYTES,
            Self::Body { max_bytes } => max_bytes,
        }
    }

    fn issue(self, path: &str) -> Issue {
        let (problem, part) = match self {
            Self::Target => ("it makes the URL too long", "path and query"),
            Self::Headers => ("it makes the headers too large", "headers"),
            Self::Body { .. } => ("it makes the body too large", "encoded body"),
        };
        Issue::new(path, problem, format!("at most {} of {part}", text::byte_size(self.max_bytes())))
    }
}

pub enum EncodeError {
    ChangesPath,
    WrongShape(Box<str>),
    FollowsGap,
    EscapedQuote,
    NotAHeader,
    NotACookie,
    Refused(Violation),
    KeyTooLong,
    TooLarge(Limit),
    NotAFileType,
    BracketInKey(String),
    NotBase64,
    NotAnObject,
    NullBesideFile,
    XmlNotInUtf8,
}

impl EncodeError {
    pub fn reserved_key(key: &str) -> Self {
        Self::Refused(Violation::ReservedName(key.into()))
    }

    /// Returns the failure that tells the agent of this error in the argument at `path`.
    pub fn at(self, path: &str) -> Failure {
        let path = &*text::shorten(path, MAX_PATH_BYTES);
        let issue = match self {
            Self::ChangesPath => Issue::new(
                path,
                "it would change which path is called",
                "a value that is not empty, with no `.` or `..` segment",
            ),
            Self::WrongShape(shape) => {
                let expected = format!("the whole name, as in {}", text::shorten(&shape, 300));
                Issue::new(path, "it does not have the segments that the path needs", expected)
            }
            Self::FollowsGap => Issue::new(
                path,
                "it would take the place of a value that was left out",
                "the path's earlier values too",
            ),
            Self::XmlNotInUtf8 => {
                Issue::new(path, "it declares another encoding than the one it is sent in", "UTF-8, or no declaration")
            }
            Self::EscapedQuote => {
                Issue::new(path, "it holds a percent-encoded quote", "the text itself, with no escapes")
            }
            Self::NotAHeader => Issue::new(path, "it holds a line break or control character", "text on one line"),
            Self::NotACookie => Issue::new(
                path,
                "it holds a character that a cookie cannot",
                "no spaces, quotes, `;` or control characters",
            ),
            Self::Refused(violation) => return violation.at(path),
            Self::KeyTooLong => Issue::new(path, "a key is too long, with those around it", "shorter keys"),
            Self::TooLarge(limit) => limit.issue(path),
            Self::NotAFileType => Issue::new(
                path,
                "its media type would make it a form or a JSON body",
                "the file's own media type, or none",
            ),
            Self::BracketInKey(key) => {
                let problem = format!("the key `{}` is empty or holds a bracket", text::shorten(&key, 80));
                Issue::new(path, problem, "nested objects instead")
            }
            Self::NotBase64 => Issue::new(path, "it is not base64", "the bytes, encoded as base64"),
            Self::NotAnObject => Issue::new(path, "it is not an object", "an object"),
            Self::NullBesideFile => {
                Issue::new(path, "null cannot be sent beside a file", "no such field, or a second call that clears it")
            }
        };
        issue.into()
    }
}

pub fn header_value(text: String) -> Result<HeaderValue, EncodeError> {
    HeaderValue::from_maybe_shared(Bytes::from(text)).map_err(|_| EncodeError::NotAHeader)
}
