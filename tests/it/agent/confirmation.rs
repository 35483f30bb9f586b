//! Nothing destructive is sent without a yes.

use super::*;

const PERSON: &str = r#"tools.delete_order.confirm = "person""#;
const REQUIRED: &str = "CONFIRMATION_REQUIRED";

/// A call from a client that declares this `elicitation`.
fn call_with(client: &Client, elicitation: &Value, mut params: Value) -> ToolResult {
    params["_meta"] = json!({"io.modelcontextprotocol/clientCapabilities": {"elicitation": elicitation}});
    ToolResult::of(client.request("tools/call", params))
}

/// The state that comes with the question.
fn ask(client: &Client, id: &str) -> String {
    let asked = call_with(client, &json!({}), json!({"name": "delete_order", "arguments": {"id": id}})).0;
    assert_eq!(asked["resultType"], "input_required", "{asked}");
    let question = &asked["inputRequests"]["approval"];
    assert_eq!(question["method"], "elicitation/create");
    assert_contains(&question["params"]["message"], &[&format!("DELETE /orders/{id}")]);
    asked["requestState"].as_str().unwrap().into()
}

fn answer(client: &Client, id: &str, action: &str, state: &str) -> ToolResult {
    let responses = json!({"approval": {"action": action}});
    let params =
        json!({"name": "delete_order", "arguments": {"id": id}, "inputResponses": responses, "requestState": state});
    call_with(client, &json!({"form": {}}), params)
}

#[test]
fn a_destructive_call_needs_confirm_directly_and_through_execute() {
    let upstream = Upstream::start();
    let gateway = shop(&upstream, "").serve();
    let client = gateway.client("/mcp/shop");
    let calls = [
        ("delete_order", json!({"id": "7"})),
        ("execute", json!({"operation": "delete_order", "arguments": {"id": "7"}})),
    ];
    for (sent, (tool, mut arguments)) in calls.into_iter().enumerate() {
        assert_contains(client.call(tool, arguments.clone()).failure(REQUIRED), &["DELETE /orders/7", "confirm: true"]);
        arguments["confirm"] = false.into();
        client.call(tool, arguments.clone()).failure(REQUIRED);
        assert_eq!(upstream.requests().len(), sent);

        arguments["confirm"] = true.into();
        assert_eq!(client.call(tool, arguments).json(), json!({"method": "DELETE", "path": "/orders/7"}));
        assert_eq!(upstream.last_request().target, "/orders/7");
    }
}

#[test]
fn a_confirmation_is_used_once_in_any_spelling_and_another_for_the_same_call_is_its_own() {
    let upstream = Upstream::start();
    let gateway = shop(&upstream, PERSON).serve();
    let client = gateway.client("/mcp/shop");
    let state = ask(&client, "7");
    let other_state = ask(&client, "7");
    answer(&client, "7", "accept", &state).json();
    assert_contains(answer(&client, "7", "accept", &state).failure(REQUIRED), &["has been used"]);
    let respelled = [
        format!("0{state}"),
        format!("+{state}"),
        format!("{state}."),
        format!("{state} "),
        state.replacen('.', ".0", 2),
        state.to_uppercase(),
    ];
    for state in respelled {
        answer(&client, "7", "accept", &state).failure(REQUIRED);
    }
    upstream.only_request();
    answer(&client, "7", "accept", &other_state).json();
}

#[test]
fn of_concurrent_calls_with_one_confirmation_one_is_sent() {
    let upstream = Upstream::start();
    let gateway = shop(&upstream, PERSON).serve();
    let client = gateway.client("/mcp/shop");
    let state = ask(&client, "7");
    std::thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| answer(&client, "7", "accept", &state));
        }
    });
    upstream.only_request();
}

#[test]
fn without_a_shared_store_only_the_process_that_asked_accepts_a_confirmation() {
    let upstream = Upstream::start();
    let [site, replica] = [shop(&upstream, PERSON), shop(&upstream, PERSON)];
    for site in [&site, &replica] {
        site.secret_env("SIGNING", "the-same-on-every-replica").write("gateway.toml", "signing_key.env = 'SIGNING'");
    }
    let gateway = site.serve();
    let state = ask(&gateway.client("/mcp/shop"), "7");
    answer(&gateway.client("/mcp/shop"), "7", "accept", &state).json();
    gateway.stop();
    for other in [site.serve(), replica.serve()] {
        let client = other.client("/mcp/shop");
        // This opens a confirmation with the same number.
        ask(&client, "7");
        assert_contains(answer(&client, "7", "accept", &state).failure(REQUIRED), &["restart", "replica"]);
    }
    upstream.only_request();
}

#[test]
fn a_call_that_a_quota_refuses_keeps_its_confirmation_and_a_replay_spends_no_quota() {
    let upstream = Upstream::start();
    let site = shop(&upstream, PERSON);
    let quota = |limit: u32| format!("quotas = [{{ per = 'caller', limit = {limit}, window = '1h' }}]");
    let gateway = site.write("gateway.toml", quota(1)).serve();
    let client = gateway.client("/mcp/shop");
    let first = ask(&client, "7");
    let second = ask(&client, "8");
    answer(&client, "7", "accept", &first).json();
    answer(&client, "7", "accept", &first).failure(REQUIRED);
    answer(&client, "8", "accept", &second).failure("RATE_LIMITED");
    site.replace("gateway.toml", quota(2));
    wait_until("the quota to be raised", || !answer(&client, "8", "accept", &second).is_error());
    assert_eq!(upstream.requests().len(), 2);
}

#[test]
fn a_confirmation_is_for_one_caller_and_one_request_and_cannot_be_altered() {
    let upstream = Upstream::start();
    let site = shop(&upstream, PERSON);
    admit(&site, &[("first", &["shop:write"]), ("second", &["shop:write"])]);
    let gateway = site.serve();
    let client = gateway.client("/mcp/shop").bearer("ak_first");
    let state = ask(&client, "7");
    let (expires, signature) = state.split_once('.').unwrap();

    answer(&client.bearer("ak_second"), "7", "accept", &state).failure(REQUIRED);
    answer(&client, "8", "accept", &state).failure(REQUIRED);
    for altered in [format!("9{expires}.{signature}"), format!("{expires}.{}", "0".repeat(64)), String::new()] {
        answer(&client, "7", "accept", &altered).failure(REQUIRED);
    }
    for (action, words) in [("decline", "declined"), ("cancel", "without an answer"), ("other", "without an answer")] {
        assert_contains(answer(&client, "7", action, &state).failure(REQUIRED), &[words]);
    }
    assert!(upstream.requests().is_empty());
    answer(&client, "7", "accept", &state).json();
}

#[test]
fn where_a_person_must_confirm_nothing_else_will_do() {
    let upstream = Upstream::start();
    let gateway = shop(&upstream, PERSON).serve();
    let (client, arguments) = (gateway.client("/mcp/shop"), json!({"id": "7", "confirm": true}));
    let params = json!({"name": "delete_order", "arguments": arguments});

    for revision in REVISIONS {
        assert_contains(
            client.session(revision).call("delete_order", arguments.clone()).failure(REQUIRED),
            &["person"],
        );
    }
    client
        .call("execute", json!({"operation": "delete_order", "arguments": arguments, "confirm": true}))
        .failure(REQUIRED);
    call_with(&client, &json!({"url": {}}), params.clone()).failure(REQUIRED);
    assert_eq!(call_with(&client, &json!({}), params).0["resultType"], "input_required");
    assert!(upstream.requests().is_empty());
}
