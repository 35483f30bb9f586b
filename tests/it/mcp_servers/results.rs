//! What becomes of a server's results and errors.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::mock::Outcome;
use super::*;

fn scene(settings: &str) -> Scene {
    Scene::new(LEGACY, &[tool("show", json!({}))], settings)
}

#[test]
fn each_kind_of_block_arrives_as_it_was_sent() {
    let result = json!({
        "content": [
            {"type": "text", "text": "{\n  \"a\": 1.10\n}"},
            {"type": "text", "text": "b", "annotations": {"audience": ["user"]}},
            {"type": "image", "mimeType": "image/svg+xml", "data": "PHN2Zy8+", "_meta": {"n": 1}},
            {"type": "audio", "mimeType": "audio/wav", "data": "UklGRg=="},
            {"type": "resource", "resource": {"uri": "file:///a", "mimeType": "text/plain", "text": "c"}},
            {"type": "resource", "resource": {"uri": "file:///b", "blob": "AAE="}},
            {"type": "resource_link", "uri": "file:///c", "name": "c", "size": 3},
            {"type": "text", "text": "last"},
        ],
        "structuredContent": {"a": 1}, "isError": true, "_meta": {"view": 2},
    });
    let scene = scene("");
    scene.server.give(result.clone());
    let gateway = scene.site.serve();
    assert_eq!(gateway.client("/mcp/shop").speaking(LEGACY).call("show", json!({})).0, result);
    gateway.wait_for_log(&["tool call", "upstream_error"]);

    let oldest = gateway.client("/mcp/shop").speaking("2025-03-26").call("show", json!({}));
    assert_eq!(oldest.0["content"][6], json!({"type": "text", "text": "file:///c"}));
    let shared = gateway.client("/mcp").call("shop_show", json!({}));
    assert_eq!(shared.0["content"][4]["resource"]["uri"], "toolgate://shop/file:///a");
    assert_eq!(shared.0["content"][6]["uri"], "toolgate://shop/file:///c");
}

#[test]
fn a_hidden_field_is_in_no_part_of_a_result_or_an_error() {
    let mut show = tool("show", json!({}));
    show["outputSchema"] = json!({"type": "object", "required": ["email"]});
    let scene = Scene::new(MODERN, &[show], "results.remove = [\"email\"]");
    scene.site.secret("ann@shop.test");
    let gateway = scene.site.serve();
    let client = gateway.client("/mcp/shop");
    assert_eq!(listed(&client, "show").get("outputSchema"), None);

    let record = json!({"id": 7, "email": "ann@shop.test"});
    let blob = STANDARD.encode(record.to_string());
    let result = json!({
        "content": [
            {"type": "text", "text": format!("{record:#}"), "_meta": record, "extra": record},
            {"type": "text", "text": "Her email: ann@shop.test"},
            {"type": "resource", "resource": {"uri": "a:b", "blob": blob, "_meta": record}},
        ],
        "structuredContent": {"result": [record], "text": "Her email: ann@shop.test"}, "_meta": {"row": record}, "extra": record,
    });
    scene.server.give(result.clone());
    let shown = client.call("show", json!({}));
    assert_eq!(shown.json(), json!({"id": 7}));
    assert!(!shown.0.to_string().contains(&blob));

    scene.server.give(json!({"content": [], "structuredContent": result["structuredContent"]["result"][0]}));
    assert_eq!(client.call("show", json!({})).0["structuredContent"], json!({"id": 7}));

    scene.server.handle(move |_| Outcome::Error(json!({"code": -32603, "message": "no", "data": record})));
    assert_eq!(client.call("show", json!({})).failure("UPSTREAM_ERROR")["body"]["data"], json!({"id": 7}));
}

#[test]
fn a_hidden_field_is_in_no_other_view_of_the_same_data() {
    let record = json!({"id": 7, "email": "ann@shop.test"});
    let link = "shop://people?email=ann@shop.test";
    let scene = scene("results.remove = [\"result.email\", \"**.phone\"]");
    scene.site.secret("ann@shop.test");
    scene.server.state().resources = vec![
        json!({"uri": "shop://a", "name": "a", "_meta": {"phone": "555"}}),
        json!({"uri": "shop://b?phone=555", "name": "b"}),
    ];
    let gateway = scene.site.serve();
    let client = gateway.client("/mcp/shop");
    let call = |result: Value| {
        scene.server.give(result);
        client.call("show", json!({})).0
    };

    let item = json!({"type": "text", "text": record.to_string()});
    let by_item = call(json!({"content": [item, item], "structuredContent": {"result": [record, record]}}));
    assert_eq!(by_item["content"][1]["text"], r#"{"id":7}"#);
    assert_eq!(by_item["structuredContent"], json!({"result": [{"id": 7}, {"id": 7}]}));

    let file = json!({"type": "resource", "resource": {"uri": "a:b", "blob": STANDARD.encode(r#"{"phone":"555"}"#)}});
    assert_eq!(
        call(json!({"content": [file], "structuredContent": {"content": [file]}})).get("structuredContent"),
        None
    );

    let around = call(json!({"content": [
        {"type": "resource", "resource": {"uri": link.replace("email", "phone"), "text": "a"}},
        {"type": "resource_link", "uri": "a:b", "name": "b", "description": r#"{"phone":"555"}"#},
    ]}));
    assert_eq!(around["content"][0]["resource"]["uri"], "shop://people?phone=[removed]");
    assert_eq!(around["content"][1]["description"], "{}");

    let listing = client.request("resources/list", json!({})).to_string();
    assert!(listing.contains("shop://a") && !listing.contains("555"), "{listing}");
}

#[test]
fn a_list_with_a_block_for_each_item_is_trimmed_and_read_to_its_end() {
    let scene = scene("results.max_chars = 200\ntools.show.risk = \"read\"");
    let block = |id| json!({"type": "text", "text": format!("{:#}", json!({"id": id, "kind": "row"}))});
    scene.server.give(json!({"content": (0..60).map(block).collect::<Vec<_>>()}));
    let gateway = scene.site.serve();
    let client = gateway.client("/mcp/shop");

    let mut seen = Vec::new();
    while seen.len() < 60 {
        let piece = client.call("show", json!({"fields": ["id"], "_skip": seen.len()}));
        seen.extend(piece.json().as_array().unwrap().clone());
        assert_eq!(piece.0.to_string().contains("_skip"), seen.len() < 60);
    }
    assert_eq!(seen, (0..60).map(|id| json!({"id": id})).collect::<Vec<_>>());
}

#[test]
fn the_credential_is_redacted_wherever_the_server_repeats_it() {
    const TOKEN: &str = "tok_8f3a9c1d2e7b4a60";
    let scene = scene("auth = { type = \"bearer\", token = { env = \"TOKEN\" } }");
    scene.site.secret_env("TOKEN", TOKEN);
    scene.server.state().instructions = format!("You are {TOKEN}.");
    scene.server.state().tools[0]["description"] = format!("Uses {TOKEN}.").into();
    let gateway = scene.site.serve();
    let client = gateway.client("/mcp/shop");
    assert_contains(client.request("server/discover", json!({})), &["You are [redacted]"]);
    assert_eq!(listed(&client, "show")["description"], "Uses [redacted].");

    scene
        .server
        .give(json!({"content": [{"type": "resource", "resource": {"uri": "a:b", "blob": STANDARD.encode(TOKEN)}}]}));
    assert_eq!(client.call("show", json!({})).0["content"][0]["resource"]["blob"], STANDARD.encode("[redacted]"));
    assert_eq!(scene.server.last_handled().header("authorization"), Some(&*format!("Bearer {TOKEN}")));

    scene.server.handle(|request| {
        let response = json!({"jsonrpc": "2.0", "id": request["id"], "result": text(TOKEN)}).to_string();
        Outcome::Http(Reply::bytes(
            "text/event-stream",
            format!("data: {}\n\n", response.replace("tok_", "\\u0074ok_")),
        ))
    });
    assert_eq!(client.call("show", json!({})).text(), "[redacted]");

    scene.server.handle(|_| Outcome::Http(Reply::bytes("text/plain", format!("bad {TOKEN}")).with_status(403)));
    assert_eq!(client.call("show", json!({})).failure("UPSTREAM_ERROR")["body"], "bad [redacted]");
}

#[test]
fn a_long_result_is_cut_and_a_read_can_go_on() {
    let scene = scene("results.max_chars = 200\ntools.show.risk = \"read\"");
    let rows = json!({"rows": (0..200).map(|id| json!({"id": id, "kind": "row"})).collect::<Vec<_>>()});
    let mut result = text(&rows);
    result["structuredContent"] = rows;
    scene.server.give(result);
    let gateway = scene.site.serve();

    let cut = gateway.client("/mcp/shop").call("show", json!({"fields": ["rows.id"]}));
    assert!(cut.text().len() <= 200);
    assert_eq!(cut.json()["rows"][0], json!({"id": 0}));
    assert_contains(cut.notes(), &["_skip"]);
    assert_eq!(cut.0.get("structuredContent"), None);
}

#[test]
fn a_reply_that_is_no_result_is_a_failure_and_never_a_success() {
    let scene = scene("");
    let gateway = scene.site.serve();
    let client = gateway.client("/mcp/shop");
    for result in
        [json!(7), json!({}), json!({"content": "text"}), json!({"content": [{"type": "image", "data": "?"}]})]
    {
        scene.server.give(result);
        client.call("show", json!({})).failure("UPSTREAM_ERROR");
    }
    let to_another = Reply::json(json!({"jsonrpc": "2.0", "id": 999, "result": text("not yours")}));
    for reply in [Reply::bytes("text/html", "<html>"), Reply::status(202), to_another] {
        scene.server.handle(move |_| Outcome::Http(reply.clone()));
        assert_contains(client.call("show", json!({})).failure("UPSTREAM_UNREACHABLE"), &["outcome is unknown"]);
    }
}
