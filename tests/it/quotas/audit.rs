//! The audit line, and a log that nobody reads.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};

use super::*;

const CALL: &str = r#""message":"tool call""#;

#[test]
fn a_call_has_one_line_that_says_who_did_what_and_holds_no_argument() {
    let upstream = Upstream::start();
    let gateway = site_with(&upstream, &keys()).secret(&key_of("ann")).serve();
    let ann = client_of(&gateway, "ann", "/mcp");
    let mut message = ann.call_message("notes_get_note", json!({"id": "private-argument"}));
    message["id"] = "request \"7\"\n".into();
    ann.post(&message);

    assert!(!gateway.stop().stderr.contains("private-argument"));
    let [line] = &gateway.log(&[CALL])[..] else { panic!("not exactly one line") };
    let fields = ["org", "api", "tool", "outcome", "upstream_status", "request_id"].map(|field| &line[field]);
    assert_eq!(json!(fields), json!(["acme", "notes", "get_note", "ok", 200, message["id"]]));
    assert_contains(&line["caller"], &["ann"]);
    assert!(line["revision"].is_string() && line["duration_ms"].as_f64().unwrap() > 0.0, "{line}");
    humantime::parse_rfc3339(line["timestamp"].as_str().unwrap()).unwrap();
}

#[test]
fn refused_failed_and_cancelled_calls_have_their_lines_too() {
    let upstream = Upstream::replying(Reply::status(404));
    let gateway = site_with(&upstream, &(keys() + &quota("caller", 2, "1h"))).api("other", &upstream, "").serve();
    let ann = client_of(&gateway, "ann", "/mcp");
    let message = |tool| ann.call_message(tool, json!({}));
    for tool in ["nonsense", "notes_get_note", "other_create_note", "notes_list_notes"] {
        ann.post(&message(tool));
    }
    upstream.reply(Reply::hang());
    let call = ann.begin(&message("notes_list_notes"));
    upstream.wait_for_requests(2);
    gateway.logs_after(&[CALL, "cancelled"], || call.abort());
    ann.post(&message("notes_list_notes"));

    gateway.stop();
    let lines: Value =
        gateway.log(&[CALL]).iter().map(|line| json!([line["outcome"], line["upstream_status"]])).collect();
    let expected = json!([
        ["unknown_tool", null],
        ["invalid_arguments", null],
        ["insufficient_scope", null],
        ["upstream_error", 404],
        ["cancelled", null],
        ["rate_limited", null]
    ]);
    assert_eq!(lines, expected);
}

#[test]
fn arguments_are_logged_when_config_asks_and_long_ones_are_cut() {
    let upstream = Upstream::start();
    let gateway = site_with(&upstream, "telemetry.audit_arguments = true").serve();
    let logged = |text: &str| {
        let call = || gateway.client("/mcp/notes").call("create_note", json!({"body": {"text": text}}));
        gateway.logs_after(&[CALL], call)["arguments"].take()
    };
    assert_eq!(logged("a\nb"), json!({"body": {"text": "a\nb"}}));
    assert!(logged(&"é".repeat(50_000)).as_str().unwrap().len() < 20_000);
}

#[test]
fn the_audit_line_can_be_kept_when_the_rest_is_quiet() {
    let upstream = Upstream::start();
    let site = site_with(&upstream, "");
    let client = site.env("TOOLGATE_LOG", "warn,audit=info").stdio(&["--config", "notes.toml"], MODERN);
    read(&client).json();
    client.wait_for_log(&[CALL]);
    assert_eq!(client.log(&["INFO"]).len(), 1);
}

/// The rig's processes have their stderr read, which is what this one must not have.
struct Unheard(Child);

impl Drop for Unheard {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_stderr_that_is_blocked_or_closed_holds_no_call_up_and_drops_are_counted() {
    for is_closed in [false, true] {
        let upstream = Upstream::start();
        let site = site_with(&upstream, &format!("{ADMIN}telemetry.audit_arguments = true"));
        let mut command = Command::new(env!("CARGO_BIN_EXE_toolgate"));
        command.args(["serve", "--port", "0", "--dir", ".", "--state-dir", "../state"]).current_dir(site.directory());
        let mut process = Unheard(command.env_clear().stderr(std::process::Stdio::piped()).spawn().unwrap());
        let mut lines = BufReader::new(process.0.stderr.take().unwrap()).lines();
        let started = lines.find(|line| line.as_ref().unwrap().contains(r#""message":"serving""#)).unwrap();
        let started: Value = serde_json::from_str(&started.unwrap()).unwrap();
        let _unread = (!is_closed).then_some(lines);

        let at = |key: &str, path| Client::new(&site, format!("{}{path}", started[key].as_str().unwrap()), MODERN);
        let (client, metrics) = (at("address", "/mcp/notes"), at("admin_address", "/metrics"));
        let mut rounds = 0..100;
        while metrics.get().body.contains("toolgate_log_lines_dropped_total 0\n") {
            rounds.next().expect("drops within 40 MB of log");
            (0..50).for_each(|_| _ = client.call("create_note", json!({"body": {"text": "x".repeat(8000)}})).json());
        }
        assert!(rounds.start > 0);
        read(&client).json();
        rustix::process::kill_process(rustix::process::Pid::from_child(&process.0), Signal::TERM).unwrap();
        assert!(wait_for("the process to exit", || process.0.try_wait().unwrap()).success());
    }
}
