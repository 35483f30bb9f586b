//! Spec files that come from URLs: fetched once, then only asked whether they have changed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, ETAG, IF_NONE_MATCH, LOCATION};
use http::{HeaderValue, StatusCode};
use tokio::runtime::Handle;
use url::{Origin, Position, Url};

use crate::net;
use crate::upstream::Credential;

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 5;

#[derive(Clone, Default)]
pub struct Copies(HashMap<Url, Fetched>);

#[derive(Clone)]
struct Fetched {
    bytes: Bytes,
    etag: Option<HeaderValue>,
}

pub struct Remote<'a> {
    pub runtime: &'a Handle,
    pub client: Arc<net::Client>,
    /// The API's credential, and the one origin that may see it.
    pub credential: Option<(&'a Credential, Origin)>,
    pub max_bytes: usize,
    /// From the previous load.
    pub known: Copies,
    /// What this load has asked for.
    pub used: Copies,
}

impl Copies {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Remote<'_> {
    /// `confined_to` is the only origin that a redirect may lead to.
    pub fn get(&mut self, url: &Url, confined_to: Option<&Origin>) -> Result<Bytes, net::Error> {
        let copy = self.known.0.get(url).cloned().map_or_else(|| self.fetch(url, None, confined_to), Ok)?;
        self.used.0.insert(url.clone(), copy.clone());
        Ok(copy.bytes)
    }

    /// Brings the known copies up to date, and returns whether any has changed. One that cannot be
    /// fetched is forgotten, so that a load which still needs it fails and says why.
    pub fn refresh(&mut self) -> bool {
        let mut has_changed = false;
        for (url, old) in std::mem::take(&mut self.known.0) {
            let new = self.fetch(&url, Some(&old), Some(&url.origin())).ok();
            has_changed |= new.as_ref().is_none_or(|new| new.bytes != old.bytes);
            self.known.0.extend(new.map(|new| (url, new)));
        }
        has_changed
    }

    fn fetch(&self, url: &Url, old: Option<&Fetched>, confined_to: Option<&Origin>) -> Result<Fetched, net::Error> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.runtime.block_on(self.send(&url, old.and_then(|old| old.etag.as_ref())))?;
            let location = response.headers().get(LOCATION).and_then(|location| url.join(location.to_str().ok()?).ok());
            let may_follow = |next: &Url| {
                [url.scheme(), "https"].contains(&next.scheme())
                    && confined_to.is_none_or(|origin| *origin == next.origin())
            };
            match (response.status(), old, location) {
                (StatusCode::NOT_MODIFIED, Some(old), _) => return Ok(old.clone()),
                (StatusCode::OK, ..) => {
                    return Ok(Fetched { etag: response.headers().get(ETAG).cloned(), bytes: response.into_body() });
                }
                (status, _, Some(next)) if status.is_redirection() && may_follow(&next) => url = next,
                (status, ..) => return Err(net::Error::Broken(format!("the server answered {status}"))),
            }
        }
        Err(net::Error::Broken("it redirects too often".into()))
    }

    async fn send(&self, url: &Url, etag: Option<&HeaderValue>) -> Result<http::Response<Bytes>, net::Error> {
        let (mut request, mut target) = (http::Request::new(Bytes::new()), url[..Position::AfterQuery].to_owned());
        if let Some((credential, _)) = self.credential.as_ref().filter(|(_, origin)| *origin == url.origin()) {
            credential.present_own().await.map_err(net::Error::NotSent)?.add_to(request.headers_mut(), &mut target);
        }
        request
            .headers_mut()
            .insert(ACCEPT, HeaderValue::from_static("application/json, application/yaml;q=0.9, */*;q=0.8"));
        request.headers_mut().extend(etag.map(|etag| (IF_NONE_MATCH, etag.clone())));
        *request.uri_mut() = target.parse().map_err(|_| net::Error::NotSent("the URL cannot be sent".into()))?;
        self.client.fetch(request, TIMEOUT, self.max_bytes).await
    }
}

/// A URL without the parts that may hold a secret.
pub fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}
