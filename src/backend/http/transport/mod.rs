//! Takes a request to an API's server over HTTP, follows its redirects, and works out whether it has succeeded.

mod download;
mod redirect;
mod reply_text;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, LOCATION, USER_AGENT};
use http::uri::PathAndQuery;
use http::{HeaderValue, Method, StatusCode, Uri};
use url::Url;

use super::message::{HttpReply, HttpRequest};
use super::plan::HttpPlan;
use crate::backend::bound_input::Bindings;
use crate::backend::context::SendContext;
use crate::budget::MAX_UNCOUNTED_BYTES;
use crate::config::{BaseUrl, BoundValues, Risk, WebOrigin};
use crate::net::{self, ReplyLimits};
use crate::tool::Failure;
use crate::upstream::{Exchange, Presented, Upstream, UpstreamCall, Verdict};
use download::{Downloader, Unread};
use redirect::{HopGuard, MAX_REDIRECTS};

/// A body that the outcome does not depend on is given up this long before the deadline would fail the call.
const DEADLINE_MARGIN: Duration = Duration::from_millis(10);
const ACCEPTED: &str = "The API accepted the call, so do not repeat it.";
const MAY_BE_ACCEPTED: &str =
    "The call may have taken effect, since some APIs answer a write in this way. Check that before you repeat it.";
const ONLY_ADDRESS: &str = "The content is not in this result. It is at the address in `location`.";
const READ_FROM_ADDRESS: &str = "This result was read from the address in `location`.";

/// The server that one tool's requests go to, with all that config adds to them.
pub struct HttpTransport {
    pub base_url: Arc<BaseUrl>,
    pub client: Arc<net::Client>,
    pub(crate) asks_for_gzip: bool,
    pub(crate) redirect_origins: Arc<[WebOrigin]>,
    pub(crate) bound_values: Arc<BoundValues>,
    pub(crate) upstream: Arc<Upstream>,
}

impl HttpTransport {
    /// Adds what an OpenAPI operation asks of its transport. Every operation of the API must have been planned.
    pub(crate) fn for_operation(mut self, plan: &HttpPlan) -> Self {
        // Servers weaken or alter the `ETag` of what they compress, and `If-Match` then always fails.
        if plan.reply_format.shows_etag() {
            self.asks_for_gzip = false;
        }
        self
    }

    /// Returns the reply, as UTF-8 if it is text, and with the API's secrets redacted.
    ///
    /// An API with only one endpoint has no `plan`, and its status alone does not tell a call's outcome.
    pub(crate) async fn send(
        &self,
        mut request: HttpRequest,
        plan: Option<&HttpPlan>,
        context: &SendContext<'_>,
    ) -> Result<HttpReply, Failure> {
        if let Some(trace) = context.trace {
            trace.add_to(&mut request.headers);
        }
        let mut exchange = HttpExchange {
            transport: self,
            plan,
            context,
            is_write: context.call.risk != Risk::Read && !request.method.is_safe(),
            is_repeatable: is_repeatable(&request, context.call.risk),
            request,
            redirects: 0,
            has_result_to_read: false,
        };
        let reply = self.upstream.send(&mut exchange, &context.call).await?;
        if redirect::is_redirect(reply.status) {
            // The future is boxed, so that other calls do not hold the room that this one needs.
            return Ok(Box::pin(exchange.end_at_redirect(reply)).await);
        }
        Ok(reply)
    }

    /// Returns the request with its credential, and with the headers that every request has.
    pub(super) fn with_credential(&self, request: &HttpRequest, credential: &Presented<'_>) -> HttpRequest {
        let mut request = request.clone();
        let headers = &mut request.headers;
        headers.entry(USER_AGENT).or_insert(const { HeaderValue::from_static(net::USER_AGENT) });
        if self.asks_for_gzip {
            headers.insert(ACCEPT_ENCODING, const { HeaderValue::from_static("gzip") });
        }
        if request.body.is_empty() && matches!(request.method, Method::POST | Method::PUT | Method::PATCH) {
            headers.insert(CONTENT_LENGTH, const { HeaderValue::from_static("0") });
        }
        credential.add_to(headers, &mut request.target);
        request
    }
}

/// One call's request, which a redirect may change between attempts.
struct HttpExchange<'a> {
    transport: &'a HttpTransport,
    plan: Option<&'a HttpPlan>,
    context: &'a SendContext<'a>,
    request: HttpRequest,
    /// The request is sent for its effect, and not for its reply.
    is_write: bool,
    is_repeatable: bool,
    redirects: usize,
    /// The write has been accepted, and `request` is now the read of what its redirect points to.
    has_result_to_read: bool,
}

impl Exchange for HttpExchange<'_> {
    type Reply = HttpReply;

    async fn attempt(&self, credential: &Presented<'_>) -> Result<HttpReply, net::Error> {
        let request = to_wire(self.transport.with_credential(&self.request, credential), &self.transport.base_url)?;
        let limits = self.limits();
        let (head, incoming) = self.transport.client.send(request, limits.deadline).await?.into_parts();
        let mut reply = HttpReply::without_body(head);
        let is_accepted_write = self.is_write && self.plan.is_some() && reply.status.is_success();
        if is_accepted_write || redirect::is_redirect(reply.status) {
            self.read_body_or_go_without(&mut reply, incoming).await;
        } else {
            reply.read_body(incoming, &limits).await?;
        }
        Ok(reply)
    }

    fn judge(&mut self, reply: &HttpReply) -> Verdict {
        if !redirect::is_redirect(reply.status) || !self.follow_redirect(reply) {
            return Verdict::of_status(reply.status, &reply.headers);
        }
        if reply.status == StatusCode::SEE_OTHER {
            self.is_repeatable = true;
            // The write ends here, so that nothing which befalls the read can make it a failure.
            if self.is_write {
                self.has_result_to_read = true;
                return Verdict::Final;
            }
        }
        Verdict::Redirected
    }

    fn is_repeatable(&self) -> bool {
        self.is_repeatable
    }

    fn redact(reply: &mut HttpReply, credential: &Presented<'_>) {
        reply_text::normalise(reply);
        credential.redact(&mut reply.headers, &mut reply.body);
    }
}

impl<'a> HttpExchange<'a> {
    fn limits(&self) -> ReplyLimits<'a> {
        let upstream = &self.transport.upstream;
        ReplyLimits {
            max_bytes: self.context.limits.reply_bytes,
            account: self.context.account,
            timeout: upstream.timeout,
            deadline: upstream.deadline_of(&self.context.call),
            is_write: self.is_write,
        }
    }

    /// Reads the body of a reply whose head has already told the outcome.
    async fn read_body_or_go_without(&self, reply: &mut HttpReply, incoming: net::ReplyBody) {
        let mut limits = self.limits();
        if redirect::is_redirect(reply.status) {
            // The body waits while the redirect is followed, and the copy that redaction makes of it is not counted.
            limits.max_bytes = limits.max_bytes.min(MAX_UNCOUNTED_BYTES);
        }
        let last_moment = limits.deadline - DEADLINE_MARGIN;
        let cause = match tokio::time::timeout_at(last_moment.into(), reply.read_body(incoming, &limits)).await {
            Ok(Ok(())) => return,
            Ok(Err(net::Error::Broken(cause))) => format!("it broke off: {cause}"),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "it timed out".into(),
        };
        if reply.status.is_success() {
            reply.notes.push(format!("{ACCEPTED} Only its reply is lost: {cause}."));
        }
    }

    fn follow_redirect(&mut self, reply: &HttpReply) -> bool {
        let guard = HopGuard {
            base_url: &self.transport.base_url,
            plan: self.plan,
            bindings: Bindings::new(&self.transport.bound_values, &**self.context.call.caller),
        };
        self.redirects += 1;
        self.redirects <= MAX_REDIRECTS && guard.follow(reply, &mut self.request)
    }

    /// Returns the reply of a call that the API has answered with `redirect`.
    async fn end_at_redirect(&mut self, mut redirect: HttpReply) -> HttpReply {
        let declared = self.plan.map_or(&[][..], |plan| &plan.declared_redirects);
        let was_write = self.is_write;
        let is_success = if was_write {
            redirect::accepts_write(redirect.status, declared)
        } else {
            let is_loop = self.redirects > MAX_REDIRECTS;
            declared.contains(&redirect.status) && redirect.headers.contains_key(LOCATION) && !is_loop
        };
        redirect.is_success_by_redirect = is_success;
        if was_write && is_success {
            redirect.notes.push(ACCEPTED.into());
        } else if was_write && redirect.status == StatusCode::FOUND {
            redirect.notes.push(MAY_BE_ACCEPTED.into());
        }

        self.is_write = false;
        let content = if self.has_result_to_read {
            Some(self.read_result().await)
        } else if was_write && !is_success {
            None
        } else {
            self.download(&redirect).await
        };
        match content {
            Some(Ok(content)) => return in_place_of(redirect, content),
            Some(Err(cause)) => redirect.notes.push(format!("The address that it gave could not be read: {cause}.")),
            None if is_success && !was_write => redirect.notes.push(ONLY_ADDRESS.into()),
            None => {}
        }
        redirect
    }

    /// Reads what an accepted write points to within the API, as a read of its own.
    async fn read_result(&mut self) -> Result<HttpReply, Unread> {
        let transport = self.transport;
        let call = UpstreamCall { risk: Risk::Read, ..self.context.call };
        let reply = transport.upstream.send(self, &call).await?;
        if reply.status.is_success() {
            return Ok(reply);
        }
        self.download(&reply).await.unwrap_or(Err(Unread::Status(reply.status)))
    }

    /// Fetches what a reply points to outside the API. Returns `None` if that is not allowed.
    async fn download(&self, reply: &HttpReply) -> Option<Result<HttpReply, Unread>> {
        let method = match (&self.request.method, reply.status) {
            (&Method::HEAD, _) => Method::HEAD,
            (&Method::GET, _) | (_, StatusCode::FOUND | StatusCode::SEE_OTHER) => Method::GET,
            // The others ask for the same request again, and no body leaves the API.
            _ => return None,
        };
        let downloader = Downloader {
            origins: &self.transport.redirect_origins,
            api: Url::parse(&self.transport.base_url.origin()).ok()?,
            client: self.transport.client.anonymous(),
        };
        let address = downloader.address_in(reply)?;
        // The credential is not sent. What is stored elsewhere, such as a log, may still hold its secrets.
        let credential = self.transport.upstream.credential.present(self.context.call.caller).await.ok()?;
        let mut content = downloader.fetch(address, &method, &self.limits()).await;
        if let Ok(content) = &mut content {
            Self::redact(content, &credential);
        }
        Some(content)
    }
}

/// Returns the content that a redirect pointed to, with all that the redirect told.
fn in_place_of(mut redirect: HttpReply, mut content: HttpReply) -> HttpReply {
    if let Some(address) = redirect.headers.remove(LOCATION) {
        content.headers.insert(LOCATION, address);
    }
    redirect.notes.push(READ_FROM_ADDRESS.into());
    redirect.notes.append(&mut content.notes);
    HttpReply { notes: redirect.notes, is_success_by_redirect: redirect.is_success_by_redirect, ..content }
}

fn to_wire(request: HttpRequest, base_url: &BaseUrl) -> Result<http::Request<Bytes>, net::Error> {
    let target = PathAndQuery::from_maybe_shared(Bytes::from(request.target)).map_err(unsendable_url)?;
    let uri = Uri::builder().scheme(base_url.scheme.clone()).authority(base_url.authority.clone());
    let mut wire = http::Request::new(request.body);
    *wire.method_mut() = request.method;
    *wire.uri_mut() = uri.path_and_query(target).build().map_err(unsendable_url)?;
    *wire.headers_mut() = request.headers;
    Ok(wire)
}

pub fn unsendable_url(error: impl Into<http::Error>) -> net::Error {
    net::Error::NotSent(format!("its URL cannot be sent: {}", error.into()).into())
}

/// Returns whether sending the request twice does no more than sending it once.
///
/// An idempotency key can be here only if the spec declares it. One that config adds to every request does not count.
fn is_repeatable(request: &HttpRequest, risk: Risk) -> bool {
    match risk {
        Risk::Read => true,
        Risk::Write => {
            request.headers.iter().any(|(name, key)| name.as_str().ends_with("idempotency-key") && !key.is_empty())
        }
        Risk::Destructive => false,
    }
}
