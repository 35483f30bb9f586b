//! A mock server on loopback that records what it receives, on HTTP/1.1 or HTTP/2.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::{HeaderMap, HeaderName, Method};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpSocket;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::{RUNTIME, Value, json, wait_for, wait_until};

type Handler = Arc<dyn Fn(&Received) -> Reply + Send + Sync>;
type Body = UnsyncBoxBody<Bytes, Infallible>;

/// Until told otherwise, it answers `{"method": …, "path": …}`. Dropping it closes every connection.
pub struct Upstream {
    pub address: SocketAddr,
    /// The socket, for as long as it is bound and not yet listening.
    socket: Mutex<Option<TcpSocket>>,
    state: Arc<State>,
}

struct State {
    tls: Option<TlsAcceptor>,
    handler: Mutex<Handler>,
    received: Mutex<Vec<Received>>,
    connections: AtomicUsize,
    hang_ups: AtomicUsize,
    closing: CancellationToken,
}

#[derive(Clone, Debug)]
pub struct Received {
    pub method: Method,
    /// The path and query, as they were sent.
    pub target: String,
    /// The `:authority` of HTTP/2.
    pub authority: Option<String>,
    pub version: http::Version,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Received {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    /// A form body, as an object of strings.
    pub fn form(&self) -> Value {
        url::form_urlencoded::parse(&self.body).into_owned().collect()
    }
}

/// Holds replies back until it is opened.
#[derive(Clone, Default)]
pub struct Gate(CancellationToken);

impl Gate {
    pub fn open(&self) {
        self.0.cancel();
    }
}

#[derive(Clone, Default)]
pub struct Reply {
    status: u16,
    headers: HeaderMap,
    body: Bytes,
    gate: Option<Gate>,
    ending: Ending,
}

#[derive(Clone, Default)]
enum Ending {
    #[default]
    Whole,
    Stalled,
    Endless,
    Dropped,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn json(body: impl std::fmt::Display) -> Self {
        Self::bytes("application/json", body.to_string())
    }

    pub fn bytes(media_type: &str, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..Self::status(200) }.header("content-type", media_type)
    }

    /// Never answers.
    pub fn hang() -> Self {
        Self::status(200).behind(&Gate::default())
    }

    /// Closes the connection with no answer.
    pub fn drop_connection() -> Self {
        Self { ending: Ending::Dropped, ..Self::default() }
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers
            .append(HeaderName::try_from(name).unwrap(), http::HeaderValue::from_bytes(value.as_bytes()).unwrap());
        self
    }

    pub fn behind(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    /// Sends the body, and then neither more nor an end.
    pub fn stalled(self) -> Self {
        Self { ending: Ending::Stalled, ..self }
    }

    /// Sends the body again and again.
    pub fn endless(self) -> Self {
        Self { ending: Ending::Endless, ..self }
    }
}

impl Upstream {
    pub fn start() -> Self {
        Self::refusing(None).opened()
    }

    pub fn answering(handler: impl Fn(&Received) -> Reply + Send + Sync + 'static) -> Self {
        let upstream = Self::start();
        upstream.answer(handler);
        upstream
    }

    pub fn replying(reply: Reply) -> Self {
        Self::answering(move |_| reply.clone())
    }

    /// See [`super::Authority::server_config`].
    pub fn with_tls(config: rustls::ServerConfig) -> Self {
        Self::refusing(Some(Arc::new(config).into())).opened()
    }

    /// Holds a port, and refuses connections to it until [`Self::open`].
    pub fn down() -> Self {
        Self::refusing(None)
    }

    fn refusing(tls: Option<TlsAcceptor>) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let echo = |request: &Received| Reply::json(json!({"method": request.method.as_str(), "path": request.path()}));
        let state = State {
            tls,
            handler: Mutex::new(Arc::new(echo)),
            received: Mutex::default(),
            connections: 0.into(),
            hang_ups: 0.into(),
            closing: CancellationToken::new(),
        };
        Self { address: socket.local_addr().unwrap(), socket: Some(socket).into(), state: state.into() }
    }

    fn opened(self) -> Self {
        self.open();
        self
    }

    pub fn open(&self) {
        let _runtime = RUNTIME.enter();
        let listener = self.socket.lock().unwrap().take().unwrap().listen(1024).unwrap();
        let state = self.state.clone();
        tokio::spawn(async move {
            while let Some(Ok((stream, _))) = state.closing.run_until_cancelled(listener.accept()).await {
                state.connections.fetch_add(1, SeqCst);
                _ = stream.set_nodelay(true);
                let state = state.clone();
                tokio::spawn(state.closing.clone().run_until_cancelled_owned(async move {
                    match state.tls.clone() {
                        Some(tls) => state.serve(tls.accept(stream).await.ok()?).await,
                        None => state.serve(stream).await,
                    }
                }));
            }
        });
    }

    /// Returns the base URL, with no final slash.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.state.tls.is_some() { "https" } else { "http" }, self.address)
    }

    pub fn answer(&self, handler: impl Fn(&Received) -> Reply + Send + Sync + 'static) {
        *self.state.handler.lock().unwrap() = Arc::new(handler);
    }

    pub fn reply(&self, reply: Reply) {
        self.answer(move |_| reply.clone());
    }

    pub fn requests(&self) -> Vec<Received> {
        self.state.received.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn last_request(&self) -> Received {
        self.requests().pop().expect("a request")
    }

    #[track_caller]
    pub fn only_request(&self) -> Received {
        let mut requests = self.requests();
        assert_eq!(requests.len(), 1, "{requests:#?}");
        requests.remove(0)
    }

    #[track_caller]
    pub fn wait_for_requests(&self, count: usize) -> Vec<Received> {
        wait_for("requests at the upstream", || Some(self.requests()).filter(|requests| requests.len() >= count))
    }

    pub fn connections(&self) -> usize {
        self.state.connections.load(SeqCst)
    }

    /// How many requests their client gave up before the reply was whole.
    pub fn hang_ups(&self) -> usize {
        self.state.hang_ups.load(SeqCst)
    }

    #[track_caller]
    pub fn wait_for_hang_ups(&self, count: usize) {
        wait_until("the upstream to see a hang-up", || self.hang_ups() >= count);
    }
}

impl Drop for Upstream {
    fn drop(&mut self) {
        self.state.closing.cancel();
    }
}

impl State {
    async fn serve(self: Arc<Self>, stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Option<()> {
        let service = hyper::service::service_fn(move |request| self.clone().respond(request));
        auto::Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), service).await.ok()
    }

    async fn respond(self: Arc<Self>, request: http::Request<Incoming>) -> io::Result<http::Response<Body>> {
        let unfinished = Unfinished(Some(self.clone()));
        let (head, body) = request.into_parts();
        let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
        let target = head.uri.path_and_query().map(ToString::to_string).unwrap_or_default();
        let authority = head.uri.authority().map(ToString::to_string);
        let request =
            Received { method: head.method, target, authority, version: head.version, headers: head.headers, body };
        let handler = self.handler.lock().unwrap().clone();
        let reply = handler(&request);
        self.received.lock().unwrap().push(request);
        if let Some(gate) = reply.gate {
            gate.0.cancelled().await;
        }
        let body = match reply.ending {
            Ending::Stalled => streamed(stream::iter([reply.body]).chain(stream::pending()), unfinished),
            Ending::Endless => streamed(stream::repeat(reply.body), unfinished),
            Ending::Whole => {
                unfinished.finish();
                Body::new(Full::new(reply.body))
            }
            Ending::Dropped => {
                unfinished.finish();
                return Err(io::Error::other("dropped on purpose"));
            }
        };
        let mut response = http::Response::builder().status(reply.status).body(body).unwrap();
        *response.headers_mut() = reply.headers;
        Ok(response)
    }
}

/// Returns a body that never ends, and so counts a hang-up when it is dropped.
fn streamed(pieces: impl Stream<Item = Bytes> + Send + 'static, unfinished: Unfinished) -> Body {
    Body::new(StreamBody::new(pieces.map(move |piece| {
        let _held_by_the_body = &unfinished;
        Ok(Frame::data(piece))
    })))
}

/// A guard that counts a hang-up if it is dropped before it is finished.
struct Unfinished(Option<Arc<State>>);

impl Unfinished {
    fn finish(mut self) {
        self.0 = None;
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        if let Some(state) = &self.0 {
            state.hang_ups.fetch_add(1, SeqCst);
        }
    }
}

pub fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    io::Write::write_all(&mut packer, plain).unwrap();
    packer.finish().unwrap()
}
