//! A call's progress reaches the client before its result. The server runs in this process, behind a real
//! socket or pipes, because only a service that a test supplies can be made to report progress.

use std::convert::Infallible;
use std::io::{BufRead, BufReader, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use bytes::Bytes;
use tokio::sync::Notify;
use toolgate::backend::{Event, Events, ManagementService};
use toolgate::call::Services;
use toolgate::catalog::CatalogHandle;
use toolgate::server::{self, Daemon, ListeningSockets, Sockets};
use toolgate::store::Store;

use crate::properties::catalog_served_by;
use crate::rig::*;

/// The state of the service behind the three tools. `quiet` reports nothing, `quick` reports and ends at
/// once, and `slow` reports, waits to be released, reports again and ends.
#[derive(Default)]
struct Work {
    release: Notify,
    running: AtomicUsize,
}

/// A guard that counts a call as running until it ends or is cancelled.
struct Running(Arc<Work>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, Ordering::SeqCst);
    }
}

async fn answer(work: Arc<Work>, request: http::Request<Bytes>) -> Result<http::Response<Bytes>, Infallible> {
    work.running.fetch_add(1, Ordering::SeqCst);
    let _running = Running(work.clone());
    let events = request.extensions().get::<Events>().unwrap();
    let path = request.uri().path();
    if !path.ends_with("/quiet") {
        events.send(Event::Progress { progress: 0.5, total: None, message: None }).await;
    }
    if path.ends_with("/slow") {
        work.release.notified().await;
        events.send(Event::Progress { progress: 1.5, total: Some(2.5), message: Some("a \"line\"\n".into()) }).await;
    }
    Ok(http::Response::builder().header("content-type", "application/json").body(r#"{"done":true}"#.into()).unwrap())
}

fn daemon() -> (Arc<Daemon>, Arc<Work>) {
    let work = Arc::new(Work::default());
    let service = ManagementService::new(tower::service_fn({
        let work = work.clone();
        move |request| answer(work.clone(), request)
    }));
    let catalog_handle = Arc::new(CatalogHandle::default());
    catalog_handle.publish(catalog_served_by(service.clone(), &spec_of(&["quiet", "quick", "slow"])));
    (Daemon::new(catalog_handle, Services::new(Store::in_memory()), service), work)
}

struct HttpServer {
    daemon: Arc<Daemon>,
    work: Arc<Work>,
    client: Client,
}

fn serve_http() -> HttpServer {
    let _runtime = RUNTIME.enter();
    let (daemon, work) = daemon();
    let socket = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp/api", socket.local_addr().unwrap());
    let inherited = Sockets { mcp: Some(socket), admin: None };
    ListeningSockets::bind(inherited, &Default::default()).unwrap().serve(&daemon);
    HttpServer { daemon, work, client: Client::new(&Site::new(), url, MODERN) }
}

fn call_with_token(client: &impl Mcp, tool: &str, token: impl Into<Value>) -> Value {
    client.message("tools/call", json!({"name": tool, "_meta": {"progressToken": token.into()}}))
}

fn first_progress(token: impl Into<Value>) -> Value {
    let params = json!({"progressToken": token.into(), "progress": 0.5});
    json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})
}

fn second_progress(token: impl Into<Value>) -> Value {
    let params = json!({"progressToken": token.into(), "progress": 1.5, "total": 2.5, "message": "a \"line\"\n"});
    json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})
}

#[track_caller]
fn assert_is_result(response: &Value, request: &Value) {
    assert_eq!(response["id"], request["id"], "{response}");
    assert_eq!(response["result"]["content"][0]["text"], r#"{"done":true}"#, "{response}");
}

#[track_caller]
fn wait_until_nothing_runs(work: &Work) {
    wait_until("the call to be dropped", || work.running.load(Ordering::SeqCst) == 0);
}

#[test]
fn progress_comes_as_it_happens_and_the_result_ends_the_stream() {
    let server = serve_http();
    for revision in REVISIONS {
        let client = server.client.session(revision);
        for client in [client.over_http2(), client] {
            let request = call_with_token(&client, "slow", "t\"1");
            let mut events = client.stream(&request);
            assert_eq!(events.next(), Some(first_progress("t\"1")));
            server.work.release.notify_one();
            assert_eq!(events.next(), Some(second_progress("t\"1")));
            assert_is_result(&events.next().unwrap(), &request);
            assert_eq!(events.next(), None);
        }
    }
}

#[test]
fn progress_that_is_reported_as_the_call_ends_still_comes_first() {
    let server = serve_http();
    let request = call_with_token(&server.client, "quick", 7);
    let messages: Vec<_> = server.client.stream(&request).collect();
    assert_eq!(messages.len(), 2, "{messages:?}");
    assert_eq!(messages[0], first_progress(7));
    assert_is_result(&messages[1], &request);
}

#[test]
fn a_call_that_reports_nothing_is_answered_as_if_it_had_no_token() {
    let server = serve_http();
    let client = &server.client;
    for tool in ["quiet", "missing"] {
        let plain = client.message("tools/call", json!({"name": tool}));
        let mut with_token = plain.clone();
        with_token["params"]["_meta"]["progressToken"] = 1.into();
        let mut expected = client.post(&plain);
        let mut response = client.post(&with_token);
        expected.headers.remove("date");
        response.headers.remove("date");
        assert_eq!(response.header("content-type"), Some("application/json"));
        assert_eq!(response.status, expected.status);
        assert_eq!(response.headers, expected.headers);
        assert_eq!(response.body, expected.body);
    }
}

#[test]
fn progress_is_left_out_unless_the_client_asks_for_it_and_can_take_it() {
    let server = serve_http();
    let client = &server.client;
    let without_token = client.call_message("quick", json!({}));
    assert_is_result(&client.post(&without_token).json(), &without_token);

    for unusable in [Value::Null, json!({}), json!(true)] {
        let request = call_with_token(client, "quick", unusable);
        assert_is_result(&client.post(&request).json(), &request);
    }

    let request = call_with_token(client, "quick", 1);
    assert_is_result(&client.header("accept", "application/json").post(&request).json(), &request);

    let batching = client.speaking("2025-03-26");
    let request = call_with_token(&batching, "quick", 1);
    let responses = batching.post(&json!([request])).json();
    assert_eq!(responses.as_array().unwrap().len(), 1);
    assert_is_result(&responses[0], &request);
}

#[test]
fn hanging_up_on_the_stream_cancels_the_call() {
    let server = serve_http();
    for client in [server.client.over_http2(), server.client.clone()] {
        let mut events = client.stream(&call_with_token(&client, "slow", 1));
        assert_eq!(events.next(), Some(first_progress(1)));
        assert_eq!(server.work.running.load(Ordering::SeqCst), 1);
        drop(events);
        wait_until_nothing_runs(&server.work);
    }
}

#[test]
fn a_cancellation_ends_the_stream_without_a_result() {
    let server = serve_http();
    let client = server.client.session("2025-11-25");
    let request = call_with_token(&client, "slow", 1);
    let mut events = client.stream(&request);
    assert_eq!(events.next(), Some(first_progress(1)));
    assert_eq!(client.post(&cancellation(&request)).status, 202);
    assert_eq!(events.next(), None);
    wait_until_nothing_runs(&server.work);
}

#[test]
fn a_stop_waits_for_a_call_that_is_streaming() {
    let server = serve_http();
    let request = call_with_token(&server.client, "slow", 1);
    let mut events = server.client.stream(&request);
    assert_eq!(events.next(), Some(first_progress(1)));

    let mut changes = server.client.listen();
    let daemon = server.daemon.clone();
    let drained = RUNTIME.spawn(async move { daemon.drain().await });
    assert_eq!(changes.next().unwrap()["result"]["resultType"], "complete");
    assert!(!drained.is_finished());

    server.work.release.notify_one();
    assert_eq!(events.next(), Some(second_progress(1)));
    assert_is_result(&events.next().unwrap(), &request);
    assert_eq!(events.next(), None);
    wait_until("the stop to end", || drained.is_finished());
}

/// A client of a server that reads and writes pipes in place of stdin and stdout.
struct PipeClient {
    input: std::io::PipeWriter,
    output: mpsc::Receiver<Value>,
}

impl PipeClient {
    fn start(daemon: &Arc<Daemon>) -> Self {
        let (server_input, input) = std::io::pipe().unwrap();
        let (lines, server_output) = std::io::pipe().unwrap();
        let _runtime = RUNTIME.enter();
        server::serve_stdio(daemon, Some("api".into()), server_input, server_output);
        let (messages, output) = mpsc::channel();
        std::thread::spawn(move || {
            for line in BufReader::new(lines).lines() {
                _ = messages.send(serde_json::from_str(&line.unwrap()).unwrap());
            }
        });
        Self { input, output }
    }

    fn send(&self, message: &Value) {
        writeln!(&self.input, "{message}").unwrap();
    }

    #[track_caller]
    fn receive(&self) -> Value {
        self.output.recv_timeout(PATIENCE).unwrap()
    }
}

impl Mcp for PipeClient {
    fn revision(&self) -> &'static str {
        MODERN
    }

    fn exchange(&self, request: &Value) -> Value {
        self.send(request);
        self.receive()
    }
}

#[test]
fn stdio_carries_progress_between_other_messages_and_can_cancel() {
    let (daemon, work) = daemon();
    let client = PipeClient::start(&daemon);
    let slow = call_with_token(&client, "slow", "a");
    assert_eq!(client.exchange(&slow), first_progress("a"));
    let quiet = call_with_token(&client, "quiet", "b");
    assert_is_result(&client.exchange(&quiet), &quiet);
    work.release.notify_one();
    assert_eq!(client.receive(), second_progress("a"));
    assert_is_result(&client.receive(), &slow);

    let cancelled = call_with_token(&client, "slow", "c");
    assert_eq!(client.exchange(&cancelled), first_progress("c"));
    client.send(&cancellation(&cancelled));
    wait_until_nothing_runs(&work);
    let without_token = client.call_message("quick", json!({}));
    assert_is_result(&client.exchange(&without_token), &without_token);
}
