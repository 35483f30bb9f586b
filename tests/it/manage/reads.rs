//! What each caller is told of the account, the APIs, calls and keys.

use super::*;

#[test]
fn the_account_says_how_much_quota_is_left() {
    let quotas = "[[quotas]]\nper = 'api'\nlimit = 9\nwindow = '1h'\napis = ['notes']\n\
        [[quotas]]\nper = 'caller'\nlimit = 5\nwindow = '1h'";
    let office = Office::with(quotas, |_, _| ());
    for who in ["member", "member", "admin"] {
        office.client(who, "/mcp/notes").call("list_notes", json!({}));
    }
    let account = office.get("member", "/api/account");
    assert_eq!(json!([account["subject"], account["org"], account["is_admin"]]), json!(["mia", "acme", false]));
    let left = |per| {
        account["quotas"].as_array().unwrap().iter().find(|quota| quota["per"] == per).unwrap()["remaining"].clone()
    };
    assert_eq!([left("caller"), left("api")], [3, 6]);
}

#[test]
fn a_member_sees_only_what_they_may_use_and_no_source_line() {
    let office =
        Office::with("", |site, upstream| _ = site.api("billing", upstream, "").write("broken.toml", "spec = "));
    let names = |who| column(&office.get(who, "/api/apis")["apis"], "name");
    assert_eq!(names("admin"), json!(["billing", "broken", "notes", "ops"]));
    assert_eq!(names("reader"), json!(["notes", "ops"]));
    assert_eq!(column(&office.get("reader", "/api/apis/notes")["tools"], "name"), json!(["get_note", "list_notes"]));

    office.site.api("notes", &office.upstream, "timout = '1s'");
    wait_until("notes to be stale", || office.get("reader", "/api/apis/notes")["state"] == "stale");
    assert_eq!(
        office.get("reader", "/api/apis/notes")["diagnostics"],
        json!([{"severity": "error", "code": "CFG-003"}])
    );
    let finding = &office.get("admin", "/api/apis/notes")["diagnostics"][0];
    assert_eq!(json!([finding["line"], finding["source"]]), json!([4, "timout = '1s'"]));
}

#[test]
fn the_list_says_when_gateway_toml_is_rejected() {
    let office = Office::open();
    assert_eq!(office.get("reader", "/api/apis")["gateway"]["state"], "ready");
    office
        .site
        .replace("gateway.toml", office.site.read("gateway.toml").replace("api_origins = ['", "api_origins = ['*"));
    wait_until("the rejection", || office.get("reader", "/api/apis")["gateway"]["state"] == "stale");
    assert_contains(&office.get("admin", "/api/apis")["gateway"]["diagnostics"], &["expected an origin"]);
}

#[test]
fn a_tried_tool_shows_its_request_and_keeps_its_confirmation() {
    let settings = "auth = { type = 'bearer', token = { env = 'TOKEN' } }\n\
        [tools.create_note]\nconfirm = 'argument'\n[tools.list_notes]\nconfirm = 'person'";
    let office = Office::with("", |site, upstream| {
        _ = site.secret_env("TOKEN", "hunter2hunter2").api("notes", upstream, settings)
    });
    office.upstream.reply(Reply::json(json!({"id": 7})));
    let attempt =
        |tool: &str, body: Value| ok(&office.ask("member", &format!("POST /api/apis/notes/tools/{tool}/try"), &body));

    assert_eq!(
        attempt("get_note", json!({"arguments": {"id": "a b"}, "dry_run": true})),
        json!({"request": "GET /notes/a%20b"})
    );
    assert_eq!(attempt("get_note", json!({}))["failure"]["code"], "INVALID_ARGUMENTS");
    assert_eq!(
        attempt("create_note", json!({"arguments": {"body": {"text": "x"}}}))["failure"]["code"],
        "CONFIRMATION_REQUIRED"
    );
    assert_eq!(attempt("list_notes", json!({"arguments": {}}))["failure"]["code"], "CONFIRMATION_REQUIRED");
    assert!(office.upstream.requests().is_empty());
    assert_eq!(
        attempt("create_note", json!({"arguments": {"body": {"text": "x"}, "confirm": true}}))["text"],
        r#"{"id":7}"#
    );
    assert_eq!(office.upstream.only_request().header("authorization"), Some("Bearer hunter2hunter2"));
}

#[test]
fn calls_are_shown_to_their_caller_and_to_the_admins_of_its_organisation() {
    let office = Office::open();
    office.client("member", "/mcp/notes").call("list_notes", json!({}));
    office.client("reader", "/mcp/notes").call("get_note", json!({}));
    let activity = |who| office.get(who, "/api/activity?api=notes");
    assert_eq!(column(&activity("admin")["calls"], "outcome"), json!(["invalid_arguments", "ok"]));
    let totals = &activity("admin")["totals"][0];
    assert_eq!([&totals["calls"], &totals["errors"]], [2, 1]);
    assert_eq!(column(&activity("member")["calls"], "caller"), json!(["key:member"]));
    assert_eq!([&activity("member")["totals"], &activity("rival")["calls"]], [&json!([]); 2]);
}

#[test]
fn feedback_comes_a_page_at_a_time_the_latest_first() {
    let office = Office::open();
    for n in 0..21 {
        assert!(
            !office
                .client("member", "/mcp/notes")
                .call("submit_docs_feedback", json!({"feedback": format!("report {n}")}))
                .is_error()
        );
    }
    assert_eq!(office.get("rival", "/api/feedback")["feedback"], json!([]));
    let first = office.get("admin", "/api/feedback");
    assert_eq!(
        json!([first["feedback"][0]["text"], first["feedback"][0]["caller"]]),
        json!(["report 20", "key:member"])
    );
    let second = office.get("admin", &format!("/api/feedback?cursor={}", first["next_cursor"]));
    assert_eq!((column(&second["feedback"], "text"), &second["next_cursor"]), (json!(["report 0"]), &Value::Null));
}

#[test]
fn keys_are_seen_by_their_owner_and_by_the_admins_of_their_organisation() {
    let office = Office::open();
    let ids = |who| column(&office.get(who, "/api/keys")["keys"], "id");
    assert_eq!(ids("member"), json!(["member", "spare"]));
    assert_eq!(ids("rival"), json!(["rival"]));
    assert_eq!(ids("admin"), json!(["admin", "auditor", "member", "reader", "spare", "unscoped"]));
    assert_refused(&office.ask("member", "POST /api/keys/reader/revoke", &Value::Null), 404, "no key `reader`");

    let revoked = ok(&office.ask("member", "POST /api/keys/spare/revoke", &Value::Null));
    assert_eq!([&revoked["state"], &revoked["reach"]], ["revoked", "everywhere"]);
    assert_refused(&office.ask("spare", "GET /api/account", &Value::Null), 401, "revoked");
    assert_eq!(office.gateway.wait_for_log(&["key revoked"])["caller"], "key:member");
}

#[test]
fn while_the_shared_store_is_down_a_revocation_holds_and_says_that_it_is_local() {
    let down = Upstream::down();
    let site = Site::new();
    let issuer = crate::access::Issuer::start(&site);
    let office = Office::with(&format!("store.redis = 'redis://{}'\n{}", down.address, issuer.block()), |_, _| ());
    // No key works on a replica that has never read the shared store.
    assert_refused(&office.ask("admin", "GET /api/account", &Value::Null), 401, "cannot read which API keys");
    let token =
        issuer.token(json!({"sub": "mia", "org": "acme", "roles": ["admin"], "scope": "toolgate:read toolgate:write"}));
    let revoked = ok(&office.gateway.admin("/api/keys/spare/revoke").bearer(&token).send(Method::POST, ""));
    assert_contains(revoked, &[r#""state":"revoked""#, r#""reach":"local""#, "only local so far"]);
}
