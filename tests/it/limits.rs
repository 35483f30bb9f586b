//! Bad input gets a clear refusal, and the next caller is served.

use std::io::{BufRead, BufReader, Read, Write};

use http::Method;

use crate::rig::*;

const HEAD: &str = "POST /mcp/notes HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n";

fn limited(limits: &str) -> (Upstream, Gateway) {
    let upstream = Upstream::start();
    let gateway = Site::new().write("gateway.toml", format!("[limits]\n{limits}")).api("notes", &upstream, "").serve();
    (upstream, gateway)
}

/// All that the gateway sends before it closes the connection.
#[track_caller]
fn last_words(gateway: &Gateway, sent: &str) -> String {
    let (mut stream, mut received) = (gateway.connect().unwrap(), Vec::new());
    // A refusal may come, and the connection be reset, before all is written.
    _ = stream.write_all(sent.as_bytes());
    if let Err(error) = stream.read_to_end(&mut received) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset, "the connection stayed open");
    }
    assert_eq!(gateway.client("/mcp/notes").names(), NOTES_TOOLS);
    String::from_utf8(received).unwrap()
}

#[test]
fn a_body_above_16_mib_is_refused_before_it_is_sent() {
    let (_upstream, gateway) = limited("");
    let (mut stream, mut answer) = (gateway.connect().unwrap(), Vec::new());
    write!(stream, "{HEAD}Content-Length: {}\r\n\r\n", (16 << 20) + 1).unwrap();
    BufReader::new(stream).read_until(b'}', &mut answer).unwrap();
    assert_contains(answer.escape_ascii(), &["413", "16 MiB"]);
}

#[test]
fn a_client_that_sends_all_of_an_oversized_body_still_reads_the_refusal() {
    let (_upstream, gateway) = limited("");
    let (mut stream, length) = (gateway.connect().unwrap(), 17 << 20);
    write!(stream, "{HEAD}Content-Length: {length}\r\n\r\n").unwrap();
    stream.write_all(&vec![b' '; length]).expect("the gateway lets the client finish");
    let mut status = [0; 12];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");
}

#[test]
fn a_refusal_leaves_the_connection_usable_or_says_that_it_closes() {
    let (_upstream, gateway) = limited("");
    // Too long to have arrived by the time that the head is refused.
    let (head, body) = (HEAD.replace("notes", "absent"), " ".repeat(200_000));
    let next = "GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
    let answers = last_words(&gateway, &format!("{head}Content-Length: {}\r\n\r\n{body}{next}", body.len()));
    assert!(answers.starts_with("HTTP/1.1 404"), "{answers}");
    assert!(answers.contains("200 OK") || answers.contains("connection: close"), "{answers}");
}

#[test]
fn the_body_limit_is_exact_and_holds_with_no_announced_length() {
    let (_upstream, gateway) = limited("request_bytes = 1024");
    let client = gateway.client("/mcp/notes").speaking("2025-11-25");
    let ping = client.message("ping", json!({})).to_string();
    assert_eq!(client.send(Method::POST, format!("{ping:1024}")).status, 200);
    assert_eq!(client.send(Method::POST, format!("{ping:1025}")).status, 413);
    let chunks = format!("100\r\n{:256}\r\n", "").repeat(5);
    assert_contains(
        last_words(
            &gateway,
            &format!("{HEAD}Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n{chunks}0\r\n\r\n"),
        ),
        &["413"],
    );
}

#[test]
fn nesting_is_limited() {
    for (setting, limit) in [("", 128), ("nesting = 8", 8)] {
        let (_upstream, gateway) = limited(setting);
        let ping = |depth: usize| {
            let (open, close) = ("[".repeat(depth - 2), "]".repeat(depth - 2));
            let message = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"ping","params":{{"a":{open}{close}}}}}"#);
            gateway.client("/mcp/notes").speaking("2025-11-25").send(Method::POST, message)
        };
        for response in [ping(limit + 1), ping(200_000)] {
            assert_eq!(response.error(), (400, -32700));
            assert_contains(response.body, &[&limit.to_string()]);
        }
        assert_eq!(ping(limit).status, 200);
    }
}

#[test]
fn a_batch_is_limited() {
    let (_upstream, gateway) = limited("batch = 2");
    let client = gateway.client("/mcp/notes").session("2025-03-26");
    let pings = |count| client.post(&json!(vec![client.message("ping", json!({})); count]));
    assert_eq!((pings(2).status, pings(3).error()), (200, (400, -32600)));
}

#[test]
fn vast_headers_are_refused() {
    let (_upstream, gateway) = limited("");
    assert_contains(last_words(&gateway, &format!("{HEAD}X-Filler: {}", "x".repeat(70_000))), &["431"]);
}

#[test]
fn a_connection_with_no_or_half_a_head_is_closed() {
    let (_upstream, gateway) = limited("header_timeout = '300ms'");
    for sent in ["", HEAD] {
        assert!(!last_words(&gateway, sent).contains("200 OK"));
    }
}

#[test]
fn headers_that_keep_dribbling_are_cut_off() {
    let (_upstream, gateway) = limited("header_timeout = '300ms'");
    let mut stream = gateway.connect().unwrap();
    write!(stream, "{HEAD}X-Slow: ").unwrap();
    wait_until("the gateway to hang up", || stream.write_all(b"x").is_err());
}

#[test]
fn a_body_that_never_comes_times_out() {
    let (_upstream, gateway) = limited("body_timeout = '300ms'");
    assert_contains(last_words(&gateway, &format!("{HEAD}Content-Length: 10\r\n\r\n{{")), &["408", "too long"]);
}

#[test]
fn an_idle_connection_is_closed_but_a_waiting_stream_is_not() {
    let (_upstream, gateway) = limited("idle_timeout = '300ms'");
    let mut events = gateway.client("/mcp/notes").listen();
    assert_contains(last_words(&gateway, "GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"), &["200 OK"]);
    gateway.site.replace("notes.yaml", spec_of(&["other"]));
    assert_eq!(events.next().unwrap()["method"], "notifications/tools/list_changed");
}

#[test]
fn a_reply_that_never_ends_is_cut_at_32_mib() {
    let (upstream, gateway) = limited("");
    upstream.reply(Reply::bytes("text/plain", vec![b'x'; 1 << 20]).endless());
    let failure = gateway.client("/mcp/notes").call("list_notes", json!({})).failure("REPLY_TOO_LARGE");
    assert_contains(failure, &["32 MiB"]);
    upstream.wait_for_hang_ups(1);
}

#[test]
fn the_reply_limit_is_exact_and_counts_unpacked_bytes() {
    let (upstream, gateway) = limited("reply_bytes = 4096");
    let call = |reply| {
        upstream.reply(reply);
        gateway.client("/mcp/notes").call("list_notes", json!({}))
    };
    let plain = |length| Reply::bytes("text/plain", vec![b'x'; length]);
    let packed = |length| Reply::bytes("text/plain", gzip(&vec![b'x'; length])).header("content-encoding", "gzip");
    for reply in [plain(4097), packed(4097), packed(2 << 20)] {
        call(reply).failure("REPLY_TOO_LARGE");
    }
    for reply in [plain(4096), packed(4096)] {
        assert_eq!(call(reply).text().len(), 4096);
    }
}

#[test]
fn a_spec_above_the_limit_loads_once_the_limit_is_raised() {
    let (_upstream, gateway) = limited("spec_bytes = 100");
    gateway.wait_for_log(&["ERROR", "notes.yaml", "limit"]);
    gateway.site.replace("gateway.toml", "limits.spec_bytes = 10_000");
    gateway.client("/mcp/notes").wait_for_tools(&NOTES_TOOLS);
}
