//! What Prometheus is told.

use super::*;

#[test]
fn calls_are_counted_and_timed_and_no_label_holds_what_a_caller_chose() {
    let upstream = Upstream::start();
    let gateway = site_with(&upstream, &format!("{ADMIN}{}{}", keys(), quota("caller", 3, "1h"))).serve();
    let eve = client_of(&gateway, "eve", "/mcp/notes");
    eve.call("get_note", json!({"id": "chosen"})).json();
    assert_eq!(reads_left(&eve), 2);
    eve.post(&eve.call_message("chosen", json!({})));
    client_of(&gateway, "eve", "/mcp/chosen").post(&eve.call_message("chosen", json!({})));
    assert_eq!(eve.without("authorization").post(&eve.message("tools/list", json!({}))).status, 401);

    let expected: [(_, &[_], _); 7] = [
        ("toolgate_tool_calls_total", &[r#"api="notes""#, r#"tool="list_notes""#, r#"outcome="ok""#], 2.0),
        ("toolgate_tool_calls_total", &[r#"outcome="rate_limited""#], 1.0),
        ("toolgate_tool_calls_total", &[r#"outcome="unknown_tool""#, r#"api="notes""#, r#"tool="""#], 1.0),
        ("toolgate_tool_call_duration_seconds_count", &[r#"tool="list_notes""#], 3.0),
        ("toolgate_upstream_duration_seconds_count", &[r#"api="notes""#], 3.0),
        ("toolgate_refusals_total", &[r#"reason="rate_limited""#], 1.0),
        ("toolgate_refusals_total", &[r#"reason="no_credential""#], 1.0),
    ];
    for (name, labels, value) in expected {
        assert_eq!(metric(&gateway, name, labels), value, "{name} {labels:?}");
    }
    let text = gateway.admin("/metrics").get().body;
    assert!(["chosen", "eve", "globex"].iter().all(|word| !text.contains(word)), "{text}");
    assert_eq!(gateway.get("/metrics").status, 404);
}

#[test]
fn broken_files_show_as_stale_until_they_are_mended() {
    let upstream = Upstream::start();
    let site = site_with(&upstream, ADMIN);
    let gateway = site.serve();
    let stale = || ["toolgate_api_stale", "toolgate_gateway_stale"].map(|name| metric(&gateway, name, &[]));
    assert_eq!(stale(), [0.0; 2]);
    site.replace("notes.toml", "not TOML").replace("gateway.toml", "not TOML");
    wait_until("both to be stale", || stale() == [1.0; 2]);
    assert!(metric(&gateway, "toolgate_reloads_total", &[r#"api="notes""#, r#"outcome="failed""#]) >= 1.0);
    site.api("notes", &upstream, "").replace("gateway.toml", ADMIN);
    wait_until("both to be fresh", || stale() == [0.0; 2]);
}

#[test]
fn a_stream_counts_while_it_is_open() {
    let gateway = site_with(&Upstream::start(), ADMIN).serve();
    let stream = gateway.client("/mcp/notes").listen();
    assert_eq!(metric(&gateway, "toolgate_open_streams", &[]), 1.0);
    drop(stream);
    wait_until("the stream to close", || metric(&gateway, "toolgate_open_streams", &[]) == 0.0);
}
