//! Who is counted, for what, and how a refusal reads. What depends on the store is in tests/real/test_quotas.py.

use super::*;

const PUBLIC: &str = "[tools.list_notes]\npublic = true";

#[test]
fn a_refusal_says_when_to_retry_in_its_result_and_its_headers() {
    for (limits, status) in [("", 200), ("limits.http_429 = true\n", 429)] {
        let upstream = Upstream::start();
        let gateway = site_with(&upstream, &format!("{limits}{}", quota("caller", 1, "1h"))).serve();
        let client = gateway.client("/mcp/notes");
        read(&client).json();

        let response = client.post(&client.call_message("list_notes", json!({})));
        let failure = ToolResult::of(response.json()).failure("RATE_LIMITED");
        assert_eq!(response.status, status);
        assert_contains(&failure["message"], &["1 call per 1h", "Nothing was sent"]);
        assert!((3500.0..3601.0).contains(&seconds_until_retry(&failure)), "{failure}");
        let wait = response.header("retry-after").unwrap();
        assert!((3500..=3600).contains(&wait.parse().unwrap()));
        assert_contains(response.header("ratelimit").unwrap(), &["r=0", &format!("t={wait}")]);
        upstream.only_request();
    }
}

#[test]
fn a_secured_gateway_allows_120_calls_a_minute_and_20_in_public() {
    let upstream = Upstream::start();
    let filtered = quota("caller", 1000, "1m") + "apis = [\"notes\"]\n";
    let gateway = site_with(&upstream, &(keys() + &filtered)).api("notes", &upstream, PUBLIC).serve();
    assert_eq!(reads_left(&client_of(&gateway, "ann", "/mcp/notes")), 120);
    assert_eq!(reads_left(&gateway.client("/mcp/notes/public")), 20);
}

#[test]
fn an_unfiltered_caller_quota_replaces_the_default() {
    let upstream = Upstream::start();
    let gateway = site_with(&upstream, &(keys() + &quota("caller", 130, "1h"))).serve();
    assert_eq!(reads_left(&client_of(&gateway, "ann", "/mcp/notes")), 130);
}

#[test]
fn every_door_and_execute_spend_one_quota_and_listing_spends_none() {
    let upstream = Upstream::start();
    let site = site_with(&upstream, &(keys() + &quota("caller", 6, "1h")));
    let gateway = site.api("notes", &upstream, "mode = \"compact\"").serve();
    let ann = |path| client_of(&gateway, "ann", path);
    let execute = || ann("/mcp/notes").call("execute", json!({"operation": "list_notes"}));
    ann("/mcp/notes").list();
    read(&ann("/mcp/notes/readonly")).json();
    ann("/mcp").call("notes_list_notes", json!({})).json();
    ann("/mcp/notes").call("search_docs", json!({"query": "notes"})).json();
    execute().json();
    assert_eq!(reads_left(&ann("/mcp/notes").session("2025-06-18")), 2);
    execute().failure("RATE_LIMITED");
}

#[test]
fn a_batch_is_charged_element_by_element() {
    let upstream = Upstream::start();
    let gateway = site_with(&upstream, &quota("caller", 2, "1h")).serve();
    let client = gateway.client("/mcp/notes").session("2025-03-26");
    let answers = client.post(&(0..5).map(|_| client.call_message("list_notes", json!({}))).collect()).json();
    assert_eq!(answers.as_array().unwrap().iter().filter(|answer| answer["result"]["isError"] == true).count(), 3);
    assert_eq!(upstream.requests().len(), 2);
}

#[test]
fn filters_choose_the_apis_and_tools_that_count() {
    let upstream = Upstream::start();
    let settings = quota("caller", 1, "1h") + "apis = [\"notes\"]\ntools = [\"create_*\"]\n";
    let gateway = site_with(&upstream, &settings).api("other", &upstream, "").serve();
    let notes = gateway.client("/mcp/notes");
    write(&notes).json();
    write(&notes).failure("RATE_LIMITED");
    gateway.client("/mcp").call("notes_create_note", json!({"body": {"text": "a"}})).failure("RATE_LIMITED");
    read(&notes).json();
    write(&gateway.client("/mcp/other")).json();
}

#[test]
fn public_callers_are_counted_by_address_and_ipv6_by_its_network() {
    let upstream = Upstream::start();
    let settings = format!("trusted_proxies = [\"127.0.0.1\"]\n{}{}", keys(), quota("caller", 2, "1h"));
    let gateway = site_with(&upstream, &settings).api("notes", &upstream, PUBLIC).serve();
    let left = |address| reads_left(&gateway.client("/mcp/notes/public").header("x-forwarded-for", address));
    assert_eq!(["192.0.2.1", "192.0.2.2", "::ffff:192.0.2.1"].map(left), [2, 2, 0]);
    assert_eq!(["2001:db8:0:1::1", "2001:db8:0:1:ffff::2", "2001:db8:0:2::1"].map(left), [2, 0, 2]);
}

#[test]
fn a_call_with_bad_arguments_or_too_little_scope_spends_nothing() {
    let upstream = Upstream::start();
    let gateway = site_with(&upstream, &(keys() + &quota("caller", 2, "1h"))).api("other", &upstream, "").serve();
    let other = client_of(&gateway, "ann", "/mcp/other");
    other.call("get_note", json!({})).failure("INVALID_ARGUMENTS");
    assert_eq!(other.post(&other.call_message("create_note", json!({"body": {"text": "a"}}))).status, 403);
    assert_eq!(reads_left(&other), 2);
}

#[test]
fn a_window_of_no_length_is_an_error() {
    let output = site_with(&Upstream::start(), &quota("caller", 1, "0s")).run(&["validate", "--dir", "."]).exited(1);
    assert_contains(output.stdout + &output.stderr, &["gateway.toml", "between a millisecond and a year"]);
}

#[test]
fn calls_beyond_a_cap_are_shed_at_once_and_spend_nothing() {
    let gate = Gate::default();
    let (upstream, healthy) = (Upstream::replying(Reply::json("{}").behind(&gate)), Upstream::start());
    let limits = "limits = { calls_per_caller = 2, calls_per_api = 3 }\n";
    let site = site_with(&upstream, &format!("{limits}{}{}", keys(), quota("caller", 5, "1h")));
    let gateway = site.api("other", &healthy, "").serve();
    let [ann, bob] = ["ann", "bob"].map(|id| client_of(&gateway, id, "/mcp/notes"));
    let held = [&ann, &ann, &bob].map(|client| client.begin(&client.call_message("list_notes", json!({}))));
    upstream.wait_for_requests(3);

    assert_contains(&read(&ann).failure("OVERLOADED")["message"], &["You have", "the limit is 2"]);
    assert_contains(&read(&bob).failure("OVERLOADED")["message"], &["This API has", "the limit is 3"]);
    read(&client_of(&gateway, "bob", "/mcp/other")).json();
    // A built-in tool counts among its caller's calls, and not among the API's.
    ann.call("search_docs", json!({"query": "notes"})).failure("OVERLOADED");
    bob.call("search_docs", json!({"query": "notes"})).json();

    gate.open();
    for call in held {
        ToolResult::of(finish(call).json()).json();
    }
    assert_eq!(reads_left(&ann), 3);
}

#[test]
fn a_caller_that_hangs_up_frees_its_place() {
    let upstream = Upstream::replying(Reply::hang());
    let gateway = site_with(&upstream, "limits.calls_per_caller = 1").serve();
    let client = gateway.client("/mcp/notes");
    let call = client.begin(&client.call_message("list_notes", json!({})));
    upstream.wait_for_requests(1);
    upstream.reply(Reply::json("{}"));
    call.abort();
    gateway.wait_for_log(&["tool call", "cancelled"]);
    read(&client).json();
}
