//! Specs that come from a URL.

use crate::rig::*;

fn config(spec_host: &Upstream, api: &Upstream, settings: &str) -> String {
    format!("spec = '{}/spec'\nbase_url = '{}'\nexpose = 'read'\n{settings}", spec_host.url(), api.url())
}

fn spec(names: &[&str]) -> Reply {
    Reply::json(spec_of(names))
}

#[test]
fn the_credential_goes_with_the_fetch_only_on_the_apis_origin() {
    let (api, elsewhere, site) = (Upstream::start(), Upstream::replying(spec(&["one"])), Site::new());
    api.reply(Reply::status(302).header("location", &format!("{}/moved", elsewhere.url())));
    let auth = "auth = { type = 'bearer', token = { env = 'TOKEN' } }";
    site.write("own.toml", config(&api, &api, auth)).write("foreign.toml", config(&elsewhere, &api, auth));
    let gateway = site.secret_env("TOKEN", "s3cret-t0ken").serve();
    assert_eq!(gateway.client("/mcp").names(), ["foreign_one", "own_one"]);
    assert_eq!(api.only_request().header("authorization"), Some("Bearer s3cret-t0ken"));
    assert!(elsewhere.requests().iter().all(|request| request.header("authorization").is_none()));
}

#[test]
fn a_refresh_asks_by_etag_and_compiles_only_a_new_spec() {
    let upstream = Upstream::answering(|request| match request.header("if-none-match") {
        Some("\"1\"") => Reply::status(304),
        _ => spec(&["one"]).header("etag", "\"1\""),
    });
    let gateway = Site::new().write("a.toml", config(&upstream, &upstream, "refresh = '50ms'")).serve();
    assert_eq!(upstream.wait_for_requests(4)[3].header("if-none-match"), Some("\"1\""));
    assert_eq!(gateway.log(&[r#""loaded""#]).len(), 1);
    upstream.reply(spec(&["two"]));
    gateway.client("/mcp/a").wait_for_tools(&["two"]);
}

#[test]
fn sighup_refreshes_at_once() {
    let upstream = Upstream::replying(spec(&["one"]));
    let gateway = Site::new().write("a.toml", config(&upstream, &upstream, "refresh = '1h'")).serve();
    upstream.reply(spec(&["two"]));
    gateway.signal(Signal::HUP);
    gateway.client("/mcp/a").wait_for_tools(&["two"]);
}

#[test]
fn an_upstream_that_starts_late_is_served_once_it_is_up() {
    let upstream = Upstream::down();
    let gateway = Site::new().write("a.toml", config(&upstream, &upstream, "")).serve();
    gateway.wait_for_log(&["SPC-007", &upstream.url()]);
    upstream.reply(spec(&["one"]));
    upstream.open();
    gateway.client("/mcp/a").wait_for_tools(&["one"]);
}

#[test]
fn while_the_spec_cannot_be_fetched_its_last_copy_serves_and_the_config_can_change() {
    let (upstream, site) = (Upstream::replying(spec(&["one", "two"])), Site::new());
    let gateway = site.write("a.toml", config(&upstream, &upstream, "refresh = '50ms'")).serve();
    gateway.logs_after(&["SPC-007"], || upstream.reply(Reply::status(503)));
    assert_eq!(gateway.client("/mcp/a").names(), ["one", "two"]);
    site.replace("a.toml", config(&upstream, &upstream, "refresh = '50ms'\nexclude = ['two']"));
    gateway.client("/mcp/a").wait_for_tools(&["one"]);
}

#[test]
fn a_fetch_that_hangs_holds_back_neither_other_apis_nor_its_own_correction() {
    let (hung, sound, site) = (Upstream::replying(Reply::hang()), Upstream::replying(spec(&["one"])), Site::new());
    let gateway = site.serve();
    site.replace("a.toml", config(&hung, &sound, ""));
    hung.wait_for_requests(1);
    site.replace("b.toml", config(&sound, &sound, ""));
    gateway.client("/mcp").wait_for_tools(&["b_one"]);
    site.replace("a.toml", config(&sound, &sound, ""));
    gateway.client("/mcp").wait_for_tools(&["a_one", "b_one"]);
}

#[test]
fn the_spec_is_fetched_with_the_parts_of_the_credential_that_are_at_hand() {
    let token = "type = 'bearer', token = { env = 'TOKEN' }";
    let exchange = "type = 'token_exchange', token_url = 'https://127.0.0.1:9', client_id = 'me'";
    for settings in [
        format!("auth = {{ {token} }}\nheaders.X-Team = {{ env = 'UNSET' }}"),
        format!("auth = {{ {exchange}, client_secret = {{ env = 'UNSET' }}, keys = {{ {token} }} }}"),
    ] {
        let upstream = Upstream::replying(spec(&["one"]));
        let site = Site::new();
        site.write("a.toml", config(&upstream, &upstream, &settings)).secret_env("TOKEN", "s3cret-t0ken");
        assert_contains(site.run(&["print-tools"]).exited(0).stdout, &["one"]);
        assert_eq!(upstream.only_request().header("authorization"), Some("Bearer s3cret-t0ken"));
        assert_contains(site.run(&["validate"]).exited(1).stderr, &["UNSET"]);
    }
}

#[test]
fn an_incomplete_credential_still_keeps_its_secrets_out_of_findings() {
    let upstream = Upstream::replying(Reply::json(json!({"errors": [{"message": "no access for s3cret-in-query"}]})));
    let site = Site::new();
    site.env("URL", &format!("{}/graphql?api_key=s3cret-in-query", upstream.url())).secret("s3cret-in-query");
    site.write("a.toml", "spec.env = 'URL'\nbase_url.env = 'URL'\nheaders.X-Team.env = 'UNSET'");
    assert_contains(site.run(&["validate"]).exited(1).stderr, &["no access for [redacted]"]);
}

#[test]
fn a_spec_that_redirects_to_another_origin_is_compiled_only_when_it_changes() {
    let elsewhere = Upstream::replying(spec(&["one"]));
    let upstream = Upstream::replying(Reply::status(302).header("location", &elsewhere.url()));
    let gateway = Site::new().write("a.toml", config(&upstream, &upstream, "refresh = '50ms'")).serve();
    elsewhere.wait_for_requests(5);
    assert_eq!(gateway.log(&[r#""loaded""#]).len(), 1);
    elsewhere.reply(spec(&["two"]));
    gateway.client("/mcp/a").wait_for_tools(&["two"]);
}
