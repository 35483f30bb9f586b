//! Which tools are served, how they are listed, and what is sent for a call.

use super::*;

#[test]
fn any_client_calls_any_server_by_the_servers_own_name() {
    for served in [MODERN, LEGACY, "2025-06-18", "2025-03-26", "2024-11-05"] {
        let scene = Scene::new(served, &[tool("get-sum", json!({"a": {"type": "integer"}}))], "");
        let gateway = scene.site.serve();
        for spoken in REVISIONS {
            for (path, name) in [("/mcp/shop", "get_sum"), ("/mcp/shop", "get-sum"), ("/mcp", "shop_get_sum")] {
                let result = gateway.client(path).speaking(spoken).call(name, json!({"a": "7"}));
                assert_eq!(result.json(), json!({"a": 7}), "{spoken} to {served}");
                let sent = scene.server.last_handled();
                assert_eq!(sent.json()["params"]["name"], "get-sum");
                assert_eq!(sent.header("mcp-name").is_some(), served == MODERN);
            }
        }
    }
}

#[test]
fn a_tool_is_listed_as_its_server_lists_it() {
    let own = json!({
        "name": "draw", "title": "Draw", "description": "Draws.", "icons": [{"src": "https://shop.test/draw.png"}],
        "inputSchema": {
            "type": "object", "properties": {"a-b": {"$ref": "#/$defs/Size"}}, "if": {"required": ["a-b"]},
            "$defs": {"Size": {"type": "integer"}},
        },
        "outputSchema": {"type": "object"}, "annotations": {"openWorldHint": false}, "_meta": {"team": "art"},
    });
    let scene = Scene::new(LEGACY, std::slice::from_ref(&own), "");
    assert_eq!(scene.site.serve().client("/mcp/shop").list(), [own]);
}

#[test]
fn a_hint_lowers_the_risk_only_in_a_reviewed_listing() {
    let hinted = |name, hint: &str| {
        let mut tool = tool(name, json!({}));
        tool["annotations"] = json!({hint: true});
        tool
    };
    let tools =
        [hinted("look", "readOnlyHint"), hinted("tidy", "destructiveHint"), hinted("delete_all", "readOnlyHint")];
    let scene = Scene::new(MODERN, &tools, "");
    let gateway = scene.site.serve();
    let client = gateway.client("/mcp/shop");
    assert_eq!(client.names(), ["look"]);
    assert_eq!(listed(&client, "look")["annotations"]["readOnlyHint"], false);
    assert!(gateway.client("/mcp/shop/readonly").names().is_empty());

    scene.review("tools.tidy.enabled = true");
    gateway.client("/mcp/shop/readonly").wait_for_tools(&["look"]);
    assert_eq!(client.names(), ["look", "tidy"]);
    assert_contains(client.call("tidy", json!({})).failure("CONFIRMATION_REQUIRED"), &["tools/call", "tidy"]);
    assert_eq!(client.call("tidy", json!({"confirm": true})).json(), json!({}));
    assert_eq!(scene.server.state().handled.len(), 1);
}

#[test]
fn an_excluded_tool_cannot_be_reached_by_another_spelling() {
    let scene = Scene::new(
        MODERN,
        &[tool("get-plan", json!({})), tool("add", json!({}))],
        "exclude = [\"get_plan\"]\nrefresh = \"50ms\"",
    );
    let gateway = scene.site.serve();
    let client = gateway.client("/mcp/shop");
    assert_contains(client.request("tools/call", json!({"name": "get-plan"})), &["Unknown tool"]);

    scene.server.state().tools.extend([tool("getPlan", json!({})), tool("note", json!({}))]);
    client.wait_for_tools(&["add", "note"]);
}

#[test]
fn only_arguments_that_were_checked_are_sent() {
    let closed =
        tool("closed", json!({"limit": {"type": "integer", "maximum": 5}, "note": {"type": ["string", "null"]}}));
    let mut open = tool("open", json!({"limit": {"type": "integer", "maximum": 5}}));
    open["inputSchema"]["additionalProperties"] = json!({"type": "integer"});
    let free = json!({"name": "free", "inputSchema": {"type": "object"}});
    let scene = Scene::new(LEGACY, &[closed, open, free], "");
    let gateway = scene.site.serve();
    let client = gateway.client("/mcp/shop");

    for (name, arguments) in [
        ("closed", json!({"limit": 6})),
        ("closed", json!({"other": 1})),
        ("open", json!({"limit": 1, "LIMIT": 6})),
        ("open", json!({"other": "text"})),
    ] {
        client.call(name, arguments).failure("INVALID_ARGUMENTS");
    }
    assert!(scene.server.state().handled.is_empty());

    assert_eq!(
        client.call("closed", json!({"limit": null, "note": null, "toolCallId": 1})).json(),
        json!({"note": null})
    );
    assert_eq!(client.call("open", json!({"other": 2})).json(), json!({"other": 2}));
    assert_eq!(client.call("free", json!({"any": [1]})).json(), json!({"any": [1]}));
    client.request("tools/call", json!({"name": "free", "_meta": {"tenant": "other"}, "Arguments": {"x": 1}}));
    assert_eq!(scene.server.last_handled().json()["params"], json!({"name": "free", "arguments": {}}));
}

#[test]
fn a_bound_argument_is_hidden_and_cannot_be_overridden() {
    let mut search = tool("search", json!({"owner": {"type": "string"}, "filter": {"type": "object"}}));
    search["inputSchema"]["required"] = json!(["owner"]);
    search["inputSchema"]["additionalProperties"] = true.into();
    let scene = Scene::new(MODERN, &[search, tool("search_all", json!({}))], "bind.owner = \"acme\"");
    let gateway = scene.site.serve();
    let client = gateway.client("/mcp/shop");

    assert_eq!(client.names(), ["search"]);
    assert!(!listed(&client, "search").to_string().contains("owner"));
    assert_eq!(client.call("search", json!({})).json(), json!({"owner": "acme"}));
    for arguments in [json!({"owner": "evil"}), json!({"Owner": "evil"}), json!({"filter": {"owner": "evil"}})] {
        client.call("search", arguments).failure("INVALID_ARGUMENTS");
    }
    assert_eq!(scene.server.state().handled.len(), 1);
}

#[test]
fn without_a_spec_an_unmatched_name_is_a_warning_and_a_tool_that_lacks_its_binding_is_not_served() {
    let settings = "tools.gone.enabled = true\ntools.search.bind.owner = \"acme\"";
    let scene = Scene::new(MODERN, &[tool("search", json!({"org": {}})), tool("add", json!({}))], settings);
    let gateway = scene.site.serve();
    assert_eq!(gateway.client("/mcp/shop").names(), ["add"]);
    gateway.wait_for_log(&["TOL-001", "WARN"]);
}

#[test]
fn a_marked_argument_is_repeated_in_a_header_on_both_sides() {
    let marked = |name| json!({"type": "string", "x-mcp-header": name});
    let tools = [
        tool("query", json!({"region": marked("Region"), "tenant": marked("Tenant")})),
        tool("broken", json!({"tenant": marked("two words")})),
    ];
    let scene = Scene::new(MODERN, &tools, "bind.tenant = \"acme\"");
    let gateway = scene.site.serve();
    let client = gateway.client("/mcp/shop");
    assert_eq!(client.names(), ["query"]);

    client.speaking(LEGACY).call("query", json!({"region": "é\r\nX: 1"})).json();
    let sent = scene.server.last_handled();
    assert_eq!(sent.header("mcp-param-region"), Some("=?base64?w6kNClg6IDE=?="));
    assert_eq!(sent.header("mcp-param-tenant"), Some("acme"));

    let call = client.call_message("query", json!({"region": "eu"}));
    assert_eq!(client.post(&call).error(), (400, -32020));
    assert_eq!(client.header("mcp-param-region", "us").post(&call).error(), (400, -32020));
    assert_eq!(client.header("mcp-param-region", "eu").post(&call).status, 200);
}

#[test]
fn a_key_that_would_have_no_effect_is_refused() {
    let site = Site::new();
    for (config, message) in [
        ("mcp = {}", "either `url` or `command`"),
        ("mcp = { url = \"http://127.0.0.1:1\", command = [\"x\"] }", "either `url` or `command`"),
        ("mcp.url = \"files.test/mcp\"", "`mcp.url`: it is not a whole http or https URL"),
        ("mcp = { url = \"http://127.0.0.1:1\", env = { A = \"b\" } }", "only a `command` has variables"),
        ("mcp.command = [\"x\"]\nheaders.X-Team = \"a\"", "`mcp.env`"),
        ("mcp.command = [\"x\"]\nbase_url = \"http://127.0.0.1:1\"", "`mcp.url`"),
        ("mcp.command = \"npx -y server\"", "a list"),
    ] {
        site.write("shop.toml", config);
        assert_contains(site.run(&["validate", "--config", "shop.toml"]).exited(1).stderr, &[message]);
    }
}
