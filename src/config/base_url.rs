//! The address that every request to an API starts from.

use std::fmt;

use http::uri::{Authority, Scheme};
use url::{Position, Url};

use crate::diagnostic::{Code, Diagnostic};

/// An origin, with the path and query that every request to it starts from.
#[derive(Clone, PartialEq, Eq)]
pub struct BaseUrl {
    pub scheme: Scheme,
    pub authority: Authority,
    /// The path has no final slash.
    pub path: String,
    /// The query is already encoded. It may hold a key, so it is never shown.
    pub query: Option<String>,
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

    pub fn origin(&self) -> String {
        format!("{}://{}", self.scheme, self.authority)
    }
}

impl fmt::Debug for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.origin(), self.path)
    }
}
