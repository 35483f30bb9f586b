//! Why a value that its schema allows still cannot be put into a request.

use bytes::Bytes;
use http::HeaderValue;

use crate::text;
use crate::tool::{Failure, Issue};

pub enum EncodeError {
    ChangesPath,
    NotAHeader,
    NotACookie,
    ReservedKey(String),
    BracketInKey(String),
    NotBase64,
    NotAnObject,
}

impl EncodeError {
    /// Returns the failure that tells the agent of this error in the argument at `path`.
    pub fn at(self, path: &str) -> Failure {
        let issue = match self {
            Self::ChangesPath => Issue::new(
                path,
                "it would change which path is called",
                "a value that is not empty, with no `.` or `..` segment",
            ),
            Self::NotAHeader => Issue::new(path, "it holds a line break or control character", "text on one line"),
            Self::NotACookie => Issue::new(
                path,
                "it holds a character that a cookie cannot",
                "no spaces, quotes, `;` or control characters",
            ),
            Self::ReservedKey(key) => {
                let problem = format!("the key `{}` cannot be set here", text::shorten(&key, 80));
                Issue::new(path, problem, "a value without that key")
            }
            Self::BracketInKey(key) => {
                let problem = format!("the key `{}` is empty or holds a bracket", text::shorten(&key, 80));
                Issue::new(path, problem, "nested objects instead")
            }
            Self::NotBase64 => Issue::new(path, "it is not base64", "the bytes, encoded as base64"),
            Self::NotAnObject => Issue::new(path, "it is not an object", "an object"),
        };
        issue.into()
    }
}

pub fn header_value(text: String) -> Result<HeaderValue, EncodeError> {
    HeaderValue::from_maybe_shared(Bytes::from(text)).map_err(|_| EncodeError::NotAHeader)
}
