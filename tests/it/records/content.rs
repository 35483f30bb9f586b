//! What an audit record holds, and what it must not.

use super::*;

const PRIVATE: &str = "private-5c1e77d0";
const SPEC: &str = r#"openapi: 3.1.0
info: { title: Vault, version: "1" }
paths:
  /{tenant}/repos/{name}:
    parameters:
      - { name: tenant, in: path, required: true, schema: { type: string } }
      - { name: name, in: path, required: true, schema: { type: string } }
      - { name: reason, in: query, schema: { type: string } }
    put:
      operationId: putRepo
      requestBody:
        content:
          application/json:
            schema: { type: object, properties: { note: { type: string }, size: { type: integer } } }
      responses: { "200": { description: Done } }
    delete: { operationId: deleteRepo, responses: { "200": { description: Done } } }
  /invites/{invite_token}/keys/{key}:
    get:
      operationId: getInvite
      parameters:
        - { name: invite_token, in: path, required: true, schema: { type: string } }
        - { name: key, in: path, required: true, schema: { type: string } }
      responses: { "200": { description: Done } }
"#;

fn site(upstream: &Upstream, settings: &str) -> Site {
    let tools = "[tools.delete_repo]\nenabled = true\n[tools.get_invite]\nenabled = true";
    let config = format!(
        "spec = 'git.yaml'\nbase_url = {{ env = 'URL' }}\nexpose = 'write'\noptional_bindings = ['tenant']\n\
         bind.tenant = {{ env = 'TENANT' }}\n{settings}\n{tools}"
    );
    let site = Site::new();
    site.env("URL", &format!("{}/bot{PRIVATE}", upstream.url())).env("TENANT", PRIVATE);
    site.write("git.yaml", SPEC)
        .write("git.toml", config)
        .write("gateway.toml", "telemetry.audit_arguments = true")
        .clone()
}

#[test]
fn no_body_query_reply_or_secret_reaches_the_state_directory() {
    let upstream = Upstream::start();
    let site = site(&upstream, "");
    let gateway = site.serve();
    let client = gateway.client("/mcp/git");
    let put = |body: Value| client.call("put_repo", json!({"name": "a shop", "reason": PRIVATE, "body": body}));
    put(json!({"note": PRIVATE})).json();
    put(json!({"size": PRIVATE, PRIVATE: 1})).failure("INVALID_ARGUMENTS");
    client.call("delete_repo", json!({"name": "shop", "reason": PRIVATE})).failure("CONFIRMATION_REQUIRED");
    client.call("delete_repo", json!({"name": "shop", "confirm": true})).json();
    client.call("get_invite", json!({"invite_token": PRIVATE, "key": "main"})).json();
    upstream.reply(Reply::json(json!({"error": PRIVATE})).with_status(409));
    put(json!({})).failure("UPSTREAM_ERROR");
    upstream.reply(Reply::status(302).header("location", &format!("https://example.com/?sig={PRIVATE}")));
    client.call("get_invite", json!({"invite_token": "a", "key": "b"})).failure("UPSTREAM_ERROR");

    let expected = json!([
        ["PUT /{tenant}/repos/a%20shop", "ok", null, null],
        [null, "invalid_arguments", "These arguments were refused: body.", null],
        ["DELETE /{tenant}/repos/shop", "confirmation_required", "The call had not been confirmed.", null],
        ["DELETE /{tenant}/repos/shop", "ok", null, "agent"],
        ["GET /invites/{invite_token}/keys/main", "ok", null, null],
        ["PUT /{tenant}/repos/a%20shop", "upstream_error", "The API answered 409 Conflict.", null],
        ["GET /invites/{invite_token}/keys/b", "upstream_error", "The API answered 302 Found.", null],
    ]);
    assert_eq!(stored(&site, &gateway, &["route", "outcome", "cause", "approval"]), expected);
    for file in std::fs::read_dir(site.state_directory()).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(PRIVATE));
    }
}

#[test]
fn the_fields_that_config_names_are_recorded_as_they_were_sent() {
    let upstream = Upstream::start();
    let site = site(&upstream, "audit_fields = ['reason']\n[tools.put_repo]\naudit_fields = ['body.size']");
    let gateway = site.serve();
    let client = gateway.client("/mcp/git");
    client.call("put_repo", json!({"name": "a", "reason": "new", "body": {"size": "7", "note": PRIVATE}})).json();
    client.call("put_repo", json!({"name": "a", "reason": "x".repeat(5000)})).json();
    client.call("get_invite", json!({"invite_token": "a", "key": "b"})).json();

    let records = stored(&site, &gateway, &["arguments"]);
    assert_eq!(records[0][0], json!({"body.size": 7, "reason": "new"}));
    assert!((900..1100).contains(&records[1][0]["reason"].as_str().unwrap().len()));
    assert_eq!(records[2][0], Value::Null);
}

#[test]
fn a_value_that_not_every_reader_takes_is_recorded_as_text_and_hides_no_other() {
    let upstream = Upstream::start();
    let site = site(&upstream, "audit_fields = ['reason', 'body.extra']");
    let gateway = site.serve();
    let client = gateway.client("/mcp/git").speaking("2025-11-25");
    let deep = format!("{}{}", "[".repeat(101), "]".repeat(101));
    let values = [r#""\ud800""#, &deep];
    for value in values {
        let message = client.call_message("put_repo", json!({"name": "a", "reason": "new", "body": {"extra": "@"}}));
        client.send(http::Method::POST, message.to_string().replace(r#""@""#, value));
    }
    let expected = values.map(|value| [json!({"body.extra": value, "reason": "new"})]);
    assert_eq!(stored(&site, &gateway, &["arguments"]), json!(expected));
}

#[test]
fn a_field_that_no_argument_has_is_reported() {
    let site = site(&Upstream::start(), "audit_fields = ['reasn']\n[tools.put_repo]\naudit_fields = ['size']");
    let findings = site.run(&["validate", "--dir", "."]).exited(1).stderr;
    assert_contains(findings, &["`put_repo` has no argument `size`", "no enabled tool has an argument `reasn`"]);
}

#[test]
fn a_record_names_the_person_and_the_client_on_every_revision() {
    let (site, upstream) = (Site::new(), Upstream::start());
    let issuer = Issuer::start(&site);
    let gateway = site.api("notes", &upstream, "").write("gateway.toml", issuer.block()).serve();
    let client_with = |claims| gateway.client("/mcp/notes").bearer(&issuer.token(claims));

    let named = client_with(json!({"name": "Alice A.", "email": "alice@example.com", "azp": "app"}));
    let mut message = named.call_message("list_notes", json!({}));
    message["params"]["_meta"]["io.modelcontextprotocol/clientInfo"] = json!({"name": "édition", "version": "1"});
    named.post(&message);
    named.session("2025-11-25").call("list_notes", json!({})).json();
    let claims =
        json!({"preferred_username": "alice", "email": "ceo@example.com", "email_verified": false, "azp": "app"});
    client_with(claims).call("list_notes", json!({})).json();

    let expected = json!([
        ["Alice A.", "alice@example.com", "édition", "app"],
        ["Alice A.", "alice@example.com", "test", "app"],
        ["alice", null, null, "app"],
    ]);
    assert_eq!(stored(&site, &gateway, &["name", "email", "client", "client_id"]), expected);
}

#[test]
fn text_that_a_caller_chose_stays_text_in_a_terminal_and_a_spreadsheet() {
    let site = Site::new();
    let gateway = site.api("notes", &Upstream::start(), "").serve();
    let client = gateway.client("/mcp/notes").speaking("2025-11-25");
    let names = ["=1+1", " +cmd", "@a", "-2", "\t=1", "a\",=1;=2", "a\r\n=1", "\u{1b}[2J\u{202e}"];
    for name in names {
        client.request("tools/call", json!({"name": name}));
    }
    assert_eq!(stored(&site, &gateway, &["tool"]), json!(names.map(|name| [name])));

    let exported = site.run(&["audit", "--csv"]).exited(0).stdout;
    let mut reader = csv::Reader::from_reader(exported.as_bytes());
    let column = reader.headers().unwrap().iter().position(|name| name == "tool").unwrap();
    let mut cells: Vec<_> = reader.records().map(|row| row.unwrap()[column].to_owned()).collect();
    cells.reverse();
    assert_eq!(cells, ["'=1+1", "' +cmd", "'@a", "'-2", "\\t=1", "a\",=1;=2", "a\\r\\n=1", "\\u{1b}[2J\\u{202e}"]);
    let text = site.run(&["audit"]).exited(0).stdout;
    assert_eq!(text.lines().count(), names.len());
    assert!(!text.contains(['\u{1b}', '\u{202e}', '\r']));
}

#[test]
fn a_callers_records_do_not_tell_a_tool_that_is_hidden_from_one_that_is_not_there() {
    let records_with = |settings: &str| {
        let (site, upstream) = (Site::new(), Upstream::start());
        let (key, block) = api_key(&site, "member", "scopes = ['notes:read']");
        let gateway = site.api("notes", &upstream, settings).write("gateway.toml", block).serve();
        let client = gateway.client("/mcp").bearer(&key);
        client.request("tools/call", json!({"name": "notes_get_note"}));
        client.request("tools/call", json!({"name": "execute", "arguments": {"operation": "notes_get_note"}}));
        stored(&site, &gateway, &["api", "revision", "tool", "outcome", "cause"])
    };
    let expected = json!([
        [null, null, "notes_get_note", "unknown_tool", "The caller has no tool of this name."],
        [null, null, "execute", "invalid_arguments", "The caller has no operation `notes_get_note`."],
    ]);
    assert_eq!(records_with("[tools.get_note]\nroles = ['staff']"), expected);
    assert_eq!(records_with("[tools.get_note]\nenabled = false"), expected);
}
