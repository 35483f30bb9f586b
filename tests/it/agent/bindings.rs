//! What `bind` holds back, and how a secret in it is kept.

use super::*;

const TEAMS: &str = r#"openapi: 3.1.0
info: { title: Teams, version: "1" }
servers: [{ url: "http://127.0.0.1:9" }]
paths:
  /orgs/{org}/teams:
    get: { operationId: listTeams, parameters: [{ name: org, in: path, required: true }] }
  /repos/{owner}:
    get: { operationId: listRepos, parameters: [{ name: owner, in: path, required: true }] }
  /teams:
    get:
      operationId: findTeams
      parameters: [{ name: api-version, in: query }, { name: appid, in: query }, { name: locale, in: query }]
  /status:
    get: { operationId: getStatus }
"#;

fn teams(upstream: &Upstream, settings: &str) -> Site {
    let site = Site::new();
    site.pair("teams", TEAMS, upstream, settings).env("VALUE", "payments").write("value", "payments");
    site
}

#[test]
fn an_operation_that_no_binding_pins_is_held_back() {
    let all = ["find_teams", "get_status", "list_repos", "list_teams"];
    let cases: [(&str, &[&str]); 9] = [
        ("bind.org = 'payments'", &["list_teams"]),
        ("bind.org = { env = 'VALUE' }", &["list_teams"]),
        ("bind.org = { file = 'value' }", &["list_teams"]),
        ("bind = { org = 'a', owner = 'a' }", &["list_repos", "list_teams"]),
        ("bind = { org = 'a', api-version = '2', appid = { env = 'VALUE' } }", &["list_teams"]),
        ("bind.org = 'a'\ntools.get_status.enabled = true", &["get_status", "list_teams"]),
        ("bind = { api-version = '2', appid = { env = 'VALUE' } }", &all),
        ("bind.locale = 'en'\noptional_bindings = ['locale']", &all),
        ("tools.list_teams.bind.org = 'a'", &all),
    ];
    let upstream = Upstream::start();
    for (settings, served) in cases {
        assert_eq!(teams(&upstream, settings).serve().client("/mcp/teams").names(), served, "{settings}");
    }
}

#[test]
fn validate_says_what_is_not_pinned_and_how_to_serve_it() {
    let upstream = Upstream::start();
    let output = teams(&upstream, "bind.org = 'a'").run(&["validate"]).exited(0);
    let said = ["lacking `org`", "find_teams, get_status, list_repos", "`enabled = true`", "`optional_bindings`"];
    assert_contains(output.stdout + &output.stderr, &said);
    let output = teams(&upstream, "bind.org = 'a'\noptional_bindings = ['orgs']").run(&["validate"]).exited(1);
    assert_contains(output.stdout + &output.stderr, &["has no `orgs`", "`org`?"]);
}

#[test]
fn a_bound_secret_needs_a_base_url() {
    let site = teams(&Upstream::start(), "");
    for (settings, code) in [
        ("bind.appid = { env = 'VALUE' }", 1),
        ("tools.find_teams.bind.appid = { file = 'value' }", 1),
        ("tools.find_teams = { base_url = 'http://127.0.0.1:9', bind.appid = { env = 'VALUE' } }", 0),
        ("bind.org = 'payments'", 0),
    ] {
        site.write("teams.toml", format!("spec = 'teams.yaml'\nexpose = 'read'\n{settings}"));
        let output = site.run(&["validate"]).exited(code);
        assert_eq!((output.stdout + &output.stderr).contains("`base_url` is required"), code == 1, "{settings}");
    }
}

#[test]
fn a_bound_secret_of_any_length_is_redacted_from_results_and_errors() {
    for (table, secret) in [("bind", "k9/x7q"), ("tools.find_teams.bind", "zq7k"), ("bind", "a-rather-long-value")] {
        let upstream = Upstream::start();
        let site = teams(&upstream, &format!("{table}.appid = {{ env = 'APP' }}"));
        let gateway = site.secret_env("APP", secret).env("TOOLGATE_LOG", "debug").serve();
        for status in [200, 400] {
            upstream.answer(move |request| {
                let body = json!({"url": request.target, "said": format!("Bad:\n{secret}."), "twice": format!("a%3D{secret}")});
                Reply::json(body).with_status(status).header("location", &request.target)
            });
            let result = gateway.client("/mcp/teams").call("find_teams", json!({}));
            assert_contains(&result.0, &["/teams?appid=[redacted]"]);
        }
    }
}

#[test]
fn a_short_bound_value_is_not_cut_out_of_numbers_and_longer_words() {
    let kept = json!({"id": 1042, "sum": 91042.5, "text": "10420 1042.5 0.1042 a1042 1042-b"});
    let upstream = Upstream::replying(Reply::json(json!({"kept": kept, "org": "1042"})));
    let gateway = teams(&upstream, "bind.org = { env = 'ORG' }").env("ORG", "1042").serve();
    let result = gateway.client("/mcp/teams").call("list_teams", json!({}));
    assert_eq!(result.json(), json!({"kept": kept, "org": "[redacted]"}));
}

#[test]
fn a_literal_credential_is_neither_packaged_nor_printed() {
    let spec = TEAMS.replace("appid", "api_key");
    for table in ["bind", "tools.find_teams.bind"] {
        let site = Site::new();
        site.pair("teams", &spec, &Upstream::start(), &format!("{table}.api_key = 'hunter2hunter2'")).secret("hunter2");
        let output = site.run(&["generate", "--config", "teams.toml", "--out", "../out"]).exited(1);
        assert_contains(output.stderr, &["`bind.api_key` may be a secret"]);
        assert_contains(site.run(&["print-config"]).exited(0).stdout, &["api_key = \"redacted\""]);
    }
}

#[test]
fn a_key_in_a_base_url_from_a_variable_is_redacted() {
    let upstream = Upstream::answering(|request| Reply::json(json!({"url": request.target})));
    for key in ["base_url", "tools.get_status.base_url"] {
        let site = teams(&upstream, "");
        let settings = format!("{key} = {{ env = 'URL' }}\ntools.get_status.enabled = true");
        site.write("teams.toml", format!("spec = 'teams.yaml'\n{settings}")).secret("hunter2");
        site.env("URL", &format!("{}/v1/hunter2-in-the-path?id=hunter2-in-the-query", upstream.url()));
        let result = site.serve().client("/mcp/teams").call("get_status", json!({}));
        assert_eq!(result.json(), json!({"url": "/v1/[redacted]/status?id=[redacted]"}));
    }
}

#[test]
fn a_request_that_waits_for_confirmation_shows_no_secret() {
    let site = teams(&Upstream::start(), "");
    let settings = "bind.appid = { env = 'APP' }\ntools.find_teams = { enabled = true, confirm = 'argument' }";
    site.write("teams.toml", format!("spec = 'teams.yaml'\nbase_url = {{ env = 'URL' }}\n{settings}"));
    site.env("URL", "http://127.0.0.1:9/v1/hunter2x").secret("hunter2").secret_env("APP", "zq7k");
    let failure = site.serve().client("/mcp/teams").call("find_teams", json!({})).failure("CONFIRMATION_REQUIRED");
    assert_contains(failure, &["/v1/[set by the operator]/teams?appid=[set by the operator]"]);
}
