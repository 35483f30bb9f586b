//! Spec files that come from URLs: fetched once, then only asked whether they have changed.

mod introspect;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, ETAG, IF_NONE_MATCH, LOCATION};
use http::{HeaderValue, Method, StatusCode};
use tokio::runtime::Handle;
use url::{Origin, Position, Url};

use crate::spec::graphql::introspection;
use crate::upstream::Credential;
use crate::{net, spec};
use introspect::{Refusal, UrlKind};

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 5;

#[derive(Clone, Default)]
pub struct Copies(HashMap<Url, Fetched>);

#[derive(Clone)]
struct Fetched {
    bytes: Bytes,
    etag: Option<HeaderValue>,
    /// The introspection request that gave it, if the URL is a GraphQL endpoint.
    asked_with: Option<Bytes>,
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

    pub fn insert(&mut self, url: &Url, bytes: Bytes, is_endpoint: bool) {
        let asked_with = introspection::requests().into_iter().next().filter(|_| is_endpoint).map(Bytes::from);
        self.0.insert(url.clone(), Fetched { bytes, etag: None, asked_with });
    }

    pub fn is_endpoint(&self, url: &Url) -> bool {
        self.0.get(url).is_some_and(|copy| copy.asked_with.is_some())
    }
}

impl Remote<'_> {
    /// `confined_to` is the only origin that a redirect may lead to.
    pub fn get(&mut self, url: &Url, confined_to: Option<&Origin>) -> Result<Bytes, net::Error> {
        let copy = self.known.0.get(url).cloned().map_or_else(|| self.fetch(url, None, confined_to), Ok)?;
        self.used.0.insert(url.clone(), copy.clone());
        Ok(copy.bytes)
    }

    /// Makes the copy of a spec known, whether its URL is that of a description or of a GraphQL endpoint.
    pub fn discover(&mut self, url: &Url, is_base_url: bool) -> Result<(), net::Error> {
        let prospect = UrlKind::of(url, is_base_url);
        if prospect == UrlKind::File || self.known.0.contains_key(url) {
            return Ok(());
        }
        let ask = || self.introspect(url, introspection::requests().map(Bytes::from));
        let fetch = || self.fetch(url, None, None);
        let is_description = |copy: &Fetched| spec::may_be_description(&copy.bytes);
        let copy = if prospect == UrlKind::Endpoint {
            ask().or_else(|refusal| fetch().ok().filter(is_description).ok_or(refusal))?
        } else {
            match fetch() {
                Ok(copy) if is_description(&copy) => copy,
                Err(error) if !matches!(error, net::Error::Broken(_)) => return Err(error),
                fetched => match ask() {
                    Err(Refusal::NotGraphql(_)) => fetched?,
                    asked => asked?,
                },
            }
        };
        self.known.0.insert(url.clone(), copy);
        Ok(())
    }

    /// Brings the known copies up to date, and returns whether any has changed. One that cannot be
    /// fetched is forgotten, so that a load which still needs it fails and says why.
    pub fn refresh(&mut self) -> bool {
        let mut has_changed = false;
        for (url, old) in std::mem::take(&mut self.known.0) {
            let new = match &old.asked_with {
                Some(request) => self.introspect(&url, [request.clone()]).ok(),
                None => self.fetch(&url, Some(&old), Some(&url.origin())).ok(),
            };
            has_changed |= new.as_ref().is_none_or(|new| new.bytes != old.bytes);
            self.known.0.extend(new.map(|new| (url, new)));
        }
        has_changed
    }

    /// Tries each request until one gives a schema.
    fn introspect(&self, url: &Url, requests: impl IntoIterator<Item = Bytes>) -> Result<Fetched, Refusal> {
        let mut refusal = Refusal::Said(String::new());
        for body in requests {
            let mut request = http::Request::new(body.clone());
            *request.method_mut() = Method::POST;
            request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            let response = self.runtime.block_on(self.send(url, request)).map_err(Refusal::NotGraphql)?;
            match introspect::schema_of(&response) {
                Ok(bytes) => return Ok(Fetched { bytes, etag: None, asked_with: Some(body) }),
                Err(said @ Refusal::Said(_)) => refusal = said,
                Err(other) => return Err(other),
            }
        }
        Err(refusal)
    }

    fn fetch(&self, url: &Url, old: Option<&Fetched>, confined_to: Option<&Origin>) -> Result<Fetched, net::Error> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut request = http::Request::new(Bytes::new());
            request.headers_mut().extend(old.and_then(|old| Some((IF_NONE_MATCH, old.etag.clone()?))));
            let response = self.runtime.block_on(self.send(&url, request))?;
            let location = response.headers().get(LOCATION).and_then(|location| url.join(location.to_str().ok()?).ok());
            let may_follow = |next: &Url| {
                [url.scheme(), "https"].contains(&next.scheme())
                    && confined_to.is_none_or(|origin| *origin == next.origin())
            };
            match (response.status(), old, location) {
                (StatusCode::NOT_MODIFIED, Some(old), _) => return Ok(old.clone()),
                (StatusCode::OK, ..) => {
                    let etag = response.headers().get(ETAG).cloned();
                    return Ok(Fetched { etag, bytes: response.into_body(), asked_with: None });
                }
                (status, _, Some(next)) if status.is_redirection() && may_follow(&next) => url = next,
                (status, ..) => return Err(net::Error::Broken(format!("the server answered {status}"))),
            }
        }
        Err(net::Error::Broken("it redirects too often".into()))
    }

    async fn send(&self, url: &Url, mut request: http::Request<Bytes>) -> Result<http::Response<Bytes>, net::Error> {
        let (mut target, mut presented) = (url[..Position::AfterQuery].to_owned(), None);
        if let Some((credential, _)) = self.credential.as_ref().filter(|(_, origin)| *origin == url.origin()) {
            let own = credential.present_own().await.map_err(net::Error::NotSent)?;
            presented.insert(own).add_to(request.headers_mut(), &mut target);
        }
        request
            .headers_mut()
            .insert(ACCEPT, HeaderValue::from_static("application/json, application/yaml;q=0.9, */*;q=0.8"));
        *request.uri_mut() = target.parse().map_err(|_| net::Error::NotSent("the URL cannot be sent".into()))?;
        let is_introspection = request.method() == Method::POST;
        let (mut head, mut body) = self.client.fetch(request, TIMEOUT, self.max_bytes).await?.into_parts();
        // A refusal is quoted in a finding.
        presented.filter(|_| is_introspection).inspect(|presented| presented.redact(&mut head.headers, &mut body));
        Ok(http::Response::from_parts(head, body))
    }
}

/// A URL without the parts that may hold a secret.
pub fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}
