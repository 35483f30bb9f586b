//! MCP over Streamable HTTP, on every revision.

use http::Method;

use crate::rig::*;

const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";

fn notes() -> (Upstream, Gateway, Client) {
    let upstream = Upstream::start();
    let gateway = Site::new().api("notes", &upstream, "").serve();
    let client = gateway.client("/mcp/notes");
    (upstream, gateway, client)
}

#[test]
fn every_revision_lists_and_calls_on_both_http_versions() {
    let (_upstream, _gateway, client) = notes();
    for client in [client.over_http2(), client] {
        for client in REVISIONS.map(|revision| client.session(revision)) {
            assert_eq!(client.names(), NOTES_TOOLS);
            let note = client.call("get_note", json!({"id": "7"})).json();
            assert_eq!(note, json!({"method": "GET", "path": "/notes/7"}));
        }
    }
}

#[test]
fn the_shared_endpoint_serves_every_api_under_prefixed_names() {
    let (first, second, site) = (Upstream::start(), Upstream::start(), Site::new());
    site.pair("a", &spec_of(&["ping"]), &first, "").pair("b", &spec_of(&["ping"]), &second, "");
    let gateway = site.serve();
    assert_eq!(gateway.client("/mcp").names(), ["a_ping", "b_ping"]);
    gateway.client("/mcp").call("b_ping", json!({})).json();
    assert_eq!((first.requests().len(), second.requests().len()), (0, 1));
}

#[test]
fn annotations_follow_the_risk() {
    let (_upstream, _gateway, client) = notes();
    let tools = client.list();
    let hints = |name: &str| &tools.iter().find(|tool| tool["name"] == name).unwrap()["annotations"];
    assert_eq!(hints("get_note")["readOnlyHint"], true);
    assert_ne!(hints("create_note")["readOnlyHint"], true);
    assert_eq!(hints("create_note")["destructiveHint"], false);
}

#[test]
fn discover_names_every_revision_and_offers_list_changes() {
    let (_upstream, _gateway, client) = notes();
    let result = &client.request("server/discover", json!({}))["result"];
    assert_eq!(result["supportedVersions"], json!(REVISIONS));
    assert_eq!(result["capabilities"]["tools"]["listChanged"], true);
    assert_eq!(result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "toolgate");
}

#[test]
fn only_the_latest_revision_gets_caching_hints() {
    let (_upstream, _gateway, client) = notes();
    for method in ["server/discover", "tools/list"] {
        let result = &client.request(method, json!({}))["result"];
        assert!(result["ttlMs"].is_u64(), "{result}");
        assert_eq!((&result["cacheScope"], &result["resultType"]), (&json!("public"), &json!("complete")));
    }
    let earlier = client.session("2025-11-25").request("tools/list", json!({}));
    assert_eq!(Vec::from_iter(earlier["result"].as_object().unwrap().keys()), ["tools"]);
}

#[test]
fn initialize_offers_the_latest_revision_that_has_it_for_any_other() {
    let (_upstream, _gateway, client) = notes();
    let client = client.speaking("2024-11-05");
    assert_eq!(client.exchange(&client.initialize_message())["result"]["protocolVersion"], "2025-11-25");
}

#[test]
fn each_era_has_only_its_own_methods() {
    let (_upstream, _gateway, client) = notes();
    let earlier = client.session("2025-06-18");
    assert_eq!(earlier.request("ping", json!({}))["result"], json!({}));
    assert_eq!(earlier.post(&earlier.message("resources/list", json!({}))).error(), (200, -32601));
    for method in ["ping", "resources/list"] {
        assert_eq!(client.post(&client.message(method, json!({}))).error(), (404, -32601));
    }
    assert_eq!(client.get().status, 405);
}

#[test]
fn a_session_label_is_not_needed_and_gives_nothing() {
    let (_upstream, _gateway, client) = notes();
    let client = client.speaking("2025-11-25");
    assert_eq!(client.names(), NOTES_TOOLS);
    let client = client.header("mcp-session-id", "from-another-replica");
    assert_eq!(client.send(Method::DELETE, "").status, 200);
    assert_eq!(client.names(), NOTES_TOOLS);
}

#[test]
fn headers_must_mirror_the_body() {
    let (upstream, _gateway, client) = notes();
    let call = client.call_message("list_notes", json!({}));
    for (header, other) in
        [("mcp-protocol-version", "2025-11-25"), ("mcp-method", "tools/list"), ("mcp-name", "get_note")]
    {
        assert_eq!(client.without(header).post(&call).error(), (400, -32020), "no {header}");
        assert_eq!(client.header(header, other).post(&call).error(), (400, -32020), "another {header}");
    }
    let earlier = client.speaking("2025-11-25").header("mcp-name", "get_note");
    assert_eq!(earlier.post(&earlier.call_message("list_notes", json!({}))).error(), (400, -32020));
    assert!(upstream.requests().is_empty());
    client.header("mcp-name", "=?base64?bGlzdF9ub3Rlcw==?=").call("list_notes", json!({})).json();
}

#[test]
fn meta_must_state_the_revision_and_the_capabilities() {
    let (_upstream, _gateway, client) = notes();
    for key in [VERSION_KEY, "io.modelcontextprotocol/clientCapabilities"] {
        let mut message = client.message("tools/list", json!({}));
        message["params"]["_meta"].as_object_mut().unwrap().remove(key);
        let response = client.post(&message);
        assert_eq!(response.error(), (400, -32602));
        assert_contains(response.body, &[key]);
    }
}

#[test]
fn an_unknown_revision_is_told_the_supported_ones() {
    let (_upstream, _gateway, client) = notes();
    let mut message = client.message("tools/list", json!({}));
    message["params"]["_meta"][VERSION_KEY] = "2099-01-01".into();
    let response = client.header("mcp-protocol-version", "2099-01-01").post(&message);
    assert_eq!(response.error(), (400, -32022));
    assert_eq!(response.json()["error"]["data"], json!({"supported": REVISIONS, "requested": "2099-01-01"}));
}

#[test]
fn an_unknown_tool_is_invalid_params_with_a_suggestion() {
    let (_upstream, _gateway, client) = notes();
    for client in REVISIONS.map(|revision| client.session(revision)) {
        let response = client.post(&client.call_message("get_nots", json!({})));
        assert_eq!(response.error(), (200, -32602));
        assert_contains(response.body, &["get_nots", "get_note"]);
    }
}

#[test]
fn a_tool_that_is_not_exposed_cannot_be_called() {
    let upstream = Upstream::start();
    let gateway = Site::new().api("notes", &upstream, "exclude = ['create_*']").serve();
    let client = gateway.client("/mcp/notes");
    assert_eq!(client.post(&client.call_message("create_note", json!({"body": {"text": "a"}}))).error().1, -32602);
    assert!(upstream.requests().is_empty());
}

#[test]
fn bad_arguments_are_a_tool_error_and_send_nothing() {
    let (upstream, _gateway, client) = notes();
    let failure = client.call("list_notes", json!({"limit": "many"})).failure("INVALID_ARGUMENTS");
    assert_eq!(failure["issues"][0]["path"], "limit");
    assert!(upstream.requests().is_empty());
}

#[test]
fn malformed_messages_are_refused_with_their_code() {
    let (_upstream, _gateway, client) = notes();
    let client = client.speaking("2025-11-25");
    let cases: [(&[u8], _); 10] = [
        (b"", -32700),
        (br#"{"jsonrpc":"2.0","#, -32700),
        (br#"{"jsonrpc":"2.0","id":1,"method":"ping"} {}"#, -32700),
        (b"\"\xff\"", -32700),
        (b"7", -32600),
        (br#"{"id":1,"method":"ping"}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":1}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":1,"method":7}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}"#, -32600),
    ];
    for (body, code) in cases {
        assert_eq!(client.send(Method::POST, body).error(), (400, code), "{}", body.escape_ascii());
    }
    assert_eq!(client.names(), NOTES_TOOLS);
}

#[test]
fn an_id_comes_back_as_it_was_sent() {
    let (_upstream, _gateway, client) = notes();
    for id in [r#""a\"é""#, "0", "123456789012345678901234567890"] {
        let ping = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping"}}"#);
        assert_eq!(client.speaking("2025-11-25").send(Method::POST, ping).json()["id"].to_string(), id);
    }
}

#[test]
fn wrong_paths_methods_and_media_types_get_their_status() {
    let (_upstream, gateway, client) = notes();
    let list = client.message("tools/list", json!({}));
    for path in ["/", "/mcp/other", "/mcp/notes/other", "/mcpnotes"] {
        assert_eq!(gateway.client(path).post(&list).status, 404, "{path}");
    }
    assert_eq!(gateway.client("/mcp/notes/").post(&list).status, 200);
    assert_eq!(client.send(Method::PUT, list.to_string()).status, 405);
    assert_eq!(client.header("content-type", "text/plain").post(&list).status, 415);
    assert_eq!(client.header("content-type", "Application/JSON; charset=utf-8").post(&list).status, 200);
}

#[test]
fn a_batch_is_answered_element_by_element_on_the_one_revision_that_has_it() {
    let (upstream, _gateway, client) = notes();
    let old = client.session("2025-03-26");
    let (call, unknown) = (old.call_message("list_notes", json!({})), old.call_message("nothing", json!({})));
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let batch = json!([call, notification, unknown, 7, old.initialize_message()]);

    for revision in &REVISIONS[..3] {
        assert_eq!(client.speaking(revision).post(&batch).error(), (400, -32600), "{revision}");
    }
    let responses = old.exchange(&batch);
    let codes = Vec::from_iter(responses.as_array().unwrap().iter().map(|one| one["error"]["code"].as_i64()));
    assert_eq!(codes, [None, Some(-32602), Some(-32600), Some(-32600)]);
    assert_eq!((&responses[0]["id"], &responses[1]["id"]), (&call["id"], &unknown["id"]));
    assert_eq!(upstream.only_request().target, "/notes");
    assert_eq!(old.post(&json!([notification])).status, 202);
    assert_eq!(old.post(&json!([])).error(), (400, -32600));
}

#[test]
fn a_subscription_is_acknowledged_tagged_and_ended_by_its_response() {
    let (_upstream, gateway, client) = notes();
    let filter = json!({"notifications": {"toolsListChanged": true, "promptsListChanged": true}});
    let request = client.message("subscriptions/listen", filter);
    let mut events = client.stream(&request);
    let acknowledgement = events.next().unwrap();
    assert_eq!(acknowledgement["params"]["notifications"], json!({"toolsListChanged": true}));
    assert_eq!(acknowledgement["params"]["_meta"][SUBSCRIPTION_KEY], request["id"]);
    let indifferent = client.stream(&client.message("subscriptions/listen", json!({"notifications": {}})));

    gateway.site.replace("notes.yaml", spec_of(&["other"]));
    let change = events.next().unwrap();
    assert_eq!(change["method"], "notifications/tools/list_changed");
    assert_eq!(change["params"]["_meta"][SUBSCRIPTION_KEY], request["id"]);

    gateway.stop();
    assert_eq!(Vec::from_iter(events.map(|event| event["id"].clone())), [request["id"].clone()]);
    assert!(indifferent.into_iter().all(|event| event["method"] != change["method"]));
}

#[test]
fn host_and_origin_must_be_the_gateways_own_or_allowed() {
    let (upstream, site) = (Upstream::start(), Site::new());
    site.write("gateway.toml", "allowed_hosts = ['mcp.test']\nallowed_origins = ['https://app.test']");
    let gateway = site.api("notes", &upstream, "").serve();
    let client = gateway.client("/mcp/notes");
    let cases = [
        ("host", "localhost:1", 200),
        ("host", "[::1]:1", 200),
        ("host", "MCP.test:443", 200),
        ("host", "other.test", 403),
        ("host", "localhost.other.test", 403),
        ("host", "other.test@localhost", 403),
        ("origin", "http://localhost:6274", 200),
        ("origin", "https://app.test", 200),
        ("origin", "http://app.test", 403),
        ("origin", "https://app.test.other.test", 403),
        ("origin", "http://localhost.other.test", 403),
        ("origin", "null", 403),
    ];
    for (header, value, status) in cases {
        let response = client.header(header, value).post(&client.call_message("list_notes", json!({})));
        assert_eq!(response.status, status, "{header}: {value}");
    }
    assert_eq!(upstream.requests().len(), cases.iter().filter(|(.., status)| *status == 200).count());
}

#[test]
fn hanging_up_cancels_the_upstream_request() {
    let (upstream, _gateway, client) = notes();
    upstream.reply(Reply::hang());
    for (n, client) in [client.clone(), client.over_http2(), client.session("2025-11-25")].iter().enumerate() {
        let call = client.begin(&client.call_message("list_notes", json!({})));
        upstream.wait_for_requests(n + 1);
        call.abort();
        upstream.wait_for_hang_ups(n + 1);
    }
}

#[test]
fn a_cancellation_reaches_only_the_call_of_its_own_session() {
    let (upstream, _gateway, client) = notes();
    let gate = Gate::default();
    upstream.reply(Reply::json("[]").behind(&gate));
    let (mine, theirs) = (client.session("2025-11-25"), client.session("2025-11-25"));
    let request = mine.call_message("list_notes", json!({}));
    let (_cancelled, kept) = (mine.begin(&request), theirs.begin(&request));
    upstream.wait_for_requests(2);

    assert_eq!(mine.post(&cancellation(&request)).status, 202);
    upstream.wait_for_hang_ups(1);
    gate.open();
    assert_eq!(ToolResult::of(finish(kept).json()).text(), "[]");
}

#[test]
fn an_error_whose_id_cannot_be_told_has_none() {
    let (_upstream, _gateway, client) = notes();
    for body in ["{", "[]", r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#] {
        let answer = client.send(Method::POST, body).json();
        assert!(answer["error"].is_object() && answer.get("id").is_none(), "{answer}");
    }
}

#[test]
fn hanging_up_cancels_a_write_only_on_the_revision_that_says_so() {
    let (upstream, gateway, client) = notes();
    let gate = Gate::default();
    upstream.reply(Reply::json("{}").behind(&gate));
    let legacy = client.session("2025-11-25");
    let write = client.call_message("create_note", json!({"body": {"text": "hello"}}));
    let legacy_write = || legacy.call_message("create_note", json!({"body": {"text": "hello"}}));
    let cancelled = legacy_write();
    let calls = [
        legacy.begin(&legacy_write()),
        legacy.over_http2().begin(&legacy_write()),
        legacy.begin(&cancelled),
        client.begin(&write),
    ];
    upstream.wait_for_requests(calls.len());
    for call in calls {
        call.abort();
    }
    upstream.wait_for_hang_ups(1);
    legacy.post(&cancellation(&cancelled));
    upstream.wait_for_hang_ups(2);

    // A stop waits for the writes that have lost their clients.
    gateway.logs_after(&["stopping"], || gateway.signal(Signal::TERM));
    gate.open();
    gateway.wait_for_exit();
    assert_eq!(gateway.log(&["tool call", r#""outcome":"ok""#]).len(), 2);
    assert_eq!(upstream.hang_ups(), 2);
}
