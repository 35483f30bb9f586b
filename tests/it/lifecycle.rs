//! Starting and stopping: what is refused, what is announced, and what is finished first.

use crate::rig::*;

const SERVE: [&str; 5] = ["serve", "--dir", ".", "--port", "0"];

#[track_caller]
fn assert_does_not_start(site: &Site, arguments: &[&str], says: &[&str]) {
    let output = site.run(arguments).exited(1);
    assert_contains(&output.stderr, says);
    assert!(output.stdout.is_empty() && !output.stderr.contains(r#""serving""#), "{output:?}");
}

#[test]
fn the_start_up_line_gives_the_address_the_counts_and_the_authorization() {
    let (upstream, site) = (Upstream::start(), Site::new());
    let gateway = site.api("a", &upstream, "").api("b", &upstream, "").serve();
    assert!(gateway.address.starts_with("http://127.0.0.1:"));
    assert_contains(&gateway.started, &[r#""apis":2"#, r#""tools":6"#, r#""authorization":"none""#]);
    assert_eq!(gateway.stop().stdout, "");
}

#[test]
fn probes_answer_on_both_listeners_under_any_host() {
    let gateway = Site::new().write("gateway.toml", "admin_listen = '127.0.0.1:0'").serve();
    for path in ["/health", "/ready"] {
        for client in [gateway.client(path), gateway.admin(path)] {
            assert_eq!(client.header("host", "pod.cluster.test").get().status, 200);
        }
    }
    let admin = gateway.admin("/mcp");
    assert_eq!(admin.post(&admin.message("tools/list", json!({}))).status, 404);
}

#[test]
fn a_bad_gateway_file_stops_the_start() {
    let cases = [
        ("\nlisten = ", "CFG-002"),
        ("\nlisen = '127.0.0.1:0'", "did you mean `listen`"),
        ("\nlisten = 'nowhere'", "CFG-004"),
        ("\nlimits.request_bytes = 0", "request_bytes"),
    ];
    for (text, says) in cases {
        assert_does_not_start(Site::new().write("gateway.toml", text), &SERVE, &["gateway.toml:2", says]);
    }
}

#[test]
fn an_open_gateway_refuses_to_be_public() {
    // An address kept for documentation, which nothing could bind even if the check failed.
    assert_does_not_start(&Site::new(), &[&SERVE[..], &["--host", "192.0.2.1"]].concat(), &["CFG-007"]);
    for text in ["listen = '192.0.2.1:0'", "public_url = 'https://mcp.test'"] {
        assert_does_not_start(Site::new().write("gateway.toml", text), &SERVE, &["CFG-007", "access.anonymous"]);
    }
}

#[test]
fn anonymous_access_admits_a_public_url_and_its_host() {
    let gateway = Site::new().write("gateway.toml", "public_url = 'https://mcp.test'\naccess.anonymous = true").serve();
    assert!(gateway.client("/mcp").header("host", "mcp.test").list().is_empty());
}

#[test]
fn a_taken_port_or_a_missing_directory_stops_the_start() {
    let (other, site) = (Upstream::start(), Site::new());
    let port = other.address.port().to_string();
    assert_does_not_start(&site, &["serve", "--dir", ".", "--port", &port], &["cannot listen", &port]);
    assert_does_not_start(&site, &["serve", "--dir", "absent", "--port", "0"], &["CFG-001", "absent"]);
}

#[test]
fn a_bad_single_pair_stops_the_start_on_either_transport() {
    let site = Site::new();
    site.api("notes", &Upstream::start(), "auth = { type = 'bearer', token = { env = 'NOTES_TOKEN' } }");
    assert_does_not_start(&site, &["serve", "--config", "notes.toml"], &["notes.toml:4", "NOTES_TOKEN"]);
    assert_does_not_start(&site, &["serve", "--config", "notes.toml", "--port", "0"], &["NOTES_TOKEN"]);
    assert_does_not_start(&site, &["serve", "--config", "absent.toml"], &["absent.toml"]);
    assert_does_not_start(&site, &["serve", "--spec", "absent.yaml"], &["absent.yaml"]);
}

#[test]
fn in_a_directory_a_bad_pair_is_reported_and_the_rest_serve() {
    let (upstream, site) = (Upstream::start(), Site::new());
    site.api("good", &upstream, "").api("bad", &upstream, "timeuot = '1s'").api("public", &upstream, "");
    let gateway = site.serve();
    gateway.wait_for_log(&["bad.toml:4", "CFG-003", "did you mean `timeout`"]);
    gateway.wait_for_log(&["public.toml", "CFG-005"]);
    assert_eq!(gateway.client("/mcp").names(), NOTES_TOOLS.map(|name| format!("good_{name}")));
    let bad = gateway.client("/mcp/bad");
    assert_eq!(bad.post(&bad.message("tools/list", json!({}))).status, 503);
    assert_eq!(gateway.get("/ready").status, 200);
}

/// A gateway with one call waiting at its upstream.
fn busy(settings: &str, reply: Reply) -> (Upstream, Gateway, impl FnOnce() -> Response + use<>) {
    let upstream = Upstream::replying(reply);
    let gateway = Site::new().write("gateway.toml", settings).api("notes", &upstream, "").serve();
    let client = gateway.client("/mcp/notes");
    let call = client.begin(&client.call_message("list_notes", json!({})));
    upstream.wait_for_requests(1);
    (upstream, gateway, || finish(call))
}

#[test]
fn a_signal_lets_calls_in_flight_finish_while_ready_says_no() {
    for signal in [Signal::INT, Signal::TERM] {
        let gate = Gate::default();
        let (_upstream, gateway, response) = busy("admin_listen = '127.0.0.1:0'", Reply::json("[]").behind(&gate));
        gateway.signal(signal);
        wait_until("/ready to say no", || gateway.admin("/ready").get().status == 503);
        assert_eq!(gateway.admin("/health").get().status, 200);
        gate.open();
        assert_eq!(ToolResult::of(response().json()).text(), "[]");
        gateway.wait_for_exit().exited(0);
    }
}

#[test]
fn idle_connections_and_open_streams_do_not_delay_a_stop() {
    let gateway = Site::new().serve();
    let client = gateway.client("/mcp");
    let _open = (gateway.connect().unwrap(), client.listen(), client.over_http2().session("2025-11-25").listen());
    client.list();
    assert!(!gateway.stop().stderr.contains("drain_timeout"));
}

#[test]
fn the_drain_ends_at_its_timeout() {
    let (_upstream, gateway, _) = busy("limits.drain_timeout = '100ms'", Reply::hang());
    assert_contains(gateway.stop().stderr, &["drain_timeout"]);
}

#[test]
fn calls_are_served_during_the_drain_delay_and_a_second_signal_ends_it() {
    let (_upstream, gateway, _) = busy("limits.drain_delay = '1h'", Reply::hang());
    gateway.signal(Signal::TERM);
    wait_until("/ready to say no", || gateway.get("/ready").status == 503);
    assert_eq!(gateway.client("/mcp/notes").names(), NOTES_TOOLS);
    assert_contains(gateway.stop().stderr, &["second signal"]);
}

#[test]
fn the_shipped_directory_serves_the_gateways_own_status() {
    let gateway = Site::new().serve_with(&["--dir", concat!(env!("CARGO_MANIFEST_DIR"), "/config")]);
    let client = gateway.client("/mcp/status");
    assert_eq!(client.names(), ["apis_list", "apis_retrieve"]);
    assert_contains(client.call("apis_list", json!({})).text(), &[r#""name":"status""#, r#""state":"ready""#]);
    assert_contains(client.call("apis_retrieve", json!({"name": "status"})).text(), &["apis_list"]);
    assert_eq!(client.call("apis_retrieve", json!({"name": "absent"})).failure("UPSTREAM_ERROR")["status"], 404);
    assert!(gateway.log(&["WARN"]).is_empty() && gateway.log(&["ERROR"]).is_empty());
}
