//! Calls that share an HTTP/2 connection do not wait for each other, and do not share its fate.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc;

use bytes::Bytes;
use h2::RecvStream;
use h2::server::SendResponse;
use http::{Method, Request, Response};

use super::*;

/// One request, with the number of its connection, which counts from 0.
struct Arrival {
    connection: usize,
    request: Request<RecvStream>,
    respond: SendResponse<Bytes>,
}

impl Arrival {
    fn answer(&mut self) {
        let mut body = self.respond.send_response(Response::new(()), false).unwrap();
        body.send_data(Bytes::from_static(b"{}"), true).unwrap();
    }

    fn read_body(&mut self) -> Vec<u8> {
        let stream = self.request.body_mut();
        let mut body = Vec::new();
        while let Some(piece) = RUNTIME.block_on(stream.data()) {
            let piece = piece.unwrap();
            stream.flow_control().release_capacity(piece.len()).unwrap();
            body.extend_from_slice(&piece);
        }
        body
    }
}

/// A gateway, and an HTTP/2 server whose requests the test answers itself.
struct Scene {
    _gateway: Gateway,
    client: Client,
    arrivals: mpsc::Receiver<Arrival>,
    connections: Arc<AtomicUsize>,
}

impl Scene {
    fn new(max_streams: u32, settings: &str) -> Self {
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (sender, arrivals) = mpsc::channel();
        let connections = Arc::new(AtomicUsize::new(0));
        let counter = connections.clone();
        RUNTIME.spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let connection = counter.fetch_add(1, SeqCst);
                let sender = sender.clone();
                let handshake = h2::server::Builder::new().max_concurrent_streams(max_streams).handshake(socket);
                tokio::spawn(async move {
                    let mut server = handshake.await.unwrap();
                    while let Some(Ok((request, respond))) = server.accept().await {
                        _ = sender.send(Arrival { connection, request, respond });
                    }
                });
            }
        });
        let (gateway, client) = serve_notes(&url, &format!("http2 = true\n{settings}"));
        Self { _gateway: gateway, client, arrivals, connections }
    }

    /// Begins a call. Returns its request once that has arrived, and a function that waits for its result.
    fn begin(&self, tool: &str, arguments: Value) -> (Arrival, impl FnOnce() -> ToolResult + use<>) {
        let call = self.client.begin(&self.client.call_message(tool, arguments));
        let arrival = self.arrivals.recv_timeout(PATIENCE).unwrap();
        (arrival, move || ToolResult::of(finish(call).json()))
    }
}

#[test]
fn a_write_is_not_queued_behind_the_servers_limit_on_streams() {
    let scene = Scene::new(2, "");
    let reads = [0, 1].map(|_| scene.begin("list_notes", json!({})));
    let (mut write, result) = scene.begin("create_note", json!({"body": {"text": "hello"}}));
    assert_eq!((write.connection, write.request.method()), (1, &Method::POST));
    write.answer();
    assert_eq!(result().json(), json!({}));

    for (mut read, result) in reads {
        assert_eq!(read.connection, 0);
        read.answer();
        assert_eq!(result().json(), json!({}));
    }
    assert_eq!(scene.begin("list_notes", json!({})).0.connection, 0);
    assert_eq!(scene.connections.load(SeqCst), 2);
}

#[test]
fn a_connection_on_which_a_call_timed_out_takes_no_more() {
    let scene = Scene::new(100, "timeout = '2s'");
    let (_unanswered, result) = scene.begin("list_notes", json!({}));
    result().failure("UPSTREAM_TIMEOUT");
    assert_eq!(scene.begin("list_notes", json!({})).0.connection, 1);
}

#[test]
fn a_body_that_the_server_has_not_read_keeps_its_stream_from_other_calls() {
    let scene = Scene::new(1, "");
    let (mut write, result) = scene.begin("create_note", json!({"body": {"text": "x".repeat(100_000)}}));
    write.answer();
    assert_eq!(result().json(), json!({}));
    assert_eq!(scene.begin("list_notes", json!({})).0.connection, 1);
}

#[test]
fn a_body_arrives_whole_whether_the_server_reads_or_answers_first() {
    let scene = Scene::new(100, "headers.Keep-Alive = 'timeout=5'");
    for length in [5, 20_000, 3_000_000] {
        let note = json!({"text": "x".repeat(length)});
        let expected = note.to_string().into_bytes();

        let (mut write, result) = scene.begin("create_note", json!({"body": note}));
        assert_eq!(write.request.headers()["content-length"], expected.len().to_string());
        assert!(write.read_body() == expected, "{length}");
        write.answer();
        assert_eq!(result().json(), json!({}));

        let (mut write, result) = scene.begin("create_note", json!({"body": note}));
        write.answer();
        assert_eq!(result().json(), json!({}));
        assert!(write.read_body() == expected, "{length}");
    }
    assert_eq!(scene.connections.load(SeqCst), 1);
}

#[test]
fn replies_that_are_larger_than_the_windows_arrive_whole() {
    let upstream = Upstream::replying(Reply::json(json!({"text": "x".repeat(5_000_000), "id": 7})));
    let (_gateway, client) = serve_notes(&upstream.url(), "http2 = true");
    for _ in 0..2 {
        assert_eq!(client.call("get_note", json!({"id": "7", "fields": ["id"]})).json(), json!({"id": 7}));
    }
}
