//! Spec files that come from URLs. Each is fetched once, and then its server is only asked whether it has changed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, ETAG, IF_NONE_MATCH, LOCATION};
use http::{HeaderValue, Method, StatusCode};
use tokio::runtime::Handle;
use url::{Origin, Position, Url};

use super::introspect::{IntrospectionError, UrlKind, schema_of};
use crate::mcp_client::FetchedListing;
use crate::spec::graphql::introspection;
use crate::upstream::Credential;
use crate::{net, spec};

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 5;
const ACCEPTED_TYPES: &str = "application/json, application/yaml;q=0.9, */*;q=0.8";

/// Remote files as they were last fetched.
#[derive(Clone, Default)]
pub struct Copies {
    files: HashMap<Url, Fetched>,
    pub listing: Option<ListingCopy>,
}

/// What an MCP server last listed. It says nothing of a server that has other settings.
#[derive(Clone, PartialEq)]
pub struct ListingCopy {
    pub settings_digest: u64,
    pub fetched: FetchedListing,
}

#[derive(Clone)]
struct Fetched {
    bytes: Bytes,
    etag: Option<HeaderValue>,
    /// The request that gave the schema, if the URL is a GraphQL endpoint.
    introspection_request: Option<Bytes>,
    /// Whether its redirects were allowed to lead to any origin. A refresh is allowed as much, and no more.
    may_leave_origin: bool,
}

/// The fetcher of one load's remote files. All its methods block.
pub struct Remote<'a> {
    pub runtime: &'a Handle,
    pub client: Arc<net::Client>,
    /// The API's credential, and the one origin that may see it.
    pub credential: Option<(&'a Credential, Origin)>,
    pub max_bytes: usize,
    /// The files that need not be fetched again. At first they are those of the previous load.
    pub known: Copies,
    /// The files that this load has asked for.
    pub used: Copies,
}

impl Copies {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.listing.is_none()
    }

    /// Adds a copy that was not fetched now, such as one from a stored revision.
    pub fn insert(&mut self, url: &Url, bytes: Bytes, is_endpoint: bool) {
        let introspection_request =
            if is_endpoint { introspection::requests().into_iter().next().map(Bytes::from) } else { None };
        self.files.insert(url.clone(), Fetched { bytes, etag: None, introspection_request, may_leave_origin: false });
    }

    /// Returns whether the URL has turned out to be a GraphQL endpoint.
    pub fn is_endpoint(&self, url: &Url) -> bool {
        self.files.get(url).is_some_and(|copy| copy.introspection_request.is_some())
    }
}

impl Remote<'_> {
    /// Returns a file, and fetches it unless it is known. `confined_to` is the only origin that a redirect may lead to.
    pub(super) fn get(&mut self, url: &Url, confined_to: Option<&Origin>) -> Result<Bytes, net::Error> {
        let copy = match self.known.files.get(url) {
            Some(copy) => copy.clone(),
            None => self.fetch(url, None, confined_to)?,
        };
        self.used.files.insert(url.clone(), copy.clone());
        Ok(copy.bytes)
    }

    /// Makes the copy of a spec known, whether its URL is that of a description or of a GraphQL endpoint.
    pub(super) fn discover(&mut self, url: &Url, is_base_url: bool) -> Result<(), net::Error> {
        if self.known.files.contains_key(url) {
            return Ok(());
        }
        let copy = match UrlKind::of(url, is_base_url) {
            UrlKind::File => return Ok(()),
            UrlKind::Endpoint => self.introspect_or_fetch(url)?,
            UrlKind::Unknown => self.fetch_or_introspect(url)?,
        };
        self.known.files.insert(url.clone(), copy);
        Ok(())
    }

    fn introspect_or_fetch(&self, url: &Url) -> Result<Fetched, net::Error> {
        let error = match self.introspect(url, introspection::requests().map(Bytes::from)) {
            Ok(schema) => return Ok(schema),
            Err(error) => error,
        };
        match self.fetch(url, None, None) {
            Ok(copy) if spec::may_be_description(&copy.bytes) => Ok(copy),
            _ => Err(error.into()),
        }
    }

    fn fetch_or_introspect(&self, url: &Url) -> Result<Fetched, net::Error> {
        let fetched = self.fetch(url, None, None);
        let may_be_endpoint = match &fetched {
            Ok(copy) => !spec::may_be_description(&copy.bytes),
            Err(error) => matches!(error, net::Error::Broken(_)),
        };
        if !may_be_endpoint {
            return fetched;
        }
        match self.introspect(url, introspection::requests().map(Bytes::from)) {
            Ok(schema) => Ok(schema),
            Err(IntrospectionError::NotGraphql(_)) => fetched,
            Err(error) => Err(error.into()),
        }
    }

    /// Brings the known copies up to date, and returns whether any has changed.
    ///
    /// One that cannot be fetched is forgotten, so that a load which still needs it fails and says why.
    pub fn refresh(&mut self) -> bool {
        let mut has_changed = false;
        for (url, old) in std::mem::take(&mut self.known.files) {
            let new = match &old.introspection_request {
                Some(request) => self.introspect(&url, [request.clone()]).ok(),
                None if old.may_leave_origin => self.fetch(&url, Some(&old), None).ok(),
                None => self.fetch(&url, Some(&old), Some(&url.origin())).ok(),
            };
            let Some(new) = new else {
                has_changed = true;
                continue;
            };
            has_changed |= new.bytes != old.bytes;
            self.known.files.insert(url, new);
        }
        has_changed
    }

    /// Sends each introspection request until one gives a schema.
    fn introspect(&self, url: &Url, requests: impl IntoIterator<Item = Bytes>) -> Result<Fetched, IntrospectionError> {
        let mut last_message = String::new();
        for body in requests {
            let mut request = http::Request::new(body.clone());
            *request.method_mut() = Method::POST;
            request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            let response = self.runtime.block_on(self.send(url, request)).map_err(IntrospectionError::NotGraphql)?;
            match schema_of(&response) {
                Ok(bytes) => {
                    return Ok(Fetched {
                        bytes,
                        etag: None,
                        introspection_request: Some(body),
                        may_leave_origin: false,
                    });
                }
                Err(IntrospectionError::Refused(message)) => last_message = message,
                Err(error) => return Err(error),
            }
        }
        Err(IntrospectionError::Refused(last_message))
    }

    /// Fetches a file, or returns the `old` copy if its server says that it is still current.
    fn fetch(&self, url: &Url, old: Option<&Fetched>, confined_to: Option<&Origin>) -> Result<Fetched, net::Error> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut request = http::Request::new(Bytes::new());
            if let Some(etag) = old.and_then(|old| old.etag.clone()) {
                request.headers_mut().insert(IF_NONE_MATCH, etag);
            }
            let response = self.runtime.block_on(self.send(&url, request))?;
            let status = response.status();
            if status == StatusCode::OK {
                let etag = response.headers().get(ETAG).cloned();
                return Ok(Fetched {
                    etag,
                    bytes: response.into_body(),
                    introspection_request: None,
                    may_leave_origin: confined_to.is_none(),
                });
            }
            if status == StatusCode::NOT_MODIFIED
                && let Some(old) = old
            {
                return Ok(old.clone());
            }
            match redirect_target(&url, &response) {
                Some(next) if may_follow(&url, &next, confined_to) => url = next,
                _ => return Err(net::Error::Broken(format!("the server answered {status}").into())),
            }
        }
        Err(net::Error::Broken("it redirects too often".into()))
    }

    /// Sends one request, with the API's credential if it goes to the API's origin.
    async fn send(&self, url: &Url, mut request: http::Request<Bytes>) -> Result<http::Response<Bytes>, net::Error> {
        let mut target = url[..Position::AfterQuery].to_owned();
        let mut presented = None;
        if let Some((credential, origin)) = &self.credential
            && *origin == url.origin()
        {
            let own = credential.present_own().await.map_err(|error| net::Error::NotSent(error.to_string().into()))?;
            own.add_to(request.headers_mut(), &mut target);
            presented = Some(own);
        }
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static(ACCEPTED_TYPES));
        *request.uri_mut() = target.parse().map_err(|_| net::Error::NotSent("the URL cannot be sent".into()))?;
        let is_introspection = request.method() == Method::POST;
        let (mut head, mut body) = self.client.fetch(request, TIMEOUT, self.max_bytes).await?.into_parts();
        // An error that introspection gets is quoted in a finding, and may repeat the credential.
        if is_introspection && let Some(presented) = presented {
            presented.redact(&mut head.headers, &mut body);
        }
        Ok(http::Response::from_parts(head, body))
    }
}

fn redirect_target(url: &Url, response: &http::Response<Bytes>) -> Option<Url> {
    if !response.status().is_redirection() {
        return None;
    }
    url.join(response.headers().get(LOCATION)?.to_str().ok()?).ok()
}

/// Returns whether a redirect keeps to its scheme or moves to HTTPS, and stays within `confined_to`.
fn may_follow(from: &Url, to: &Url, confined_to: Option<&Origin>) -> bool {
    if to.scheme() != from.scheme() && to.scheme() != "https" {
        return false;
    }
    match confined_to {
        Some(origin) => *origin == to.origin(),
        None => true,
    }
}
