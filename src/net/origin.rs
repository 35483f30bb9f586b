//! Sends requests to one origin, on a connection that is open already where it can.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::HOST;
use http::uri::{Authority, PathAndQuery};
use http::{HeaderValue, Request, Response, Uri};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::TrySendError;
use parking_lot::Mutex;
use tokio::time::timeout;

use super::connector::{Connector, Http1Sender, Http2Sender, Sender};
use super::error::{Cause, Error};
use super::idle::{self, IdleConnections};

/// A call waits this long for the HTTP/2 connection that another is opening, and then opens its own.
const MAX_WAIT_FOR_TURN: Duration = Duration::from_secs(1);

type Outgoing = Request<Full<Bytes>>;
type Sent = Result<Response<Incoming>, TrySendError<Outgoing>>;

/// A scheme, a host and a port, with the connections that are open to it.
pub struct Origin {
    address: Uri,
    host: HeaderValue,
    idle: Mutex<IdleConnections>,
    /// The latest connection spoke HTTP/2, so the next is likely to serve every call that waits for one.
    spoke_http2: AtomicBool,
    turn_to_connect: tokio::sync::Mutex<()>,
}

impl Origin {
    pub fn new(destination: &Uri, authority: &Authority) -> Self {
        // The query may hold a key, which must not be kept.
        let mut parts = destination.clone().into_parts();
        parts.path_and_query = Some(PathAndQuery::from_static("/"));
        Self {
            address: Uri::from_parts(parts).expect("only the path of a valid URI was changed"),
            host: HeaderValue::from_str(authority.as_str()).expect("an authority is visible ASCII"),
            idle: Mutex::default(),
            spoke_http2: AtomicBool::new(false),
            turn_to_connect: tokio::sync::Mutex::new(()),
        }
    }

    /// Sends a request, and waits for the head of the reply. Of its URI, only the path and the query count.
    pub async fn send(
        self: Arc<Self>,
        mut request: Outgoing,
        connector: &Connector,
    ) -> Result<Response<Incoming>, Error> {
        loop {
            let kept = self.take_idle();
            let was_kept = kept.is_some();
            let sender = match kept {
                Some(sender) => sender,
                // The future is boxed, so that other calls do not hold the room that a handshake needs.
                None => Box::pin(self.connect(connector)).await?,
            };
            let sent = match sender {
                Sender::Http1(sender) => self.send_http1(sender, request).await,
                Sender::Http2(sender) => self.send_http2(sender, request).await,
            };
            let mut error = match sent {
                Ok(response) => return Ok(response),
                Err(error) => error,
            };
            // hyper gives a request back if its connection closed before any of it was written.
            match error.take_message() {
                Some(unsent) if was_kept => request = with_host_as_header(unsent),
                Some(_) => return Err(Error::TurnedAway(Cause::of(error.error()))),
                None if was_refused(error.error()) => return Err(Error::TurnedAway(Cause::of(error.error()))),
                None => return Err(Error::Broken(Cause::of(error.error()))),
            }
        }
    }

    pub fn close_expired(&self) {
        self.idle.lock().close_expired(Instant::now());
    }

    fn take_idle(&self) -> Option<Sender> {
        self.idle.lock().take(Instant::now())
    }

    async fn connect(&self, connector: &Connector) -> Result<Sender, Error> {
        let expects_http2 = connector.assumes_http2 || self.spoke_http2.load(Ordering::Relaxed);
        let _turn =
            if expects_http2 { timeout(MAX_WAIT_FOR_TURN, self.turn_to_connect.lock()).await.ok() } else { None };
        if let Some(opened_meanwhile) = self.take_idle() {
            return Ok(opened_meanwhile);
        }
        let sender =
            connector.connect(self.address.clone()).await.map_err(|error| Error::NotSent(Cause::of(&*error)))?;
        self.spoke_http2.store(matches!(sender, Sender::Http2(_)), Ordering::Relaxed);
        if let Sender::Http2(sender) = &sender {
            self.idle.lock().keep_http2(sender.clone(), Instant::now());
        }
        Ok(sender)
    }

    async fn send_http1(self: &Arc<Self>, mut sender: Http1Sender, mut request: Outgoing) -> Sent {
        request.headers_mut().entry(HOST).or_insert_with(|| self.host.clone());
        *request.uri_mut() = target_of(&request).into();
        let response = sender.try_send_request(request).await?;
        let idle_time = idle::allowed_idle_time(response.headers());
        // The server's clock may have started by now, even if the body takes us long to read.
        let until = Instant::now() + idle_time;
        if sender.is_ready() {
            self.idle.lock().keep_http1(sender, until);
            return Ok(response);
        }
        let origin = self.clone();
        tokio::spawn(async move {
            if sender.ready().await.is_ok() {
                origin.idle.lock().keep_http1(sender, until);
            }
        });
        Ok(response)
    }

    /// HTTP/2 takes `:authority` from the URI, and forbids a `Host` that differs from it.
    async fn send_http2(&self, mut sender: Http2Sender, mut request: Outgoing) -> Sent {
        let mut parts = self.address.clone().into_parts();
        parts.path_and_query = Some(target_of(&request));
        if let Some(host) = request.headers().get(HOST)
            && let Ok(authority) = Authority::try_from(host.as_bytes())
        {
            parts.authority = Some(authority);
            request.headers_mut().remove(HOST);
        }
        *request.uri_mut() = Uri::from_parts(parts).expect("the URI has all its parts");
        sender.try_send_request(request).await
    }
}

fn target_of(request: &Outgoing) -> PathAndQuery {
    request.uri().path_and_query().cloned().unwrap_or(PathAndQuery::from_static("/"))
}

/// Takes the host of a request that was made for HTTP/2 out of its URI again, so that any connection can send it.
fn with_host_as_header(mut request: Outgoing) -> Outgoing {
    if let Some(authority) = request.uri().authority()
        && let Ok(host) = HeaderValue::from_str(authority.as_str())
    {
        request.headers_mut().entry(HOST).or_insert(host);
    }
    request
}

/// Returns whether HTTP/2 says that the server has not acted on the request (RFC 9113, section 8.7).
fn was_refused(error: &hyper::Error) -> bool {
    let mut causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    let Some(error) = causes.find_map(|cause| cause.downcast_ref::<h2::Error>()) else { return false };
    // h2 gives a GOAWAY as the error only of the streams after the last one that the server has taken.
    // `SingleTaskExecutor` keeps hyper from giving it to any other.
    error.is_remote() && (error.is_go_away() || error.reason() == Some(h2::Reason::REFUSED_STREAM))
}
