//! Takes a tool's request to its API, with the credential, within the deadline, and brings back a
//! reply that holds no secret.

mod credential;
mod redact;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, USER_AGENT};
use http::uri::{PathAndQuery, Scheme};
use http::{HeaderValue, Method, StatusCode, Uri};
use tower::ServiceExt;
use url::{Position, Url};

use crate::access::Caller;
use crate::net;
use crate::tool::{Failure, FailureCode, Reply, Request};
pub use credential::Credential;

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
    /// For the whole call, the reply's body included.
    pub timeout: Duration,
}

impl Upstream {
    /// Dropping the future abandons the upstream request.
    pub async fn send(&self, request: Request, caller: &Arc<Caller>, max_bytes: usize) -> Result<Reply, Failure> {
        let is_safe = request.method.is_safe();
        let mut reply =
            match tokio::time::timeout(self.timeout, self.follow_redirects(request, caller, max_bytes)).await {
                Ok(reply) => reply.map_err(|error| failure(&error, is_safe))?,
                Err(_) => return Err(timed_out(self.timeout, is_safe)),
            };
        to_utf8(&mut reply);
        for redactor in &self.credential.redactors {
            redactor.clean(&mut reply.headers, &mut reply.body);
        }
        Ok(reply)
    }

    async fn follow_redirects(
        &self,
        mut request: Request,
        caller: &Arc<Caller>,
        max_bytes: usize,
    ) -> Result<Reply, net::Error> {
        let mut reply = self.exchange(&request, caller, max_bytes).await?;
        for _ in 0..MAX_REDIRECTS {
            if !reply.status.is_redirection() || redirect(&mut request, &reply).is_none() {
                break;
            }
            reply = self.exchange(&request, caller, max_bytes).await?;
        }
        Ok(reply)
    }

    async fn exchange(&self, request: &Request, caller: &Arc<Caller>, max_bytes: usize) -> Result<Reply, net::Error> {
        let mut outbound = self.outbound(request)?;
        let response = match &self.backend {
            Backend::Http(client) => client.send(outbound, max_bytes).await?,
            Backend::InProcess(service) => {
                outbound.extensions_mut().insert(caller.clone());
                let Ok(response) = service.clone().oneshot(outbound).await;
                response
            }
        };
        let (head, body) = response.into_parts();
        Ok(Reply { status: head.status, headers: head.headers, body })
    }

    fn outbound(&self, request: &Request) -> Result<http::Request<Bytes>, net::Error> {
        let (mut headers, mut target) = (request.headers.clone(), request.target.clone());
        headers.entry(USER_AGENT).or_insert(const { HeaderValue::from_static(net::USER_AGENT) });
        // Packing pays where the API is far away, and what is far away speaks TLS.
        if request.base.scheme == Scheme::HTTPS {
            headers.insert(ACCEPT_ENCODING, const { HeaderValue::from_static("gzip") });
        }
        if request.body.is_empty() && matches!(request.method, Method::POST | Method::PUT | Method::PATCH) {
            headers.insert(CONTENT_LENGTH, const { HeaderValue::from_static("0") });
        }
        self.credential.add_to(&mut headers, &mut target);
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

const CHECK_FIRST: &str = "Its outcome is unknown: check whether it took effect before you repeat it.";

fn failure(error: &net::Error, is_safe: bool) -> Failure {
    let next_step = if is_safe { "Try again later." } else { CHECK_FIRST };
    match error {
        net::Error::NotSent(cause) => Failure::new(
            FailureCode::UpstreamUnreachable,
            format!("The API cannot be reached: {cause}. Nothing was sent."),
            "Try again later.",
        ),
        net::Error::Broken(cause) => {
            Failure::new(FailureCode::UpstreamUnreachable, format!("The API's reply broke off: {cause}."), next_step)
        }
        net::Error::TooLarge(_) => {
            let next_step = if is_safe { "Ask for less: use a filter or a smaller page." } else { CHECK_FIRST };
            Failure::new(FailureCode::ReplyTooLarge, format!("The API answered, but {error}."), next_step)
        }
    }
}

fn timed_out(timeout: Duration, is_safe: bool) -> Failure {
    let message = format!("The API timed out: it gave no whole reply within {}.", humantime::format_duration(timeout));
    Failure::new(
        FailureCode::UpstreamTimeout,
        message,
        if is_safe { "Try again later, or ask for less." } else { CHECK_FIRST },
    )
}
