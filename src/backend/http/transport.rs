//! Takes a request to an API's server over HTTP, and follows redirects within its origin.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, LOCATION, USER_AGENT};
use http::uri::{PathAndQuery, Scheme};
use http::{HeaderValue, Method, StatusCode, Uri};
use url::{Position, Url, form_urlencoded};

use super::message::{HttpReply, HttpRequest};
use super::path_guard::PathGuard;
use crate::access::Caller;
use crate::backend::bound_input::{Bindings, BoundInput, fixed_values};
use crate::backend::context::SendContext;
use crate::backend::guard::{FieldGuard, GuardedNames, Place};
use crate::budget::Account;
use crate::config::{BaseUrl, BoundValues, Risk};
use crate::net;
use crate::tool::Failure;
use crate::upstream::{Exchange, Presented, Upstream, Verdict};

const MAX_REDIRECTS: usize = 5;

/// The server that one tool's requests go to, with all that config adds to them.
pub struct HttpTransport {
    pub base_url: Arc<BaseUrl>,
    pub client: Arc<net::Client>,
    pub(crate) bound_values: Arc<BoundValues>,
    pub(crate) upstream: Arc<Upstream>,
}

impl HttpTransport {
    /// Returns the whole reply, as UTF-8 if it is text, and with the API's secrets redacted.
    pub(crate) async fn send(
        &self,
        mut request: HttpRequest,
        path_guard: Option<&PathGuard>,
        context: &SendContext<'_>,
    ) -> Result<HttpReply, Failure> {
        if let Some(trace) = context.trace {
            trace.add_to(&mut request.headers);
        }
        let mut exchange = HttpExchange {
            transport: self,
            path_guard,
            caller: context.call.caller,
            is_repeatable: is_repeatable(&request, context.call.risk),
            request,
            redirects: 0,
            max_reply_bytes: context.max_reply_bytes,
            account: context.account,
        };
        self.upstream.send(&mut exchange, &context.call).await
    }

    /// Returns the values of the bound inputs that are fixed, and the parts of the base URL that may be a key.
    pub(crate) fn operator_values(&self, inputs: Vec<&BoundInput>) -> Vec<&str> {
        let mut values = fixed_values(inputs, &self.bound_values);
        values.extend(self.base_url.masked_parts());
        values
    }
}

/// One call's request, which a redirect may change between attempts.
struct HttpExchange<'a> {
    transport: &'a HttpTransport,
    /// An API that has only one endpoint has no routes to guard.
    path_guard: Option<&'a PathGuard>,
    caller: &'a Caller,
    request: HttpRequest,
    is_repeatable: bool,
    redirects: usize,
    max_reply_bytes: usize,
    account: Account<'a>,
}

impl Exchange for HttpExchange<'_> {
    type Reply = HttpReply;

    async fn attempt(&self, credential: &Presented<'_>) -> Result<HttpReply, net::Error> {
        let request = with_credential(&self.request, &self.transport.base_url, credential);
        let request = to_wire(request, &self.transport.base_url)?;
        Ok(self.transport.client.send(request, self.max_reply_bytes, self.account).await?.into())
    }

    fn judge(&mut self, reply: &HttpReply) -> Verdict {
        if reply.status.is_redirection() && self.redirects < MAX_REDIRECTS && self.follow_redirect(reply) {
            self.redirects += 1;
            return Verdict::Redirected;
        }
        judge_status(reply)
    }

    fn is_repeatable(&self) -> bool {
        self.is_repeatable
    }

    fn redact(reply: &mut HttpReply, credential: &Presented<'_>) {
        // Text in another charset is converted first, so that the secrets in it are found.
        convert_to_utf8(reply);
        credential.redact(&mut reply.headers, &mut reply.body);
    }
}

impl HttpExchange<'_> {
    /// Makes the request the one that the reply points to. Returns false, and changes nothing, if that is not safe.
    fn follow_redirect(&mut self, reply: &HttpReply) -> bool {
        let Some(mut target) = self.target_within_origin(reply) else { return false };
        let method = if reply.status == StatusCode::SEE_OTHER { &Method::GET } else { &self.request.method };
        if let Some(path_guard) = self.path_guard {
            let bindings = Bindings { values: &self.transport.bound_values, caller: self.caller };
            if changes_bound_parameter(&target, bindings) {
                return false;
            }
            restore_bound_parameters(&mut target, &self.request.target, bindings);
            if !path_guard.allows_redirect(method, &target, &self.transport.base_url, bindings) {
                return false;
            }
        }
        let request = &mut self.request;
        match reply.status {
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => {}
            // Browsers turn a write into a GET here, which would report success for a write that never happened.
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND if request.method.is_safe() => {}
            StatusCode::SEE_OTHER if request.method == Method::HEAD => {}
            StatusCode::SEE_OTHER => {
                request.method = Method::GET;
                request.body = Bytes::new();
                request.headers.remove(CONTENT_TYPE);
                self.is_repeatable = true;
            }
            _ => return false,
        }
        request.target = target;
        true
    }

    fn target_within_origin(&self, reply: &HttpReply) -> Option<String> {
        let from = Url::parse(&format!("{}{}", self.transport.base_url.origin(), self.request.target)).ok()?;
        let to = from.join(reply.header(LOCATION)?).ok()?;
        if to.origin() != from.origin() || to.scheme() != from.scheme() {
            return None;
        }
        Some(to[Position::BeforePath..Position::AfterQuery].into())
    }
}

fn changes_bound_parameter(target: &str, bindings: Bindings<'_>) -> bool {
    if bindings.values.is_empty() {
        return false;
    }
    let names = GuardedNames::of_redirect(bindings.values);
    let guard = FieldGuard::new(&names, bindings, Place::Parameter);
    query_pairs(target).any(|(name, value)| guard.check_pair(&name, &value).is_err())
}

/// Adds the bound parameters that a redirect has left out, since without them the call would not be confined.
fn restore_bound_parameters(target: &mut String, earlier_target: &str, bindings: Bindings<'_>) {
    let Some((_, earlier_query)) = earlier_target.split_once('?') else { return };
    for pair in earlier_query.split('&') {
        let Some((name, _)) = form_urlencoded::parse(pair.as_bytes()).next() else { continue };
        if bindings.values.contains_key(&*name) && !query_pairs(target).any(|(kept, _)| kept == name) {
            target.push(if target.contains('?') { '&' } else { '?' });
            target.push_str(pair);
        }
    }
}

fn query_pairs(target: &str) -> form_urlencoded::Parse<'_> {
    form_urlencoded::parse(target.split_once('?').map_or("", |(_, query)| query).as_bytes())
}

/// Says what a reply's status means for retries and for the circuit breaker.
pub fn judge_status(reply: &HttpReply) -> Verdict {
    match reply.status.as_u16() {
        401 => Verdict::CredentialRefused,
        408 | 429 => Verdict::Busy { retry_after: reply.retry_after() },
        502..=504 => Verdict::Outage { retry_after: reply.retry_after() },
        _ => Verdict::Final,
    }
}

/// Returns the request with its credential, and with the headers that every request has.
pub fn with_credential(request: &HttpRequest, base_url: &BaseUrl, credential: &Presented<'_>) -> HttpRequest {
    let mut request = request.clone();
    let headers = &mut request.headers;
    headers.entry(USER_AGENT).or_insert(const { HeaderValue::from_static(net::USER_AGENT) });
    // Compression pays where the API is far away, and what is far away speaks TLS.
    if base_url.scheme == Scheme::HTTPS {
        headers.insert(ACCEPT_ENCODING, const { HeaderValue::from_static("gzip") });
    }
    if request.body.is_empty() && matches!(request.method, Method::POST | Method::PUT | Method::PATCH) {
        headers.insert(CONTENT_LENGTH, const { HeaderValue::from_static("0") });
    }
    credential.add_to(headers, &mut request.target);
    request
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

fn convert_to_utf8(reply: &mut HttpReply) {
    let Some(content_type) = reply.header(CONTENT_TYPE) else { return };
    let Some(encoding) = charset(content_type) else { return };
    if encoding == encoding_rs::UTF_8 {
        return;
    }
    // Java servers put a charset on every media type, even on that of an image.
    if ["text/", "json", "xml;", "yaml", "javascript"].iter().any(|mark| content_type.contains(mark)) {
        let (text, _, _) = encoding.decode(&reply.body);
        reply.body = text.into_owned().into();
    }
}

fn charset(content_type: &str) -> Option<&'static encoding_rs::Encoding> {
    let mut parameters = content_type.split(';').skip(1).filter_map(|parameter| parameter.split_once('='));
    let (_, label) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    encoding_rs::Encoding::for_label_no_replacement(label.trim_matches(['"', ' ']).as_bytes())
}
