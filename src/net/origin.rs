//! Sends requests to one origin, on a connection that is open already where it can.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::FutureExt;
use http::header::HOST;
use http::uri::{Authority, PathAndQuery, Scheme};
use http::{HeaderValue, Request, Response, Uri};
use parking_lot::Mutex;
use tokio::sync::MutexGuard;
use tokio::time::timeout;

use super::connector::{CONNECT_TIMEOUT, Connection, Connector};
use super::error::{Cause, Error};
use super::http1::Http1Connection;
use super::http2_stream;
use super::idle::{self, IdleConnections, LONGEST_IDLE_TIME, Lane};
use super::reply_body::ReplyBody;

/// A call waits this long for the HTTP/2 connection that another is opening, and then opens its own.
const MAX_WAIT_FOR_TURN: Duration = Duration::from_secs(1);
/// Connecting takes at most this part of the time that a call has left, so that it can still say that nothing was sent.
const SHARE_OF_TIME_TO_CONNECT: f64 = 0.9;

/// A scheme, a host and a port, with the connections that are open to it.
pub struct Origin {
    address: Uri,
    host: HeaderValue,
    idle: Mutex<IdleConnections>,
    /// The next connection is likely to speak HTTP/2, and so to serve every call that waits for one.
    expects_http2: AtomicBool,
    turn_to_connect: tokio::sync::Mutex<()>,
}

impl Origin {
    pub fn new(destination: &Uri, authority: &Authority, connector: &Connector) -> Self {
        // The query may hold a key, which must not be kept.
        let mut parts = destination.clone().into_parts();
        parts.path_and_query = Some(PathAndQuery::from_static("/"));
        Self {
            address: Uri::from_parts(parts).expect("only the path of a valid URI was changed"),
            host: HeaderValue::from_str(authority.as_str()).expect("an authority is visible ASCII"),
            idle: Mutex::default(),
            expects_http2: AtomicBool::new(connector.assumes_http2 || destination.scheme() == Some(&Scheme::HTTPS)),
            turn_to_connect: tokio::sync::Mutex::new(()),
        }
    }

    /// Sends a request, and waits for the head of the reply. Of its URI, only the path and the query count.
    pub async fn send(
        self: Arc<Self>,
        request: Request<Bytes>,
        connector: &Connector,
        deadline: Instant,
    ) -> Result<Response<ReplyBody>, Error> {
        // The rarer futures are boxed, so that other calls do not hold the room that they need.
        let lane = match self.take_idle() {
            Some(lane) => lane,
            None => self.connect_in_time(connector, deadline).boxed().await?,
        };
        match lane {
            Lane::Http1(connection) => self.send_http1(connection, request).await,
            Lane::Http2(slot) => {
                let response = http2_stream::send(slot, self.for_http2(request)).boxed().await?;
                Ok(response.map(ReplyBody::Http2))
            }
        }
    }

    pub fn close_expired(&self) {
        self.idle.lock().close_expired(Instant::now());
    }

    fn take_idle(&self) -> Option<Lane> {
        self.idle.lock().take(Instant::now())
    }

    async fn connect_in_time(&self, connector: &Connector, deadline: Instant) -> Result<Lane, Error> {
        let time_left = deadline.saturating_duration_since(Instant::now());
        let patience = time_left.mul_f64(SHARE_OF_TIME_TO_CONNECT).min(CONNECT_TIMEOUT);
        match timeout(patience, self.connect(connector)).await {
            Ok(connected) => connected,
            Err(_) => Err(Error::NotSent("connecting timed out".into())),
        }
    }

    async fn connect(&self, connector: &Connector) -> Result<Lane, Error> {
        let _turn = self.wait_for_turn().await;
        if let Some(opened_meanwhile) = self.take_idle() {
            return Ok(opened_meanwhile);
        }
        let connected = connector.connect(self.address.clone()).await;
        let connection = connected.map_err(|error| Error::NotSent(Cause::of(&*error)))?;
        self.expects_http2.store(matches!(connection, Connection::Http2(_)), Ordering::Relaxed);
        match connection {
            Connection::Http1(connection) => Ok(Lane::Http1(connection)),
            Connection::Http2(connection) => {
                let slot = connection.take_slot();
                self.idle.lock().keep_http2(connection, Instant::now());
                Ok(Lane::Http2(slot))
            }
        }
    }

    /// Lets calls connect one at a time while one connection may serve them all. Otherwise it returns `None`.
    async fn wait_for_turn(&self) -> Option<MutexGuard<'_, ()>> {
        if !self.expects_http2.load(Ordering::Relaxed) {
            return None;
        }
        let turn = timeout(MAX_WAIT_FOR_TURN, self.turn_to_connect.lock()).await.ok()?;
        if self.expects_http2.load(Ordering::Relaxed) { Some(turn) } else { None }
    }

    async fn send_http1(
        self: &Arc<Self>,
        mut connection: Http1Connection,
        mut request: Request<Bytes>,
    ) -> Result<Response<ReplyBody>, Error> {
        request.headers_mut().entry(HOST).or_insert_with(|| self.host.clone());
        *request.uri_mut() = target_of(&request).into();
        let response = connection.send(request).await?;
        // The server's clock may have started by now, even if the body takes us long to read.
        let until = Instant::now() + idle::allowed_idle_time(response.headers());
        if connection.is_ready() {
            self.idle.lock().keep_http1(connection, until);
            return Ok(response);
        }
        let origin = self.clone();
        tokio::spawn(async move {
            // The wait has an end, since a server that answers early may never read the rest of the request.
            if let Ok(Ok(())) = timeout(LONGEST_IDLE_TIME, connection.ready()).await {
                origin.idle.lock().keep_http1(connection, until);
            }
        });
        Ok(response)
    }

    /// HTTP/2 takes `:authority` from the URI, and forbids a `Host` that differs from it.
    fn for_http2(&self, mut request: Request<Bytes>) -> Request<Bytes> {
        let mut parts = self.address.clone().into_parts();
        parts.path_and_query = Some(target_of(&request));
        if let Some(host) = request.headers().get(HOST)
            && let Ok(authority) = Authority::try_from(host.as_bytes())
        {
            parts.authority = Some(authority);
            request.headers_mut().remove(HOST);
        }
        *request.uri_mut() = Uri::from_parts(parts).expect("the URI has all its parts");
        request
    }
}

fn target_of(request: &Request<Bytes>) -> PathAndQuery {
    request.uri().path_and_query().cloned().unwrap_or(PathAndQuery::from_static("/"))
}
