//! Requests, replies and results share one budget of memory, and no caller can take another's part of it.

use std::io::{Read, Write};
use std::net::TcpStream;

use http::Method;

use crate::access::api_key;
use crate::rig::*;

const MIB: usize = 1 << 20;
/// Of this budget one caller with a key may hold 14 MiB, and one without may hold 2 MiB.
const SMALLEST_BUDGET: &str = "limits.memory_bytes = 67108864";
const LARGE_FILES: &str = "results.max_binary_bytes = 16_000_000";
const PUBLIC: &str = "[tools.list_notes]\npublic = true";

/// A gateway with the smallest budget, and two callers who have keys.
struct Shared {
    upstream: Upstream,
    gateway: Gateway,
    greedy_key: String,
    greedy: Client,
    bystander: Client,
}

fn shared(settings: &str) -> Shared {
    let upstream = Upstream::start();
    let site = Site::new();
    let scopes = "scopes = ['notes:read', 'notes:write', 'toolgate:read']";
    let (greedy_key, greedy_block) = api_key(&site, "greedy", scopes);
    let (bystander_key, bystander_block) = api_key(&site, "bystander", scopes);
    let quota = "[[quotas]]\nper = 'caller'\nlimit = 1000000\nwindow = '1m'";
    let admin = "admin_listen = '127.0.0.1:0'";
    site.write("gateway.toml", format!("{admin}\n{SMALLEST_BUDGET}\n{greedy_block}{bystander_block}{quota}"));
    let gateway = site.api("notes", &upstream, settings).serve();
    let greedy = gateway.client("/mcp/notes").bearer(&greedy_key);
    let bystander = gateway.client("/mcp/notes").bearer(&bystander_key);
    Shared { upstream, gateway, greedy_key, greedy, bystander }
}

/// Sends the head of a request whose body has `length` bytes, and `sent` of that body.
fn begin_request(gateway: &Gateway, path: &str, key: &str, length: usize, sent: &str) -> TcpStream {
    let mut stream = gateway.connect().unwrap();
    let head = format!("POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n");
    write!(stream, "{head}Authorization: Bearer {key}\r\nContent-Length: {length}\r\n\r\n{sent}").unwrap();
    stream
}

/// Begins a body that is never finished, and returns once the gateway has made room for it.
fn hold_memory(gateway: &Gateway, path: &str, key: &str, length: usize) -> TcpStream {
    // The gateway asks for the body only when it begins to read it.
    let mut stream = begin_request(gateway, path, &format!("{key}\r\nExpect: 100-continue"), length, "");
    assert_eq!(status_of(&mut stream), "100");
    stream
}

fn status_of(stream: &mut TcpStream) -> String {
    let mut start = [0; 12];
    stream.read_exact(&mut start).unwrap();
    String::from_utf8_lossy(&start[9..]).into()
}

fn note_of(length: usize) -> Value {
    json!({"body": {"text": "x".repeat(length)}})
}

fn text_of(length: usize) -> Reply {
    Reply::bytes("text/plain", vec![b'x'; length])
}

#[test]
fn unfinished_bodies_take_only_their_callers_share_and_give_it_back() {
    let Shared { upstream, gateway, greedy_key, greedy, bystander } = shared("");
    let held = hold_memory(&gateway, "/mcp/notes", &greedy_key, 13 * MIB);

    let refusal = greedy.post(&greedy.call_message("create_note", note_of(2 * MIB)));
    assert_eq!(refusal.error(), (503, 503));
    assert_eq!(refusal.json()["error"]["data"]["code"], "OVERLOADED");
    assert_eq!(refusal.header("retry-after"), Some("1"));
    assert!(upstream.requests().is_empty());
    assert!(!bystander.call("create_note", note_of(2 * MIB)).is_error());

    drop(held);
    wait_until("the share to be free", || {
        greedy.post(&greedy.call_message("create_note", note_of(2 * MIB))).status == 200
    });
}

#[test]
fn a_built_request_counts_beside_the_body_that_it_was_made_from() {
    let Shared { upstream, gateway, greedy_key, greedy, .. } = shared("");
    let _held = hold_memory(&gateway, "/mcp/notes", &greedy_key, 11 * MIB);
    let failure = greedy.call("create_note", note_of(2 * MIB)).failure("OVERLOADED");
    assert_contains(&failure, &["Nothing was sent", "retry_at"]);
    assert!(upstream.requests().is_empty());
}

#[test]
fn a_reply_with_no_room_is_dropped_and_a_write_is_still_a_success() {
    let Shared { upstream, gateway, greedy_key, greedy, bystander } = shared("");
    let _held = hold_memory(&gateway, "/mcp/notes", &greedy_key, 13 * MIB);
    let packed = Reply::bytes("text/plain", gzip(&vec![b'x'; 2 * MIB])).header("content-encoding", "gzip");
    for reply in [text_of(2 * MIB), packed] {
        upstream.reply(reply);
        let sent_before = upstream.requests().len();
        assert_contains(greedy.call("list_notes", json!({})).failure("OVERLOADED"), &["retry_at"]);
        assert_contains(greedy.call("create_note", note_of(1)).text(), &["do not repeat it", "more memory"]);
        assert_eq!(upstream.requests().len(), sent_before + 2, "neither call is sent again");
        assert!(!bystander.call("list_notes", json!({})).is_error());
    }

    upstream.reply(text_of(MIB / 4).endless());
    for _ in 0..10 {
        greedy.call("list_notes", json!({})).failure("OVERLOADED");
    }
    upstream.reply(text_of(10));
    assert!(!greedy.call("list_notes", json!({})).is_error(), "the API is not blamed, so its breaker stays closed");
}

#[test]
fn a_result_counts_until_its_client_has_read_it() {
    let Shared { upstream, gateway, greedy_key, greedy, bystander } = shared(LARGE_FILES);
    // In base64 this is 13 MiB, which is more than a socket's buffers take.
    upstream.reply(Reply::bytes("image/png", vec![0x80; 10 * MIB]));
    let message = greedy.speaking("2025-03-26").call_message("list_notes", json!({})).to_string();
    let mut unread = begin_request(&gateway, "/mcp/notes", &greedy_key, message.len(), &message);
    assert_eq!(status_of(&mut unread), "200");

    upstream.reply(text_of(2 * MIB));
    greedy.call("list_notes", json!({})).failure("OVERLOADED");
    assert!(!bystander.call("list_notes", json!({})).is_error());
    drop(unread);
    wait_until("the share to be free", || !greedy.call("list_notes", json!({})).is_error());
}

#[test]
fn a_redirect_keeps_no_large_body() {
    let Shared { upstream, gateway: _gateway, greedy, .. } = shared("");
    for (length, is_kept) in [(1000, true), (MIB, false)] {
        let body = Reply::json(format!(r#"["caf\u00e9","{}"]"#, "x".repeat(length)));
        upstream.reply(body.with_status(302).header("location", "https://files.example.com/7"));
        let failure = greedy.call("list_notes", json!({})).failure("UPSTREAM_ERROR");
        assert_contains(&failure["message"], &["https://files.example.com/7"]);
        assert_eq!(failure.to_string().contains("café"), is_kept);
    }
}

#[test]
fn what_could_never_fit_is_not_worth_a_retry() {
    let Shared { upstream, gateway: _gateway, greedy, .. } = shared(LARGE_FILES);
    let zeros = |count: usize| format!("[{}0]", "0,".repeat(count));

    let message = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"ping","params":{{"a":{}}}}}"#, zeros(3 * MIB));
    let refusal = greedy.speaking("2025-11-25").send(Method::POST, message);
    assert_eq!(refusal.error(), (413, -32600));
    assert_contains(refusal.body, &["more memory than the limit"]);

    for reply in [Reply::json(zeros(3 * MIB)), text_of(15 * MIB)] {
        upstream.reply(reply);
        assert_contains(greedy.call("list_notes", json!({})).failure("REPLY_TOO_LARGE"), &["more memory"]);
    }

    upstream.reply(Reply::bytes("image/png", vec![0x80; 12 * MIB]));
    assert_contains(greedy.call("create_note", note_of(1)).text(), &["The call succeeded"]);

    // A table has no index, however many commas it holds.
    upstream.reply(Reply::bytes("text/csv", "0,".repeat(3 * MIB)));
    assert!(!greedy.call("list_notes", json!({})).is_error());
}

#[test]
fn a_request_whose_own_parts_do_not_fit_together_is_not_worth_a_retry() {
    let Shared { upstream, gateway: _gateway, greedy, .. } = shared("");
    assert_contains(greedy.call("create_note", note_of(8 * MIB)).failure("INVALID_ARGUMENTS"), &["more memory"]);

    // The index of these values takes 13 MiB, which would fit a share without their text.
    let refusal = greedy.post(&greedy.message("tools/list", json!({"a": vec![0; 13 * MIB / 16]})));
    assert_eq!(refusal.error(), (413, -32600));
    assert!(upstream.requests().is_empty());
}

#[test]
fn asking_for_progress_does_not_cost_a_large_call_its_room() {
    let Shared { upstream, gateway: _gateway, greedy, .. } = shared("");
    let mut message = greedy.call_message("create_note", note_of(6 * MIB));
    message["params"]["_meta"]["progressToken"] = 1.into();
    assert!(!ToolResult::of(greedy.post(&message).json()).is_error());
    upstream.only_request();
}

#[test]
fn the_arguments_of_a_tried_tool_count_too() {
    let Shared { upstream, gateway, greedy_key, .. } = shared("");
    let trial = gateway.admin("/api/apis/notes/tools/create_note/try").bearer(&greedy_key);
    let refusal = trial.post(&json!({"arguments": {"body": {"text": "x", "a": vec![0; MIB]}}}));
    assert_eq!(refusal.status, 413);
    assert_contains(refusal.body, &["more memory than the limit"]);
    assert!(upstream.requests().is_empty());
    assert_eq!(trial.post(&json!({"arguments": note_of(MIB)})).status, 200);
    upstream.only_request();
}

#[test]
fn the_default_budget_holds_the_largest_request_and_the_largest_reply() {
    for (limits, request_bytes, reply_bytes) in [("", 16 * MIB, 32 * MIB), ("reply_bytes = 67108864", 1024, 64 * MIB)] {
        let upstream = Upstream::replying(text_of(reply_bytes));
        let gateway =
            Site::new().write("gateway.toml", format!("[limits]\n{limits}")).api("notes", &upstream, "").serve();
        let client = gateway.client("/mcp/notes");
        assert!(!client.call("list_notes", json!({})).is_error());
        upstream.reply(text_of(10));
        let mut message = client.call_message("create_note", note_of(request_bytes - 1000));
        message["params"]["_meta"]["progressToken"] = 1.into();
        assert!(!ToolResult::of(client.post(&message).json()).is_error());
    }
}

#[test]
fn callers_without_a_credential_have_a_small_part_of_their_own() {
    let Shared { upstream, gateway, bystander, .. } = shared(PUBLIC);
    let stranger = gateway.client("/mcp/notes/public");
    let padded_listing =
        |length: usize| stranger.post(&stranger.message("tools/list", json!({"a": "x".repeat(length)})));
    assert_eq!(padded_listing(MIB / 2).status, 200);
    assert_eq!(padded_listing(MIB).status, 413);

    let _held = [(); 2].map(|()| hold_memory(&gateway, "/mcp/notes/public", "", MIB));
    assert_eq!(padded_listing(MIB / 2).status, 503);
    stranger.call("list_notes", json!({})).failure("OVERLOADED");
    upstream.reply(text_of(13 * MIB));
    assert!(!bystander.call("list_notes", json!({})).is_error());
}

#[test]
fn where_no_tool_is_public_a_stranger_can_send_next_to_nothing() {
    let Shared { gateway, .. } = shared("");
    for path in ["/mcp/public", "/mcp/notes/public"] {
        let stranger = gateway.client(path);
        assert!(stranger.names().is_empty());
        assert_eq!(stranger.post(&stranger.message("tools/list", json!({"a": "x".repeat(10_000)}))).status, 413);
    }
}

#[test]
fn a_long_id_is_refused_and_not_sent_back() {
    let Shared { gateway: _gateway, greedy, .. } = shared("");
    for mut message in [greedy.listen_message(), greedy.call_message("list_notes", json!({}))] {
        message["id"] = "x".repeat(2000).into();
        let refusal = greedy.post(&message);
        assert_eq!(refusal.error(), (400, -32600));
        assert!(refusal.body.len() < 1000, "{}", refusal.body);
    }
}

#[test]
fn the_results_of_a_batch_count_together() {
    let Shared { upstream, gateway: _gateway, greedy, .. } = shared(LARGE_FILES);
    upstream.reply(Reply::bytes("image/png", vec![0x80; 4 * MIB]));
    let client = greedy.session("2025-03-26");
    let answers = client.post(&json!([(); 3].map(|()| client.call_message("list_notes", json!({}))))).json();
    assert!(!ToolResult::of(answers[1].clone()).is_error());
    ToolResult::of(answers[2].clone()).failure("OVERLOADED");
}

#[test]
fn a_caller_whose_work_goes_to_a_worker_gets_the_same_answers() {
    let Shared { upstream, gateway: _gateway, greedy, .. } = shared("");
    let unknown: serde_json::Map<_, _> = (0..20_000).map(|number| (format!("a{number}"), json!(0))).collect();
    let refused = [(); 8].map(|()| greedy.begin(&greedy.call_message("search_docs", unknown.clone().into())));
    for request in refused {
        ToolResult::of(finish(request).json()).failure("INVALID_ARGUMENTS");
    }
    upstream.reply(Reply::json(json!({"id": 7})));
    assert_eq!(greedy.call("get_note", json!({"id": "7"})).json(), json!({"id": 7}));
    let misspelt = greedy.exchange(&greedy.call_message("get_nte", json!({})));
    assert_contains(&misspelt["error"]["message"], &["Did you mean get_note?"]);
}

#[test]
fn a_budget_that_could_not_work_is_rejected() {
    let site = Site::new();
    site.write("gateway.toml", "limits.memory_bytes = 256").api("notes", &Upstream::start(), "");
    let output = site.run(&["validate", "--dir", "."]).exited(1);
    assert_contains(format!("{}{}", output.stdout, output.stderr), &["memory_bytes", "at least 67108864"]);
}
