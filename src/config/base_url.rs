//! The address that every request to an API starts from.

use std::fmt;

use http::uri::{Authority, Scheme};
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::secret_literals;
use super::url_keys::{self, MIN_KEY_LENGTH};
use crate::diagnostic::{Code, Diagnostic};

/// An origin, with the path and query that every request to it starts from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct BaseUrl {
    pub scheme: Scheme,
    pub authority: Authority,
    /// The path has no final slash.
    pub path: String,
    /// The query is already encoded. It may hold a key, so it is never shown.
    pub query: Option<String>,
    /// The URL came from a variable or a file, so its path may hold a key too.
    pub is_secret: bool,
    ends_with_slash: bool,
}

/// Why a text is not a base URL. No message quotes the text, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum BaseUrlError {
    #[error("is not a whole http or https URL")]
    NotAUrl,
    #[error("holds a user name or password; give those as `auth` of type `basic`")]
    HasUserInfo,
    #[error("has no valid host")]
    BadHost,
}

impl BaseUrlError {
    pub fn finding(&self) -> Diagnostic {
        Code::BaseUrl.says(format!("`base_url` {self}"))
    }
}

impl BaseUrl {
    pub fn parse(text: &str) -> Result<Self, BaseUrlError> {
        // A brace is what remains of a server variable that nobody filled in.
        if text.contains('{') {
            return Err(BaseUrlError::NotAUrl);
        }
        let url = Url::parse(text).map_err(|_| BaseUrlError::NotAUrl)?;
        let scheme = match url.scheme() {
            "http" => Scheme::HTTP,
            "https" => Scheme::HTTPS,
            _ => return Err(BaseUrlError::NotAUrl),
        };
        if !url.username().is_empty() || url.password().is_some() {
            return Err(BaseUrlError::HasUserInfo);
        }
        let authority = &url[Position::BeforeHost..Position::AfterPort];
        Ok(Self {
            scheme,
            authority: authority.parse().map_err(|_| BaseUrlError::BadHost)?,
            path: url.path().trim_end_matches('/').into(),
            query: url.query().filter(|query| !query.is_empty()).map(Into::into),
            is_secret: false,
            ends_with_slash: url.path().ends_with('/'),
        })
    }

    /// Returns the path and query as they were given, for an API that has only this one endpoint.
    pub fn path_and_query(&self) -> String {
        let slash = if self.ends_with_slash { "/" } else { "" };
        match &self.query {
            Some(query) => [&self.path, slash, "?", query].concat(),
            None => [&self.path, slash].concat(),
        }
    }

    /// Returns the whole URL. It must not be logged or shown.
    pub fn expose(&self) -> String {
        self.origin() + &self.path_and_query()
    }

    pub fn origin(&self) -> String {
        format!("{}://{}", self.scheme, self.authority)
    }

    /// Returns the target of a request to this URL, with `mask` in place of what a preview must not show: the pairs of
    /// this URL's query, and the segments of its path that may be a key.
    pub fn mask_in(&self, target: &str, mask: &str) -> String {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let mut segments: Vec<_> = path.split('/').collect();
        for (segment, own) in segments.iter_mut().zip(self.path.split('/')) {
            if self.is_secret && own.len() >= MIN_KEY_LENGTH {
                *segment = mask;
            }
        }
        let mut masked = segments.join("/");
        if query.is_empty() {
            return masked;
        }
        // This URL's pairs come before those of the call.
        let mut pairs: Vec<_> = query.split('&').collect();
        for own in self.query.iter().flat_map(|query| query.split('&')) {
            if let Some(pair) = pairs.iter_mut().find(|pair| **pair == own) {
                *pair = mask;
            }
        }
        masked.extend(["?", &pairs.join("&")]);
        masked
    }

    /// Returns the values in the path and the query that must be redacted from replies.
    pub fn secrets(&self) -> Vec<String> {
        let mut secrets = Vec::new();
        for segment in self.path.split('/') {
            let segment = percent_decode_str(segment).decode_utf8_lossy();
            if self.may_be_key(&segment) {
                secrets.push(segment.into_owned());
            }
        }
        for (name, value) in url::form_urlencoded::parse(self.query.as_deref().unwrap_or_default().as_bytes()) {
            if secret_literals::is_redacted_in_query(&name, &value) || self.may_be_key(&value) {
                secrets.push(value.into_owned());
            }
        }
        secrets
    }

    fn may_be_key(&self, part: &str) -> bool {
        self.is_secret && url_keys::may_be_key(part)
    }
}

impl fmt::Debug for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = if self.is_secret { "" } else { &self.path };
        write!(f, "{}{path}", self.origin())
    }
}
