//! Gateways on which nobody could approve, and mistakes in `approvals`.

use super::*;

fn shop(upstream: &Upstream, gateway_settings: &str) -> Site {
    let site = Site::new();
    site.write("gateway.toml", gateway_settings).pair("shop", SPEC, upstream, &format!("{ENABLED}{RULE}"));
    site
}

#[test]
fn where_nobody_could_approve_a_call_is_refused_with_the_reason() {
    let upstream = Upstream::start();
    let site = shop(&upstream, "admin_listen = '127.0.0.1:0'");
    let arguments = json!({"id": "7"});
    let on_stdio = site.stdio(&["--config", "shop.toml"], MODERN).call("create_refund", arguments.clone());
    assert_contains(on_stdio.failure("DENIED"), &["stdio", "refunds"]);
    let command = site.run(&["call", "--config", "shop.toml", "create_refund", &arguments.to_string()]);
    assert_contains(command.exited(1).stdout, &["command line"]);
    let open = site.serve();
    open.wait_for_log(&["APR-002", "without `access`"]);
    assert_contains(
        open.client("/mcp/shop").call("create_refund", arguments.clone()).failure("DENIED"),
        &["credential"],
    );
    assert_eq!(open.admin("/api/approvals/any/approve").send(Method::POST, "").status, 403);
    open.stop();

    let (key, block) = api_key(&site, "ann", "scopes = ['shop:write']");
    let call = |gateway: Gateway| gateway.client("/mcp/shop").bearer(&key).call("create_refund", arguments.clone());
    assert_contains(call(site.write("gateway.toml", &block).serve()).failure("DENIED"), &["admin_listen"]);
    let set_approver = |scope: &str| {
        let (_, approver) = api_key(&site, "fay", &format!("roles = ['finance']\nscopes = ['{scope}']"));
        site.write("gateway.toml", format!("admin_listen = '127.0.0.1:0'\n{block}{approver}"));
        site.run(&["validate", "--dir", "."]).exited(0).stderr
    };
    assert_contains(set_approver("toolgate:read"), &["APR-002", "No key has both"]);
    assert_contains(call(site.serve()).failure("DENIED"), &["No key has both"]);
    assert!(!set_approver("toolgate:write").contains("APR-002"));
    site.write("../file", "");
    let stateless = site.serve_with(&["--dir", ".", "--state-dir", "../file/state"]);
    assert_contains(call(stateless).failure("UNAVAILABLE"), &["state directory"]);
    assert!(upstream.requests().is_empty());
}

#[test]
fn replicas_that_could_not_share_a_request_do_not_load_the_api() {
    let upstream = Upstream::start();
    let down = Upstream::down();
    let stores = [("redis", "Redis alone"), ("postgres", "only under `sealing_keys`")];
    for (store, why) in stores {
        let site = shop(&upstream, &format!("store.{store} = '{store}://{}/0'", down.address));
        let report = site.api("notes", &upstream, "").run(&["validate", "--dir", "."]).exited(1);
        assert_contains(report.stderr, &["APR-001", "shop.toml:9", why, "set `store.postgres` and `sealing_keys`"]);
        assert_contains(report.stdout, &["1 API,"]);
    }
}

#[test]
fn mistakes_in_the_settings_are_named() {
    let upstream = Upstream::start();
    let mistakes = [
        ("expires = '0s'", "between 1 second and 30 days"),
        ("admin_url = 'admin:9464'", "http or https"),
        ("webhook = { url = 'http://127.0.0.1/', secret = 'pasted-secret' }", "cannot be a literal"),
        ("webhook = { url = 'http://127.0.0.1/', secret = { env = 'SHORT' } }", "whsec_"),
    ];
    for (setting, why) in mistakes {
        let site = shop(&upstream, &format!("[approvals]\n{setting}"));
        site.secret("pasted-secret").secret_env("SHORT", "whsec_c2hvcnQ=");
        assert_contains(site.run(&["validate", "--dir", "."]).exited(1).stderr, &[why]);
    }
}

#[test]
fn a_replica_needs_no_admin_listener_of_its_own() {
    let site = shop(&Upstream::start(), "");
    let (_, block) = api_key(&site, "ann", "scopes = ['shop:write']");
    let store = format!("store.postgres = 'postgres://{}/0'", Upstream::down().address);
    site.write("gateway.toml", format!("{store}\nsealing_keys = [{{ env = 'KEY' }}]\n{block}"));
    let report = site.env("KEY", &"k".repeat(40)).run(&["validate", "--dir", "."]).exited(0);
    assert!(!report.stderr.contains("APR-002"), "{}", report.stderr);
}

#[test]
fn the_example_of_the_manual_works_as_it_is_written() {
    let manual = include_str!("../../../docs/approvals.md");
    let first_block = |language: &str| manual.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next();
    let upstream = Upstream::start();
    let site = Site::new();
    let (ann, block) = api_key(&site, "ann", "scopes = ['shop:write']");
    site.write("gateway.toml", format!("admin_listen = '127.0.0.1:0'\n{block}"));
    site.pair("shop", &SPEC.replace("createRefund", "refundOrder"), &upstream, first_block("toml").unwrap());
    let command: Vec<_> = first_block("sh").unwrap().split_whitespace().skip(1).chain(["--json"]).collect();
    let fay = site.run(&command).exited(0).json();

    let gateway = site.serve();
    let arguments = json!({"id": "7", "body": {"amount": 500}, "confirm": true});
    let call = || gateway.client("/mcp/shop").bearer(&ann).call("refund_order", arguments.clone());
    let approving = gateway.admin(&format!("/api/approvals/{}/approve", id_in(&call())));
    assert_eq!(approving.bearer(fay["key"].as_str().unwrap()).send(Method::POST, "").status, 200);
    call().json();
    upstream.only_request();
}
