//! Each operation by each role, on the admin listener and as a tool.

use super::description::{assert_fits, described};
use super::*;

const CALLERS: [&str; 7] = ["admin", "auditor", "member", "reader", "unscoped", "rival", "nobody"];

/// Each operation with arguments that would do, and the status that each of [`CALLERS`] gets.
/// `notes` is kept for the organisation that `rival` is not in.
#[rustfmt::skip]
fn table(office: &Office) -> Vec<(&'static str, Value, [u16; 7])> {
    let (revision, plain) = (office.revision("notes"), office.revision("plain"));
    let (api, one) = (json!({"name": "notes"}), json!({"name": "notes", "revision": revision}));
    let creation = json!({"name": "new", "base_url": office.upstream.url(), "spec": NOTES, "dry_run": true});
    let update = json!({"revision": revision, "tools": {"get_note": false}, "dry_run": true});
    vec![
        ("account_retrieve", json!({}), [200, 200, 200, 200, 403, 200, 401]),
        ("apis_list", json!({}), [200, 200, 200, 200, 403, 200, 401]),
        ("apis_retrieve", api.clone(), [200, 200, 200, 200, 403, 404, 401]),
        ("apis_create", json!({"body": creation}), [200, 403, 403, 403, 403, 200, 401]),
        ("apis_update", json!({"name": "notes", "body": update}), [200, 403, 403, 403, 403, 404, 401]),
        ("apis_delete", json!({"name": "plain", "revision": plain, "dry_run": true}), [200, 403, 403, 403, 403, 200, 401]),
        ("tools_retrieve", json!({"name": "notes", "tool": "create_note"}), [200, 200, 200, 404, 403, 404, 401]),
        ("tools_try", json!({"name": "notes", "tool": "list_notes", "body": {}}), [200, 403, 200, 200, 403, 404, 401]),
        ("revisions_list", api, [200, 200, 403, 403, 403, 404, 401]),
        ("revisions_retrieve", one.clone(), [200, 200, 403, 403, 403, 404, 401]),
        ("revisions_retrieve_content", one.clone(), [200, 200, 403, 403, 403, 404, 401]),
        ("revisions_diff", one, [200, 200, 403, 403, 403, 404, 401]),
        ("activity_retrieve", json!({}), [200, 200, 200, 200, 403, 200, 401]),
        ("audit_list", json!({}), [200, 200, 200, 200, 403, 200, 401]),
        ("audit_totals", json!({"by": "tool"}), [200, 200, 200, 200, 403, 200, 401]),
        ("approvals_list", json!({}), [200, 200, 200, 200, 403, 200, 401]),
        ("approvals_retrieve", json!({"id": "none"}), [404, 404, 404, 404, 403, 404, 401]),
        ("approvals_approve", json!({"id": "none"}), [404, 403, 404, 403, 403, 404, 401]),
        ("approvals_reject", json!({"id": "none"}), [404, 403, 404, 403, 403, 404, 401]),
        ("feedback_list", json!({}), [200, 200, 403, 403, 403, 200, 401]),
        ("api_keys_list", json!({}), [200, 200, 200, 200, 403, 200, 401]),
        ("api_keys_revoke", json!({"id": "spare"}), [200, 403, 200, 403, 403, 404, 401]),
        ("generate_run", json!({"body": {"spec": NOTES}}), [200, 200, 200, 200, 403, 200, 401]),
    ]
}

fn office(prepare: impl FnOnce(&Site)) -> Office {
    Office::with("", |site, upstream| {
        prepare(site.api("notes", upstream, "orgs = ['acme']").api("plain", upstream, ""))
    })
}

#[test]
fn on_the_admin_listener_each_role_gets_what_is_its_due_in_the_described_shape() {
    let (office, described) = (office(|_| ()), described());
    let table = table(&office);
    assert_eq!(table.len(), described.len());
    for (id, arguments, statuses) in table {
        let (mut route, mut query) = (described[id].0.clone(), String::new());
        for (name, value) in arguments.as_object().unwrap().iter().filter(|(name, _)| *name != "body") {
            let (placeholder, value) = (format!("{{{name}}}"), value.to_string().replace('"', ""));
            if !route.contains(&placeholder) {
                query += &format!("{name}={value}&");
            }
            route = route.replace(&placeholder, &value);
        }
        for (who, status) in CALLERS.into_iter().zip(statuses) {
            let response = office.ask(who, &format!("{route}?{query}"), &arguments["body"]);
            assert_eq!(response.status, status, "{id} by {who}: {}", response.body);
            assert_fits(id, status, &response.json());
        }
    }
}

#[test]
fn as_tools_each_role_gets_the_same_even_where_the_pair_asks_for_no_scope() {
    let lax = format!("scopes = {{ read = [], write = [] }}\nconfirm = 'none'\n{}", management_pair());
    let office = office(|site| _ = site.write("ops.toml", lax));
    let status = |result: ToolResult| {
        if result.is_error() { result.failure("UPSTREAM_ERROR")["status"].clone() } else { json!(200) }
    };
    let public = office.gateway.client("/mcp/ops/public");
    for (id, arguments, statuses) in table(&office).into_iter().filter(|(id, ..)| !NO_TOOLS.contains(id)) {
        for (who, expected) in CALLERS.into_iter().zip(statuses).filter(|(who, _)| *who != "nobody") {
            assert_eq!(status(office.client(who, "/mcp/ops").call(id, arguments.clone())), expected, "{id} by {who}");
        }
        if public.names().contains(&id.to_owned()) {
            assert_eq!(
                status(public.call(id, arguments)),
                if id == "generate_run" { 200 } else { 403 },
                "{id} in public"
            );
        }
    }
}

#[test]
fn a_broken_api_stays_hidden_from_another_organisation() {
    let office = Office::with("", |site, upstream| _ = site.api("notes", upstream, "orgs = ['acme']\nbroken = ["));
    assert_eq!(office.get("admin", "/api/apis/notes")["state"], "unavailable");
    assert_eq!(column(&office.get("rival", "/api/apis")["apis"], "name"), json!(["ops"]));
    assert_refused(&office.ask("rival", "GET /api/apis/notes/revisions", &Value::Null), 404, "no API");
}

#[test]
fn the_name_and_the_history_of_a_removed_api_stay_with_its_organisation() {
    let office = office(|_| ());
    let theirs = office.revision("notes");
    std::fs::remove_file(office.site.path("notes.toml")).unwrap();
    let creation =
        json!({"name": "notes", "base_url": office.upstream.url(), "spec": NOTES, "tools": {"get_note": true}});
    assert_refused(&office.ask("rival", "POST /api/apis", &creation), 409, "taken");
    let own = ok(&office.ask("admin", "POST /api/apis", &creation))["to"].take();
    let history = |who| column(&office.get(who, "/api/apis/notes/revisions")["revisions"], "revision");
    assert_eq!((history("rival"), history("admin")), (json!([own]), json!([own, theirs])));
    let content = format!("GET /api/apis/notes/revisions/{theirs}/content");
    assert_refused(&office.ask("rival", &content, &Value::Null), 404, "no revision");
}

#[test]
fn doors_and_confirmation_hold_for_the_management_tools() {
    let office = Office::open();
    let reads = office.client("admin", "/mcp/ops/readonly").names();
    assert!(
        reads.contains(&"generate_run".into())
            && !reads.iter().any(|name| name.contains("revoke") || name.contains("create"))
    );
    office.client("admin", "/mcp/ops").call("api_keys_revoke", json!({"id": "spare"})).failure("CONFIRMATION_REQUIRED");
    assert!(!office.client("spare", "/mcp/notes").call("list_notes", json!({})).is_error());
}

#[test]
fn trying_a_tool_is_no_tool_under_any_name() {
    let peek = json!({"operationId": "peek", "requestBody": {"content": {"application/json": {}}}});
    let overlay = json!({"overlay": "1.0.0", "info": {"title": "t", "version": "1"}, "actions": [
        {"target": "$.paths", "update": {"/api/apis/notes/tools/create_note/try": {"post": peek}}},
    ]});
    let config = "spec = 'builtin:management'\noverlays = ['o.json']\n[tools.peek]\nenabled = true\nrisk = 'read'\n";
    let office = Office::with("", |site, _| _ = site.write("o.json", overlay.to_string()).write("ops.toml", config));
    let arguments = json!({"body": {"arguments": {"body": {"text": "x"}}}});
    let result = office.client("admin", "/mcp/ops/readonly").call("peek", arguments);
    assert_eq!(result.failure("UPSTREAM_ERROR")["status"], 403);
    assert!(office.upstream.requests().is_empty());
}

#[test]
fn tools_that_need_an_admin_are_listed_only_for_one() {
    let office = office(|_| ());
    let names = |who| office.client(who, "/mcp/ops").names();
    assert_contains(names("admin").join(" "), &["apis_create", "revisions_list", "feedback_list"]);
    let expected = "account_retrieve activity_retrieve api_keys_list api_keys_revoke apis_list apis_retrieve \
                    approvals_list approvals_retrieve audit_list audit_totals generate_run tools_retrieve";
    let mut shown = names("member");
    shown.retain(|name| !name.ends_with("_docs"));
    assert_eq!(shown.join(" "), expected);
}
