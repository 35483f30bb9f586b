//! What is sent again, what never is, and the breaker.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::*;

/// A read, a write and a destructive call. The last two declare an idempotency key.
fn serve_orders(upstream: &Upstream, settings: &str) -> (Gateway, Client) {
    let key = json!([{"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}}]);
    let operation = |id| json!({"operationId": id, "parameters": key, "responses": {"200": {"description": "Done"}}});
    let item = json!({"get": operation("look"), "post": operation("place"), "delete": operation("wipe")});
    let spec = json!({"openapi": "3.0.3", "info": {"title": "Orders", "version": "1"}, "paths": {"/orders": item}});
    let settings = format!("{settings}\n[tools.wipe]\nenabled = true\nconfirm = false");
    let gateway =
        Site::new().pair("orders", &spec.to_string(), upstream, &settings).write("gateway.toml", ADMIN).serve();
    let client = gateway.client("/mcp/orders");
    (gateway, client)
}

fn keyed() -> Value {
    json!({"Idempotency_Key": "k1"})
}

/// How many requests a call makes when its first gets `first`.
fn attempts(upstream: &Upstream, client: &Client, first: &Reply, tool: &str, arguments: Value) -> usize {
    let (seen, first, before) = (AtomicUsize::new(0), first.clone(), upstream.requests().len());
    upstream.answer(move |_| if seen.fetch_add(1, SeqCst) == 0 { first.clone() } else { Reply::json("{}") });
    let result = client.call(tool, arguments);
    let count = upstream.requests().len() - before;
    assert_eq!(result.is_error(), count == 1, "{result:?}");
    count
}

#[test]
fn reads_and_keyed_writes_are_retried_on_passing_faults_and_nothing_else_is() {
    let passing = [408, 429, 502, 503, 504].map(Reply::status).into_iter().chain([Reply::drop_connection()]);
    let lasting = [400, 404, 500].map(Reply::status).map(|reply| (reply, 1));
    let upstream = Upstream::start();
    let (_gateway, client) = serve_orders(&upstream, "");
    for (n, (fault, expected)) in passing.map(|reply| (reply, 2)).chain(lasting).enumerate() {
        let attempts = |tool, arguments| attempts(&upstream, &client, &fault, tool, arguments);
        assert_eq!([attempts("look", json!({})), attempts("place", keyed())], [expected; 2], "fault {n}");
        assert_eq!(upstream.last_request().header("idempotency-key"), Some("k1"));
        assert_eq!([attempts("place", json!({})), attempts("wipe", keyed())], [1; 2], "fault {n}");
    }
}

#[test]
fn an_empty_key_or_one_from_config_does_not_make_a_write_repeatable() {
    for (settings, arguments) in
        [("", json!({"Idempotency_Key": ""})), ("headers.Idempotency-Key = \"same\"", json!({}))]
    {
        let upstream = Upstream::start();
        let (_gateway, client) = serve_orders(&upstream, settings);
        assert_eq!(attempts(&upstream, &client, &Reply::status(503), "place", arguments), 1);
    }
}

#[test]
fn any_call_that_was_not_sent_is_retried_and_says_so() {
    let upstream = Upstream::down();
    let (gateway, client) = serve_orders(&upstream, "");
    for tool in ["look", "place", "wipe"] {
        assert_contains(client.call(tool, json!({})).failure("UPSTREAM_UNREACHABLE"), &["Nothing was sent"]);
    }
    assert_eq!(metric(&gateway, "toolgate_upstream_retries_total", &[]), 6.0);
}

#[test]
fn a_write_whose_retry_cannot_be_sent_does_not_claim_that_nothing_was() {
    let upstream = Upstream::replying(Reply::hang());
    let (_gateway, client) = serve_orders(&upstream, "");
    let call = client.begin(&client.call_message("place", keyed()));
    upstream.wait_for_requests(1);
    drop(upstream);
    assert_contains(ToolResult::of(finish(call).json()).failure("UPSTREAM_UNREACHABLE"), &["outcome is unknown"]);
}

#[test]
fn a_write_that_timed_out_has_an_unknown_outcome_and_a_read_does_not() {
    let upstream = Upstream::replying(Reply::hang());
    let (_gateway, client) = serve_orders(&upstream, "timeout = \"500ms\"");
    let message = |tool| client.call(tool, json!({})).failure("UPSTREAM_TIMEOUT")["message"].to_string();
    assert_contains(message("place"), &["500ms", "outcome is unknown"]);
    assert!(!message("look").contains("unknown"));
}

#[test]
fn a_short_retry_after_is_waited_out() {
    let upstream = Upstream::start();
    let (_gateway, client) = serve_orders(&upstream, "");
    let started = std::time::Instant::now();
    assert_eq!(attempts(&upstream, &client, &Reply::status(429).header("retry-after", "1"), "look", json!({})), 2);
    assert!(started.elapsed().as_secs() >= 1);
}

#[test]
fn a_retry_after_that_is_long_or_beyond_the_deadline_fails_at_once_with_the_time() {
    for (settings, seconds) in [("timeout = \"1h\"", 600.0), ("timeout = \"3s\"", 3.0)] {
        let upstream = Upstream::replying(Reply::status(503).header("retry-after", &seconds.to_string()));
        let (_gateway, client) = serve_orders(&upstream, settings);
        let failure = client.call("look", json!({})).failure("UPSTREAM_ERROR");
        assert!((seconds - 20.0..seconds + 1.0).contains(&seconds_until_retry(&failure)), "{failure}");
        upstream.only_request();
    }
}

#[test]
fn a_budget_keeps_retries_from_multiplying_the_load() {
    let upstream = Upstream::replying(Reply::status(429));
    let (_gateway, client) = serve_orders(&upstream, "");
    let calls: Vec<_> = (0..100).map(|_| client.begin(&client.call_message("look", json!({})))).collect();
    for call in calls {
        assert_eq!(ToolResult::of(finish(call).json()).failure("UPSTREAM_ERROR")["status"], 429);
    }
    let sent = upstream.requests().len();
    assert!((101..200).contains(&sent), "{sent} requests");
}

#[test]
fn the_breaker_fails_fast_and_closes_when_a_probe_succeeds() {
    let upstream = Upstream::replying(Reply::status(503));
    let (gateway, client) = serve_orders(&upstream, "");
    let place = || client.call("place", json!({}));
    let is_open = || metric(&gateway, "toolgate_breaker_open", &["orders"]) == 1.0;
    for _ in 0..10 {
        place().failure("UPSTREAM_ERROR");
    }
    assert!(is_open());
    let refusal = wait_for("a refusal", || Some(place()).filter(|result| result.0.to_string().contains("breaker")));
    let sent = upstream.requests().len();
    assert!(refusal.failure("UNAVAILABLE")["retry_at"].is_string() && sent <= 11);

    upstream.reply(Reply::json("{}"));
    wait_until("a probe to succeed", || !place().is_error());
    assert_eq!(upstream.requests().len(), sent + 1);
    assert!(!is_open() && !place().is_error());
}

#[test]
fn errors_that_a_caller_can_provoke_do_not_open_the_breaker() {
    let upstream = Upstream::start();
    let (_gateway, client) = serve_orders(&upstream, "");
    for status in [404, 429, 500] {
        upstream.reply(Reply::status(status));
        (0..12).for_each(|_| _ = client.call("place", json!({})).failure("UPSTREAM_ERROR"));
    }
}

#[test]
fn a_hung_upstream_leaves_another_api_working() {
    let (hung, healthy) = (Upstream::replying(Reply::hang()), Upstream::start());
    let gateway = Site::new().api("notes", &hung, "timeout = \"1h\"").api("other", &healthy, "").serve();
    let (notes, other) = (gateway.client("/mcp/notes"), gateway.client("/mcp/other"));
    let held: Vec<_> = (0..100).map(|_| notes.begin(&notes.call_message("list_notes", json!({})))).collect();
    hung.wait_for_requests(held.len());
    (0..20).for_each(|_| _ = read(&other).json());
    assert_eq!(hung.hang_ups(), 0);
}

#[test]
fn one_callers_failures_open_the_breaker_for_that_caller_alone() {
    let (upstream, site) = (Upstream::replying(Reply::status(503)), Site::new());
    let [(runaway, first), (other, second)] =
        ["runaway", "other"].map(|id| crate::access::api_key(&site, id, "scopes = [\"notes:write\"]"));
    let gateway = site.api("notes", &upstream, "").write("gateway.toml", first + &second).serve();
    let create =
        |key: &str| gateway.client("/mcp/notes").bearer(key).call("create_note", json!({"body": {"text": "a"}}));
    wait_until("the breaker to open", || create(&runaway).0.to_string().contains("breaker"));
    upstream.reply(Reply::json("{}"));
    create(&other).json();
}

#[test]
fn a_url_that_is_too_long_is_the_callers_mistake_and_no_outage() {
    let upstream = Upstream::start();
    let gateway = Site::new().api("notes", &upstream, "").serve();
    gateway.client("/mcp/notes").call("get_note", json!({"id": "x".repeat(70_000)})).failure("INVALID_ARGUMENTS");
}
