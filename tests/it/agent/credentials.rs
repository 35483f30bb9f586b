//! An API that wants several credentials on each request.

use super::*;

const BOARDS: &str = r#"openapi: 3.1.0
info: { title: Boards, version: "1" }
security: [{ App: [], User: [] }]
paths:
  /boards:
    get:
      operationId: listBoards
      parameters:
        - { name: filter, in: query, schema: { type: object } }
        - { name: X-Plan, in: header, schema: { type: string } }
      responses: { "200": { description: Done } }
components:
  securitySchemes:
    App: { type: apiKey, in: query, name: app }
    User: { type: apiKey, in: query, name: token }
    Visit: { type: apiKey, in: cookie, name: visit }
"#;

const SEVERAL: &str = "auth = { type = 'bearer', token = { env = 'MAIN' } }
[extra_credentials]
app = { in = 'query', value = { env = 'APP' } }
X-Plan = { in = 'header', value = { env = 'PLAN' } }
visit = { in = 'cookie', value = { file = 'visit' } }";

fn boards(upstream: &Upstream, settings: &str) -> Site {
    let site = Site::new();
    site.pair("boards", BOARDS, upstream, settings);
    site.secret_env("MAIN", "main-5d1c9e07ab")
        .secret_env("APP", "app-77e0c2b91f")
        .secret_env("PLAN", "plan+c4/a19f30==");
    site.write("visit", "visit-0b8e4d6a22\n").secret("visit-0b8e4d6a22");
    site
}

fn echoing() -> Upstream {
    Upstream::answering(|request| Reply::json(json!([request.target, format!("{:?}", request.headers)])))
}

#[test]
fn every_credential_is_sent_and_redacted_and_none_is_an_argument() {
    let upstream = echoing();
    let gateway = boards(&upstream, SEVERAL).serve();
    let client = gateway.client("/mcp/boards");
    assert_eq!(client.call("list_boards", json!({})).json()[0], "/boards?app=[redacted]");
    let sent = upstream.only_request();
    assert_eq!(sent.target, "/boards?app=app-77e0c2b91f");
    assert_eq!(sent.header("authorization"), Some("Bearer main-5d1c9e07ab"));
    assert_eq!(sent.header("x-plan"), Some("plan+c4/a19f30=="));
    assert_eq!(sent.header("cookie"), Some("visit=visit-0b8e4d6a22"));
    for arguments in [json!({"X_Plan": "mine"}), json!({"filter": {"app": "mine"}})] {
        client.call("list_boards", arguments).failure("INVALID_ARGUMENTS");
    }
}

#[test]
fn a_dry_run_masks_every_credential() {
    let shown = boards(&Upstream::start(), SEVERAL).run(&["call", "list_boards", "--dry-run"]).exited(0).stdout;
    assert_contains(shown, &["?app=[redacted]", "Bearer [redacted]", "x-plan: [redacted]", "visit=[redacted]"]);
}

#[test]
fn a_package_takes_every_credential_from_a_variable() {
    let upstream = echoing();
    let site = boards(&upstream, SEVERAL);
    site.run(&["generate", "--config", "boards.toml", "--out", "../out"]).exited(0);
    let variable = "BOARDS_EXTRA_CREDENTIALS_VISIT_VALUE";
    assert_contains(site.read("../out/README.md"), &["APP", "PLAN", variable]);
    site.secret_env(variable, "installers-visit");
    site.stdio(&["--config", "../out/config/boards.toml"], MODERN).call("list_boards", json!({})).json();
    assert_eq!(upstream.only_request().header("cookie"), Some("visit=installers-visit"));
}

#[test]
fn an_extra_credential_that_cannot_be_sent_does_not_load() {
    let in_header = "{ in = 'header', value = { env = 'PLAN' } }";
    for (settings, said) in [
        ("extra_credentials.app = { in = 'query', value = 'app-77e0c2b91f' }".to_owned(), "cannot be a literal"),
        ("extra_credentials.app = { in = 'query', value = { env = 'ABSENT' } }".into(), "ABSENT is not set"),
        (format!("{SEVERAL}\nAuthorization = {in_header}"), "`auth` goes in the same place"),
        (format!("{SEVERAL}\nx-plan = {in_header}"), "another entry is for the same header"),
        (format!("headers.x-plan = 'a'\nextra_credentials.X-Plan = {in_header}"), "sets the same header"),
    ] {
        let output = boards(&Upstream::start(), &settings).run(&["validate"]).exited(1);
        assert_contains(output.stdout + &output.stderr, &[said]);
    }
    let site = boards(&Upstream::start(), "");
    site.write("boards.toml", format!("spec = 'boards.yaml'\nextra_credentials.X-Plan = {in_header}"));
    let output = site.run(&["validate"]).exited(1);
    assert_contains(output.stdout + &output.stderr, &["`base_url` is required with a credential"]);
}

#[test]
fn a_secret_that_is_bound_to_the_key_of_a_security_scheme_goes_with_every_request() {
    let upstream = echoing();
    let settings = "auth = { type = 'api_key', in = 'query', name = 'app', value = { env = 'APP' } }
        bind = { token = { env = 'MAIN' }, visit = { env = 'PLAN' } }
        optional_bindings = ['visit']";
    let site = boards(&upstream, settings);
    site.run(&["call", "list_boards", "--dry-run"]).exited(0);
    let gateway = site.serve();
    let client = gateway.client("/mcp/boards");
    client.call("list_boards", json!({})).json();
    let sent = upstream.only_request();
    assert_eq!(sent.target, "/boards?token=main-5d1c9e07ab&app=app-77e0c2b91f");
    assert_eq!(sent.header("cookie"), Some("visit=plan+c4/a19f30=="));
    client.call("list_boards", json!({"filter": {"token": "mine"}})).failure("INVALID_ARGUMENTS");
}
