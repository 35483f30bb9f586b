//! Resources, prompts and completion.

use super::mock::Outcome;
use super::*;

fn offering(revision: &'static str, owner: &'static str) -> MockServer {
    let mut app = tool("chart", json!({"team": {}}));
    app["_meta"] = json!({"ui": {"resourceUri": "ui://chart/view"}});
    let server = MockServer::start(revision, &[app]);
    server.state().prompts = vec![json!({"name": "greet", "description": "Greets."})];
    server.state().resources = vec![json!({"uri": "file:///a", "name": "a"})];
    server.state().templates = vec![json!({"uriTemplate": "file:///{name}", "name": "file"})];
    server.handle(move |request| {
        let params = &request["params"];
        Outcome::Result(match request["method"].as_str().unwrap() {
            "resources/read" if params["uri"] == "file:///none" => {
                return Outcome::Error(
                    json!({"code": if revision == MODERN { -32602 } else { -32002 }, "message": "gone"}),
                );
            }
            "resources/read" => json!({"contents": [{"uri": params["uri"], "text": owner}]}),
            "prompts/get" => json!({"messages": [{"role": "assistant", "content": {"type": "text", "text": owner}}]}),
            _ => json!({"completion": {"values": [owner, params["ref"]["name"], params["ref"]["uri"]]}}),
        })
    });
    server
}

fn scene(settings: &str) -> Scene {
    let scene = Scene { site: Site::new(), server: offering(LEGACY, "shop") };
    scene.configure(settings);
    scene
}

fn keys_of(client: &Client, method: &str, list: &str, key: &str) -> Vec<String> {
    let response = client.request(method, json!({}));
    let entries = response["result"][list].as_array().unwrap_or_else(|| panic!("{response}"));
    entries.iter().map(|entry| entry[key].as_str().unwrap().into()).collect()
}

fn read(client: &Client, uri: &str) -> Value {
    client.request("resources/read", json!({"uri": uri}))
}

#[test]
fn two_servers_with_the_same_names_do_not_clash() {
    let scene = scene("");
    let depot = offering(MODERN, "depot");
    scene.site.write("depot.toml", depot.config(""));
    let gateway = scene.site.serve();
    assert_eq!(keys_of(&gateway.client("/mcp/shop"), "resources/list", "resources", "uri"), ["file:///a"]);
    assert_eq!(listed(&gateway.client("/mcp/shop"), "chart")["_meta"]["ui"]["resourceUri"], "ui://chart/view");

    for revision in REVISIONS {
        let client = gateway.client("/mcp").speaking(revision);
        let prompts = keys_of(&client, "prompts/list", "prompts", "name");
        let uris = keys_of(&client, "resources/list", "resources", "uri");
        let templates = keys_of(&client, "resources/templates/list", "resourceTemplates", "uriTemplate");
        for (index, owner) in ["depot", "shop"].into_iter().enumerate() {
            let app = listed(&client, &format!("{owner}_chart"))["_meta"]["ui"]["resourceUri"].clone();
            assert_eq!(app, format!("ui://{owner}/chart/view"));
            for uri in [&uris[index], &templates[index].replace("{name}", "b"), app.as_str().unwrap()] {
                assert_eq!(read(&client, uri)["result"]["contents"], json!([{"uri": uri, "text": owner}]));
            }
            let prompt = client.request("prompts/get", json!({"name": prompts[index]}));
            assert_eq!(
                prompt["result"]["messages"],
                json!([{"role": "assistant", "content": {"type": "text", "text": owner}}])
            );

            let complete = |reference: Value| {
                let params = json!({"ref": reference, "argument": {"name": "name", "value": ""}});
                client.request("completion/complete", params)["result"]["completion"]["values"].clone()
            };
            assert_eq!(complete(json!({"type": "ref/prompt", "name": prompts[index]})), json!([owner, "greet", null]));
            assert_eq!(
                complete(json!({"type": "ref/resource", "uri": templates[index]})),
                json!([owner, null, "file:///{name}"])
            );

            let missing = format!("toolgate://{owner}/file:///none");
            let error = read(&client, &missing)["error"].clone();
            assert_eq!(error["code"], if revision == MODERN { -32602 } else { -32002 });
            assert_eq!(error["data"]["uri"], missing);
        }
    }
}

#[test]
fn they_need_the_read_scope_and_the_role_and_are_never_public() {
    let scene = scene("roles = [\"staff\"]");
    let keys = scene.keys([
        "scopes = [\"shop:read\"]\nroles = [\"staff\"]",
        "scopes = [\"shop:write\"]\nroles = [\"staff\"]",
        "scopes = [\"shop:read\"]",
    ]);
    let gateway = scene.site.serve();
    let [reader, unscoped, outsider] = keys.map(|key| gateway.client("/mcp/shop").bearer(&key));

    for client in [&unscoped, &outsider] {
        assert!(keys_of(client, "resources/list", "resources", "uri").is_empty());
        assert!(keys_of(client, "prompts/list", "prompts", "name").is_empty());
    }
    assert_eq!(unscoped.post(&unscoped.message("resources/read", json!({"uri": "file:///a"}))).status, 403);
    assert_eq!(read(&outsider, "file:///a")["error"]["message"], "Resource not found");
    assert_eq!(read(&gateway.client("/mcp/shop/public"), "file:///a")["error"]["code"], -32601);
    assert!(scene.server.state().handled.is_empty());

    assert_eq!(read(&reader, "file:///a")["result"]["contents"][0]["text"], "shop");
    gateway.wait_for_log(&["tool call", "resources/read", "\"ok\""]);
}

#[test]
fn an_api_with_a_binding_or_with_nothing_exposed_serves_none_unless_told_to() {
    let scene = scene("");
    for (config, is_served) in [
        (scene.server.config("bind.team = \"a\""), false),
        (scene.server.config("tools.chart.bind.team = \"a\""), false),
        (scene.server.config("tools.chart.enabled = true").replace("\"write\"", "\"none\""), false),
        (scene.server.config("mcp.resources = false"), false),
        (scene.server.config("bind.team = \"a\"\nmcp.resources = true"), true),
    ] {
        scene.site.replace("shop.toml", &config);
        let gateway = scene.site.serve();
        let client = gateway.client("/mcp/shop");
        assert_eq!(read(&client, "file:///a").get("result").is_some(), is_served, "{config}");
        assert_eq!(client.request("prompts/get", json!({"name": "greet"})).get("result").is_some(), is_served);
        assert_eq!(keys_of(&client, "resources/list", "resources", "uri").len(), usize::from(is_served));
    }
}

#[test]
fn a_read_counts_against_quotas() {
    let scene = scene("");
    scene.site.write("gateway.toml", "[[quotas]]\nper = \"caller\"\nlimit = 1\nwindow = \"1h\"\n");
    let gateway = scene.site.serve();
    let client = gateway.client("/mcp/shop");
    assert!(read(&client, "file:///a").get("result").is_some());
    assert_eq!(read(&client, "file:///a")["error"]["data"]["code"], "RATE_LIMITED");
}

#[test]
fn an_audit_record_names_the_tool_the_prompt_or_the_resource_without_its_secrets() {
    let scene = scene("");
    scene.server.state().templates.push(json!({"uriTemplate": "invite://{team}/{access_token}{?x}", "name": "i"}));
    let gateway = scene.site.serve();
    let client = gateway.client("/mcp/shop");
    client.request("tools/call", json!({"name": "chart", "arguments": {}}));
    client.request("prompts/get", json!({"name": "greet"}));
    read(&client, "file:///a?token=hunter2");
    read(&client, "db://app:hunter2@host/orders");
    read(&client, "invite://blue/hunter2?x=1");
    client.request("prompts/get", json!({"name": "other"}));
    let expected = json!([
        ["tools/call chart", "The server reported an error."],
        ["prompts/get greet", null],
        ["resources/read file:///a", null],
        ["resources/read db://redacted@host/orders", null],
        ["resources/read invite://{team}/{access_token}", null],
        [null, "The caller has no such prompt or resource."],
    ]);
    assert_eq!(crate::records::stored(&scene.site, &gateway, &["route", "cause"]), expected);
}
