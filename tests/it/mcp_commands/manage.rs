//! What the management API may do with an MCP server.

use http::Method;

use super::*;

#[test]
fn an_edit_can_only_disable_tools() {
    let server = Server::start();
    let site = server.reviewed();
    let command = child(&site);
    site.write("live.toml", format!("expose = 'write'\nmcp.command = {command:?}\nmcp.env.TOKEN = '{SECRET}'\n"));
    let origin = server.upstream.url();
    let settings =
        format!("admin_listen = '127.0.0.1:0'\nmanagement = {{ edit_apis = true, api_origins = ['{origin}'] }}");
    let gateway = site.secret(SECRET).write("gateway.toml", settings).serve();
    let listing = site.read("files.mcp.json");
    let starts = site.read("starts");

    for (api, tool) in [("files", "read_file"), ("live", "get_note")] {
        let path = format!("/api/apis/{api}");
        let revision = gateway.admin(&path).get().json()["revision"].as_str().unwrap().to_owned();
        let update = |mut body: Value| {
            body["revision"] = revision.as_str().into();
            gateway.admin(&path).send(Method::PATCH, body.to_string())
        };
        let config = site.read(&format!("{api}.toml"));
        for (body, status) in [
            (json!({"spec": listing}), 403),
            (json!({"spec_url": server.url()}), 403),
            (json!({"overlays": []}), 403),
            (json!({"tools": {"write_file": true}}), 403),
            (json!({"tools": {"no_such_tool": false}}), 422),
            (json!({"mcp": {"command": command}}), 400),
        ] {
            let response = update(body);
            assert_eq!(response.status, status, "{}", response.body);
        }
        let deletion = gateway.admin(&format!("{path}?revision={revision}")).send(Method::DELETE, "");
        assert_contains(deletion.body, &["only an operator can remove it"]);
        assert_eq!(site.read(&format!("{api}.toml")), config);

        let answer = update(json!({"tools": {tool: false}})).json();
        assert_eq!(
            (&answer["served"], &answer["tools"]["removed"][0]["tool"]),
            (&json!(true), &json!(tool)),
            "{answer}"
        );
        let diff = gateway.admin(&format!("{path}/revisions/{}/diff", answer["to"].as_str().unwrap())).get().json();
        assert_eq!(diff["tools"]["removed"][0]["tool"], tool);
        assert_eq!(gateway.admin(&format!("{path}/revisions/{revision}/content")).get().status, 200);
    }
    assert_eq!(site.read("starts"), starts);

    let with_command = json!({"name": "new", "base_url": origin, "spec": NOTES, "mcp": {"command": command}});
    let with_listing = json!({"name": "new", "base_url": origin, "spec": listing});
    for (path, body, status) in [
        ("/api/apis", with_command, 400),
        ("/api/apis", with_listing, 422),
        ("/api/generate", json!({"spec": listing}), 422),
    ] {
        assert_eq!(gateway.admin(path).send(Method::POST, body.to_string()).status, status);
    }
    assert!(!site.path("new.toml").exists());
}

#[test]
fn a_trial_shows_the_error_that_the_server_gave() {
    let server = Server::start();
    let gateway = server.reviewed().write("gateway.toml", "admin_listen = '127.0.0.1:0'").serve();
    let trial = json!({"arguments": {"path": "a"}}).to_string();
    let answer = gateway.admin("/api/apis/files/tools/read_file/try").send(Method::POST, trial).json();
    assert_contains(&answer["request"], &["tools/call to http://127.0.0.1"]);
    assert_contains(&answer["failure"], &["no such method"]);
}
