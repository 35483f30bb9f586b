//! Fetches what a redirect points to outside the API, from the origins that config lists and with no credential.

use bytes::Bytes;
use http::header::{ACCEPT, LOCATION, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use url::{Position, Url};

use super::redirect::{MAX_REDIRECTS, is_redirect};
use crate::backend::http::message::HttpReply;
use crate::config::WebOrigin;
use crate::net::{self, ReplyLimits};
use crate::tool::{Failure, FailureCode};

/// A request that a closing connection turned away is sent again this often.
const MAX_RESENDS: usize = 3;

/// Where one call may download from.
pub struct Downloader<'a> {
    pub origins: &'a [WebOrigin],
    /// Within the API the guards decide, so its own origin is never downloaded from, even if it is listed.
    pub api: Url,
    pub client: &'a net::Client,
}

/// Why what a redirect points to is not shown. No message quotes an upstream.
#[derive(Debug, thiserror::Error)]
pub enum Unread {
    #[error("it answered {0}")]
    Status(StatusCode),
    #[error("it is too large")]
    TooLarge,
    #[error("it timed out")]
    TimedOut,
    #[error("no whole reply came")]
    NoReply,
}

impl Downloader<'_> {
    /// Returns the address that an API's redirect points to, if it may be fetched. The reply must have been redacted.
    pub fn address_in(&self, reply: &HttpReply) -> Option<Url> {
        // An address that repeats one of the API's secrets would give that away.
        if reply.header(LOCATION)?.contains(net::MASK) {
            return None;
        }
        self.next_address(&self.api, reply)
    }

    /// Returns the content at `address`. Of its headers only those that describe the content are kept.
    pub async fn fetch(&self, address: Url, method: &Method, limits: &ReplyLimits<'_>) -> Result<HttpReply, Unread> {
        let fetching = self.fetch_and_follow(address, method, limits);
        let mut reply = tokio::time::timeout_at(limits.deadline.into(), fetching).await.or(Err(Unread::TimedOut))??;
        let mut kept = HeaderMap::new();
        for (name, value) in &reply.headers {
            if name.as_str().starts_with("content-") {
                kept.append(name, value.clone());
            }
        }
        reply.headers = kept;
        Ok(reply)
    }

    async fn fetch_and_follow(
        &self,
        mut address: Url,
        method: &Method,
        limits: &ReplyLimits<'_>,
    ) -> Result<HttpReply, Unread> {
        let mut redirects = 0;
        let mut resends = 0;
        loop {
            let request = http::Request::builder()
                .method(method)
                .uri(&address[..Position::AfterQuery])
                .header(USER_AGENT, HeaderValue::from_static(net::USER_AGENT))
                .header(ACCEPT, HeaderValue::from_static("*/*"))
                .body(Bytes::new())
                .or(Err(Unread::NoReply))?;
            let sent = self.client.send(request, limits.deadline).await;
            if matches!(sent, Err(net::Error::TurnedAway(_))) && resends < MAX_RESENDS {
                resends += 1;
                continue;
            }
            let (head, incoming) = sent?.into_parts();
            let mut reply = HttpReply::without_body(head);
            if reply.status.is_success() {
                reply.read_body(incoming, limits).await?;
                return Ok(reply);
            }
            redirects += 1;
            match self.next_address(&address, &reply) {
                Some(next) if redirects < MAX_REDIRECTS => address = next,
                _ => return Err(Unread::Status(reply.status)),
            }
        }
    }

    fn next_address(&self, from: &Url, reply: &HttpReply) -> Option<Url> {
        if !is_redirect(reply.status) {
            return None;
        }
        let to = from.join(reply.header(LOCATION)?).ok()?;
        if !matches!(to.scheme(), "http" | "https") || !to.username().is_empty() || to.password().is_some() {
            return None;
        }
        if to.origin() == self.api.origin() || !self.origins.iter().any(|origin| origin.holds(&to)) {
            return None;
        }
        Some(to)
    }
}

impl From<net::Error> for Unread {
    fn from(error: net::Error) -> Self {
        if matches!(error, net::Error::TooLarge(_)) { Self::TooLarge } else { Self::NoReply }
    }
}

impl From<Failure> for Unread {
    fn from(failure: Failure) -> Self {
        match failure.code {
            FailureCode::ReplyTooLarge => Self::TooLarge,
            FailureCode::UpstreamTimeout => Self::TimedOut,
            _ => Self::NoReply,
        }
    }
}
