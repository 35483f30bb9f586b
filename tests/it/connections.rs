//! Connections and streams have limits, and those without a credential never crowd out a known caller.

use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use socket2::{Domain, Socket, Type};

use crate::access::api_key;
use crate::rig::*;

/// With so few, the gateway has room for 128 connections. Known callers get 112 of them, and each at most 64.
const DESCRIPTORS: u64 = 256;
const PUBLIC: &str = "tools.list_notes.public = true";
const PROBE: &str = "GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n";
const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
const HTTP2_START: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";

/// A secured gateway with four keys.
struct Scene {
    gateway: Gateway,
    upstream: Upstream,
    keys: Vec<String>,
}

impl Scene {
    fn new(settings: &str, api_settings: &str) -> Self {
        let limit = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
        let site = Site::new();
        let upstream = Upstream::start();
        let identity = AUTHORITY.issue();
        site.write("tls.key", identity.key).write("tls.crt", identity.certificate);

        let mut settings = format!("admin_listen = '127.0.0.1:0'\n{settings}\n");
        let mut keys = Vec::new();
        for id in ["a", "b", "c", "d"] {
            let (key, block) = api_key(&site, id, "scopes = ['notes:read']");
            settings.push_str(&block);
            keys.push(key);
        }
        let gateway = site.write("gateway.toml", settings).api("notes", &upstream, api_settings).serve();
        Self { gateway, upstream, keys }
    }

    fn with_few_descriptors(settings: &str, api_settings: &str) -> Self {
        let scene = Self::new(settings, api_settings);
        scene.gateway.limit_descriptors(DESCRIPTORS);
        scene
    }

    fn client(&self, key: usize) -> Client {
        self.gateway.client("/mcp/notes").bearer(&self.keys[key])
    }

    fn authorization(&self, key: usize) -> String {
        format!("Authorization: Bearer {}\r\n", self.keys[key])
    }

    /// Opens `count` connections, each from an address of its own, and sends the same bytes on each.
    fn crowd(&self, address: &str, count: usize, sent: impl AsRef<[u8]>) -> Vec<TcpStream> {
        let mut crowd = Vec::new();
        for number in 0..count {
            let mut stream = connect_from(number, address);
            // The gateway may already have closed it.
            _ = stream.write_all(sent.as_ref());
            crowd.push(stream);
        }
        crowd
    }

    /// Opens connections that each send `request`, until one is refused. Returns the others, and the refusal.
    fn open_until_refused(&self, request: impl Fn(usize) -> String) -> (Vec<TcpStream>, String) {
        let mut held = Vec::new();
        for number in 0..DESCRIPTORS as usize {
            let mut stream = connect_from(number, &self.gateway.address);
            let head = exchange(&mut stream, &request(number));
            if !head.starts_with("HTTP/1.1 200") && !head.starts_with("HTTP/1.1 100") {
                return (held, head);
            }
            held.push(stream);
        }
        panic!("none was refused");
    }

    #[track_caller]
    fn assert_serves_a_newcomer_and_probes(&self) {
        assert!(!self.client(3).call("list_notes", json!({})).is_error());
        assert_eq!(self.gateway.get("/ready").status, 200);
        assert_eq!(self.gateway.admin("/ready").get().status, 200);
    }

    fn wait_for_metric(&self, line: &str) {
        wait_until(line, || self.gateway.admin("/metrics").get().body.contains(line));
    }
}

/// Connects from the loopback address with this number.
fn connect_from(number: usize, url: &str) -> TcpStream {
    let server: SocketAddr = url.split_once("://").unwrap().1.parse().unwrap();
    let source = SocketAddr::from(([127, 1, (number / 250) as u8, (number % 250) as u8 + 1], 0));
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&source.into()).unwrap();
    socket.connect(&server.into()).unwrap();
    let stream = TcpStream::from(socket);
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

fn post(path: &str, headers: &str, body: &str) -> String {
    let head = format!("POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n{headers}");
    format!("{head}Content-Length: {}\r\n\r\n{body}", body.len())
}

/// Returns a request whose body never comes. It is answered with 100 once its caller has been let in.
fn unfinished_post(headers: &str) -> String {
    post("/mcp/notes", &format!("{headers}Expect: 100-continue\r\n"), PING).replace(PING, "")
}

fn listen(path: &str, headers: &str) -> String {
    format!("GET {path} HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\n{headers}\r\n")
}

fn exchange(stream: &mut TcpStream, request: &str) -> String {
    stream.write_all(request.as_bytes()).unwrap();
    read_response(stream)
}

/// Reads a response's head, and its body if that has a length.
fn read_response(stream: &mut TcpStream) -> String {
    let mut response = String::new();
    while !response.ends_with("\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        response.push(byte[0].into());
    }
    let length = response.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap_or("0");
    stream.take(length.parse().unwrap()).read_to_string(&mut response).unwrap();
    response
}

/// Returns whether the gateway has closed a connection, and drops all that it has sent.
fn is_closed(mut stream: &TcpStream) -> bool {
    stream.set_nonblocking(true).unwrap();
    let outcome = stream.read_to_end(&mut Vec::new());
    stream.set_nonblocking(false).unwrap();
    !outcome.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

fn count_open(streams: &[TcpStream]) -> usize {
    streams.iter().filter(|stream| !is_closed(stream)).count()
}

/// Returns an HTTP/2 frame.
fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

/// Returns the HTTP/2 frame with the head of a POST to `path`.
fn http2_post(stream: u32, path: &str, headers: &[(&str, &str)]) -> Vec<u8> {
    let usual = [(":method", "POST"), (":scheme", "http"), (":authority", "localhost"), (":path", path)];
    let mut block = Vec::new();
    for (name, value) in [&usual, &[("content-type", "application/json")][..], headers].concat() {
        block.extend([&[0, name.len() as u8], name.as_bytes(), &[value.len() as u8], value.as_bytes()].concat());
    }
    frame(1, 4, stream, &block)
}

#[test]
fn strangers_make_way_oldest_first_whatever_they_send() {
    let unfinished_body = post("/mcp/notes/public", "", PING).replace('}', "");
    let kinds: [&[u8]; 5] = [b"", b"POST /mcp HTTP/1.1\r\nHost: l", unfinished_body.as_bytes(), HTTP2_START, b"PRI"];
    let scene = Scene::with_few_descriptors("limits = { header_timeout = '1h', body_timeout = '1h' }", PUBLIC);
    let mut known = scene.gateway.connect().unwrap();
    let ping = post("/mcp/notes", &scene.authorization(0), PING);
    assert_contains(exchange(&mut known, &ping), &["200 OK"]);

    for sent in kinds {
        let crowd = scene.crowd(&scene.gateway.address, 300, sent);
        scene.assert_serves_a_newcomer_and_probes();
        wait_until("the oldest to be closed", || count_open(&crowd[..150]) == 0);
        assert_eq!(count_open(&crowd[250..]), 50);
        assert_contains(exchange(&mut known, &ping), &["200 OK"]);
    }
}

#[test]
fn a_crowd_on_the_admin_listener_keeps_nobody_out() {
    let scene = Scene::with_few_descriptors("limits.header_timeout = '1h'", "");
    let _crowd = scene.crowd(scene.gateway.admin_address.as_ref().unwrap(), 300, "");
    scene.assert_serves_a_newcomer_and_probes();
}

#[test]
fn unfinished_tls_handshakes_keep_nobody_out() {
    let settings = "limits.header_timeout = '1h'\ntls = { cert = 'tls.crt', key = 'tls.key' }";
    let scene = Scene::with_few_descriptors(settings, "");
    let _crowd = scene.crowd(&scene.gateway.address, 300, b"\x16\x03\x01\x02\x00\x01");
    scene.assert_serves_a_newcomer_and_probes();
}

#[test]
fn strangers_that_fill_their_buffers_are_closed_long_before_descriptors_run_out() {
    // Strangers get a quarter of the budget, which is 16 MiB here.
    let scene =
        Scene::new("limits = { memory_bytes = 67_108_864, header_timeout = '1h', body_timeout = '1h' }", PUBLIC);
    let large_head = format!("POST /mcp HTTP/1.1\r\nX-Filler: {}", "x".repeat(60_000)).into_bytes();
    let mut many_requests = HTTP2_START.to_vec();
    for number in 0..200 {
        many_requests.extend(http2_post(2 * number + 1, "/mcp/notes/public", &[]));
    }
    for (sent, count, most) in [(large_head, 400, 256), (many_requests, 20, 4)] {
        let crowd = scene.crowd(&scene.gateway.address, count, sent);
        wait_until("most to be closed", || count_open(&crowd) <= most);
        scene.assert_serves_a_newcomer_and_probes();
    }
}

#[test]
fn few_connections_are_kept_alive_for_probes_and_refusals() {
    let scene = Scene::new("", "");
    for request in [PROBE.into(), post("/mcp/notes", "Authorization: Bearer ak_unknown\r\n", PING)] {
        let mut crowd = scene.crowd(&scene.gateway.address, 100, "");
        for stream in &mut crowd {
            assert_contains(exchange(stream, &request), &["application/json"]);
        }
        wait_until("most to be closed", || count_open(&crowd) <= 32);
    }
}

#[test]
fn a_thousand_new_connections_may_all_open_before_any_shows_its_key() {
    let scene = Scene::new("limits.header_timeout = '1h'", "");
    scene.gateway.limit_descriptors(4096);
    let mut burst = scene.crowd(&scene.gateway.address, 1000, "");
    let ping = post("/mcp/notes", &scene.authorization(0), PING);
    for stream in &mut burst {
        assert_contains(exchange(stream, &ping), &["200 OK"]);
    }
    assert_eq!(count_open(&burst), 1000);
}

#[test]
fn strangers_get_few_streams_and_next_to_none_where_no_tool_is_public() {
    for (api_settings, most) in [(PUBLIC, 32), ("", 8)] {
        let scene = Scene::new("", api_settings);
        scene.gateway.limit_descriptors(1024);
        let (held, refusal) = scene.open_until_refused(|_| listen("/mcp/notes/public", ""));
        assert_eq!(held.len(), most);
        assert_contains(refusal, &["503", "retry-after", "OVERLOADED", "too many streams"]);
        scene.client(0).listen();
        scene.assert_serves_a_newcomer_and_probes();

        drop(held);
        scene.wait_for_metric("toolgate_open_streams 0");
        scene.gateway.client("/mcp/notes/public").listen();
    }
}

#[test]
fn a_proxys_connection_carries_known_and_unknown_callers_under_their_own_limits() {
    let scene = Scene::new("trusted_proxies = ['127.0.0.1']", PUBLIC);
    let known = scene.client(0).over_http2();
    let mut events = known.listen();
    let mut stranger = known.without("authorization").header("x-forwarded-for", "192.0.2.1");
    stranger.url.push_str("/public");

    let _held: Vec<_> = (0..32).map(|_| stranger.listen()).collect();
    let refusal = stranger.post(&stranger.listen_message());
    assert_eq!(refusal.status, 429);
    assert_contains(refusal.body, &["this caller has too many streams"]);
    stranger.header("x-forwarded-for", "192.0.2.2").listen();

    scene.gateway.limit_descriptors(DESCRIPTORS);
    let _crowd = scene.crowd(&scene.gateway.address, 300, "");
    scene.assert_serves_a_newcomer_and_probes();
    scene.gateway.site.replace("notes.yaml", spec_of(&["list_notes"]));
    assert_eq!(events.next().unwrap()["method"], "notifications/tools/list_changed");
}

#[test]
fn a_callers_streams_leave_it_room_to_call_and_leave_others_room_to_listen() {
    let scene = Scene::with_few_descriptors("", "");
    let mut held = Vec::new();
    for (key, most) in [(0, 48), (1, 36), (2, 1)] {
        let (streams, refusal) = scene.open_until_refused(|_| listen("/mcp/notes", &scene.authorization(key)));
        assert_eq!(streams.len(), most);
        assert_contains(refusal, &["429", "this caller has too many streams"]);
        assert_eq!(scene.client(key).names(), ["get_note", "list_notes"]);
        held.extend(streams);
    }
    assert_eq!(count_open(&held), 85);
}

#[test]
fn a_caller_gets_half_of_the_connections_and_whoever_holds_most_makes_way() {
    let scene = Scene::with_few_descriptors("limits.body_timeout = '1h'", "");
    let (first, refusal) = scene.open_until_refused(|_| unfinished_post(&scene.authorization(0)));
    assert_eq!(first.len(), 64);
    assert_contains(refusal, &["429", "this caller has too many connections"]);

    let (second, refusal) = scene.open_until_refused(|_| unfinished_post(&scene.authorization(1)));
    assert!((54..=56).contains(&second.len()), "{}", second.len());
    assert_contains(refusal, &["503", "the gateway has too many connections"]);
    wait_until("the first caller to make way", || count_open(&first) == 112 - second.len());
    scene.assert_serves_a_newcomer_and_probes();
}

/// Fills the known callers' room with one idle connection of the third key, and busy ones of the first two.
fn fill_beside_one_idle_connection(scene: &Scene) -> (TcpStream, Vec<TcpStream>) {
    let mut idle = scene.gateway.connect().unwrap();
    assert_contains(exchange(&mut idle, &post("/mcp/notes", &scene.authorization(2), PING)), &["200 OK"]);
    let mut busy = Vec::new();
    for number in 0..111 {
        let mut stream = scene.gateway.connect().unwrap();
        assert_contains(exchange(&mut stream, &unfinished_post(&scene.authorization(number % 2))), &["100 Continue"]);
        busy.push(stream);
    }
    (idle, busy)
}

#[test]
fn a_caller_who_holds_many_connections_does_not_close_anothers_between_two_calls() {
    let scene = Scene::with_few_descriptors("limits.header_timeout = '2m'", "");
    let (mut idle, _busy) = fill_beside_one_idle_connection(&scene);
    let one_more = post("/mcp/notes", &scene.authorization(0), PING);
    assert_contains(exchange(&mut scene.gateway.connect().unwrap(), &one_more), &["503", "OVERLOADED"]);
    assert_contains(exchange(&mut idle, &post("/mcp/notes", &scene.authorization(2), PING)), &["200 OK"]);
}

#[test]
fn a_connection_that_has_long_been_idle_makes_way_for_anyone() {
    let scene = Scene::with_few_descriptors("limits.header_timeout = '2s'", "");
    let (idle, _busy) = fill_beside_one_idle_connection(&scene);
    let ping = post("/mcp/notes", &scene.authorization(0), PING);
    wait_until("room", || exchange(&mut scene.gateway.connect().unwrap(), &ping).contains("200 OK"));
    wait_until("the idle connection to be closed", || is_closed(&idle));
}

#[test]
fn a_callers_idle_connections_make_way_for_its_new_ones() {
    let scene = Scene::with_few_descriptors("", "");
    let ping = post("/mcp/notes", &scene.authorization(0), PING);
    let mut held = Vec::new();
    for _ in 0..300 {
        let mut stream = scene.gateway.connect().unwrap();
        assert_contains(exchange(&mut stream, &ping), &["200 OK"]);
        held.push(stream);
    }
    wait_until("the oldest to be closed", || count_open(&held) == 64);
}

#[test]
fn the_one_caller_of_an_open_gateway_may_have_all_the_streams() {
    let upstream = Upstream::start();
    let gateway = Site::new().api("notes", &upstream, "").serve();
    gateway.limit_descriptors(DESCRIPTORS);
    let client = gateway.client("/mcp/notes");
    let _held: Vec<_> = (0..96).map(|_| client.listen()).collect();
    assert_eq!(client.post(&client.listen_message()).status, 503);
    assert_eq!(client.names(), NOTES_TOOLS);
}

const READ: &str = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_notes"}}"#;
const UNREAD: &str = r#"toolgate_refusals_total{reason="response_unread"} 1"#;

fn serving_large_results() -> Scene {
    let scene = Scene::new("limits.write_timeout = '300ms'", "results.max_chars = 10_000_000");
    scene.upstream.reply(Reply::bytes("text/plain", vec![b'x'; 8 << 20]));
    scene
}

#[test]
fn a_client_that_reads_nothing_of_its_response_is_cut_off() {
    let scene = serving_large_results();
    let mut stream = scene.gateway.connect().unwrap();
    stream.write_all(post("/mcp/notes", &scene.authorization(0), READ).as_bytes()).unwrap();
    scene.wait_for_metric(UNREAD);
    let mut received = Vec::new();
    _ = stream.read_to_end(&mut received);
    assert!(received.starts_with(b"HTTP/1.1 200") && received.len() < 8 << 20, "{} bytes", received.len());
}

#[test]
fn an_http2_client_that_reads_its_socket_but_not_its_response_is_cut_off() {
    let scene = serving_large_results();
    let mut stream = scene.gateway.connect().unwrap();
    let head = http2_post(1, "/mcp/notes", &[("authorization", &format!("Bearer {}", scene.keys[0]))]);
    stream.write_all(&[HTTP2_START, &head, &frame(0, 1, 1, READ.as_bytes())].concat()).unwrap();
    // It sends pings and reads their answers, but never widens the window.
    wait_until("the gateway to hang up", || stream.write_all(&frame(6, 0, 0, &[0; 8])).is_err() || is_closed(&stream));
    scene.wait_for_metric(UNREAD);
}

#[test]
fn a_response_that_is_read_late_outlasts_the_idle_timeout() {
    let scene =
        Scene::new("limits = { idle_timeout = '100ms', body_timeout = '100ms' }", "results.max_chars = 10_000_000");
    scene.upstream.reply(Reply::bytes("text/plain", vec![b'x'; 8 << 20]));
    let mut stream = scene.gateway.connect().unwrap();
    stream.write_all(post("/mcp/notes", &scene.authorization(0), READ).as_bytes()).unwrap();
    stream.peek(&mut [0]).unwrap();
    for _ in 0..4 {
        let mut idle = scene.gateway.connect().unwrap();
        exchange(&mut idle, PROBE);
        wait_until("another connection to time out", || is_closed(&idle));
    }
    assert!(read_response(&mut stream).len() > 8 << 20);
}

#[test]
fn a_subscription_with_a_long_id_is_refused_without_repeating_it() {
    let scene = Scene::new("", "");
    let client = scene.client(0);
    let mut message = client.listen_message();
    message["id"] = "x".repeat(1022).into();
    assert_eq!(client.stream(&message).next().unwrap()["method"], "notifications/subscriptions/acknowledged");
    message["id"] = "x".repeat(1023).into();
    let refusal = client.post(&message);
    assert_eq!(refusal.error(), (400, -32600));
    assert!(refusal.body.contains("1024 bytes") && !refusal.body.contains("xxx"), "{refusal:?}");
}

#[test]
fn a_stream_ends_when_its_client_hangs_up_after_stray_bytes() {
    let scene = Scene::new("limits.header_timeout = '2s'", "");
    let mut stream = scene.gateway.connect().unwrap();
    let request = listen("/mcp/notes", &scene.authorization(0));
    assert_contains(exchange(&mut stream, &format!("{request}stray")), &["200 OK"]);
    scene.wait_for_metric("toolgate_open_streams 1");
    drop(stream);
    scene.wait_for_metric("toolgate_open_streams 0");
}

#[test]
fn pipelined_requests_are_all_answered() {
    let scene = Scene::new("", "");
    let mut stream = scene.gateway.connect().unwrap();
    stream.write_all(post("/mcp/notes", &scene.authorization(0), PING).repeat(300).as_bytes()).unwrap();
    for _ in 0..300 {
        assert_contains(read_response(&mut stream), &["200 OK"]);
    }
}

#[test]
fn bursts_of_requests_on_many_http2_connections_are_all_answered() {
    let scene = Scene::new("", "");
    let mut calls = Vec::new();
    for _ in 0..8 {
        let client = scene.client(0).over_http2().speaking("2025-11-25");
        // The requests share the connection that this one opens.
        client.list();
        calls.extend((0..100).map(|_| client.begin(&client.message("ping", json!({})))));
    }
    for call in calls {
        assert_eq!(finish(call).status, 200);
    }
}
