//! `toolgate call`.

use super::*;

fn site_of(upstream: &Upstream, settings: &str) -> Site {
    let site = Site::new();
    site.pair("orders", ORDERS, upstream, settings).secret_env("SECRET", "s3cret-value");
    site
}

#[test]
fn a_call_prints_the_body_with_secrets_redacted() {
    let upstream =
        Upstream::replying(Reply::json(r#"{"id": 7, "echo": "s3cret-value"}"#).header("location", "/orders/7"));
    let site = site_of(&upstream, "auth = { type = 'bearer', token = { env = 'SECRET' } }");
    let output = site.run_with_input(&["call", "create_order", "-"], r#"{"body": {"note": "hi"}}"#).exited(0);
    assert_eq!(output.json(), json!({"id": 7, "echo": "[redacted]"}));
    assert_contains(output.stderr, &["/orders/7"]);
    let request = upstream.only_request();
    assert_eq!((request.json(), request.header("authorization")), (json!({"note": "hi"}), Some("Bearer s3cret-value")));
}

#[test]
fn in_a_directory_the_name_is_prefixed_and_another_broken_api_does_not_matter() {
    let upstream = Upstream::replying(Reply::json("[1]"));
    let site = site_of(&upstream, "");
    site.write("broken.toml", "spec = 'absent.yaml'");
    assert_eq!(run(&site, "call --dir . orders_list_orders").exited(0).stdout, "[1]\n");
    assert_contains(run(&site, "call --dir . broken_list").exited(1).stderr, &["SPC-001"]);
}

#[test]
fn a_failure_is_printed_as_the_agent_reads_it() {
    let upstream = Upstream::replying(Reply::status(404));
    let site = site_of(&upstream, "tools.delete_order.enabled = true");
    let code = |line| run(&site, line).exited(1).json()["code"].clone();
    assert_eq!([code("call get_order"), code("call get_order --dry-run")], ["INVALID_ARGUMENTS"; 2]);
    assert_eq!(code(r#"call delete_order {"orderId":"7"}"#), "CONFIRMATION_REQUIRED");
    assert_eq!(upstream.connections(), 0);
    assert_eq!(code(r#"call delete_order {"orderId":"7","confirm":true}"#), "UPSTREAM_ERROR");
}

#[test]
fn a_disabled_tool_or_malformed_arguments_send_nothing() {
    let upstream = Upstream::start();
    let site = site_of(&upstream, "");
    let cases = [
        ("call purge_cache", 1, "not enabled here"),
        ("call purge_cache --dry-run", 1, "not enabled here"),
        ("call get_ordr", 1, "did you mean `get_order`"),
        ("call get_order {id:7}", 2, "not a JSON object"),
        ("call get_order [7]", 2, "Usage: toolgate call"),
    ];
    for (line, code, said) in cases {
        assert_contains(run(&site, line).exited(code).stderr, &[said]);
    }
    assert_eq!(upstream.connections(), 0);
}

#[test]
fn a_dry_run_shows_the_request_without_secrets_and_asks_nobody_for_anything() {
    let upstream = Upstream::start();
    let client =
        format!("type = 'client_credentials', token_url = '{}', client_id = 'me', client_secret", upstream.url());
    let cases = [
        ("type = 'bearer', token", "\nauthorization: Bearer [redacted]"),
        ("type = 'basic', username = 'me', password", "\nauthorization: Basic [redacted]"),
        ("type = 'api_key', in = 'header', name = 'X-Key', value", "\nx-key: [redacted]"),
        ("type = 'api_key', in = 'cookie', name = 'sid', value", "\ncookie: sid=[redacted]"),
        ("type = 'api_key', in = 'query', name = 'key', value", "/orders?key=[redacted]\n"),
        (&client, "\nauthorization: Bearer [redacted]"),
    ];
    for (auth, shown) in cases {
        let settings = format!(
            "auth = {{ {auth} = {{ env = 'SECRET' }} }}\nheaders = {{ X-Plain = 'yes', X-Hidden = {{ env = 'SECRET' }} }}\n\
             bind.note = {{ env = 'SECRET' }}"
        );
        let output =
            run(&site_of(&upstream, &settings), r#"call create_order {"body":{"lines":[]}} --dry-run"#).exited(0);
        let start = format!("POST {}/orders", upstream.url());
        assert_contains(
            output.stdout,
            &[&start, shown, "\naccept: ", "\nx-plain: yes", "\nx-hidden: [redacted]", "\"lines\":[]"],
        );
    }
    assert_eq!(upstream.connections(), 0);
}

#[test]
fn a_dry_run_masks_a_bound_value_however_it_is_escaped() {
    let site = site_of(&Upstream::start(), "bind = { tenant = { env = 'BOUND' }, note = { env = 'BOUND' } }");
    site.env("BOUND", r#"hunter2~*" \/"#).secret("hunter2");
    for call in ["list_orders", r#"create_order {"body":{}}"#] {
        assert_contains(run(&site, &format!("call {call} --dry-run")).exited(0).stdout, &["[set by the operator]"]);
    }
}

#[test]
fn a_tools_base_url_must_be_valid_only_if_the_tool_is_enabled() {
    let upstream = Upstream::start();
    for (enabled, code) in [(false, 0), (true, 1)] {
        let site = Site::new();
        site.api("notes", &upstream, &format!("tools.get_note = {{ enabled = {enabled}, base_url = 'later' }}"));
        let output = site.run(&["validate"]).exited(code);
        assert_eq!(output.stderr.contains("`base_url` is not a whole http or https URL"), enabled);
    }
}
