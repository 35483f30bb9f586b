//! MCP on standard input and output.

use crate::rig::*;

fn notes(upstream: &Upstream, revision: &'static str) -> Stdio {
    Site::new().api("notes", upstream, "").stdio(&["--config", "notes.toml"], revision)
}

#[test]
fn every_revision_lists_calls_and_hears_of_a_change() {
    let upstream = Upstream::start();
    for revision in REVISIONS {
        let client = notes(&upstream, revision);
        if revision == MODERN {
            client.send(client.listen_message());
            client.receive(|message| message["method"] == "notifications/subscriptions/acknowledged");
        }
        assert_eq!(client.names(), NOTES_TOOLS);
        assert_eq!(client.call("get_note", json!({"id": "7"})).json()["path"], "/notes/7");

        client.site.write("notes.yaml", spec_of(&["other"]));
        client.receive(|message| message["method"] == "notifications/tools/list_changed");
        assert_eq!(client.names(), ["other"]);
        client.close_stdin();
        client.wait_for_exit().exited(0);
    }
}

#[test]
fn a_bare_spec_serves_its_reads() {
    let (upstream, site) = (Upstream::start(), Site::new());
    let client =
        site.write("notes.yaml", NOTES).stdio(&["--spec", "notes.yaml", "--base-url", &upstream.url()], MODERN);
    assert_eq!(client.names(), ["get_note", "list_notes"]);
    assert_eq!(client.call("list_notes", json!({})).json()["path"], "/notes");
}

#[test]
fn a_directory_is_served_under_prefixed_names() {
    let (upstream, site) = (Upstream::start(), Site::new());
    site.pair("a", &spec_of(&["one"]), &upstream, "").pair("b", &spec_of(&["two"]), &upstream, "");
    assert_eq!(site.stdio(&["--dir", ".", "--transport", "stdio"], MODERN).names(), ["a_one", "b_two"]);
}

#[test]
fn a_reply_with_line_breaks_stays_on_one_line() {
    let (upstream, site) = (Upstream::replying(Reply::json("{\n  \"text\": \"a\\nb\"\r\n}\n")), Site::new());
    let client = site.api("notes", &upstream, "results.structured = true").stdio(&["--config", "notes.toml"], MODERN);
    assert_eq!(client.call("list_notes", json!({})).0["structuredContent"], json!({"text": "a\nb"}));
}

#[test]
fn a_bad_or_oversized_line_is_refused_and_the_next_is_served() {
    let (upstream, site) = (Upstream::start(), Site::new());
    site.api("notes", &upstream, "").write("gateway.toml", "limits.request_bytes = 1024");
    let client = site.stdio(&["--config", "notes.toml"], MODERN);
    client.send("\r\nnot json");
    assert_eq!(client.receive(|_| true)["error"]["code"], -32700);
    client.send(client.call_message("get_note", json!({"id": "x".repeat(200_000)})));
    assert_contains(client.receive(|_| true), &["-32600", "limit"]);
    client.send(format!("{}\r", client.call_message("list_notes", json!({}))));
    assert_eq!(ToolResult::of(client.receive(|_| true)).json()["path"], "/notes");
}

#[test]
fn a_slow_call_holds_back_no_other_and_can_be_cancelled() {
    let upstream = Upstream::replying(Reply::hang());
    let client = notes(&upstream, MODERN);
    let slow = client.call_message("list_notes", json!({}));
    client.send(&slow);
    upstream.wait_for_requests(1);
    assert_eq!(client.names(), NOTES_TOOLS);

    client.send(cancellation(&slow));
    upstream.wait_for_hang_ups(1);
    client.close_stdin();
    assert_eq!(client.wait_for_exit().exited(0).stdout.lines().count(), 1, "a cancelled call gets no response");
}

#[test]
fn the_end_of_input_lets_calls_in_flight_finish() {
    let gate = Gate::default();
    let upstream = Upstream::replying(Reply::json("[]").behind(&gate));
    let client = notes(&upstream, "2025-11-25");
    let call = client.call_message("list_notes", json!({}));
    // The last line needs no line break.
    client.write_stdin(call.to_string().as_bytes());
    client.logs_after(&["stopping"], || client.close_stdin());
    gate.open();
    assert_eq!(ToolResult::of(client.response_to(&call)).text(), "[]");
    client.wait_for_exit().exited(0);
}

#[test]
fn a_signal_ends_it_while_input_is_still_open() {
    let client = notes(&Upstream::start(), "2025-06-18");
    assert_contains(client.stop().stderr, &[r#""address":"stdio""#]);
}
