//! Takes a tool's request to its API, with the credential, within the deadline, and brings back a
//! reply that holds no secret.

mod breaker;
mod credential;
mod failures;
pub mod login;
mod oauth;
mod redact;
mod retry;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, USER_AGENT};
use http::uri::{PathAndQuery, Scheme};
use http::{HeaderValue, Method, StatusCode, Uri};
use tower::ServiceExt;
use url::{Position, Url};

use crate::access::Caller;
use crate::config::Risk;
use crate::net;
use crate::tool::{Failure, Reply, Request};
pub use breaker::CircuitBreaker;
pub use credential::{AuthContext, Credential, Presented};
pub use oauth::TokenCaches;

const MAX_REDIRECTS: usize = 5;

/// An API that lives in this process. A request carries its [`Caller`] as an extension.
pub type InProcess = tower::util::BoxCloneSyncService<http::Request<Bytes>, http::Response<Bytes>, Infallible>;

pub enum Backend {
    Http(Arc<net::Client>),
    InProcess(InProcess),
}

pub struct Upstream {
    pub backend: Backend,
    pub credential: Credential,
    /// For the whole call: its token, its retries and the reply's body.
    timeout: Duration,
    breaker: Arc<CircuitBreaker>,
    latency: metrics::Histogram,
    retries: metrics::Counter,
}

/// Where one call stands, which is what its deadline finds if it strikes.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Unsent,
    Sent,
}

impl Upstream {
    pub fn new(
        api: &str,
        backend: Backend,
        credential: Credential,
        timeout: Duration,
        breaker: Arc<CircuitBreaker>,
    ) -> Self {
        let latency = metrics::histogram!("toolgate_upstream_duration_seconds", "api" => api.to_owned());
        let retries = metrics::counter!("toolgate_upstream_retries_total", "api" => api.to_owned());
        Self { backend, credential, timeout, breaker, latency, retries }
    }

    /// Dropping the future abandons the upstream request.
    pub async fn send(
        &self,
        request: Request,
        risk: Risk,
        caller: &Arc<Caller>,
        max_bytes: usize,
    ) -> Result<Reply, Failure> {
        self.breaker.admit(caller.hash).map_err(failures::breaker_open)?;
        let (deadline, mut stage) = (Instant::now() + self.timeout, Stage::Unsent);
        let attempts = self.attempts(request, risk, caller, max_bytes, deadline, &mut stage);
        tokio::time::timeout_at(deadline.into(), attempts).await.unwrap_or_else(|_| {
            if stage == Stage::Sent {
                self.breaker.record(false, Some(caller.hash));
            }
            Err(failures::timed_out(self.timeout, risk == Risk::Read || stage == Stage::Unsent))
        })
    }

    async fn attempts(
        &self,
        mut request: Request,
        risk: Risk,
        caller: &Arc<Caller>,
        max_bytes: usize,
        deadline: Instant,
        stage: &mut Stage,
    ) -> Result<Reply, Failure> {
        let mut presented = self.credential.present(caller).await.map_err(|cause| failures::no_token(&cause))?;
        let mut is_repeatable = retry::is_repeatable(&request, risk);
        let (mut retries, mut redirects, mut has_renewed, mut has_left) = (0, 0, false, false);
        let outcome = loop {
            *stage = Stage::Sent;
            let outcome = self.exchange(&request, &presented, caller, max_bytes).await;
            has_left |= !matches!(outcome, Err(net::Error::NotSent(_)));
            match &outcome {
                Ok(reply) if reply.status.is_success() => break outcome,
                Ok(reply) if redirects < MAX_REDIRECTS && redirect(&mut request, reply).is_some() => {
                    (redirects, is_repeatable) = (
                        redirects + 1,
                        is_repeatable || request.method == Method::GET && reply.status == StatusCode::SEE_OTHER,
                    );
                }
                // The request was turned away unread, so it is safe to send again whatever it does.
                Ok(reply)
                    if reply.status == StatusCode::UNAUTHORIZED
                        && !has_renewed
                        && Box::pin(presented.withdraw(caller)).await =>
                {
                    (presented, has_renewed) =
                        (self.credential.present(caller).await.map_err(|cause| failures::no_token(&cause))?, true);
                }
                _ => match retry::pause(&outcome, is_repeatable, retries)
                    .filter(|pause| Instant::now() + *pause < deadline && self.breaker.may_retry())
                {
                    Some(pause) => {
                        retries += 1;
                        self.retries.increment(1);
                        tokio::time::sleep(pause).await;
                    }
                    None => break outcome,
                },
            }
        };
        self.breaker.record(!retry::is_outage(&outcome), has_left.then_some(caller.hash));
        let mut reply = outcome.map_err(|error| failures::of_network(error, risk == Risk::Read, has_left))?;
        to_utf8(&mut reply);
        presented.redact(&mut reply.headers, &mut reply.body);
        Ok(reply)
    }

    async fn exchange(
        &self,
        request: &Request,
        presented: &Presented<'_>,
        caller: &Arc<Caller>,
        max_bytes: usize,
    ) -> Result<Reply, net::Error> {
        let (mut outbound, started) = (outbound(request, presented)?, Instant::now());
        let response = match &self.backend {
            Backend::Http(client) => client.send(outbound, max_bytes).await?,
            Backend::InProcess(service) => {
                outbound.extensions_mut().insert(caller.clone());
                let Ok(response) = service.clone().oneshot(outbound).await;
                response
            }
        };
        self.latency.record(started.elapsed());
        let (head, body) = response.into_parts();
        Ok(Reply { status: head.status, headers: head.headers, body })
    }
}

/// The request as it goes on the wire.
pub fn outbound(request: &Request, presented: &Presented<'_>) -> Result<http::Request<Bytes>, net::Error> {
    let (mut headers, mut target) = (request.headers.clone(), request.target.clone());
    headers.entry(USER_AGENT).or_insert(const { HeaderValue::from_static(net::USER_AGENT) });
    // Packing pays where the API is far away, and what is far away speaks TLS.
    if request.base.scheme == Scheme::HTTPS {
        headers.insert(ACCEPT_ENCODING, const { HeaderValue::from_static("gzip") });
    }
    if request.body.is_empty() && matches!(request.method, Method::POST | Method::PUT | Method::PATCH) {
        headers.insert(CONTENT_LENGTH, const { HeaderValue::from_static("0") });
    }
    presented.add_to(&mut headers, &mut target);
    let invalid = |error: http::Error| net::Error::NotSent(format!("its URL cannot be sent: {error}"));
    let target = PathAndQuery::from_maybe_shared(Bytes::from(target)).map_err(|error| invalid(error.into()))?;
    let uri = Uri::builder()
        .scheme(request.base.scheme.clone())
        .authority(request.base.authority.clone())
        .path_and_query(target);
    let mut outbound = http::Request::new(request.body.clone());
    (*outbound.method_mut(), *outbound.uri_mut(), *outbound.headers_mut()) =
        (request.method.clone(), uri.build().map_err(invalid)?, headers);
    Ok(outbound)
}

/// Makes `request` the one that `reply` points to, if that stays within the origin.
fn redirect(request: &mut Request, reply: &Reply) -> Option<()> {
    let from = Url::parse(&format!("{}{}", request.base.origin(), request.target)).ok()?;
    let to = from
        .join(reply.header(http::header::LOCATION)?)
        .ok()
        .filter(|to| to.origin() == from.origin() && to.scheme() == from.scheme())?;
    match reply.status {
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => {}
        // Browsers turn a write into a GET here, which would report success for a write that never happened.
        StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND if request.method.is_safe() => {}
        StatusCode::SEE_OTHER if request.method == Method::HEAD => {}
        StatusCode::SEE_OTHER => {
            (request.method, request.body) = (Method::GET, Bytes::new());
            request.headers.remove(CONTENT_TYPE);
        }
        _ => return None,
    }
    request.target = to[Position::BeforePath..Position::AfterQuery].into();
    Some(())
}

/// Text in another charset is converted first, so that secrets in it are found.
fn to_utf8(reply: &mut Reply) {
    let parameters = reply
        .header(CONTENT_TYPE)
        .and_then(|media_type| media_type.split_once(';'))
        .map(|(_, parameters)| parameters.split(';'));
    let label = parameters
        .into_iter()
        .flatten()
        .filter_map(|parameter| parameter.split_once('='))
        .find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"));
    let encoding = label.and_then(|(_, label)| {
        encoding_rs::Encoding::for_label_no_replacement(label.trim_matches(['"', ' ']).as_bytes())
    });
    // Java servers put a charset on every media type.
    let is_text = || {
        reply.header(CONTENT_TYPE).is_some_and(|given| {
            ["text/", "json", "xml;", "yaml", "javascript"].iter().any(|mark| given.contains(mark))
        })
    };
    if let Some(encoding) = encoding.filter(|encoding| *encoding != encoding_rs::UTF_8 && is_text()) {
        reply.body = encoding.decode(&reply.body).0.into_owned().into();
    }
}
