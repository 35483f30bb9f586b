//! What is recorded of refusals and changes, and what happens when records cannot be stored.

use http::Method;

use super::*;

const ADMIN: &str = "roles = ['admin']\nscopes = ['toolgate:read', 'toolgate:write', 'notes:read', 'notes:write']";

fn count(records: &Value, wanted: &Value) -> usize {
    records.as_array().unwrap().iter().filter(|record| *record == wanted).count()
}

#[test]
fn a_flood_of_wrong_credentials_is_bounded_and_hides_no_revoked_key() {
    let site = Site::new();
    let (old, block) = api_key(&site, "old", "revoked = true\norg = 'acme'");
    let gateway = site.write("gateway.toml", format!("trusted_proxies = ['127.0.0.1']\n{block}")).serve();
    let wrong = gateway.client("/mcp").bearer("ak_wrong-credential");
    for number in 0..300 {
        let address = format!("192.0.2.{}", number / 30);
        assert_eq!(status_of(&wrong.header("x-forwarded-for", &address)), 401);
    }
    assert_eq!(status_of(&gateway.client("/mcp")), 401);
    assert_eq!(status_of(&gateway.client("/mcp").bearer(&old)), 401);

    let records = stored(&site, &gateway, &["kind", "caller", "org", "cause"]);
    let cause = "A request from 192.0.2.0 was refused: the API key is not known.";
    assert_eq!(count(&records, &json!(["refusal", "address:192.0.2.0", null, cause])), 20);
    let last = [
        json!(["refusal", "key:old", "acme", "A request from 127.0.0.1 was refused: the API key has been revoked."]),
        json!(["gap", "strangers", null, "180 records left out beyond the bound on refused requests in a minute."]),
    ];
    assert_eq!(records.as_array().unwrap()[120..], last);
    assert!(!site.run(&["audit", "--jsonl"]).stdout.contains("wrong-credential"));
}

#[test]
fn a_callers_refused_calls_are_bounded_and_their_admitted_ones_are_not() {
    let (site, upstream) = (Site::new(), Upstream::start());
    let gateway = site.env("TOOLGATE_LOG", "info,audit=off").api("notes", &upstream, "").serve();
    let client = gateway.client("/mcp/notes");
    for _ in 0..1010 {
        client.call("get_note", json!({})).failure("INVALID_ARGUMENTS");
    }
    client.call("list_notes", json!({})).json();
    let outcomes = stored(&site, &gateway, &["outcome"]);
    let counts = ["invalid_arguments", "ok", "left_out"].map(|outcome| count(&outcomes, &json!([outcome])));
    assert_eq!(counts, [1000, 1, 1]);
}

#[test]
fn each_request_to_change_something_is_recorded_with_what_came_of_it() {
    let (site, upstream) = (Site::new(), Upstream::start());
    let (admin, admin_block) = api_key(&site, "admin", ADMIN);
    let (member, member_block) = api_key(&site, "member", "scopes = ['toolgate:write']");
    let settings = format!("{ADMIN_LISTEN}management.edit_apis = true\n{admin_block}{member_block}");
    let gateway = site.api("notes", &upstream, "").write("gateway.toml", settings).serve();
    let revision = gateway.wait_for_log(&[r#""loaded""#])["revision"].clone();
    let edit = |key: &str, is_dry_run: bool| {
        let body = json!({"revision": revision, "tools": {"get_note": false}, "dry_run": is_dry_run});
        gateway.admin("/api/apis/notes").bearer(key).send(Method::PATCH, body.to_string())
    };
    edit(&member, false);
    edit(&admin, true);
    let new_revision = edit(&admin, false).json()["to"].clone();
    for _ in 0..2 {
        gateway.admin("/api/keys/member/revoke").bearer(&admin).send(Method::POST, "");
    }

    let expected = json!([
        ["key:member", "PATCH /api/apis/notes", "forbidden", "notes", null],
        ["key:admin", "PATCH /api/apis/notes", "unchanged", "notes", null],
        ["key:admin", "PATCH /api/apis/notes", "ok", "notes", new_revision],
        ["key:admin", "POST /api/keys/member/revoke", "ok", null, null],
        ["key:admin", "POST /api/keys/member/revoke", "unchanged", null, null],
    ]);
    assert_eq!(stored(&site, &gateway, &["caller", "route", "outcome", "api", "revision"]), expected);
}

#[test]
fn while_the_queue_is_full_reads_and_revocations_go_on_and_no_write_is_sent_unrecorded() {
    let (site, upstream) = (Site::new(), Upstream::start());
    let (admin, admin_block) = api_key(&site, "admin", ADMIN);
    let (_, lost_block) = api_key(&site, "lost", "");
    let settings = format!("{ADMIN_LISTEN}audit.queue_bytes = 10_000\n{admin_block}{lost_block}");
    // A file is where the state directory should be.
    let gateway = site.api("notes", &upstream, "").write("gateway.toml", settings).write("../state", "").serve();
    let client = gateway.client("/mcp/notes").bearer(&admin);
    let write = || client.call("create_note", json!({"body": {"text": "a"}}));

    let sent = (0..100).take_while(|_| !write().is_error()).count();
    assert_contains(&write().failure("UNAVAILABLE")["message"], &["audit trail", "Nothing was sent"]);
    assert_eq!(upstream.requests().len(), sent);
    client.call("list_notes", json!({})).json();
    gateway.admin("/api/keys/lost/revoke").bearer(&admin).send(Method::POST, "");
    assert_eq!(gateway.admin("/api/audit").bearer(&admin).get().status, 503);
    gateway.wait_for_log(&["ERROR", "queue of audit records is full"]);

    site.remove("../state");
    gateway.wait_for_log(&["has room again"]);
    write().json();
    let records = stored(&site, &gateway, &["tool", "outcome"]);
    assert_eq!(count(&records, &json!(["create_note", "ok"])), sent + 1);
    assert_eq!(count(&records, &json!(["api_keys_revoke", "ok"])), 1);
    assert_contains(site.run(&["audit", "--kind", "gap"]).stdout, &["3 records left out because the queue was full"]);
}

#[test]
fn a_state_file_that_is_deleted_under_the_gateway_is_started_afresh() {
    let (site, upstream) = (Site::new(), Upstream::start());
    let gateway = site.api("notes", &upstream, "").serve();
    std::fs::remove_dir_all(site.state_directory()).unwrap();
    gateway.wait_for_log(&["ERROR", "has been deleted"]);
    gateway.client("/mcp/notes").call("list_notes", json!({})).json();
    assert_eq!(stored(&site, &gateway, &["tool"]), json!([["list_notes"]]));
}

#[test]
fn a_revocation_outlasts_the_loss_of_either_the_database_or_the_file() {
    let site = Site::new();
    let (admin, admin_block) = api_key(&site, "admin", ADMIN);
    let (lost, lost_block) = api_key(&site, "lost", "");
    let gateway = site.write("gateway.toml", format!("{ADMIN_LISTEN}{admin_block}{lost_block}")).serve();
    assert_eq!(gateway.admin("/api/keys/lost/revoke").bearer(&admin).send(Method::POST, "").status, 200);
    gateway.stop();
    let statuses = || {
        let gateway = site.serve();
        let statuses = [&admin, &lost].map(|key| status_of(&gateway.client("/mcp").bearer(key)));
        gateway.stop();
        statuses
    };
    for _ in 0..2 {
        site.remove("../state/revoked-keys");
        assert_eq!(statuses(), [200, 401]);
        site.write("../state/state.db", "no database ".repeat(1000));
        assert_eq!(statuses(), [200, 401]);
    }
    database(&site).execute("INSERT INTO revocations VALUES (x'00', 0)", []).unwrap();
    assert_eq!(statuses(), [401, 401]);
}

#[test]
fn a_search_finds_the_records_of_every_segment_in_their_order() {
    let (site, upstream) = (Site::new(), Upstream::start());
    let gateway = site.api("notes", &upstream, "").serve();
    let client = gateway.client("/mcp/notes");
    let routes = |flags: &[&str]| -> Vec<Value> {
        let exported = site.run(&[&["audit", "--jsonl"], flags].concat()).exited(0).stdout;
        exported.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["route"].clone()).collect()
    };
    for number in 1..=4 {
        client.call("get_note", json!({"id": number})).json();
        wait_until("the record", || routes(&[]).len() == number);
        database(&site).execute("UPDATE progress SET position = position + 7000000 WHERE name = 'audit'", []).unwrap();
    }
    // A replica's backlog can be stored after later records.
    database(&site).execute("UPDATE audit SET at = at + 60000000 WHERE route LIKE '%/2'", []).unwrap();

    let expected = [2, 4, 3, 1].map(|number| json!(format!("GET /notes/{number}")));
    for filter in [["--tool", "get_note"], ["--api", "notes"], ["--caller", "address:127.0.0.1"]] {
        assert_eq!(routes(&filter), expected);
        assert_eq!(routes(&[&filter[..], &["--limit", "1"]].concat()), expected[..1]);
    }
}
