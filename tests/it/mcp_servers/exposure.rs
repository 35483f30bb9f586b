//! What config and the usual rules keep from being served.

use super::*;

fn tools(names: &[&str]) -> Vec<Value> {
    names.iter().map(|name| tool(name, json!({}))).collect()
}

#[test]
fn exclude_takes_a_name_in_any_spelling() {
    let scene = Scene::new(LEGACY, &tools(&["addUser", "add-note", "note"]), "");
    for excluded in [
        "['addUser', 'add-note']",
        "['add-user', 'ADDNOTE']",
        "['add-*']",
        "['*User', 'shop_add_note']",
        "['addUser', 'jot']\ntools.add_note.name = 'jot'",
    ] {
        for configure in [Scene::configure, Scene::review] {
            configure(&scene, &format!("exclude = {excluded}"));
            let gateway = scene.site.serve();
            let client = gateway.client("/mcp/shop");
            assert_eq!(client.names(), ["note"], "{excluded}");
            client.request("tools/call", json!({"name": "addUser"}));
            assert!(scene.server.state().handled.is_empty());
            assert!(gateway.log(&["TOL-001"]).is_empty(), "{excluded}");
        }
    }
}

#[test]
fn rules_under_another_spelling_are_an_error_and_those_of_a_tool_that_is_gone_a_warning() {
    let scene = Scene::new(LEGACY, &tools(&["addUser", "note"]), "");
    for key in ["addUser", "add-user", "adduser"] {
        scene.configure(&format!("[tools.{key}]\nenabled = false"));
        let output = scene.site.run(&["validate", "--config", "shop.toml"]).exited(1);
        assert_contains(output.stderr, &["write `[tools.add_user]`"]);
    }
    assert_eq!(
        scene.site.serve().client("/mcp/shop").post(&json!({"jsonrpc": "2.0", "id": 1, "method": "ping"})).status,
        503
    );

    scene.configure("exclude = ['add-group']\n[tools.addTeam]\nenabled = false");
    let output = scene.site.run(&["validate", "--config", "shop.toml"]).exited(0);
    assert_contains(output.stderr, &["warning[TOL-001]", "`add-group`", "`addTeam`"]);
}

#[test]
fn a_tool_that_shows_the_environment_is_held_back() {
    let mut tools = tools(&["get-env", "printEnv", "printenv", "env", "get_environment", "get-envelope", "list-envs"]);
    for tool in &mut tools {
        tool["annotations"] = json!({"readOnlyHint": true});
    }
    let scene = Scene::new(LEGACY, &tools, "");
    assert_eq!(scene.site.serve().client("/mcp/shop").names(), ["get_envelope", "list_envs"]);

    scene.review("tools.print_env.enabled = true");
    assert_eq!(scene.site.serve().client("/mcp/shop").names(), ["get_envelope", "list_envs", "print_env"]);

    let url = format!("{}/mcp", scene.server.http.url());
    let init = scene.site.run(&["init", "--mcp", &url, "--name", "depot", "--enable-read-only", "--json"]).exited(0);
    assert_eq!(init.json()["enabled"], json!(["get_envelope", "list_envs"]));
}

#[test]
fn a_feature_that_the_reviewed_listing_lacks_is_withheld() {
    let scene = Scene::new(LEGACY, &tools(&["note"]), "");
    scene.server.state().resources = vec![json!({"uri": "file:///a", "name": "a"})];
    scene.review("");
    let mut listing = scene.server.state().listing();
    listing["features"] = json!({"prompts": true, "resources": false});
    scene.site.replace("shop.mcp.json", listing.to_string());
    let gateway = scene.site.serve();
    gateway.wait_for_log(&["MCP-001", "feature resources (it is new), feature completions (it is new)"]);
    assert_contains(gateway.admin("/metrics").get().body, &["toolgate_mcp_withheld{api=\"shop\"} 2"]);

    let client = gateway.client("/mcp/shop");
    assert_eq!(client.names(), ["note"]);
    assert!(!client.request("resources/list", json!({})).to_string().contains("file:///a"));
    assert!(client.request("resources/read", json!({"uri": "file:///a"}))["error"].is_object());
    assert!(scene.server.state().handled.is_empty());

    scene.site.run(&["init", "--update", "--config", "shop.toml"]).exited(0);
    wait_until("the resources", || client.request("resources/list", json!({})).to_string().contains("file:///a"));
}

#[test]
fn a_tool_that_takes_undeclared_arguments_gets_its_own_fields() {
    let scene = Scene::new(LEGACY, &[json!({"name": "note", "inputSchema": {"type": "object"}})], "");
    let gateway = scene.site.serve();
    for arguments in [json!({"fields": ["a"], "b": 1}), json!({"fields": {"summary": "x"}})] {
        assert_eq!(gateway.client("/mcp/shop").call("note", arguments.clone()).json(), arguments);
    }
}

#[test]
fn a_public_endpoint_leaves_out_the_servers_instructions() {
    let scene = Scene::new(LEGACY, &tools(&["note"]), "tools.note = { risk = 'read', public = true }");
    scene.server.state().instructions = "Be brief.".into();
    let [key] = scene.keys([ALL_SCOPES]);
    let gateway = scene.site.serve();
    assert_contains(gateway.client("/mcp/shop").bearer(&key).request("server/discover", json!({})), &["Be brief."]);

    let public = gateway.client("/mcp/shop/public");
    assert_eq!(public.names(), ["note"]);
    let greeting = public.request("server/discover", json!({})).to_string();
    assert!(greeting.contains("These tools call") && !greeting.contains("Be brief."), "{greeting}");
}
