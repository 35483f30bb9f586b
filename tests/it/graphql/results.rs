use super::*;

fn error(message: &str) -> Value {
    json!([{"message": message, "path": ["order", "total"], "extensions": {"code": "FORBIDDEN"}}])
}

#[test]
fn data_with_errors_is_a_partial_result_that_shows_both() {
    let response = json!({"data": {"order": {"id": "1", "total": null}}, "errors": error("Not yours")});
    let result = Shop::open("").answered(&response, "query_order", json!({"id": 1}));
    assert_eq!(result.json(), json!({"id": "1", "total": null}));
    assert_contains(result.notes(), &["partial", "Not yours", "FORBIDDEN", "order.total"]);
}

#[test]
fn errors_alone_are_a_failure_with_the_servers_message_and_code() {
    let shop = Shop::open("");
    for (status, data) in [(200, json!({"order": null})), (200, Value::Null), (400, Value::Null)] {
        shop.upstream.reply(Reply::json(json!({"data": data, "errors": error("Not yours")})).with_status(status));
        let failure = shop.client.call("query_order", json!({"id": 1})).failure("UPSTREAM_ERROR");
        assert_contains(&failure["message"], &["Not yours", "FORBIDDEN"]);
    }
    shop.upstream.reply(Reply::bytes("text/html", "<p>Sign in</p>"));
    assert_contains(shop.client.call("query_order", json!({"id": 1})).failure("UPSTREAM_ERROR"), &["no GraphQL data"]);
}

#[test]
fn null_without_errors_is_a_result() {
    let response = json!({"data": {"order": null}});
    assert_eq!(
        Shop::open("").answered(&response, "query_order", json!({"id": 1, "fields": ["id"]})).json(),
        Value::Null
    );
}

#[test]
fn a_query_is_retried_and_a_mutation_is_not() {
    let shop = Shop::open("");
    shop.upstream.reply(Reply::status(503));
    shop.client.call("mutation_comment", json!({"tenant": "a", "body": "Hi"})).failure("UPSTREAM_ERROR");
    assert_eq!(shop.upstream.requests().len(), 1);
    shop.client.call("query_settings", json!({})).failure("UPSTREAM_ERROR");
    assert!(shop.upstream.requests().len() > 2);
}

#[test]
fn a_connection_gives_the_arguments_of_the_next_call() {
    let shop = Shop::open("");
    let page = |has_next: bool, arguments: Value| {
        let info = json!({"hasNextPage": has_next, "endCursor": "z", "hasPreviousPage": true, "startCursor": "a"});
        shop.answered(
            &json!({"data": {"allOrders": {"nodes": [{"id": "1"}], "pageInfo": info}}}),
            "query_all_orders",
            arguments,
        )
    };
    let forward = page(true, json!({"first": 1, "fields": ["nodes.id"]}));
    assert_eq!(forward.json(), json!({"nodes": [{"id": "1"}]}));
    assert_contains(forward.notes(), &[r#"{"first":1,"fields":["nodes.id"],"after":"z"}"#]);
    assert_contains(page(true, json!({"first": 1, "offset": 4})).notes(), &[r#"{"first":1,"after":"z"}"#]);
    assert_contains(page(false, json!({"last": 1})).notes(), &[r#"{"last":1,"before":"a"}"#]);
    assert_eq!(page(false, json!({"first": 1})).0["content"].as_array().unwrap().len(), 1);
}

#[test]
fn an_error_that_is_not_in_a_list_is_shown_too() {
    let shop = Shop::open("");
    for errors in [json!({"message": "Not yours"}), json!("Not yours")] {
        let response = json!({"data": {"order": {"id": "1"}}, "errors": errors});
        assert_contains(shop.answered(&response, "query_order", json!({"id": 1})).notes(), &["partial", "Not yours"]);
    }
}

#[test]
fn a_failed_mutation_is_to_be_called_again_only_if_its_execution_never_began() {
    let shop = Shop::open("");
    let input = json!({"input": {"order": {"tenant": "a", "total": 1}}});
    let errors = |path: Value| json!([{"message": "No", "path": path}]);
    let cases = [
        (Reply::json(json!({"data": null, "errors": errors(json!(["placeOrder", "order", "id"]))})), "mutation ran"),
        (Reply::json(json!({"data": {"placeOrder": null}, "errors": errors(json!(["placeOrder"]))})), "may have run"),
        (Reply::json(json!({"data": null, "errors": errors(Value::Null)})).with_status(400), "may have run"),
        (Reply::json(json!({"errors": errors(json!(["placeOrder"]))})), "may have run"),
        (Reply::json(json!({"errors": errors(Value::Null)})).with_status(500), "may have run"),
        (Reply::json(json!({"errors": [{"message": "Something went wrong."}]})), "may have run"),
        (Reply::json(json!({"errors": [{"message": "No", "extensions": {"code": "INTERNAL"}}]})), "may have run"),
        (Reply::json(r#"{"data": {"placeOr"#), "may have run"),
        (Reply::status(303).header("location", "/graphql/done"), "may have run"),
        (Reply::json(json!({"errors": errors(Value::Null)})), "call again"),
        (Reply::json(json!({"errors": errors(json!([]))})).with_status(400), "call again"),
    ];
    for (reply, advice) in cases {
        shop.upstream.reply(reply);
        let failure = shop.client.call("mutation_place_order", input.clone()).failure("UPSTREAM_ERROR");
        assert_contains(&failure["next_steps"], &[advice]);
        assert_eq!(failure["next_steps"].as_array().unwrap().len(), 1, "{failure}");
    }
}

#[test]
fn a_mutation_whose_reply_is_lost_is_no_success_by_its_status() {
    let shop = Shop::open("");
    shop.upstream.reply(Reply::json("not gzip").header("content-encoding", "gzip"));
    let result = shop.client.call("mutation_comment", json!({"tenant": "a", "body": "Hi"}));
    assert_contains(result.failure("UPSTREAM_UNREACHABLE"), &["outcome is unknown"]);
}

#[test]
fn the_audit_record_names_the_field_and_quotes_no_error() {
    let upstream = Upstream::replying(Reply::json(json!({"data": null, "errors": error("Not yours")})));
    let site = site(&upstream, "audit_fields = ['id']");
    let gateway = site.serve();
    gateway.client("/mcp/shop").call("query_order", json!({"id": "7"})).failure("UPSTREAM_ERROR");
    let expected = json!([["query order", {"id": "7"}, "The API answered 200 OK, and reported errors."]]);
    assert_eq!(crate::records::stored(&site, &gateway, &["route", "arguments", "cause"]), expected);
}

#[test]
fn masks_cover_data_and_errors_before_a_message_is_shortened() {
    let message = format!("{}ann@example.com", "=".repeat(988));
    let response = json!({"data": {"order": {"id": "ann@example.com"}}, "errors": error(&message)});
    let result = Shop::open("results.mask = ['email']").answered(&response, "query_order", json!({"id": 1}));
    assert_eq!(result.json(), json!({"id": "[masked]"}));
    assert_contains(result.notes(), &["=[masked]"]);
}
