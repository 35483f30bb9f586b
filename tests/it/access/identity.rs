//! Organisations, roles and claims, which come from the credential alone; and API keys.

use super::*;

const TENANTS: &str = r#"openapi: 3.1.0
info: { title: Tenants, version: "1" }
paths:
  /{tenant}/notes:
    post:
      operationId: createNote
      parameters:
        - { name: tenant, in: path, required: true, schema: { type: string } }
        - { name: region, in: query, schema: { type: string } }
      requestBody:
        content:
          application/json:
            schema: { type: object, properties: { text: { type: string }, author: { type: string } } }
      responses: { "201": { description: The note } }
"#;
const BINDINGS: &str =
    "[bind]\ntenant = { claim = \"org\" }\nregion = { claim = \"home.region\" }\nauthor = { claim = \"subject\" }";

#[test]
fn an_api_for_some_organisations_does_not_exist_for_the_others() {
    let scene = Scene::new("orgs = [\"acme\"]");
    let (key, block) = api_key(&scene.site, "ci", "scopes = [\"notes:read\", \"notes:write\"]\norg = \"acme\"");
    let gateway = scene.serve(&block);
    assert_eq!(gateway.client("/mcp/notes").bearer(&key).names(), NOTES_TOOLS);
    for org in [json!("acme"), json!(["acme"])] {
        assert_eq!(scene.caller(&gateway, json!({"org": org})).names(), NOTES_TOOLS);
    }
    for org in [json!("globex"), json!("ACME"), json!(["acme", "globex"]), Value::Null] {
        let outsider = scene.caller(&gateway, json!({"org": org, "org_id": "acme"})).header("x-org-id", "acme");
        assert!(outsider.names().is_empty(), "{org}");
        assert_eq!(outsider.request("tools/call", json!({"name": "list_notes"}))["error"]["code"], -32602);
    }
    assert!(scene.upstream.requests().is_empty());
}

#[test]
fn roles_come_from_the_configured_claim_alone() {
    let cases = [
        ("realm_access.roles", json!({"realm_access": {"roles": ["user", "editor"]}})),
        ("https://app.test/roles", json!({"https://app.test/roles": "editor"})),
    ];
    for (claim, claims) in cases {
        let scene = Scene::new("roles = [\"editor\", \"owner\"]");
        let gateway = scene.serve(&format!("roles_claim = \"{claim}\""));
        assert_eq!(scene.caller(&gateway, claims).names(), NOTES_TOOLS);
        assert!(scene.caller(&gateway, json!({"roles": ["editor"], "scope": "notes:read editor"})).names().is_empty());
    }
}

#[test]
fn a_bound_claim_fills_its_place_and_the_agent_cannot() {
    let scene = Scene::new("");
    scene.site.pair("notes", TENANTS, &scene.upstream, BINDINGS);
    let gateway = scene.serve("");
    let client = scene.caller(&gateway, json!({"org": "a/b?c", "home": {"region": "eu&x=1"}, "sub": "al\"ice"}));
    let schema = client.list()[0]["inputSchema"].to_string();
    assert!(["tenant", "region", "author"].iter().all(|bound| !schema.contains(bound)), "{schema}");

    client.call("create_note", json!({"tenant": "globex", "body": {}})).failure("INVALID_ARGUMENTS");
    client.call("create_note", json!({"body": {"author": "bob"}})).failure("INVALID_ARGUMENTS");
    client.call("create_note", json!({"body": {"text": "hello"}})).json();
    let sent = scene.upstream.only_request();
    assert_eq!(sent.target, "/a%2Fb%3Fc/notes?region=eu%26x%3D1");
    assert_eq!(sent.json(), json!({"text": "hello", "author": "al\"ice"}));
}

#[test]
fn a_missing_claim_refuses_the_call() {
    let scene = Scene::new("");
    scene.site.pair("notes", TENANTS, &scene.upstream, BINDINGS);
    let (key, block) = api_key(&scene.site, "ci", "scopes = [\"notes:write\"]\norg = \"acme\"");
    let gateway = scene.serve(&block);
    let home = json!({"region": "eu"});
    let lacking =
        [json!({"home": home}), json!({"home": home, "org": ""}), json!({"org": "acme", "home": {"region": {}}})];
    let clients = lacking.map(|claims| scene.caller(&gateway, claims));
    for client in clients.iter().chain([&gateway.client("/mcp/notes").bearer(&key)]) {
        client.call("create_note", json!({"body": {}})).failure("CLAIM_MISSING");
        assert!(client.names().is_empty());
        assert!(client.call("read_docs", json!({"page": "create_note"})).is_error());
    }
    assert!(
        scene.caller(&gateway, json!({"home": home, "org": ".."})).call("create_note", json!({"body": {}})).is_error()
    );
    assert!(scene.upstream.requests().is_empty());
}

#[test]
fn a_tool_that_needs_a_known_caller_cannot_be_public() {
    let scene = Scene::new("");
    let public = "tools.create_note.public = true";
    let cases = [
        (format!("{public}\n{BINDINGS}"), "the caller's identity"),
        (format!("{public}\n{}", exchange::auth(&scene.issuer, "token_exchange", "")), "the caller's identity"),
        (format!("{public}\nroles = [\"admin\"]"), "roles or organisations"),
        (
            format!("{public}\ntools.create_note.risk = \"destructive\"\ntools.create_note.enabled = true"),
            "destructive",
        ),
    ];
    for (settings, why) in cases {
        scene.site.pair("notes", TENANTS, &scene.upstream, &settings);
        let gateway = scene.serve("");
        gateway.wait_for_log(&["is not made public", why]);
        assert!(gateway.client("/mcp/notes/public").names().is_empty());
    }
}

#[test]
fn a_key_that_is_revoked_or_removed_is_refused_and_its_streams_close() {
    let scene = Scene::new("");
    let [revoked, removed, kept] = ["a", "b", "c"].map(|id| api_key(&scene.site, id, "scopes = [\"notes:read\"]"));
    let gateway = scene.site.write("gateway.toml", [&*revoked.1, &removed.1, &kept.1].concat()).serve();
    assert_eq!(gateway.started["authorization"], "keys");
    let client = gateway.client("/mcp/notes");
    let streams = [client.bearer(&revoked.0).listen(), client.bearer(&removed.0).speaking("2025-11-25").listen()];
    let mut surviving = client.header("x-api-key", &kept.0).listen();

    scene.site.replace("gateway.toml", [&revoked.1, "revoked = true\n", &kept.1.replace("read", "write")].concat());
    for stream in streams {
        assert!(stream.into_iter().all(|message| message["method"].is_null()));
    }
    assert_invalid(&client.bearer(&revoked.0), "has been revoked");
    assert_invalid(&client.bearer(&removed.0).header("x-api-key", &kept.0), "is not known");
    assert_eq!(surviving.next().unwrap()["method"], "notifications/tools/list_changed");
    assert_eq!(client.bearer(&kept.0).names(), ["create_note"]);
}

#[test]
fn a_name_that_is_bound_to_a_claim_can_only_repeat_the_claim_further_in() {
    let scene = Scene::new("");
    scene.site.pair("notes", TENANTS, &scene.upstream, BINDINGS);
    let gateway = scene.serve("");
    let client = scene.caller(&gateway, json!({"org": "acme", "home": {"region": "eu"}}));
    let copy_to = |tenant| client.call("create_note", json!({"body": {"copies": [{"Tenant": tenant}]}}));
    copy_to("globex").failure("INVALID_ARGUMENTS");
    copy_to("acme").json();
    assert_eq!(scene.upstream.only_request().json()["copies"], json!([{"Tenant": "acme"}]));
}
